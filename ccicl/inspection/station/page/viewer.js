// One picture, large: zooming, and drawing a box around the defect.
import { $, outline, pictureOf } from "./common.js";

const LEAST_SIDE = 200; // px. A strip starts at least so broad, and scrolls.
const MOST_ZOOM = 64;
const viewer = $("viewer");
let size, zoom;
export let drawn = null; // as shares of the picture's sides

export function view(verdict) {
  viewer.replaceChildren(pictureOf(verdict, { large: true }));
  [size, zoom, drawn] = [verdict.has_picture && verdict.size, 1, null];
  setDrawing(false);
  if (!size) return;
  const [left, top, right, bottom] = verdict.box ?? [0, 0, ...size];
  zoomBy(Math.max(1, LEAST_SIDE / (Math.min(...size) * fitting())), [(left + right) / 2 / size[0], (top + bottom) / 2 / size[1]]);
}

const fitting = () => Math.min(viewer.offsetWidth / size[0], viewer.offsetHeight / size[1]);

function sharesAt({ clientX, clientY }) {
  const { x, y, width, height } = viewer.firstChild.getBoundingClientRect();
  return [(clientX - x) / width, (clientY - y) / height].map((share) => Math.min(1, Math.max(0, share)));
}

export function zoomBy(factor, centre) {
  if (!size) return;
  const { x, y, width, height } = viewer.getBoundingClientRect();
  centre ??= sharesAt({ clientX: x + width / 2, clientY: y + height / 2 });
  zoom = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
  const [wide, high] = size.map((side) => Math.floor(side * fitting() * zoom));
  Object.assign(viewer.firstChild.style, { width: `${wide}px`, height: `${high}px` });
  viewer.scrollTo(centre[0] * wide - width / 2, centre[1] * high - height / 2);
}

export function setDrawing(isOn = !viewer.classList.contains("drawing")) {
  $("draw").setAttribute("aria-pressed", viewer.classList.toggle("drawing", isOn));
}

viewer.onclick = (event) => !viewer.classList.contains("drawing") && size && zoomBy(2, sharesAt(event));
viewer.onpointerdown = (down) => {
  if (!viewer.classList.contains("drawing") || down.target.tagName !== "IMG") return;
  const start = sharesAt(down);
  const erase = () => viewer.querySelector(".drawn")?.remove();
  erase();
  drawn = null;
  viewer.setPointerCapture(down.pointerId);
  viewer.onpointermove = (move) => {
    const end = sharesAt(move);
    if (end.some((share, axis) => share === start[axis])) return;
    drawn = [Math.min, Math.max].flatMap((pick) => end.map((share, axis) => pick(share, start[axis])));
    erase();
    viewer.firstChild.append(outline(drawn, "box drawn"));
  };
};
viewer.onlostpointercapture = () => (viewer.onpointermove = null);
window.onresize = () => viewer.offsetWidth && zoomBy(1);
