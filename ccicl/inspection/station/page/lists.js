// The history of parts, and the list of corrections. Neither changes unasked, so no row moves under a finger.
import { $, NAMES, call, element, row, standing, tell, thumbnail, when } from "./common.js";
import { inWords, undo } from "./correct.js";

const PAGE = 50;
const complain = (error) => tell(`The list cannot be shown: ${error.message}`, { isProblem: true }) ?? [];

export async function drawHistory(before) {
  const { hash } = location, filters = new URLSearchParams(hash.split("?")[1]);
  for (const field of $("search").elements) if (field.name) field.value = filters.get(field.name) ?? "";
  $("csv").href = `v1/verdicts.csv?${filters}`;
  const found = await call("GET", "page/verdicts", [...filters, ["limit", PAGE], ...(before ? [["before", before]] : [])]).catch(complain);
  if (hash !== location.hash) return;
  if (!before) $("found").replaceChildren(found.length ? "" : row("", "No part matches."));
  $("found").append(...found.map(partRow));
  Object.assign($("older-parts"), { hidden: found.length < PAGE, onclick: () => drawHistory(found.at(-1).id) });
}

function partRow(one) {
  const own = Object.entries(one.fields).map((pair) => element("div", {}, pair.join(": ")));
  const name = element("a", { href: `#part/${one.id}` }, one.path, ...own);
  return row(thumbnail(one), name, when(one.time), one.criterion, element("b", { className: one.verdict }, NAMES[one.verdict]), standing(one));
}

export async function drawCorrections(count = PAGE) {
  const made = await call("GET", "page/corrections", { count }).catch(complain);
  const rows = made.map((one) => {
    const onclick = async ({ target }) => {
      target.disabled = true;
      await undo(one);
      drawCorrections(count);
    };
    const part = one.id ? element("a", { href: `#part/${one.id}` }, one.path) : one.path;
    const change = `${one.verdict ? `${one.name} said ${NAMES[one.verdict]}; ` : ""}${inWords(one)}`;
    return row(when(one.time), one.who, part, change, one.undone ? `Undone ${one.undone}` : element("button", { onclick }, "Undo"));
  });
  $("made").replaceChildren(...(rows.length ? rows : [row("Nobody has corrected anything.")]));
  Object.assign($("older-corrections"), { hidden: made.length < count, onclick: () => drawCorrections(2 * count) });
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  const before = location.hash;
  location.hash = `history?${new URLSearchParams([...new FormData($("search"))].filter(([, value]) => value))}`;
  if (location.hash === before) drawHistory();
};
