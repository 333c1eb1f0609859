// The day's counts, the newest parts, and whether the line is healthy.
import { $, NAMES, caption, element, row, standing, thumbnail, when } from "./common.js";

const LEAST_SILENCE = 10; // seconds
const USUAL_GAPS = 3; // A camera is silent after so many of its usual gaps,
const REPEATS = 3; // and frozen after so many equal pictures.
const cards = new Map(); // by part, the oldest first

export function drawLive({ criteria, recent }) {
  $("counts").replaceChildren(...criteria.map((one) => row(one.title, one.ok, one.reject, one.review)));
  const parts = new Map(recent.map((byName) => [Math.min(...Object.values(byName).map((one) => one.id)), byName]));
  // A new part takes the place of one that is too old to be shown, so no other card moves.
  const spare = [...cards.keys()].filter((key) => !parts.has(key));
  for (const [key, byName] of [...parts].reverse()) {
    if (!cards.has(key)) {
      const card = newCard(criteria, byName), old = spare.shift();
      if (old) cards.get(old).replaceWith(card);
      else $("recent").append(card);
      cards.delete(old);
      cards.set(key, card);
    }
    cards.get(key).classList.toggle("newest", byName === recent[0]);
    for (const note of cards.get(key).querySelectorAll("mark")) {
      const text = standing(byName[note.dataset.name]);
      if (note.title !== text) note.textContent = note.title = text;
      note.hidden = !text;
    }
  }
}

function newCard(criteria, byName) {
  const verdicts = Object.values(byName), shown = verdicts.find((one) => one.has_defect) ?? verdicts[0];
  const links = criteria.map(({ name }) => {
    const one = byName[name], note = element("mark", {});
    if (!one) return element("span", { className: "verdict" });
    note.dataset.name = name;
    const said = element("span", {}, `${name}: `, element("b", {}, NAMES[one.verdict]), one.kind && `, like ${one.kind}`);
    return element("a", { className: `verdict ${one.verdict}`, href: `#part/${one.id}` }, said, note);
  });
  const picture = element("a", { href: `#part/${shown.id}`, tabIndex: -1 }, thumbnail(shown));
  return element("figure", {}, picture, ...links, caption(shown.path.split(/[\\/]/).at(-1), when(shown.time)));
}

export function drawHealth(state) {
  const [usual, ...troubles] = state ? health(state) : ["", "The station does not answer. What you see may be out of date."];
  $("health").textContent = troubles.join(" ") || usual;
  $("health").className = troubles.length ? "problem" : "";
}

function health({ now, recent, troubles }) {
  const parts = recent.map((byName) => Object.values(byName)[0]);
  if (!parts.length) return ["No picture has come yet.", ...troubles];
  const [silence, ...gaps] = parts.map((one, place) => (Date.parse(parts[place - 1]?.time ?? now) - Date.parse(one.time)) / 1000);
  const usualGap = gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 0;
  const isSilent = silence > Math.max(LEAST_SILENCE, USUAL_GAPS * usualGap);
  const isFrozen = parts.length >= REPEATS && parts.slice(0, REPEATS).every((one) => one.digest === parts[0].digest);
  const last = `The last picture came ${silence < 120 ? `${Math.round(silence)} s ago` : `at ${when(parts[0].time)}`}.`;
  const camera = [isSilent && `The camera is silent. ${last}`, isFrozen && "The last pictures are all the same. Is the camera frozen?"];
  return [last, ...troubles, ...camera.filter(Boolean)];
}
