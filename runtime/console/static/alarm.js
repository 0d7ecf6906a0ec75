// A call for help beeps until someone touches the page.
const REPEAT_MS = 3000;
let audio;
let calling = false;
let answered = false;
let beepedMs = -Infinity;

for (const name of ["pointerup", "keydown"]) {
  addEventListener(name, () => {
    audio ??= new AudioContext(); // a browser allows sound only after a touch or a key
    answered = calling;
  });
}

export function followAlarm(needsHelp) {
  calling = needsHelp;
  answered &&= calling;
  if (!calling || answered || performance.now() - beepedMs < REPEAT_MS) return;
  beepedMs = performance.now();
  audio ??= new AudioContext();
  for (const [index, frequency] of [880, 660, 880].entries()) {
    const tone = new OscillatorNode(audio, { frequency });
    tone.connect(new GainNode(audio, { gain: 0.25 })).connect(audio.destination);
    tone.start(audio.currentTime + 0.2 * index);
    tone.stop(audio.currentTime + 0.2 * index + 0.15);
  }
}
