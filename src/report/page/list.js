
// The intervals in view as a table, which sorts by its columns.

const ROWS_AT_A_TIME = 50;
const byText = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const ORDERS = {
  lane: (a, b) => a.lane - b.lane,
  name: (a, b) => byText(a.name, b.name),
  start: (a, b) => a.start - b.start,
  length: (a, b) => a.end - a.start - (b.end - b.start),
};
const list = { column: "length", descending: true, rows: ROWS_AT_A_TIME, sorted: [], listed: [] };

/** The filtered intervals in the list's order. One that never ended has no length, and comes last by it. */
function sortList() {
  const unknown = (span) => list.column === "length" && span.end === Infinity;
  const order = (a, b) => (unknown(a) || unknown(b) ? unknown(a) - unknown(b) : ORDERS[list.column](a, b) * (list.descending ? -1 : 1));
  list.sorted = [...chart.shown].sort(order);
  list.rows = ROWS_AT_A_TIME;
  for (const header of byId("list").querySelectorAll("th[data-column]")) {
    header.setAttribute("aria-sort", header.dataset.column !== list.column ? "none" : list.descending ? "descending" : "ascending");
  }
}

function listRow(span) {
  const name = element("button", "text", span.name);
  on(name, "click", () => reveal(span, name));
  return element("tr", "",
    element("td", "", laneTag(span)),
    element("td", "", name, ` ${span.state} `, element("span", "remark", shortened(span.message, 70))),
    element("td", "number", startOf(span)),
    element("td", "number", span.end === Infinity ? "never ended" : lasting(span.end - span.start)),
    element("td", "", placeOf(span)));
}

function drawList() {
  const inView = list.sorted.filter((span) => overlaps(span, chart.from, chart.to));
  const listed = inView.slice(0, list.rows);
  byId("more").hidden = listed.length === inView.length;
  byId("more").textContent = `${(inView.length - listed.length).toLocaleString("en")} more`;
  // Rows that stay keep the reader's focus and marked text.
  if (listed.length === list.listed.length && listed.every((span, index) => span === list.listed[index])) return;
  if (listed[0] !== list.listed[0]) byId("list").scrollTop = 0;
  list.listed = listed;
  byId("rows").replaceChildren(...listed.map((span) => (span.row ??= listRow(span))));
}

for (const header of byId("list").querySelectorAll("th[data-column]")) {
  on(header, "click", () => {
    const { column } = header.dataset;
    Object.assign(list, { column, descending: column === list.column ? !list.descending : column === "length" });
    sortList();
  });
}
on(byId("more"), "click", () => (list.rows *= 4));
