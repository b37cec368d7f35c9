// Draws the charts and sorts the table. The job's texts reach the page only through textContent.
"use strict";

const PLACE = 0, SECONDS = 1, VALUE = 2, STEP = 3; // the parts of a point
const MARGIN = { left: 52, right: 10, top: 12, bottom: 24 };
const MOST_TIP_ROWS = 8;
const LARGEST = 1e300, SMALLEST = 1e-300; // Beyond these sizes, an axis's arithmetic overflows.
const view = { across: PLACE, logarithmic: false };
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function add(parent, tag, attributes = {}, text = "") {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const child = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return child;
}

function numberText(value, digits = 5) {
  const size = Math.abs(value), rounded = Number(value.toPrecision(digits));
  return size !== 0 && (size < 1e-3 || size >= 1e7) ? rounded.toExponential().replace("+", "") : String(rounded);
}

function durationText(seconds) {
  if (seconds < 60) return `${Number(seconds.toFixed(2))}s`;
  const whole = Math.round(seconds);
  const parts = [[whole / 86400, "d"], [whole / 3600 % 24, "h"], [whole / 60 % 60, "m"], [whole % 60, "s"]];
  return parts.filter(([count]) => count >= 1).slice(0, 2).map(([count, unit]) => Math.floor(count) + unit).join("");
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * 0.999);
}

function timeStep(least) {
  const steps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  return least <= 10 ? roundStep(least) : steps.find((step) => step >= least) ?? 86400 * roundStep(least / 86400);
}

function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step);
}

function bounds(values) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const size = Math.abs(high) < SMALLEST ? 10 : Math.abs(high);
  const pad = high - low > Math.max(Math.abs(high) * 1e-9, SMALLEST) ? 0 : size / 10;
  return [low - pad, high + pad];
}

// An axis has `ticks`, and `share`, which gives a value's place from 0 to 1.
function valueAxis(values) {
  let [low, high] = bounds(values);
  const step = roundStep(high / 6 - low / 6);
  if (!view.logarithmic) {
    [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
    return { ticks: multiples(low, high, step), share: (value) => (value - low) / (high - low) };
  }
  const [from, to] = [Math.log10(low), Math.log10(high)];
  const powers = multiples(Math.floor(from), to, Math.ceil((to - from) / 6)).map((power) => 10 ** power);
  const rounds = powers.flatMap((power) => (to - from < 2.5 ? [1, 2, 5] : [1]).map((factor) => factor * power));
  const ticks = to - from < 1 ? multiples(low, high, step) : rounds.filter((tick) => tick >= low && tick <= high);
  return { ticks, share: (value) => (Math.log10(value) - from) / (to - from) };
}

function acrossAxis(values, width) {
  const [low, high] = bounds(values), least = (high - low) / Math.max(2, width / 80);
  const step = view.across === SECONDS ? timeStep(least) : Math.max(1, roundStep(least));
  return { ticks: multiples(low, high, step), share: (value) => (value - low) / (high - low) };
}

const acrossText = (value) => (view.across === SECONDS ? durationText(value) : Math.round(value).toLocaleString("en"));
const fitsAxis = (value) => value !== null && Math.abs(value) <= LARGEST && (value >= SMALLEST || !view.logarithmic);
const isDrawn = (point) => point[view.across] !== null && fitsAxis(point[VALUE]);

function drawCurve(svg, curve, x, y) {
  const dense = curve.points.length > 200 ? " dense" : "";
  const group = add(svg, "g", { class: curve.style + dense, "data-job": curve.job });
  // A value that cannot be drawn, such as NaN, leaves a gap. "h0" keeps a point between two gaps in sight.
  const steps = curve.points.map((point, index) => {
    if (!isDrawn(point)) return "";
    const place = `${x(point[view.across]).toFixed(1)} ${y(point[VALUE]).toFixed(1)}`;
    return index > 0 && isDrawn(curve.points[index - 1]) ? `L${place}` : `M${place}h0`;
  });
  add(group, "path", { d: steps.join("") });
  const last = curve.points.at(-1);
  if (isDrawn(last) && !curve.isPlain) add(group, "circle", { cx: x(last[view.across]), cy: y(last[VALUE]), r: 4 });
}

function showValues(chart, event, x, y) {
  const box = chart.svg.getBoundingClientRect(), [left, top] = [event.clientX - box.left, event.clientY - box.top];
  const sideways = (point) => Math.abs(x(point[view.across]) - left);
  const distance = ({ point }) => Math.hypot(3 * sideways(point), y(point[VALUE]) - top);
  const nearest = chart.curves.flatMap((curve) => {
    const drawn = curve.points.filter(isDrawn);
    return drawn.length ? [{ curve, point: drawn.reduce((a, b) => (sideways(b) < sideways(a) ? b : a)) }] : [];
  }).sort((a, b) => distance(a) - distance(b));
  const at = nearest[0].point[view.across];
  const rows = nearest.filter(({ point }) => Math.abs(x(point[view.across]) - x(at)) < 12).slice(0, MOST_TIP_ROWS);

  hideValues(chart);
  const marks = add(chart.svg, "g", { class: "marks", "pointer-events": "none" });
  add(marks, "line", { class: "rule", x1: x(at), x2: x(at), y1: MARGIN.top, y2: box.height - MARGIN.bottom });
  const tip = add(chart.figure, "div", { class: "tip" });
  if (x(at) > box.width / 2) tip.style.right = `${box.width - x(at) + 28}px`;
  else tip.style.left = `${x(at) + 28}px`;
  add(tip, "h3", {}, { [PLACE]: "reading ", [SECONDS]: "after ", [STEP]: "step " }[view.across] + acrossText(at));
  for (const { curve, point } of rows.sort((a, b) => b.point[VALUE] - a.point[VALUE])) {
    add(marks, "circle", { class: curve.style, cx: x(point[view.across]), cy: y(point[VALUE]), r: 4 });
    const row = add(tip, "div", { class: curve.style });
    add(row, "i", { class: "swatch" });
    add(row, "span", {}, curve.label);
    add(row, "b", {}, numberText(point[VALUE]));
  }
}

function hideValues(chart) {
  for (const element of all(".tip, .marks", chart.figure)) element.remove();
}

function draw(chart) {
  const { svg, curves } = chart, { width, height } = svg.getBoundingClientRect();
  const points = curves.flatMap((curve) => curve.points.filter(isDrawn));
  svg.replaceChildren();
  svg.onpointermove = null;
  if (!points.length) {
    add(svg, "text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, "No value can be drawn on these axes.");
    return;
  }
  const up = valueAxis(points.map((point) => point[VALUE]));
  const along = acrossAxis(points.map((point) => point[view.across]), width);
  const x = (value) => MARGIN.left + along.share(value) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => height - MARGIN.bottom - up.share(value) * (height - MARGIN.top - MARGIN.bottom);
  for (const tick of up.ticks) {
    add(svg, "line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, numberText(tick, 7));
  }
  for (const tick of along.ticks) add(svg, "text", { x: x(tick), y: height - 6, "text-anchor": "middle" }, acrossText(tick));
  for (const curve of curves) drawCurve(svg, curve, x, y);
  svg.onpointermove = (event) => showValues(chart, event, x, y);
  svg.onpointerleave = () => hideValues(chart);
}

function readChart(figure) {
  const curves = all("data", figure).map((data) => ({
    job: data.dataset.job,
    style: data.className,
    isPlain: data.classList.contains("plain"),
    layer: data.classList.contains("best") ? 2 : data.classList.contains("plain") ? 0 : 1,
    label: data.title,
    points: JSON.parse(data.value),
  })).sort((a, b) => a.layer - b.layer);
  const label = figure.querySelector("figcaption").textContent;
  return { figure, curves, svg: add(figure, "svg", { role: "img", "aria-label": `A chart of ${label}` }) };
}

function addSwitch(parent, charts, setting, choices) {
  const group = add(parent, "div");
  for (const [label, value] of Object.entries(choices)) {
    const button = add(group, "button", { "aria-pressed": view[setting] === value }, label);
    button.onclick = () => {
      view[setting] = value;
      for (const each of group.children) each.setAttribute("aria-pressed", each === button);
      charts.forEach(draw);
    };
  }
}

function addLegend(section, curves) {
  const byJob = new Map(curves.filter((curve) => !curve.isPlain).map((curve) => [curve.job, curve]));
  const legend = section.insertBefore(add(section, "div", { class: "legend" }), section.querySelector(".charts").nextSibling);
  const item = (attributes, label) => {
    const span = add(legend, "span", attributes);
    add(span, "i", { class: "swatch" });
    span.append(label);
  };
  for (const curve of [...byJob.values()].sort((a, b) => a.job - b.job)) item({ class: curve.style, "data-job": curve.job }, curve.label);
  if (curves.some((curve) => curve.isPlain)) item({ class: "plain" }, "other jobs");
}

function setUpCharts() {
  const charts = all(".chart").filter((figure) => figure.querySelector("data")).map(readChart);
  if (!charts.length) return;
  const section = document.getElementById("metrics"), curves = charts.flatMap((chart) => chart.curves);
  const switches = add(section, "div", { class: "switches" });
  const isKnown = ([, part]) => curves.some((curve) => curve.points.some((point) => point[part] !== null));
  const axes = Object.entries({ Reading: PLACE, Step: STEP, Time: SECONDS }).filter(isKnown);
  if (axes.length > 1) addSwitch(switches, charts, "across", Object.fromEntries(axes));
  addSwitch(switches, charts, "logarithmic", { Linear: false, Log: true });
  if (document.getElementById("jobs")) addLegend(section, curves);
  charts.forEach(draw);
  addEventListener("resize", () => charts.forEach(draw));
}

// Numbers by their size, then texts in natural order. Empty cells come last in both directions.
function sortBy(head) {
  const descending = head.getAttribute("aria-sort") === "ascending", body = head.closest("table").tBodies[0];
  for (const other of head.parentNode.children) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const natural = new Intl.Collator("en", { numeric: true });
  const order = (a, b) => (isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) || natural.compare(a, b) : a - b);
  const keyed = [...body.rows].map((row) => [row.cells[head.cellIndex].dataset.sort, row]);
  keyed.sort(([a], [b]) => (!a || !b ? !a - !b : descending ? order(b, a) : order(a, b)));
  for (const [, row] of keyed) body.append(row);
}

// Pointing at a job in the table, the timeline or the legend picks out its curves.
function pointAt(event) {
  const job = event.target.closest("[data-job]:not(g)")?.dataset.job;
  for (const element of all(".pointed")) element.classList.remove("pointed");
  document.body.classList.toggle("pointing", job !== undefined);
  for (const element of job === undefined ? [] : all(`[data-job="${job}"]`)) element.classList.add("pointed");
}

setUpCharts();
for (const head of all("th")) head.onclick = () => sortBy(head);
for (const log of all("pre.log")) log.scrollTop = log.scrollHeight;
addEventListener("toggle", (event) => all("pre.log", event.target).forEach((log) => (log.scrollTop = log.scrollHeight)), true);
document.body.onpointerover = pointAt;
