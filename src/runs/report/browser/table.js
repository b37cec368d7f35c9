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
