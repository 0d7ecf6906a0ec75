// Driving by hand: keys, the buttons of the pad, and a stick.
import { send } from "./api.js";
import { $ } from "./dom.js";

export const HOLD_KEYS = ["KeyW", "KeyA", "KeyS", "KeyD", "KeyZ", "ShiftLeft", "ShiftRight"];
const keys = new Set();
const fingers = new Map();
let stick = [0, 0];
let stickCentred = false;
let sent = [0, 0];

function drive() {
  const held = new Set([...keys, ...fingers.values()]);
  const fast = held.has("ShiftLeft") || held.has("ShiftRight");
  const pace = held.has("KeyZ") ? 0.3 : fast ? 1 : 0.65;
  const asked = [pace * (held.has("KeyW") - held.has("KeyS")), 0.6 * pace * (held.has("KeyD") - held.has("KeyA"))];
  const wanted = asked.some(Boolean) ? asked : stick;
  if (wanted.some((value, i) => value !== sent[i])) send("drive", { speed: wanted[0], steering: wanted[1] });
  sent = wanted;
  for (const button of $("pad").children) button.classList.toggle("held", held.has(button.dataset.hold));
}

export function holdKey(code, down) {
  if (down) keys.add(code);
  else keys.delete(code);
  drive();
}

export function tiltStick(tilt) {
  stickCentred ||= !tilt.some(Boolean); // a stick that was already tilted drives nothing
  stick = stickCentred ? tilt : [0, 0];
  drive();
}

export function releaseAll() {
  keys.clear();
  fingers.clear();
  [stick, stickCentred] = [[0, 0], false];
  drive();
}

// A touch stays bound to the button where it began, so look at what is under it now.
function follow(event) {
  fingers.set(event.pointerId, document.elementFromPoint(event.clientX, event.clientY)?.closest("[data-hold]")?.dataset.hold);
  drive();
}

$("pad").onpointerdown = (event) => {
  if (event.button === 0 && !event.ctrlKey) follow(event);
};
$("pad").oncontextmenu = (event) => event.preventDefault();
addEventListener("pointermove", (event) => fingers.has(event.pointerId) && follow(event));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, (event) => fingers.delete(event.pointerId) && drive());
for (const name of ["blur", "visibilitychange", "gamepaddisconnected"]) addEventListener(name, releaseAll);
