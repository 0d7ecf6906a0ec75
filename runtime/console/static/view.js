// The pictures, and the numbers beside them.
import { $, drawLane, element, setText } from "./dom.js";

const reach = new Map([["Speed", 1], ["Steering", 1]]);

function showValues(values) {
  const list = $("values");
  if (list.children.length !== values.length) {
    list.replaceChildren(...values.map(() => element("div", element("span"), element("output"), element("b", element("i")))));
  }
  for (const [index, [name, value]] of values.entries()) {
    const [label, output, gauge] = list.children[index].children;
    reach.set(name, Math.max(reach.get(name) ?? 1e-9, Math.abs(value)));
    const share = value / reach.get(name);
    setText(label, name);
    setText(output, value.toLocaleString(undefined, { maximumSignificantDigits: 3 }));
    Object.assign(gauge.firstChild.style, { left: `${50 + 50 * Math.min(share, 0)}%`, width: `${50 * Math.abs(share)}%` });
  }
}

export function showView(view, robot) {
  for (const name of ["camera", "overhead", "observation"]) {
    $(`${name}-figure`).hidden = !view[name];
    if (view[name]) $(name).src = view[name];
  }
  if (view.aspect) document.body.style.setProperty("--aspect", view.aspect);
  setText($("lane-caption"), drawLane($("lane"), robot?.lane));
  const round = (value) => Math.round(100 * value) / 100 + 0;
  const values = robot && Object.entries({ Speed: robot.speed, Steering: robot.steering, ...robot.sensed });
  showValues(values?.map(([name, value]) => [name, round(value)]) ?? view.values);
}
