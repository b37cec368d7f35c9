// Elements and numbers. A job's texts reach the page only through textContent.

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

// Every digit that the script printed. A text, such as "nan", stays as it is.
const exactText = (value) => (typeof value === "number" ? numberText(value, 17) : value.replace(/^-?nan$/, "NaN"));

function addSwatch(parent, tag, attributes) {
  const element = add(parent, tag, attributes);
  add(element, "i", { class: "swatch" });
  return element;
}
