// Buttons, keys and the gamepad. What each does now is the server's to say.
import { isLive, isMe, send } from "./api.js";
import { $, notify, setRefusal, setText } from "./dom.js";
import { HOLD_KEYS, holdKey, releaseAll, tiltStick } from "./driving.js";
import { closeReplay, offerTrim, trim } from "./replay.js";

const KEYS = {
  Space: "estop", KeyP: "pause", Backspace: "undo", KeyR: "put_back", KeyM: "record",
  KeyT: "test", KeyC: "checkpoint", KeyH: "release", KeyQ: "quit",
};
// The standard gamepad layout: A, B, X, Y, left and right bumpers, Start.
const PAD_BUTTONS = { 0: "toggle", 1: "estop", 2: "pause", 3: "undo", 4: "checkpoint", 5: "test", 9: "record" };
const DEAD_ZONE = 0.15;
const SLIDE_PX = 12;
const LONG_PRESS_MS = 500;
const handHeld = matchMedia("(pointer: coarse), (max-width: 56rem)");
let offers = {};
let inRealTime = false;
let wasIdle = true;
let padPressed;

// On a page that is behind, the main control can only stop.
function toggleStops() {
  const command = offers.toggle?.command;
  return command === "start" ? (isLive() ? null : "pause") : command;
}

export function showControls({ controls, operator, mode, realtime }) {
  const taken = operator && !isMe(operator) ? `${operator} has control.` : null;
  const refusalOf = (offer) => offer.refusal ?? (offer.anyone ? null : taken);
  offers = controls;
  inRealTime = realtime;
  for (const button of document.querySelectorAll("[data-control]")) {
    const offer = offers[button.dataset.control];
    button.hidden = !offer;
    if (!offer) continue;
    setText(button.firstChild, offer.label);
    setRefusal(button, button.dataset.control === "release" && !operator ? "Nobody has control." : refusalOf(offer));
  }
  $("pad").hidden = !offers.drive;
  for (const button of $("pad").children) setRefusal(button, taken);
  $("toggle").hidden = !offers.toggle;
  if (offers.toggle) {
    const blind = toggleStops() && offers.toggle.command === "start";
    $("toggle").className = toggleStops() ? "stops" : "";
    setText($("toggle").firstChild, blind ? offers.pause.label : offers.toggle.label);
    setRefusal($("toggle"), toggleStops() ? null : refusalOf(offers.toggle));
  } else $("confirm").hidden = true;
  offerTrim(offers.trim && { ...offers.trim, refusal: refusalOf(offers.trim) });
  if (wasIdle && mode !== "idle") {
    document.activeElement.blur(); // Enter must mean Stop now, and the camera must be in view
    closeReplay();
  }
  wasIdle = mode === "idle";
}

function act(name) {
  if (name === "toggle") send(toggleStops() ?? "toggle");
  else if (name === "undo" && inRealTime) send(name, { episode: offers.undo?.episode }); // flat out, no page keeps up with that
  else send(name);
}

function askToQuit(byKeyboard) {
  $("confirm").hidden = !offers.quit;
  if (byKeyboard) $("confirm-no").focus();
}

function closeQuestion() {
  if ($("confirm").contains(document.activeElement)) document.querySelector("[data-control=quit]").focus();
  $("confirm").hidden = true;
}

// Enter presses the button that has the focus, unless the robot is moving: stopping always wins.
function meaningOfEnter() {
  const focused = document.activeElement;
  if ([document.body, $("toggle")].includes(focused)) return "toggle";
  if (!(inRealTime && toggleStops())) return null;
  return focused.matches("button") ? "pause" : "toggle";
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) {
    releaseAll(); // a shortcut can swallow the keyup of a held key
    if (event.code !== "Space") return;
  }
  const name = event.key === "Enter" ? meaningOfEnter() : KEYS[event.code];
  if (event.key === "Enter" && !name) return void (event.repeat && event.preventDefault());
  if (!name && ![...HOLD_KEYS, "Escape", "KeyF"].includes(event.code)) return;
  event.preventDefault();
  if (event.repeat) return;
  if (name === "quit") askToQuit(true);
  else if (name) act(name);
  else if (event.code === "KeyF") trim();
  else if (event.code !== "Escape") holdKey(event.code, true);
  else if (!$("confirm").hidden) closeQuestion();
  else if (!$("replay").hidden) closeReplay();
  else document.activeElement.blur();
}

// A stop acts on the press, and a start only on a whole click. A finger may be about to scroll, so
// it brakes at once, and blames the policy only if it stays where it is.
function onTogglePress(press) {
  const command = toggleStops();
  const plain = press.button === 0 && !press.ctrlKey;
  $("toggle").dataset.pressed = command || !plain ? "stop" : "start";
  if (command !== "stop" || press.pointerType === "mouse") return command && send(plain ? command : "pause");
  send("brake");
  const gesture = new AbortController();
  const conclude = (verdict) => {
    if (!gesture.signal.aborted) send(verdict);
    gesture.abort();
  };
  const on = (name, handle) => addEventListener(name, (event) => event.pointerId === press.pointerId && handle(event), gesture);
  on("pointerup", () => conclude("stop"));
  on("pointercancel", () => conclude("pause"));
  on("pointermove", (event) => Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > SLIDE_PX && conclude("pause"));
  setTimeout(conclude, LONG_PRESS_MS, "stop");
}

function pollGamepad() {
  const pad = [...(navigator.getGamepads?.() ?? [])].find(Boolean);
  if (!pad || !document.hasFocus() || document.hidden) return (padPressed = undefined);
  const pressed = pad.buttons.map((button) => button.pressed);
  for (const [index, name] of Object.entries(PAD_BUTTONS)) {
    // A button that was down already, or that woke the gamepad, may only stop.
    const fresh = padPressed ? !padPressed[index] : name === "estop" || name === "pause" || (name === "toggle" && toggleStops());
    if (pressed[index] && fresh) act(name);
  }
  padPressed = pressed;
  const axis = (value) => (Math.abs(value) > DEAD_ZONE ? Math.round(value * 20) / 20 : 0);
  tiltStick([axis(-pad.axes[1]), axis(pad.axes[0])]);
}

addEventListener("keydown", onKey);
addEventListener("keyup", (event) => {
  if (event.code === "Space") event.preventDefault(); // or it would press the focused button
  holdKey(event.code, false);
});
addEventListener("visibilitychange", () => document.hidden && send("away"));
// Only the keyboard leaves the focus on a control. After a click, Enter is Start and Stop again.
addEventListener("mousedown", (event) => {
  if (!event.target.closest("button, #episodes")) return;
  event.preventDefault();
  document.activeElement.blur();
});

$("toggle").onpointerdown = onTogglePress;
$("toggle").oncontextmenu = (event) => event.preventDefault();
$("toggle").onclick = (event) => (!event.detail || $("toggle").dataset.pressed === "start") && act("toggle");
for (const button of document.querySelectorAll("[data-control]")) {
  const name = button.dataset.control;
  if ("stops" in button.dataset) button.onpointerdown = () => act(name);
  button.onclick = (event) => {
    if (button.title) notify(button.title);
    else if (name === "quit" && (handHeld.matches || !event.detail)) askToQuit(!event.detail);
    else if (!("stops" in button.dataset && event.detail)) act(name);
  };
}
$("confirm-yes").onclick = () => act("quit");
$("confirm-no").onclick = closeQuestion;
setInterval(pollGamepad, 30);
