// An axis has `ticks`, `text`, which words one, and `share`, which gives a value's place from 0 to 1.

const LARGEST = 1e300, SMALLEST = 1e-300; // Beyond these sizes, an axis's arithmetic overflows.

const fitsAxis = (value, isLog) => typeof value === "number" && Math.abs(value) <= LARGEST && (value >= SMALLEST || !isLog);
const sorted = (values) => Float64Array.from(values).sort();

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

function linearAxis(values, count = 6) {
  let [low, high] = bounds(values);
  const step = roundStep(high / count - low / count);
  [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
  return { ticks: multiples(low, high, step), text: (tick) => numberText(tick, 10), share: (value) => (value - low) / (high - low) };
}

function logAxis(values, count = 6) {
  const [low, high] = bounds(values), [from, to] = [Math.log10(low), Math.log10(high)];
  const powers = multiples(Math.floor(from), to, Math.ceil((to - from) / count)).map((power) => 10 ** power);
  const rounds = powers.flatMap((power) => (to - from < count / 2.4 ? [1, 2, 5] : [1]).map((factor) => factor * power));
  const ticks = to - from < 1 ? multiples(low, high, roundStep((high - low) / count)) : rounds.filter((tick) => tick >= low && tick <= high);
  return { ticks, text: (tick) => numberText(tick, 10), share: (value) => (Math.log10(value) - from) / (to - from) };
}

function steppedAxis(values, count, stepFor, text) {
  const [low, high] = bounds(values);
  return { ticks: multiples(low, high, stepFor((high - low) / count)), text, share: (value) => (value - low) / (high - low) };
}

const wholeText = (value) => Math.round(value).toLocaleString("en");
const integerAxis = (values, count) => steppedAxis(values, count, (least) => Math.max(1, roundStep(least)), wholeText);
const timeAxis = (values, count) => steppedAxis(values, count, timeStep, durationText);

// The values are places in `names`. Where there is no room, names are cut or left out: the tip has them whole.
function choiceAxis(names, width) {
  const every = Math.ceil(names.length / (width / 40)), room = Math.floor(width * every / names.length / 6.5);
  return {
    ticks: multiples(0, names.length - 1, every),
    text: (tick) => (names[tick].length > room ? `${names[tick].slice(0, room - 1)}…` : names[tick]),
    share: (value) => (value + 0.5) / names.length,
  };
}

// A series' range without its spikes. It takes in the start, where a loss is high by nature.
function usualRange(series) {
  const order = sorted(series), cut = order.length < 5 ? 0 : Math.ceil(order.length / 20);
  const start = sorted(series.slice(0, 3))[Math.min(1, order.length - 1)];
  return [Math.min(start, order[cut]), Math.max(start, order.at(-1 - cut))];
}

// The values that a scale should suit: all, unless a few lie so far from the usual range of most series that they
// would flatten the rest.
function withoutOutliers(allSeries, isLog) {
  const measure = isLog ? Math.log10 : (value) => value;
  const ranges = allSeries.filter((series) => series.length).map((series) => usualRange(series.map(measure)));
  const values = allSeries.flat(), cut = Math.ceil((ranges.length - 1) / 4);
  if (values.length < 3) return values;
  const [low, high] = sorted([sorted(ranges.map(([least]) => least))[cut], sorted(ranges.map(([, most]) => most)).at(-1 - cut)]);
  // The fewer the series, the less their agreement says about what is usual.
  const span = Math.max(high - low, isLog ? 0.5 : Math.abs(high) / (ranges.length < 8 ? 2 : 20));
  const within = (reach) => values.filter((value) => measure(value) >= low - reach && measure(value) <= high + reach);
  const extent = (some) => { const order = sorted(some); return measure(order.at(-1)) - measure(order[0]); };
  const hasOutliers = span > 0 && within(6 * span).length < values.length;
  return hasOutliers && extent(within(span)) < extent(values) / 4 ? within(span) : values;
}
