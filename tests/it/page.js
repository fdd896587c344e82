// Runs before each page that page.rs opens: notes errors, and finds what a reader would point at.

window.errors = [];
window.addEventListener("error", (event) => errors.push(event.message));

/** Every label drawn in the chart's last frame, with its edges. */
window.labels = [];
{
  const { fillText, scale } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.scale = function (...factors) {
    labels.length = 0;
    scale.apply(this, factors);
  };
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
    labels.push({ text, left: x - left, right: x + right, y });
    fillText.call(this, text, x, y);
  };
}

window.all = (selector) => [...document.querySelectorAll(selector)];
window.find = (selector, text = "") => all(selector).find((it) => it.textContent.includes(text));
window.column = (number) => all(`#rows td:nth-child(${number})`).map((cell) => cell.innerText);

window.isInView = (target) => {
  const box = target.getBoundingClientRect();
  return box.height > 0 && box.top >= -1 && box.bottom <= innerHeight + 1;
};

/** Scrolls to an element, and gives its middle. */
window.middle = (selector, text) => {
  const target = find(selector, text);
  target.scrollIntoView({ block: "center" });
  const [box] = target.getClientRects();
  return [box.left + box.width / 2, box.top + box.height / 2];
};

/** Scrolls to the chart, and gives where a point of it is. */
window.inChart = (x, y) => {
  canvas.scrollIntoView();
  const box = canvas.getBoundingClientRect();
  return [box.left + x, box.top + y];
};

/** The middle of the first bar of a lane, as a point of the chart. */
window.barIn = (title) => {
  const [row] = chart.lanes.find((lane) => lane.title === title).rows;
  return [toX((row.spans[0].start + row.spans[0].end) / 2), row.top + 3];
};
