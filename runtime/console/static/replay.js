// Plays a kept episode back, and lets the operator move its failure earlier.
import { get, send } from "./api.js";

const $ = (id) => document.getElementById(id);
const slider = $("replay-step");
let episode, replay, sheet, timer;
let trimmable = null;

export function allowTrim(number) {
  trimmable = number;
  if (replay) show();
}

export async function openReplay(number) {
  const loaded = await get(`/episodes/${number}`);
  const image = loaded.frames && Object.assign(new Image(), { src: loaded.frames.sheet });
  await image?.decode();
  [episode, replay, sheet] = [number, loaded, image];
  $("replay-title").textContent = `Episode ${number}`;
  $("replay-frame").hidden = !sheet;
  $("replay").hidden = false;
  slider.max = replay.steps;
  slider.value = 0;
  play();
}

export function closeReplay() {
  halt();
  $("replay").hidden = true;
}

function show() {
  const step = Number(slider.value);
  if (sheet) {
    const { columns, size: [width, height] } = replay.frames;
    const canvas = Object.assign($("replay-frame"), { width, height });
    canvas.getContext("2d").drawImage(sheet, -(step % columns) * width, -Math.floor(step / columns) * height);
  }
  const action = step ? `, action ${[replay.actions[step - 1]].flat(9).map((value) => +value.toFixed(2)).join(", ")}` : "";
  $("replay-caption").textContent = `Step ${step} of ${replay.steps}${action}${sheet ? "" : ". No pictures were kept."}`;
  $("replay-trim").disabled = episode !== trimmable || step === 0;
}

function halt() {
  clearInterval(timer);
  timer = undefined;
  $("replay-play").textContent = "Play";
}

function play() {
  halt();
  if (slider.value === slider.max) slider.value = 0;
  $("replay-play").textContent = "Hold";
  timer = setInterval(() => {
    slider.stepUp();
    show();
    if (slider.value === slider.max) halt();
  }, 1000 / 15);
  show();
}

slider.oninput = () => {
  halt();
  show();
};
$("replay-play").onclick = () => (timer ? halt() : play());
$("replay-close").onclick = closeReplay;
$("replay-trim").onclick = () => send("trim", { episode, steps: Number(slider.value) });
