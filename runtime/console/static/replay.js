// Plays a kept episode back, and lets the operator move its failure earlier.
import { get, send, withToken } from "./api.js";
import { $, drawLane, notify, setRefusal, setText } from "./dom.js";

const TRACE_MM = 70;
const slider = $("replay-step");
const above = $("replay-overhead");
let episode, replay, sheet, timer, offer;
let byKeyboard = false;

export function offerTrim(latest) {
  offer = latest;
  if (!$("replay").hidden) setRefusal($("replay-trim"), refusal());
}

export async function openReplay(number, keyboard) {
  const loaded = await get(`/episodes/${number}`);
  const image = loaded.frames && Object.assign(new Image(), { src: loaded.frames.sheet });
  await image?.decode();
  [episode, replay, sheet, byKeyboard] = [number, loaded, image, keyboard];
  setText($("replay-title"), `Episode ${number}`);
  $("replay-camera").hidden = !sheet;
  $("replay-above").hidden = !replay.overhead;
  $("replay").hidden = false;
  drawTrace(replay.lane?.offset_mm);
  Object.assign(slider, { max: replay.steps, value: 0 });
  if (keyboard) slider.focus();
  play();
}

export function closeReplay() {
  halt();
  if (byKeyboard && $("replay").contains(document.activeElement)) $("episodes").focus();
  $("replay").hidden = true;
}

export function trim() {
  if ($("replay").hidden) return;
  if (refusal()) notify(refusal());
  else send("trim", { episode, steps: Number(slider.value) });
}

function refusal() {
  if (!offer) return "Nothing can be trimmed now.";
  if (offer.episode && offer.episode !== episode) return "Only the last episode can be trimmed.";
  return offer.refusal ?? (slider.value === "0" ? "Move to the frame where it failed." : null);
}

function drawTrace(offsets) {
  const trace = $("replay-trace");
  trace.toggleAttribute("hidden", !offsets);
  trace.setAttribute("viewBox", `0 ${-TRACE_MM} ${replay.steps} ${2 * TRACE_MM}`);
  trace.querySelector(".centre").setAttribute("d", `M0 0H${replay.steps}`);
  trace.querySelector("polyline").setAttribute("points", offsets?.map((mm, step) => `${step},${-mm}`).join(" ") ?? "");
}

// One picture is asked for at a time, and then the one for wherever the slider is by then.
function showOverhead() {
  const path = withToken(`/episodes/${episode}/overhead/${slider.value}`);
  if (replay.overhead && above.complete && above.getAttribute("src") !== path) above.src = path;
}

function show() {
  const step = Number(slider.value);
  if (sheet) {
    const { columns, size: [width, height] } = replay.frames;
    const canvas = Object.assign($("replay-frame"), { width, height });
    canvas.getContext("2d").drawImage(sheet, -(step % columns) * width, -Math.floor(step / columns) * height);
  }
  showOverhead();
  $("replay-trace").querySelector(".now").setAttribute("d", `M${step} ${-TRACE_MM}v${2 * TRACE_MM}`);
  const lane = replay.lane && Object.fromEntries(Object.entries(replay.lane).map(([name, values]) => [name, values[step]]));
  const action = step && `action ${[replay.actions[step - 1]].flat(9).map((value) => +value.toFixed(2)).join(", ")}`;
  const parts = [`step ${step} of ${replay.steps}`, drawLane($("replay-lane"), lane), action, !sheet && "no pictures were kept"];
  setText($("replay-caption"), parts.filter(Boolean).join(" · "));
  offerTrim(offer);
}

function halt() {
  clearInterval(timer);
  timer = undefined;
  setText($("replay-play"), "Play");
}

function play() {
  halt();
  if (slider.value === slider.max) slider.value = 0;
  setText($("replay-play"), "Hold");
  timer = setInterval(() => {
    slider.stepUp();
    show();
    if (slider.value === slider.max) halt();
  }, 1000 * replay.step_s);
  show();
}

slider.oninput = () => {
  halt();
  show();
};
above.onload = showOverhead;
$("replay-play").onclick = () => (timer ? halt() : play());
$("replay-close").onclick = closeReplay;
$("replay-trim").onclick = trim;
