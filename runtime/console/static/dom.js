// Small helpers. Everything from the server is set as text, never as markup.
export const $ = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

export const number = (value, digits = 0) => value.toLocaleString(undefined, { maximumFractionDigits: digits });

// A screen reader announces every write, changed or not.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Not `disabled`: such a button loses the focus, and the next Enter would start the robot.
export function setRefusal(button, refusal) {
  button.setAttribute("aria-disabled", Boolean(refusal));
  button.title = refusal ?? "";
}

let noticeTimer;
export function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 4000);
}

export function drawLane(svg, lane) {
  svg.toggleAttribute("hidden", !lane);
  if (!lane) return "";
  const robot = svg.querySelector(".robot");
  robot.setAttribute("transform", `translate(${-lane.offset_mm}) rotate(${(-lane.heading_rad * 180) / Math.PI})`);
  robot.style.opacity = 0.25 + 0.75 * (lane.confidence ?? 1);
  const sure = lane.confidence === undefined ? "" : `, ${number(100 * lane.confidence)}% sure`;
  return `${number(Math.abs(lane.offset_mm))} mm ${lane.offset_mm > 0 ? "left" : "right"}${sure}`;
}
