// Fingers on pictures: saying what a mark is, and drawing a camera's region.
import { enqueue } from "./actions.js";
import { byId } from "./page.js";

const SIDES = ["left", "top", "width", "height"];
const LEAST_PX = 16;

function placeIn(svg, { clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
}

addEventListener("click", (event) => {
  const svg = event.target.closest("[data-pointable]");
  if (!svg) return;
  const { x, y } = placeIn(svg, event);
  const kind = document.querySelector("[name=kind]:checked")?.value ?? "";
  const said = { station: svg.dataset.station, kind, x: x.toFixed(1), y: y.toFixed(1) };
  enqueue(svg.dataset.pointable, new URLSearchParams(said), null, "this mark");
});

function showTyped() {
  const { elements } = byId("region-form");
  const typed = (name) => Number(elements[name].value.replace(",", ".")) || 0;
  ["x", "y", "width", "height"].forEach((name, i) => byId("region").setAttribute(name, Math.max(typed(SIDES[i]), 0)));
  for (const lane of document.querySelectorAll("[data-lane]")) {
    const { axis, middle, scale, lane: name } = lane.dataset;
    for (const end of "12") lane.setAttribute(axis + end, Number(middle) + typed(name) / scale);
  }
}

addEventListener("input", ({ target }) => target.closest("#region-form") && showTyped());

addEventListener("pointerdown", (down) => {
  const svg = down.target.closest("#overlay");
  if (!svg) return;
  const { width, height } = svg.viewBox.baseVal;
  const within = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
  const from = placeIn(svg, down);
  svg.setPointerCapture(down.pointerId);
  svg.onpointerup = svg.onpointercancel = () => (svg.onpointermove = null);
  svg.onpointermove = (move) => {
    const to = placeIn(svg, move);
    const [left, right] = [from.x, to.x].map((x) => within(x, width)).sort((a, b) => a - b);
    const [top, bottom] = [from.y, to.y].map((y) => within(y, height)).sort((a, b) => a - b);
    if (Math.min(right - left, bottom - top) < LEAST_PX) return;
    [left, top, right - left, bottom - top].forEach((px, i) => (byId("region-form").elements[SIDES[i]].value = px));
    showTyped();
  };
});
