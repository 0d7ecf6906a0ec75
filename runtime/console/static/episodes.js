// The kept episodes: the curve and the list.
import { get } from "./api.js";
import { drawCurve } from "./chart.js";
import { $, element, notify, number } from "./dom.js";
import { closeReplay, openReplay } from "./replay.js";

const LISTED = 30;
const rows = new Map();
let lines = [];
let revision, wanted, fetching;
let replayable = false;
let pressed = false;

function rowOf(line) {
  const replay = element("button", "Replay");
  replay.onclick = (event) => openReplay(line.episode, !event.detail).catch((error) => notify(error.message));
  const score = line.kind === "demo" ? "–" : number(line.return, 1);
  const cells = [line.episode, line.kind, line.steps, score, line.ended_by.replaceAll("_", " "), replayable ? replay : ""];
  return element("tr", ...cells.map((cell) => element("td", cell)));
}

// A row is never made again, and none moves under a finger, so no click and no focus is lost.
function showRows() {
  if (pressed) return;
  const listed = lines.slice(-LISTED);
  for (const [line, row] of rows) {
    if (listed.includes(line)) continue;
    if (row.contains(document.activeElement)) $("episodes").focus();
    row.remove();
    rows.delete(line);
  }
  for (const line of listed.filter((each) => !rows.has(each))) $("rows").prepend(rows.set(line, rowOf(line)).get(line));
  $("no-episodes").hidden = lines.length > 0;
}

async function fetchLines() {
  while (wanted.revision !== revision || wanted.kept_episodes > lines.length) {
    if (wanted.revision !== revision) {
      [lines, revision] = [[], wanted.revision];
      closeReplay();
    }
    const page = await get(`/episodes?skip=${lines.length}`);
    if (page.revision !== revision) return; // the next status brings the new one
    lines.push(...page.episodes);
    drawCurve($("chart"), lines);
    showRows();
  }
}

// True once every episode of this status is shown.
export async function followEpisodes(status) {
  [wanted, replayable] = [status, Boolean(status.run_dir)];
  await (fetching ??= fetchLines().catch(() => {}).finally(() => (fetching = undefined)));
  return status.revision === revision && status.kept_episodes === lines.length;
}

export const forgetEpisodes = () => (revision = undefined);

new ResizeObserver(() => drawCurve($("chart"), lines)).observe($("chart"));
$("episodes").onpointerdown = () => (pressed = true);
for (const name of ["pointerup", "pointercancel"]) {
  addEventListener(name, () => setTimeout(() => showRows((pressed = false)), 50));
}
