// Picks out one job wherever it appears: while it is pointed at, and for good once it is chosen.

const jobRows = new Map(all("#jobs tbody tr").map((row) => [row.dataset.job, row]));
let chosenJob;

const isChosen = (job) => job !== undefined && job === chosenJob;

function mark(style, job) {
  for (const element of all(`.${style}`)) element.classList.remove(style);
  for (const element of job === undefined ? [] : all(`[data-job="${job}"]`)) element.classList.add(style);
  document.body.classList.toggle("picking", document.querySelector(".chosen, .pointed") !== null);
}

function showChoice() {
  mark("chosen", chosenJob);
  for (const [job, row] of jobRows) row.querySelector("button").setAttribute("aria-pressed", isChosen(job));
  document.getElementById("choice")?.remove();
  if (chosenJob === undefined) return;
  const row = jobRows.get(chosenJob), bar = addSwatch(document.body, "div", { id: "choice", class: row.className });
  add(bar, "b", {}, `job ${chosenJob}`);
  add(bar, "span", {}, row.dataset.label);
  add(bar, "button", { "aria-label": "Clear the choice" }, "×").onclick = () => choose(undefined);
  for (const group of all("g.chosen")) group.parentNode.insertBefore(group, group.parentNode.querySelector(".marks"));
}

// Only the card scrolls, so the page stays where the reader is.
function reveal(element) {
  const card = element.closest(".scroll"), frame = card.getBoundingClientRect(), box = element.getBoundingClientRect();
  if (box.top < frame.top + box.height || box.bottom > frame.bottom) card.scrollTop += box.top - frame.top - frame.height / 2;
}

// The address keeps the choice, for a reload or a link.
function choose(job) {
  chosenJob = jobRows.has(job) ? job : undefined;
  history.replaceState(null, "", chosenJob === undefined ? location.href.split("#")[0] : `#job-${chosenJob}`);
  showChoice();
  all(".scroll .chosen").forEach(reveal);
}

const toggleChoice = (job) => choose(isChosen(job) ? undefined : job);

function setUpChoice() {
  if (!jobRows.size) return;
  const jobAt = (event) => event.target.closest("[data-job]:not(g)")?.dataset.job;
  const chooseByAddress = () => choose(location.hash.replace("#job-", ""));
  document.body.onpointerover = (event) => mark("pointed", event.pointerType === "touch" ? undefined : jobAt(event));
  // Selecting a row's text, such as its id, is no choice.
  addEventListener("click", (event) => jobAt(event) !== undefined && getSelection().isCollapsed && toggleChoice(jobAt(event)));
  addEventListener("keydown", (event) => event.key === "Escape" && choose(undefined));
  addEventListener("hashchange", chooseByAddress);
  if (location.hash.startsWith("#job-")) chooseByAddress();
}
