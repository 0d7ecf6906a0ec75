// The learning curve.
const MARGIN = { left: 52, right: 22, top: 10, bottom: 22 };

function ticks(low, high) {
  const rough = (high - low) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

export function drawCurve(canvas, lines) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);

  const training = lines.filter((line) => line.kind === "warmup" || line.kind === "train");
  // An evaluation trains nothing, so each of its episodes is a point.
  const evaluation = lines.length > 0 && lines.every((line) => line.kind === "test" && !line.test);
  const asTest = (line) => ({ total_steps: line.episode, result: { mean: line.return, min: line.return, max: line.return } });
  const tests = evaluation ? lines.map(asTest) : lines.filter((line) => line.result);
  document.getElementById("chart-title").textContent = `Return by ${evaluation ? "episode" : "step"}`;
  const values = [...training.map((line) => line.return), ...tests.flatMap(({ result }) => [result.min, result.max])];
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), low + 4);
  const lastStep = evaluation ? Math.max(4, lines.length) : Math.max(100, lines.at(-1)?.total_steps ?? 0);
  const x = (steps) => MARGIN.left + (steps / lastStep) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => MARGIN.top + ((high - value) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
  const stroke = (points) => {
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  };

  Object.assign(pen, { font: "12px system-ui", textBaseline: "middle", textAlign: "right", fillStyle: colour("dim"), strokeStyle: colour("raised") });
  for (const value of ticks(low, high)) {
    pen.fillText(value.toLocaleString(), MARGIN.left - 8, y(value));
    stroke([[x(0), y(value)], [x(lastStep), y(value)]]);
  }
  pen.textAlign = "center";
  for (const steps of ticks(0, lastStep)) pen.fillText(steps.toLocaleString(), x(steps), height - 8);

  const plot = (name, points, radius) => {
    Object.assign(pen, { fillStyle: colour(name), strokeStyle: colour(name), lineWidth: 1.5 });
    stroke(points);
    for (const point of points.length < 200 ? points : []) {
      pen.beginPath();
      pen.arc(...point, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  };
  plot("train", training.map((line) => [x(line.total_steps), y(line.return)]), 2.5);
  plot("test", tests.map((line) => [x(line.total_steps), y(line.result.mean)]), 4);
  for (const { total_steps, result } of tests) stroke([[x(total_steps), y(result.min)], [x(total_steps), y(result.max)]]);
}
