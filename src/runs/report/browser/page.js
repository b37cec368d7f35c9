// Sets the page up: its plots with their switches and legends, its tables and its logs.

function addSwitch(parent, plots, setting, choices) {
  const group = add(parent, "div");
  for (const [label, value] of Object.entries(choices)) {
    const button = add(group, "button", { "aria-pressed": view[setting] === value }, label);
    button.onclick = () => {
      view[setting] = value;
      for (const each of group.children) each.setAttribute("aria-pressed", each === button);
      drawAll(plots);
    };
  }
}

function addLegend(section, curves) {
  const legend = add(section, "div", { class: "legend" });
  section.querySelector(".charts").after(legend);
  const named = curves.filter((curve) => curve.name && !curve.styles.contains("plain"));
  const byOwner = new Map(named.map((curve) => [curve.job ?? curve.node, curve]));
  for (const [, curve] of [...byOwner].sort(([a], [b]) => a - b)) {
    const item = addSwatch(legend, "div", { class: curve.styles });
    add(item, "em", {}, curve.job ?? curve.name);
    if (curve.job === undefined) continue;
    item.dataset.job = curve.job;
    add(item, "span", {}, curve.label);
  }
  const plain = curves.filter((curve) => curve.styles.contains("plain") && !curve.styles.contains("early"));
  if (plain.length) addSwatch(legend, "div", { class: "plain" }).append("others");
  if (curves.some((curve) => curve.styles.contains("early"))) addSwatch(legend, "div", { class: "plain early" }).append("stopped early");
}

function setUpPlots() {
  const plots = all(".plot").filter((figure) => figure.querySelector("data")).map(readPlot);
  if (!plots.length) return;
  const section = document.getElementById("metrics"), switches = add(section, "div", { class: "switches" });
  const curves = plots.filter((plot) => !plot.scale).flatMap((plot) => plot.curves);
  const isKnown = ([, part]) => curves.some((curve) => curve.points.some((point) => point[part] !== null));
  const axes = Object.entries({ Reading: "place", Step: "step", Time: "seconds" }).filter(isKnown);
  if (axes.length > 1) addSwitch(switches, plots, "across", Object.fromEntries(axes));
  addSwitch(switches, plots, "isLog", { Linear: false, Log: true });
  addLegend(section, curves);
  drawAll(plots);
  addEventListener("resize", () => drawAll(plots));
}

setUpPlots();
setUpChoice();
for (const head of all("th")) head.onclick = () => sortBy(head);
for (const log of all("pre.log")) log.scrollTop = log.scrollHeight;
addEventListener("toggle", (event) => all("pre.log", event.target).forEach((log) => (log.scrollTop = log.scrollHeight)), true);
