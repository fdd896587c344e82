
// Zooming, filtering, hovering and selecting. Log text enters the page only as text nodes.

const MOST_OVERLAPS = 100;
const LONGEST_GLIMPSE = 600;
const byId = (id) => document.getElementById(id);
const tooltip = byId("tooltip");
const { extent } = chart;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const shortened = (text, limit) => (text.length > limit ? `${text.slice(0, limit)}…` : text);
const laneTag = (span) => element("span", `tag ${TONES[span.tone]}`, data.lanes[span.lane].toLowerCase().replace(/s$/, ""));
const placeOf = (span) => element("code", "place", `${span.source}:${span.line}`);

function startOf(span) {
  const { day, clock } = stamp(span.start);
  return `${span.inferred ? "~" : ""}${day === stamp(0).day ? "" : `${day} `}${clock.replace(".000", "")}`;
}

function period(span) {
  const start = startOf(span);
  return span.end === Infinity ? `from ${start}, never ended` : `${start} for ${lasting(span.end - span.start)}`;
}

function refresh() {
  draw();
  drawList();
  const inView = chart.shown.reduce((count, span) => count + overlaps(span, chart.from, chart.to), 0);
  const doubtful = chart.shown.some((span) => span.inferred || span.end === Infinity);
  byId("status").textContent = `${inView.toLocaleString("en")} of ${counted(spans.length, "interval")} in view.`
    + (doubtful ? " Pale ones never ended, or their time is inferred." : "")
    + (data.cut ? ` The filter sees only the first ${counted(data.cut.after, "character")} of ${counted(data.cut.texts, "long message")}.` : "");
}

let frame = 0;
function refreshSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(refresh);
}

function show(from, to) {
  const length = Math.min(Math.max(to - from, 20), extent.to - extent.from);
  chart.from = Math.min(Math.max(from, extent.from), extent.to - length);
  chart.to = chart.from + length;
}

function zoom(factor, around = (chart.from + chart.to) / 2) {
  show(around - (around - chart.from) * factor, around + (chart.to - around) * factor);
}

function move(share) {
  const by = (chart.to - chart.from) * share;
  show(chart.from + by, chart.to + by);
}

function filter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const least = byId("problems").checked ? WARNING : 0;
  const text = (span) => (span.text ??= `${data.lanes[span.lane]} ${span.name} ${span.state} ${span.message}`.toLowerCase());
  layOut(spans.filter((span) => span.tone >= least && words.every((word) => text(span).includes(word))));
  sortList();
  history.replaceState({ words: byId("filter").value, problemsOnly: byId("problems").checked }, "");
}

function clearFilter() {
  byId("filter").value = "";
  byId("problems").checked = false;
  filter();
}

function overlapEntry(span) {
  const detail = [period(span), shortened(span.message, LONGEST_GLIMPSE)].filter(Boolean).join(" · ");
  return element("li", "", laneTag(span), element("div", "", `${span.name} ${span.state}`, element("p", "remark", detail, " ", placeOf(span))));
}

function select(span) {
  if (!chart.selected) chart.viewBefore = [chart.from, chart.to];
  chart.selected = span;
  byId("selection").hidden = !span;
  layOut(chart.shown);
  if (!span) return;
  const during = spans.filter((other) => other !== span && overlaps(other, span.start, span.end));
  during.sort((a, b) => b.tone - a.tone || a.lane - b.lane || a.start - b.start);
  const cut = during.length > MOST_OVERLAPS ? `, the worst ${MOST_OVERLAPS} listed` : "";
  const summary = `${period(span)} · ${counted(during.length, "interval")} overlapped it${cut}`;
  byId("selection-title").replaceChildren(`During ${span.name} `, element("small", "", summary));
  byId("selection-place").replaceChildren(...(span.source ? [`${span.state} `, placeOf(span)] : []));
  Object.assign(byId("selection-message"), { textContent: span.message ?? "", hidden: !span.message });
  byId("overlaps").replaceChildren(...during.slice(0, MOST_OVERLAPS).map(overlapEntry));
  byId("overlaps").scrollTop = 0;
  const end = Math.min(span.end, extent.to);
  const margin = Math.max((end - span.start) * 0.6, 50);
  show(span.start - margin, end + margin);
}

/** Where the reader was before a selection took the focus. */
let opener = null;

/** Selects from elsewhere on the page, and takes the reader to the result. */
function reveal(span, from) {
  opener = from;
  select(span);
  refresh();
  byId("timeline").scrollIntoView();
  byId("selection").scrollIntoView({ block: "nearest" });
  byId("selection").focus({ preventScroll: true });
}

function deselect() {
  if (!chart.selected) return false;
  select(null);
  show(...chart.viewBefore);
  refresh();
  (opener?.isConnected ? opener : canvas).focus();
  opener = null;
}

function foldingLaneAt(x, y) {
  const isOnLabels = (lane) => (chart.narrow ? y < lane.top + SIZE.lanePadding + SIZE.label : x < chart.left && y < lane.bottom);
  return chart.lanes.find((lane) => lane.marker && y >= lane.top && isOnLabels(lane));
}

/** The lines of the tooltip for a point of the chart. */
function describe(x, y) {
  if (y >= chart.stripTop && x >= chart.left) {
    const column = chart.columns.find((it) => it.from <= toTime(x) && toTime(x) < it.to);
    return column ? [
      element("p", "", `${counted(column.errors, "error")}, ${counted(column.warnings, "warning")}`),
      element("p", "remark", period({ start: column.from, end: column.to })),
    ] : [];
  }
  const row = x < chart.left ? rowAt(y) : null;
  if (row?.label && !row.summary) return [element("p", "", row.spans[0].name)];
  const [span, ...others] = spansAt(x, y);
  return span ? [
    element("p", "", span.name),
    element("p", "", [span.state, period(span)].filter(Boolean).join(" · ")),
    element("p", "", shortened(span.message, LONGEST_GLIMPSE)),
    element("p", "remark", placeOf(span)),
    element("p", "remark", others.length ? `and ${others.length} more here; zoom in or filter to tell them apart` : ""),
  ] : [];
}

function hover(event) {
  const lines = describe(...pointOf(event));
  canvas.style.cursor = foldingLaneAt(...pointOf(event)) ? "pointer" : "";
  tooltip.replaceChildren(...lines);
  tooltip.hidden = lines.length === 0;
  const below = event.clientY + 16 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20), 0)}px`;
  tooltip.style.top = `${below ? event.clientY + 16 : Math.max(event.clientY - tooltip.offsetHeight - 10, 0)}px`;
}

function pointOf(event) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

/** Listens, and draws afterwards. */
function on(target, type, act, options) {
  target.addEventListener(type, (event) => act(event) === false || refreshSoon(), options);
}

let drag = null;
let dragEnded = null;
on(canvas, "pointerdown", (event) => {
  const [x] = pointOf(event);
  if (event.button === 0 && x >= chart.left && !foldingLaneAt(...pointOf(event))) drag = { x, time: toTime(x), moves: event.shiftKey, moved: false };
  return false;
});
on(canvas, "click", (event) => {
  const lane = foldingLaneAt(...pointOf(event));
  if (!lane || event.timeStamp === dragEnded) return false;
  if (!chart.expanded.delete(lane.title)) chart.expanded.add(lane.title);
  layOut(chart.shown);
});
on(window, "pointermove", (event) => {
  tooltip.hidden = true;
  if (!drag) {
    if (event.target === canvas) hover(event);
    return false;
  }
  const [x] = pointOf(event);
  drag.moved ||= Math.abs(x - drag.x) > 4;
  if (drag.moves) move((drag.time - toTime(x)) / (chart.to - chart.from));
  else if (drag.moved) chart.brush = { start: Math.min(drag.time, toTime(x)), end: Math.max(drag.time, toTime(x)) };
});
on(window, "pointerup", (event) => {
  if (!drag) return false;
  if (chart.brush) show(chart.brush.start, chart.brush.end);
  if (!drag.moved) {
    opener = null;
    select(spansAt(...pointOf(event))[0] ?? null);
    refresh();
    if (chart.selected) byId("selection-place").scrollIntoView({ block: "nearest" });
  }
  dragEnded = event.timeStamp;
  drag = chart.brush = null;
});
on(window, "pointercancel", () => (drag = chart.brush = null));
on(canvas, "pointerleave", () => !(tooltip.hidden = true));
on(canvas, "wheel", (event) => {
  const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(Math.max(Math.min(event.deltaY, 40), -40) / 120), toTime(pointOf(event)[0]));
  else if (sideways) move(event.deltaX / chart.width);
  else return false;
  event.preventDefault();
}, { passive: false });
on(canvas, "keydown", (event) => {
  const keys = { "+": () => zoom(0.5), "-": () => zoom(2), ArrowLeft: () => move(-0.2), ArrowRight: () => move(0.2) };
  keys[event.key]?.();
});
on(byId("zoom-in"), "click", () => zoom(0.5));
on(byId("zoom-out"), "click", () => zoom(2));
on(byId("deselect"), "click", deselect);
on(document, "keydown", (event) => event.key === "Escape" && deselect());
on(byId("reset"), "click", () => {
  chart.expanded.clear();
  clearFilter();
  select(null);
  show(0, data.length);
});
on(byId("filter"), "input", filter);
on(byId("problems"), "change", filter);
on(document, "click", (event) => {
  const button = event.target.closest("button[data-start]");
  if (!button) return false;
  const [start, end] = [button.dataset.start - data.origin, button.dataset.end - data.origin];
  const name = button.textContent;
  clearFilter();
  reveal(spans.find((span) => span.start === start && shortened(span.name, LONGEST_GLIMPSE) === name) ?? { name, start, end }, button);
});
on(window, "resize", () => layOut(chart.shown));
on(matchMedia("(prefers-color-scheme: dark)"), "change", () => {});
