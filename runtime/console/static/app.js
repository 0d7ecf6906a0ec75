// Shows the status, and says so when it is not live.
import { followAlarm } from "./alarm.js";
import { ageS, connect, hangUp, isConnected, isLive, isMe } from "./api.js";
import { showControls } from "./controls.js";
import { $, element, notify, number, setText } from "./dom.js";
import { releaseAll } from "./driving.js";
import { followEpisodes, forgetEpisodes } from "./episodes.js";
import { closeReplay } from "./replay.js";
import { showView } from "./view.js";

let status, noticeNumber;

function showFigures(old) {
  const { robot, last_test: test } = status;
  const battery = robot?.battery_v && `${robot.battery_v.toFixed(2)} V${old ? " (old)" : ""}`;
  const figures = {
    Episode: number(status.episode),
    Steps: number(status.steps),
    Updates: status.run_dir && number(status.updates),
    "Last test": status.run_dir && (test ? number(test.mean, 1) : "–"),
    Stops: robot && number(status.stops),
    Driving: robot && `${number(status.driving_s)} s`,
    ...(!status.outcome && {
      Battery: robot && !robot.simulated && (battery || "–"),
      Link: robot && !robot.simulated && (robot.link !== "ok" ? "down" : old ? "no picture" : "ok"),
      Control: isMe(status.operator) ? "you" : (status.operator ?? "free"),
    }),
  };
  const shown = Object.entries(figures).filter(([, value]) => value);
  $("figures").replaceChildren(...shown.map(([name, value]) => element("div", element("dt", name), element("dd", value))));
}

function showOutcome({ verdict, lines, next }) {
  if ($("outcome").hidden) scrollTo(0, 0);
  closeReplay();
  $("outcome").hidden = false;
  setText($("verdict"), verdict);
  $("outcome-lines").replaceChildren(...lines.map((line) => element("p", line)));
  $("try-next").hidden = !next.length;
  $("commands").replaceChildren(...next.map((command) => element("code", command)));
}

function showStatus() {
  const { robot, outcome, progress, last_stop: stop } = status;
  const behind = !outcome && !isLive();
  const seconds = (age) => `${number(Math.max(age, 1))} s`;
  let [look, phase, next] = [status.mode === "idle" ? "" : "moving", status.phase, status.next];
  if (robot?.hazard && status.mode !== "closed") look = "hazard";
  if (outcome) [look, phase, next] = [outcome.verdict === "Failed" ? "lost" : "finished", outcome.verdict, "The run has ended. This page stays as it is."];
  if (behind && isConnected()) [look, phase, next] = ["lost", "behind", `What you see is ${seconds(ageS())} old. From here you can only stop.`];
  else if (behind) [look, phase, next] = ["lost", "offline", "No connection: the program was killed, or cannot be reached."];
  document.body.className = `${look} ${outcome ? "ended" : ""}`;
  setText($("phase"), phase);
  setText($("next"), next);
  Object.assign($("reason"), { hidden: !stop, className: stop?.fault ? "fault" : "" });
  setText($("reason"), stop?.text ?? "");

  const frozen = behind || (robot?.frozen && status.mode !== "closed");
  $("frozen").hidden = !frozen;
  setText($("frozen"), frozen ? `Not live: ${seconds(ageS() + (robot?.frame_age_ms ?? 0) / 1000)} old` : "");
  $("progress").hidden = !progress || outcome;
  if (progress) {
    setText($("progress-label"), progress.label);
    Object.assign($("progress-bar"), { max: progress.total || 1, value: progress.done });
  }
  showFigures(frozen);
  showControls(status);
  const needsHelp = stop?.ended_by === "needs_help";
  document.title = `${needsHelp ? "Help! " : ""}${phase} · cozmo-rl`;
  followAlarm(needsHelp && !behind);
}

async function onMessage(message) {
  if (message.error) return notify(message.error);
  const { notice, outcome, last_stop: stop, robot } = (status = message.status);
  showStatus();
  showView(message.view, robot);
  const shownAlready = [stop?.text, status.next].some((text) => text?.includes(notice.text));
  if (noticeNumber !== undefined && notice.number !== noticeNumber && !shownAlready) notify(notice.text);
  noticeNumber = notice.number;
  if (outcome) showOutcome(outcome);
  if ((await followEpisodes(status)) && outcome) hangUp();
}

function onClose() {
  releaseAll();
  forgetEpisodes();
  noticeNumber = undefined;
}

connect(onMessage, onClose);
setInterval(() => status && !status.outcome && !isLive() && showStatus(), 200);
