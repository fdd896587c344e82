// Appended to a report by page.rs: uses the page as a reader would, and writes down what it saw.

// A headless browser that only dumps the document draws no frames.
window.requestAnimationFrame = (callback) => callback();
const seen = { errors: [] };
window.addEventListener("error", (event) => seen.errors.push(event.message));

const status = () => byId("status").textContent;

function pointer(type, x, y) {
  const box = canvas.getBoundingClientRect();
  const event = type === "click" ? MouseEvent : PointerEvent;
  canvas.dispatchEvent(new event(type, { clientX: box.left + x, clientY: box.top + y, bubbles: true }));
}

function type(text) {
  byId("filter").value = text;
  byId("filter").dispatchEvent(new Event("input"));
}

/** The middle of the first bar of a lane. */
function barIn(title) {
  const [row] = chart.lanes.find((lane) => lane.title === title).rows;
  return [toX((row.spans[0].start + row.spans[0].end) / 2), row.top + 3];
}

refresh();
seen.lanes = chart.lanes.map((lane) => lane.title);
seen.atFirst = status();

const [x, y] = barIn("Disruptions");
seen.colour = [...pen.getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1).data];
pointer("pointermove", x, y);
seen.tooltip = tooltip.innerText;

pointer("pointerdown", chart.left + 1, y);
pointer("pointermove", chart.left + (chart.width - chart.left) / 4, y);
pointer("pointerup", chart.left + (chart.width - chart.left) / 4, y);
seen.shareAfterDrag = Math.round((100 * (chart.to - chart.from)) / data.length);
byId("reset").click();

type("KUBE-API reused");
seen.filtered = status();
byId("reset").click();

const lastLane = () => chart.lanes.at(-1);
seen.rows = [lastLane().rows.length];
pointer("click", 5, lastLane().top + 5);
seen.rows.push(lastLane().rows.length);

[...document.querySelectorAll("button[data-start]")].find((button) => button.textContent !== "e2e-upgrade")?.click();
seen.selection = byId("selection").hidden ? null : byId("selection").innerText;

seen.injected = window.injected ?? document.querySelector("img, svg, iframe")?.outerHTML ?? null;
seen.text = document.querySelector("main").innerText;
seen.requests = performance.getEntriesByType("resource").length;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
// Its text is then all that the browser prints, with nothing in it that HTML would escape.
const escaped = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
document.documentElement.replaceChildren(JSON.stringify(seen).replace(/[<>&\u00a0]/g, escaped));
