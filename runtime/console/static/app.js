// Shows the live feed. Everything from the server is set as text, never as markup.
import { connect, get, isMe } from "./api.js";
import { drawCurve } from "./chart.js";
import { followMode, listen, releaseAll } from "./controls.js";
import { allowTrim, closeReplay, openReplay } from "./replay.js";

const RECENT_EPISODES = 8;
const $ = (id) => document.getElementById(id);
const element = (tag, ...children) => {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
};
const number = (value, digits = 0) => value.toLocaleString(undefined, { maximumFractionDigits: digits });

let lines = [];
let revision, noticeNumber, noticeTimer;
let fetching = false;

function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 4000);
}

function showView(view) {
  for (const name of ["camera", "overhead"]) $(`${name}-figure`).hidden = !view[name];
  $("observation").hidden = !view.observation;
  for (const name of ["camera", "overhead", "observation"]) if (view[name]) $(name).src = view[name];
  $("vector").textContent = view.vector?.join("  ") ?? (view.observation ? "" : "Nothing yet");
}

function showGauge(name, value) {
  $(name).textContent = value.toFixed(2);
  Object.assign($(`${name}-bar`).style, { left: `${50 + 50 * Math.min(value, 0)}%`, width: `${50 * Math.abs(value)}%` });
}

function showLane(lane) {
  $("lane").hidden = !lane;
  if (!lane) return;
  $("lane-robot").setAttribute("transform", `translate(${-lane.offset_mm}) rotate(${(-lane.heading_rad * 180) / Math.PI})`);
  $("lane-robot").style.opacity = 0.25 + 0.75 * lane.confidence;
  const side = lane.offset_mm > 0 ? "left" : "right";
  $("lane-caption").textContent = `${number(Math.abs(lane.offset_mm))} mm ${side}, ${number(100 * lane.confidence)}% sure`;
}

function showStatus(status) {
  const { robot, mode, last_test: test } = status;
  followMode(mode);
  document.body.className = `${mode === "idle" ? "" : "moving"} ${robot?.hazard ? "hazard" : ""}`;
  $("phase").textContent = status.phase;
  $("next").textContent = status.next;
  $("toggle").firstChild.textContent = { idle: "Start", policy: "Stop: it failed" }[mode] ?? "Finish";
  showLane(robot?.lane);
  $("gauges").hidden = !robot;
  for (const node of document.querySelectorAll(".hands-only")) node.hidden = !(robot && status.realtime);
  $("put-back").hidden = !robot?.simulated;
  $("release").disabled = !isMe(status.operator);
  if (robot) for (const name of ["speed", "steering"]) showGauge(name, robot[name]);

  const figures = {
    Episode: number(status.episode),
    Steps: number(status.steps),
    Updates: number(status.updates),
    "Last test": test ? number(test.mean) : "–",
    ...(robot && {
      Driving: `${number(status.driving_s)} s`,
      Battery: robot.battery_v ? `${robot.battery_v.toFixed(2)} V` : "–",
      Link: robot.link !== "ok" ? "down" : status.realtime ? `ok, ${number(robot.frame_age_ms)} ms` : "ok",
    }),
    Control: isMe(status.operator) ? "you" : (status.operator ?? "free"),
  };
  $("figures").replaceChildren(...Object.entries(figures).map(([name, value]) => element("div", element("dt", name), element("dd", value))));

  if (noticeNumber !== undefined && status.notice.number !== noticeNumber) notify(status.notice.text);
  noticeNumber = status.notice.number;
}

function showEpisodes() {
  drawCurve($("chart"), lines);
  const rows = lines.slice(-RECENT_EPISODES).reverse().map((line) => {
    const replay = element("button", "Replay");
    replay.onclick = () => openReplay(line.episode).catch((error) => notify(error.message));
    const score = line.kind === "demo" ? "–" : number(line.return, 1);
    const cells = [line.episode, line.kind, line.steps, score, line.ended_by.replaceAll("_", " "), replay];
    return element("tr", ...cells.map((cell) => element("td", cell)));
  });
  $("rows").replaceChildren(...rows);
  const last = lines.at(-1);
  allowTrim(last && last.kind !== "test" ? last.episode : null);
}

async function followEpisodes(status) {
  if (fetching || (status.revision === revision && status.kept_episodes === lines.length)) return;
  fetching = true;
  try {
    if (status.revision !== revision) {
      [lines, revision] = [[], status.revision];
      closeReplay();
    }
    const page = await get(`/episodes?skip=${lines.length}`);
    if (page.revision === revision) lines.push(...page.episodes);
    showEpisodes();
  } finally {
    fetching = false;
  }
}

listen();
addEventListener("resize", () => drawCurve($("chart"), lines));
connect({
  onMessage({ status, view, error }) {
    if (error) return notify(error);
    showStatus(status);
    showView(view);
    followEpisodes(status);
  },
  onOffline() {
    releaseAll();
    revision = noticeNumber = undefined;
    document.body.className = "offline";
    $("phase").textContent = "offline";
    $("next").textContent = "No connection: the run has ended, or cannot be reached.";
  },
});
