"use strict";
// Lays the intervals out in rows and draws them. Times are milliseconds from data.origin.

const data = JSON.parse(document.getElementById("data").textContent);
const TONES = ["plain", "good", "warning", "bad"];
const WARNING = TONES.indexOf("warning");
const SIZE = { axis: 22, row: 14, packedRow: 6, lanePadding: 4, strip: 58, column: 5, thinnest: 2, label: 14 };
// In a narrower chart the labels stand above their bars, on up to so many lines.
const NARROW = { width: 760, labelLines: 3 };
// A lane with more names than `all` gives a row each to the `worst`, and shares `packed` rows among the others.
const ROOM = {
  usual: { all: 8, worst: 5, packed: 5 },
  Steps: { all: 1, worst: 0, packed: 5 },
  Tests: { all: 3, worst: 5, packed: 6 },
  minor: { all: 3, worst: 0, packed: 4 },
  expanded: { all: 50, worst: 50, packed: 12 },
};
const MINOR_LANES = ["Syncs", "Pods", "Other"];

const spans = data.spans.map(([lane, tone, start, length, inferred, name, state, message, source, line]) => ({
  lane, tone, start, line, inferred: inferred === 1,
  end: length === null ? Infinity : start + Math.max(length, 0),
  name: data.texts[name] || "(no name)",
  state: data.texts[state],
  message: data.texts[message],
  source: data.texts[source],
}));

const canvas = document.getElementById("chart");
const pen = canvas.getContext("2d");
const chart = {
  from: 0, to: data.length, shown: [], lanes: [], expanded: new Set(), stripTop: 0, left: 0, width: 0, selected: null, brush: null,
  narrow: false, viewBefore: [0, data.length],
  // All the time that has anything in it, which may be more than the job's own.
  extent: { from: 0, to: data.length },
};
for (const time of [...spans.flatMap((span) => [span.start, span.end]), ...data.bins.map(([start]) => start)]) {
  if (time !== Infinity) chart.extent = { from: Math.min(chart.extent.from, time), to: Math.max(chart.extent.to, time) };
}

const toX = (time) => chart.left + ((time - chart.from) / (chart.to - chart.from)) * (chart.width - chart.left);
const toTime = (x) => chart.from + ((x - chart.left) / (chart.width - chart.left)) * (chart.to - chart.from);
const axisHeight = () => SIZE.axis + (chart.narrow ? SIZE.label : 0);
const stripHeight = () => SIZE.strip + (chart.narrow ? SIZE.label : 0);
const overlaps = (span, from, to) => span.start <= to && span.end >= from;

/** The date and the time of day, in UTC. */
function stamp(time) {
  const [day, clock] = new Date(data.origin + time).toISOString().slice(0, -1).split("T");
  return { day, clock };
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return groups;
}

/** Spreads spans, which are in order of start, over a few rows. When all are busy, they overlap. */
function pack(members, mostRows) {
  const rows = [];
  for (const span of members) {
    let row = rows.find((it) => it.end <= span.start);
    if (!row && rows.length < mostRows) rows.push((row = { height: SIZE.packedRow, spans: [], end: -Infinity }));
    row ??= rows.reduce((a, b) => (b.end < a.end ? b : a));
    row.spans.push(span);
    row.end = Math.max(row.end, span.end);
  }
  return rows;
}

/** The names, by their worst tone and then its length. While something is selected, only what overlapped it counts. */
function rank(names) {
  const { start, end } = chart.selected ?? { start: -Infinity, end: Infinity };
  const ranked = [...names].map(([name, members]) => {
    const relevant = members.filter((span) => overlaps(span, start, end));
    const tone = relevant.reduce((worst, span) => Math.max(worst, span.tone), -1);
    const lasted = (span) => (span.tone === tone ? Math.min(span.end, chart.extent.to) - span.start : 0);
    return { name, tone, length: relevant.reduce((sum, span) => sum + lasted(span), 0), first: relevant.includes(chart.selected) };
  });
  return ranked.sort((a, b) => b.first - a.first || b.tone - a.tone || b.length - a.length);
}

function rowsOf(members, title, room) {
  const names = groupBy(members, (span) => span.name);
  const worthy = (it) => it.tone >= WARNING || room === ROOM.expanded || (chart.selected && it.tone >= 0 && title !== "Tests");
  const named = new Set(names.size <= room.all ? names.keys() : rank(names).filter(worthy).slice(0, room.worst).map((it) => it.name));
  const rows = [...names].filter(([name]) => named.has(name)).map(([name, own]) => ({ label: brief(name), height: SIZE.row, spans: own }));
  const packed = pack(members.filter((span) => !named.has(span.name)), room.packed);
  if (packed.length === 0) return rows;
  if (packed.length <= 3) for (const row of packed) Object.assign(row, { height: SIZE.row, labelsBars: true });
  packed[0].label = `${(names.size - named.size).toLocaleString("en")} ${named.size ? "more" : "names"}`;
  packed[0].summary = true;
  return rows.concat(packed);
}

/** A test's name without the tags around it, which many tests share. */
const brief = (name) => name.replace(/^(\s*\[[^\]]*\])+\s*(?=\S)/, "").replace(/(?<=\S) \[[^\]]*\](\s*\[[^\]]*\])*$/, "");

function setFont(weight = "") {
  pen.font = `${weight} 11px ${chart.font}`;
}

/** A label in lines as wide as the chart. The last has all the rest. */
function wrap(label) {
  setFont();
  const lines = [""];
  for (const word of label.split(/(?<=[ /-])/)) {
    const isFull = lines.length < NARROW.labelLines && lines.at(-1) && pen.measureText(lines.at(-1) + word).width > chart.width;
    if (isFull) lines.push(word);
    else lines[lines.length - 1] += word;
  }
  return lines;
}

function layOut(shown) {
  Object.assign(chart, { width: canvas.clientWidth, font: getComputedStyle(canvas).fontFamily });
  chart.narrow = chart.width < NARROW.width;
  chart.left = chart.narrow ? 0 : Math.round(Math.min(380, chart.width * 0.3));
  const byLane = [...groupBy(shown, (span) => span.lane)].sort(([a], [b]) => a - b);
  let top = axisHeight();
  chart.shown = shown;
  chart.lanes = byLane.map(([index, members]) => {
    const title = data.lanes[index];
    const expanded = chart.expanded.has(title);
    const minor = MINOR_LANES.includes(title) && byLane.length > 4;
    const rows = rowsOf(members, title, expanded ? ROOM.expanded : minor ? ROOM.minor : (ROOM[title] ?? ROOM.usual));
    const lane = { title, top, rows, marker: expanded ? "▾" : rows.some((row) => row.summary) ? "▸" : "" };
    top += SIZE.lanePadding + (chart.narrow ? SIZE.label : 0);
    for (const row of rows) {
      row.labelLines = chart.narrow && row.label ? wrap(row.label) : [];
      row.top = top + row.labelLines.length * SIZE.label;
      top = row.top + row.height;
    }
    lane.bottom = top += SIZE.lanePadding;
    return lane;
  });
  chart.stripTop = top;
}

/** Errors and warnings for each column of the strip. A column is a whole number of bins, so that none gets extra. */
function stripColumns() {
  const width = data.binWidth * Math.ceil((toTime(SIZE.column) - toTime(0)) / data.binWidth);
  const columns = new Map();
  for (const [start, errors, warnings] of data.bins) {
    const from = Math.floor((data.origin + start) / width) * width - data.origin;
    if (from > chart.to || from + width < chart.from) continue;
    if (!columns.has(from)) columns.set(from, { from, to: from + width, errors: 0, warnings: 0 });
    columns.get(from).errors += errors;
    columns.get(from).warnings += warnings;
  }
  return [...columns.values()];
}

function write(text, x, y, room, colour, { align = "left", weight = "" } = {}) {
  setFont(weight);
  Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
  // Names that share a lane tend to share their start, so it is the middle that goes.
  let fitted = text;
  for (let kept = text.length, width; kept > 2 && (width = pen.measureText(fitted).width) > room; ) {
    kept = Math.max(Math.min(kept - 1, Math.floor((kept * room) / width)), 2);
    fitted = `${text.slice(0, Math.ceil(kept / 2))}…${text.slice(-Math.floor(kept / 2))}`;
  }
  pen.fillText(fitted, x, y);
}

function fill(colour, x, y, width, height, opacity = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

function drawAxis(colours, height) {
  const [second, minute, hour, day] = [1e3, 6e4, 36e5, 864e5];
  const round = [1, 5, 20, 100, 500, second, 2 * second, 5 * second, 15 * second, 30 * second, minute, 2 * minute, 5 * minute,
    10 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day];
  const least = toTime(84) - toTime(0);
  const step = round.find((it) => it >= least) ?? Math.ceil(least / day) * day;
  for (let time = Math.ceil((data.origin + chart.from) / step) * step - data.origin; time <= chart.to; time += step) {
    const { day: date, clock } = stamp(time);
    const label = (data.origin + time) % day === 0 ? date : clock.slice(0, step < second ? 12 : step < minute ? 8 : 5);
    const x = Math.round(toX(time));
    fill(colours.line, x, axisHeight() - 4, 1, height, 0.7);
    const half = label.length * 3;
    if (x > half && x < chart.width - half) write(label, x, axisHeight() - 13, Infinity, colours.faint, { align: "center" });
  }
  write(`${stamp(chart.from).day} UTC`, 0, 9, Infinity, colours.faint);
}

function drawRow(row, colours) {
  const [top, height] = [row.top + 1, row.height - (row.height > SIZE.packedRow ? 3 : 2)];
  // The worst goes on top, and a bar that adds no pixel is skipped.
  TONES.forEach((tone, index) => {
    let painted = -1;
    for (const span of row.spans) {
      if (span.start > chart.to) break;
      if (span.tone !== index || span.end < chart.from) continue;
      const left = Math.round(Math.max(toX(span.start), chart.left));
      const right = Math.max(Math.round(Math.min(toX(span.end), chart.width)) - 1, left + SIZE.thinnest);
      if (right <= painted) continue;
      painted = right;
      const doubtful = span.inferred || span.end === Infinity;
      fill(colours[tone], left, top, right - left, height, doubtful && right - left > 6 ? 0.45 : 1);
      if (doubtful) fill(colours[tone], left, top, SIZE.thinnest, height);
      if (row.labelsBars && right - left > 44) {
        write(brief(span.name), left + 4, top + height / 2 + 0.5, right - left - 8, span.tone >= WARNING ? colours.card : colours.ink);
      }
    }
  });
}

function drawStrip(colours) {
  chart.columns = stripColumns();
  const most = chart.columns.reduce((max, it) => Math.max(max, it.errors + it.warnings), 0);
  const bottom = chart.stripTop + stripHeight();
  const scaled = (count) => Math.ceil((count / most) * (SIZE.strip - 8));
  for (const { from, to, errors, warnings } of chart.columns) {
    const left = Math.max(Math.round(toX(from)), chart.left);
    const width = Math.max(Math.round(toX(to)) - left - 1, 1);
    fill(colours.warning, left, bottom - scaled(errors + warnings), width, scaled(errors + warnings));
    fill(colours.bad, left, bottom - scaled(errors), width, scaled(errors));
  }
  const scale = most ? `up to ${most} in ${lasting(chart.columns[0].to - chart.columns[0].from)}` : "none";
  write("Errors and warnings", 0, chart.stripTop + 12, Infinity, colours.ink, { weight: "600" });
  if (chart.narrow) write(scale, chart.width, chart.stripTop + 12, Infinity, colours.faint, { align: "right" });
  else write(scale, 0, chart.stripTop + 27, chart.left - 8, colours.faint);
}

function draw() {
  const style = getComputedStyle(canvas);
  const colours = Object.fromEntries(
    [...TONES, "ink", "faint", "line", "accent", "card"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
  );
  const height = chart.stripTop + stripHeight() + 1;
  canvas.style.height = `${height}px`;
  // A scroll bar that comes with the new height takes from the width.
  chart.width = canvas.clientWidth;
  Object.assign(canvas, { width: chart.width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);

  drawAxis(colours, height);
  for (const band of [chart.selected, chart.brush]) {
    if (!band || !overlaps(band, chart.from, chart.to)) continue;
    const [left, right] = [Math.max(toX(band.start), chart.left), Math.min(toX(band.end), chart.width)];
    fill(colours.accent, left, axisHeight(), right - left, height, 0.1);
    for (const edge of [left, right]) fill(colours.accent, Math.round(edge), axisHeight(), 1, height, 0.7);
  }
  for (const lane of chart.lanes) {
    write(`${lane.title} ${lane.marker}`, 0, lane.top + 11, 88, colours.ink, { weight: "600" });
    for (const row of lane.rows) {
      const colour = row.summary ? colours.faint : colours.ink;
      // A rule tells that a label belongs to the bars below it.
      if (row.labelLines.length > 0) fill(colours.line, 0, row.top - row.labelLines.length * SIZE.label - 1, chart.width, 1, 0.6);
      row.labelLines.forEach((line, index) => write(line, 0, row.top - (row.labelLines.length - index - 0.6) * SIZE.label, chart.width, colour));
      if (row.label && !chart.narrow) write(row.label, chart.left - 8, row.top + 7, chart.left - 100, colour, { align: "right" });
      drawRow(row, colours);
    }
  }
  drawStrip(colours);
  for (const y of [...chart.lanes.map((lane) => lane.top), chart.stripTop, height - 1]) fill(colours.line, 0, y, chart.width, 1);
}

const rowAt = (y) => chart.lanes.flatMap((lane) => lane.rows).find((row) => y >= row.top && y < row.top + row.height);

/** The spans under a point, the worst and then the shortest first. */
function spansAt(x, y) {
  const row = rowAt(y);
  const near = row && x >= chart.left ? row.spans.filter((span) => overlaps(span, toTime(x - 3), toTime(x + 2))) : [];
  return near.sort((a, b) => b.tone - a.tone || a.end - a.start - (b.end - b.start));
}

function lasting(ms) {
  if (ms < 1000) return `${ms}ms`;
  if (ms < 59950) return `${Math.round(ms / 100) / 10}s`;
  const seconds = Math.round(ms / 1000);
  const parts = [[seconds / 86400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "m"], [seconds % 60, "s"]];
  const largest = parts.findIndex(([count]) => count >= 1);
  return parts.slice(largest, largest + 2).filter(([count]) => count >= 1).map(([count, unit]) => Math.floor(count) + unit).join("");
}
