// Replaces the still pictures of two widgets with ones that move. Every number comes from a table that
// the library wrote (scripts/website/explorers.py); this file only looks states up and draws them.

const INK = "#262626";
const SIZE = 280; // The height of a panel's plotting area, and the width of the ROC panel's
const WIDE = 380; // The width of the score panel's

function add(parent, tag, attributes = {}, text = "") {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const element = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.textContent = text;
  return parent.appendChild(set(element, attributes));
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const trace = (points, x, y) => "M" + points.map(([across, up]) => `${x(across)},${y(up)}`).join("L");

// A labelled slider over the positions of `labels`.
function slider(parent, name, labels, start) {
  const label = add(parent, "label");
  add(label, "span", {}, name);
  const input = add(label, "input", { type: "range", max: labels.length - 1, value: start, "aria-label": name });
  const output = add(label, "span");
  input.show = (text = labels[input.value]) => set(input, { "aria-valuetext": (output.textContent = text) });
  return input;
}

function panel(parent, width, left, about, xName) {
  const viewBox = `${-left} -12 ${width + left + 14} ${SIZE + 58}`;
  const svg = add(parent, "svg", { viewBox, role: "img", "aria-label": about, "text-anchor": "middle" });
  svg.style.flex = `${width + left + 14} 1 ${0.8 * (width + left + 14)}px`;
  add(svg, "path", { d: `M0,${SIZE}H${width}`, stroke: INK });
  for (const tick of [0, 0.25, 0.5, 0.75, 1]) add(svg, "text", { x: tick * width, y: SIZE + 18 }, tick);
  add(svg, "text", { x: width / 2, y: SIZE + 40 }, xName);
  return svg;
}

// Returns a function that draws two densities, cut by a threshold.
function scorePanel(parent, colors) {
  const svg = panel(parent, WIDE, 14, "The positives' density above the negatives', cut by the threshold", "Score");
  const sides = [
    ["positive", 1, "False negatives", "True positives"],
    ["negative", -1, "True negatives", "False positives"],
  ].map(([name, side, left, right]) => {
    const fill = colors[name];
    const y = SIZE / 2 - side * (SIZE / 2 - 8) + 2;
    add(svg, "text", { x: 0, y, fill, "text-anchor": "start" }, left);
    add(svg, "text", { x: WIDE, y, fill, "text-anchor": "end" }, right);
    const all = add(svg, "path", { fill, "fill-opacity": 0.15, stroke: fill, "stroke-width": 1.6 });
    return { name, side, all, flagged: add(svg, "path", { fill, "fill-opacity": 0.45 }) };
  });
  const line = add(svg, "path", { stroke: INK, "stroke-width": 2 });
  return (picture, threshold) => {
    for (const { name, side, all, flagged } of sides) {
      const d = trace([[0, 0], ...picture[name], [1, 0]], (x) => x * WIDE, (y) => SIZE * (0.5 - 0.4 * side * y));
      set(all, { d });
      set(flagged, { d, style: `clip-path: inset(0 0 0 ${100 * threshold}%) fill-box` });
    }
    set(line, { d: `M${threshold * WIDE},20V${SIZE - 20}` });
  };
}

// Returns a function that draws a curve, a point on it and, if a slope is given, a line through the point.
function rocPanel(parent, colors, others = []) {
  const svg = panel(parent, SIZE, 62, "The ROC curve, with the threshold's point", "False positive rate");
  const x = (rate) => rate * SIZE;
  const y = (rate) => SIZE - rate * SIZE;
  add(svg, "path", { d: `M0,0V${SIZE}`, stroke: INK });
  for (const tick of [0.25, 0.5, 0.75, 1]) add(svg, "text", { x: -8, y: y(tick) + 5, "text-anchor": "end" }, tick);
  add(svg, "text", { transform: `translate(-48,${SIZE / 2}) rotate(-90)` }, "True positive rate");
  add(svg, "path", { d: `M0,${SIZE}L${SIZE},0`, stroke: "#a6a6a6", "stroke-dasharray": "5 5" });
  for (const other of others) add(svg, "path", { d: trace(other.roc, x, y), fill: "none", stroke: "#d9d9d9" });
  const curve = add(svg, "path", { fill: "none", stroke: colors.roc, "stroke-width": 2.4 });
  const clipped = add(svg, "svg", { width: SIZE, height: SIZE, "aria-hidden": true });
  const tangent = add(clipped, "path", { stroke: INK, "stroke-dasharray": "2 3" });
  const point = add(svg, "circle", { r: 6, fill: INK, stroke: "white" });
  return (picture, fpr, tpr, slope) => {
    set(curve, { d: trace(picture.roc, x, y) });
    set(point, { cx: x(fpr), cy: y(tpr) });
    if (slope) set(tangent, { d: trace([[fpr - 1, tpr - slope], [fpr + 1, tpr + slope]], x, y) });
  };
}

// Returns a function that shows one state: both panels and the readout.
function display(root, data, others) {
  const panels = add(root, "div", { class: "panels" });
  const drawScores = scorePanel(panels, data.colors);
  const drawRoc = rocPanel(panels, data.colors, others);
  const readout = add(root, "div", { class: "readout" });
  readout.innerHTML = data.readout;
  return (picture, [threshold, fpr, tpr, ...values], slope) => {
    drawScores(picture, threshold);
    drawRoc(picture, fpr, tpr, slope);
    readout.querySelectorAll("b").forEach((place, i) => (place.textContent = values[i]));
  };
}

// Each explorer adds its controls, and returns the function that redraws it.
const EXPLORERS = {
  threshold(root, controls, data) {
    const threshold = slider(controls, "Threshold", data.thresholds, data.thresholds.indexOf("0.50"));
    const prevalence = slider(controls, "Prevalence", data.prevalences, data.prevalences.indexOf(0.5));
    const show = display(root, data);
    return () => show(data.picture, data.states[threshold.show().value][prevalence.show().value]);
  },

  family(root, controls, data) {
    const shape = slider(controls, "Shape s", data.shapes, data.shapes.indexOf("2.0"));
    const area = set(slider(controls, "AUC", [], 0), { min: 0.5, max: 1, step: 0.005 });
    const costs = slider(controls, "Cost of a miss : a false alarm", data.costs, data.costs.indexOf("1 : 1"));
    const prevalence = slider(controls, "Prevalence", data.prevalences, data.prevalences.indexOf(0.5));
    const show = display(root, data, [5, 10, 20, 30, 50].map((i) => data.pictures[i]));
    return (moved) => {
      const distances = data.areas.map((value) => Math.abs(value - area.value));
      if (moved === area) shape.value = distances.indexOf(Math.min(...distances));
      else area.value = data.areas[shape.value];
      const [i, j, k] = [shape, costs, prevalence].map((input) => input.show().value);
      area.show(data.areas[i].toFixed(3));
      show(data.pictures[i], data.states[i][j][k], data.slopes[j][k]);
    };
  },
};

for (const [name, build] of Object.entries(EXPLORERS)) {
  for (const still of document.querySelectorAll(`.explorer-${name} .cell-output-display`)) {
    const data = await (await fetch(new URL(`explorer-${name}.json`, import.meta.url))).json();
    still.replaceChildren();
    const root = add(still, "div", { class: "explorer" });
    const redraw = build(root, add(root, "div", { class: "controls" }), data);
    root.addEventListener("input", (event) => redraw(event.target));
    redraw();
  }
}
