// Keys, buttons and the gamepad.
import { send } from "./api.js";

const KEY_COMMANDS = { Space: "estop", KeyP: "pause", Backspace: "undo", KeyC: "checkpoint", KeyT: "test", KeyM: "record", KeyR: "put_back" };
const HOLD_KEYS = ["KeyW", "KeyA", "KeyS", "KeyD", "KeyZ", "ShiftLeft", "ShiftRight"];
// The standard gamepad layout: A, B, X, Y, left and right bumpers, Start.
const PAD_COMMANDS = { 0: "toggle", 1: "estop", 2: "pause", 3: "undo", 4: "checkpoint", 5: "test", 9: "record" };
const DEAD_ZONE = 0.15;
// An Enter this soon after an episode's end was meant to stop it, not to start the next.
const LATE_STOP_MS = 700;

const held = new Set();
let stick = [0, 0];
let sent = [0, 0];
let padPressed = [];
let padCentred = false;
let active = false;
let activeMs = -Infinity;

export function followMode(mode) {
  active = mode !== "idle";
  if (active) activeMs = performance.now();
}

export function releaseAll() {
  held.clear();
  stick = [0, 0];
  padCentred = false;
  drive();
}

function act(command) {
  if (command !== "toggle") send(command);
  else if (active) send("stop");
  else if (performance.now() - activeMs > LATE_STOP_MS) {
    send("start");
    followMode("policy"); // so that a quick second press stops
  }
}

function drive() {
  const fast = held.has("ShiftLeft") || held.has("ShiftRight");
  const pace = held.has("KeyZ") ? 0.3 : fast ? 1 : 0.65;
  const keys = [pace * (held.has("KeyW") - held.has("KeyS")), 0.6 * pace * (held.has("KeyD") - held.has("KeyA"))];
  const wanted = keys.some(Boolean) ? keys : stick;
  if (wanted.some((value, i) => value !== sent[i])) send("drive", { speed: wanted[0], steering: wanted[1] });
  sent = wanted;
  for (const button of document.querySelectorAll("[data-hold]")) button.classList.toggle("held", held.has(button.dataset.hold));
}

function hold(code, down) {
  if (down) held.add(code);
  else held.delete(code);
  drive();
}

function pollGamepad() {
  const pad = [...(navigator.getGamepads?.() ?? [])].find(Boolean);
  if (!pad || !document.hasFocus()) return;
  const pressed = pad.buttons.map((button) => button.pressed);
  for (const [index, command] of Object.entries(PAD_COMMANDS)) if (pressed[index] && !padPressed[index]) act(command);
  padPressed = pressed;
  const axis = (value) => (Math.abs(value) > DEAD_ZONE ? Math.round(value * 20) / 20 : 0);
  const tilt = [axis(-pad.axes[1]), axis(pad.axes[0])];
  padCentred ||= !tilt.some(Boolean); // a stick that was already tilted drives nothing
  stick = padCentred ? tilt : [0, 0];
  drive();
}

export function listen() {
  addEventListener("keydown", (event) => {
    // A shortcut can swallow the keyup of a held key.
    if (event.ctrlKey || event.metaKey || event.altKey) {
      releaseAll();
      if (event.code !== "Space") return;
    }
    const command = event.key === "Enter" ? "toggle" : KEY_COMMANDS[event.code];
    if (!command && !HOLD_KEYS.includes(event.code)) return;
    event.preventDefault(); // or Space and Enter would also press the focused button
    if (event.repeat) return;
    if (command) act(command);
    else hold(event.code, true);
  });
  addEventListener("keyup", (event) => {
    if (event.code === "Space") event.preventDefault();
    hold(event.code, false);
  });
  for (const name of ["blur", "visibilitychange", "gamepaddisconnected"]) addEventListener(name, releaseAll);

  // Stopping acts on the press, not on the release.
  document.getElementById("toggle").onpointerdown = () => act("toggle");
  for (const button of document.querySelectorAll("[data-stops]")) button.onpointerdown = button.onclick = () => act(button.dataset.stops);
  for (const button of document.querySelectorAll("[data-command]")) button.onclick = () => act(button.dataset.command);
  for (const button of document.querySelectorAll("[data-hold]")) {
    button.onpointerdown = () => hold(button.dataset.hold, true);
    button.onpointerup = button.onpointerleave = button.onpointercancel = () => hold(button.dataset.hold, false);
    button.oncontextmenu = (event) => event.preventDefault();
  }
  setInterval(pollGamepad, 30);
}
