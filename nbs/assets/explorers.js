// Replaces the still picture of each widget with one that moves. Every line and every number comes from states
// that the library computed (scripts/website/explorers.py); this file only looks them up.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const escape = (text) => text.replace(/[&<>"]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const fill = (parts) =>
  parts.map(([template, ...values]) => template.replace(/\{(\d+)\}/g, (_, i) => escape(values[i]))).join("");

// Adds a control, and returns a way to read and to set the number of its stop.
function addControl(parent, { name, stops, start, kind }) {
  const label = add(parent, "label", { className: kind });
  add(label, "span", { textContent: name });
  const input = kind === "select" ? add(label, "select") : add(label, "input", { type: kind, max: stops.length - 1 });
  if (kind === "select") input.append(...stops.map((stop, i) => new Option(stop, i)));
  const shown = kind === "range" && add(label, "span", { ariaHidden: true });
  const key = kind === "checkbox" ? "checked" : "value";
  input.ariaLabel = name;
  const set = (stop) => {
    input[key] = stop;
    if (shown) input.ariaValueText = shown.textContent = stops[stop];
  };
  set(start);
  return { name, stops, set, get: () => Number(input[key]) };
}

function addExplorer(root, data, about) {
  const controlBox = add(root, "div", { className: "controls" });
  const controls = data.controls.map((control) => addControl(controlBox, control));
  const threshold = controls.find((control) => control.name === "Threshold");
  const panelBox = add(root, "div", { className: "panels", role: "img", ariaLabel: about });
  const readout = add(root, "div", { className: "readout" });
  const findings = add(root, "div", { className: "findings", ariaLive: "polite" });

  const expand = (piece) => (Array.isArray(data.pieces[piece]) ? data.pieces[piece].map(expand) : data.pieces[piece]);
  // The state that the controls name, or the one with the threshold at another stop.
  const state = (stop = threshold?.get()) => {
    const place = (sum, control) => sum * control.stops.length + (control === threshold ? stop : control.get());
    return expand(data.states[controls.reduce(place, 0)]);
  };

  // Moves the threshold to the stop whose point, or line, is nearest to the pointer.
  function drag(event, i) {
    const box = panels[i].getBoundingClientRect();
    const distances = threshold.stops.map((_, stop) => {
      const [x, y] = state(stop)[0][i][1].split(" ");
      const distance = Math.hypot(box.left + x * box.width - event.clientX, box.top + y * box.height - event.clientY);
      return Number.isNaN(distance) ? Infinity : distance;
    });
    threshold.set(distances.indexOf(Math.min(...distances)));
    show();
  }

  const panels = state()[0].map((_, i) => {
    const panel = add(panelBox, "div", { innerHTML: `<img alt=""><svg viewBox="0 0 ${data.size.join(" ")}"></svg>` });
    if (threshold) {
      panel.className = "draggable";
      panel.onpointerdown = (event) => panel.setPointerCapture(event.pointerId);
      panel.onpointermove = (event) => panel.hasPointerCapture(event.pointerId) && drag(event, i);
      panel.onclick = (event) => drag(event, i);
    }
    return panel;
  });

  function show() {
    for (const control of controls) control.set(control.get());
    const [pictures, numbers, found] = state();
    pictures.forEach(([background, , marks], i) => {
      const [image, svg] = panels[i].children;
      if (image.shown !== background) image.src = `data:image/svg+xml,${encodeURIComponent((image.shown = background))}`;
      svg.innerHTML = fill(marks);
    });
    readout.innerHTML = fill(numbers);
    findings.innerHTML = fill(found);
  }
  controlBox.oninput = show;
  show();
}

for (const cell of document.querySelectorAll(".cell[class*='states-']")) {
  const response = await fetch(new URL(cell.className.match(/states-\S+/)[0] + ".bin", import.meta.url));
  const data = await new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).json();
  const still = cell.querySelector(".cell-output-display");
  const about = still.dataset.about ?? still.querySelector("img").alt;
  still.replaceChildren();
  addExplorer(add(still, "div", { className: "explorer" }), data, about);
}
