// Chooses the view, binds the keys, and asks the station for news.
import { $, call, element, pause } from "./common.js";
import { ask } from "./correct.js";
import { drawCorrections, drawHistory } from "./lists.js";
import { drawHealth, drawLive } from "./live.js";
import { follow, forget, show, shown, step } from "./part.js";
import "./upload.js";
import { setDrawing, zoomBy } from "./viewer.js";

const POLL_MS = 1000, PATIENCE_MS = 4000;
let asked = 0, drawnUpTo = 0; // A slow reply must not overwrite a later one.

async function refresh() {
  const turn = ++asked;
  const state = await call("GET", "page/state", [], { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (turn < drawnUpTo) return;
  drawnUpTo = turn;
  drawHealth(state);
  if (!state) return;
  const choice = $("search").criterion;
  if (choice.length === 1) choice.append(...state.criteria.map(({ name }) => element("option", {}, name)));
  $("waiting").textContent = state.waiting;
  drawLive(state);
  await follow(state);
}

function route() {
  const [name, id] = (location.hash.slice(1) || "live").split(/[/?]/);
  for (const view of document.querySelectorAll("main")) view.hidden = view.id !== (name === "review" ? "part" : name);
  for (const tab of document.querySelectorAll("nav a")) tab.setAttribute("aria-current", tab.hash === `#${name}`);
  forget();
  ({ part: () => show(Number(id)), review: refresh, history: drawHistory, corrections: drawCorrections })[name]?.();
}

async function moveOn(verdict) {
  await refresh();
  if (shown?.id === verdict.id) await step(1);
}

for (const mark of ["ok", "reject", "dismissed"]) $(`say-${mark}`).onclick = () => ask(shown, mark, moveOn);
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("zoom-in").onclick = () => zoomBy(2);
$("zoom-out").onclick = () => zoomBy(0.5);
$("draw").onclick = () => setDrawing();
$("who").value = localStorage.who ?? "";
$("who").oninput = () => (localStorage.who = $("who").value);

// A key presses its button, if that is in view.
const KEYS = {
  l: "[href='#live']", v: "[href='#review']", u: "#undo", o: "#say-ok", r: "#say-reject", d: "#say-dismissed", b: "#draw",
  arrowleft: "#previous", arrowright: "#next", "+": "#zoom-in", "=": "#zoom-in", "-": "#zoom-out",
};
document.onkeydown = (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const keys = $("confirm").open ? { t: "#teach", enter: event.target.matches("button") ? null : "#save" } : KEYS;
  const selector = keys[event.key.toLowerCase()], button = selector && document.querySelector(selector);
  if (!button?.offsetParent) return;
  event.preventDefault();
  button.click();
};

window.onhashchange = route;
await refresh();
route();
for (;;) {
  await pause(POLL_MS);
  await refresh();
}
