// Draws one curve from its spots. A spot is a point with its place on the screen, `x` and `y`, and its `kind`:
// "fine", "above" or "below" the scale, or "broken", as NaN is.

const MOST_SIGNS = 12; // for a curve

const placeOf = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

// Broken values, and a stretch off the scale, leave a gap. "h0" keeps a point between two gaps in sight.
function pathThrough(spots, isStairs) {
  return spots.map((spot, index) => {
    if (spot.kind === "broken") return "";
    const before = spots[index - 1]?.kind ?? "broken";
    if (before === spot.kind && before !== "fine") return `M${placeOf(spot)}`;
    if (before === "broken") return `M${placeOf(spot)}h0`;
    return (isStairs ? `H${spot.x.toFixed(1)}` : "") + `L${placeOf(spot)}`;
  }).join("");
}

function drawSign(group, spot, before) {
  const { x, y, kind } = spot;
  if (kind !== "broken") {
    const rise = kind === "above" ? -4 : 4;
    add(group, "polygon", { class: "off-scale", points: `${x - 5},${y - rise} ${x + 5},${y - rise} ${x},${y + rise}` });
    return;
  }
  if (before) add(group, "polyline", { class: "lead", points: `${placeOf(before)} ${placeOf(spot)}` });
  add(group, "text", { class: "broken", x, y: y + 6 }, "×");
}

function drawCurve(svg, curve) {
  const { spots } = curve, has = (style) => curve.styles.contains(style);
  const group = add(svg, "g", { class: `${curve.styles}${spots.length > 200 ? " dense" : ""}` });
  if (curve.job !== undefined) group.dataset.job = curve.job;
  add(group, "path", { d: pathThrough(spots, has("stairs")) });
  if (has("trend")) return;
  // One sign stands for a stretch of such values.
  const starts = [...spots.keys()].filter((index) => spots[index].kind !== "fine" && spots[index].kind !== spots[index - 1]?.kind);
  for (const index of starts.slice(-MOST_SIGNS)) drawSign(group, spots[index], spots[index - 1]);
  const last = spots.at(-1);
  if (last.kind === "broken" && spots.length > 1) {
    const { x, y } = spots[starts.at(-1)];
    add(group, "text", { class: "ending", x: x - 3, y: y - 7 }, exactText(last.point.value));
  }
  // The dot is on the reading that ranks the job.
  const scored = spots.find((spot) => spot.point.value === curve.score) ?? last;
  if (scored.kind === "fine") add(group, "circle", { cx: scored.x, cy: scored.y, r: has("plain") ? 3 : 4 });
}
