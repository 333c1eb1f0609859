// One part: from the queue for review, or any other that was chosen.
import { $, NAMES, call, caption, criterionUrl, element, outline, standing, when } from "./common.js";
import { view } from "./viewer.js";

const STRIP = 1 / 3; // its short side, against its long one
export let shown = null; // its verdict
let wanted = null; // its id
let queue = [];
const isReviewing = () => location.hash === "#review";

export async function show(id) {
  wanted = id ?? null;
  const verdict = id && (await call("GET", `page/verdicts/${id}`).catch((error) => error));
  if (wanted !== (id ?? null) || (verdict instanceof Error && shown?.id === id)) return;
  const before = shown;
  shown = verdict?.id ? verdict : null;
  $("empty").textContent = shown ? "" : (verdict?.message ?? "Nothing waits for review.");
  $("work").hidden = !shown;
  $("previous").hidden = $("next").hidden = !isReviewing();
  if (shown && shown.id !== before?.id) drawPictures(shown);
  if (shown && JSON.stringify(shown) !== JSON.stringify(before)) drawFacts(shown);
}

export function forget() {
  shown = wanted = null;
  $("work").hidden = true;
}

// What someone else marks meanwhile stays in view, with its mark.
export function follow(state) {
  queue = state.queue;
  if (!$("part").hidden) return show(wanted ?? (isReviewing() ? queue[0] : null));
}

export function step(by) {
  if (!isReviewing()) return;
  const inOrder = by > 0 ? queue : [...queue].reverse();
  return show(inOrder.find((id) => by * (id - wanted) > 0) ?? inOrder[0]);
}

function drawPictures(verdict) {
  const { id, name, example, closest, path, has_picture } = verdict;
  view(verdict);
  Object.assign($("original"), { href: `v1/verdicts/${id}/picture`, download: path.split(/[\\/]/).at(-1), hidden: !has_picture });
  $("example").replaceChildren();
  if (!example) return;
  // Of a strip, only the square around its defect is readable.
  const box = example.box ?? [0.5, 0.5, 0.5, 0.5], breadth = Math.min(...verdict.size) / Math.max(...verdict.size);
  const side = breadth > STRIP ? 1 : Math.max(breadth, box[2] - box[0], box[3] - box[1]);
  const [left, top] = [0, 1].map((axis) => Math.max(0, Math.min(1 - side, (box[axis] + box[axis + 2] - side) / 2)));
  const src = `${criterionUrl(name)}/examples/${example.id}?${new URLSearchParams({ left, top, side })}`;
  const marked = example.box && outline(box.map((edge, place) => (edge - [left, top][place % 2]) / side));
  const picture = element("div", { className: "picture" }, element("img", { src, alt: "The example is no longer stored" }), marked);
  $("example").append(element("figure", {}, picture, caption(`Closest example: ${NAMES[example.label]}`, closest)));
}

function drawFacts(verdict) {
  const described = ({ score, area, kind }) =>
    element("div", {}, `Score ${score.toFixed(2)}, ${area.toLocaleString("en")} px${kind ? `, like ${kind}` : ""}`);
  const facts = [
    [`Verdict of ${verdict.criterion}`, element("b", { className: verdict.verdict }, NAMES[verdict.verdict]), ` score ${verdict.score.toFixed(2)}`],
    ["Reason for review", verdict.review && element("mark", {}, verdict.review)],
    ["What a person said", verdict.mark && element("a", { href: "#corrections" }, standing(verdict))],
    [`Record ${verdict.id}, ${when(verdict.time)}`, verdict.path],
    ...Object.entries(verdict.fields),
    ["Regions", ...(verdict.regions ?? []).map(described)],
  ].filter(([, value]) => value);
  $("facts").replaceChildren(...facts.flatMap(([term, ...value]) => [element("dt", {}, term), element("dd", {}, ...value)]));
}
