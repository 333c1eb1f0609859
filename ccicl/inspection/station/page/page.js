// Names come from cameras and users, so they reach the page only as text nodes.
const NAMES = { ok: "OK", reject: "Reject" };
const POLL_MS = 1000;
const $ = (id) => document.getElementById(id);

let state = { criteria: [], recent: [], queue: [], waiting: 0 };
let chosen = null; // the verdict under review
let proposal = null; // the mark that the dialog asks about
const marked = []; // by this page, for Undo

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

async function call(method, url, body) {
  const reply = await fetch(new URL(url, location.origin + location.pathname), { method, body });
  const content = await reply.json();
  if (!reply.ok) throw new Error(typeof content.detail === "string" ? content.detail : reply.statusText);
  return content;
}

const criterionUrl = (verdict) => `page/criteria/${encodeURIComponent(verdict.name)}`;
const markUrl = (verdict) => `${criterionUrl(verdict)}/marks/${verdict.picture}`;
const isSame = (one, other) => one?.picture === other?.picture && one?.name === other?.name;

function tell(text, isProblem = false) {
  const undoButton = marked.length > 0 && element("button", { onclick: () => undo() }, "Undo ", element("kbd", {}, "U"));
  $("message").replaceChildren(element("span", { className: isProblem ? "problem" : "" }, text), undoButton || "");
}

// The box's edges are shares of the picture's sides.
function outlined(src, alt, box) {
  const outline = box && element("span", { className: "box" });
  if (outline) outline.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((edge) => `${100 * edge}%`).join(" ");
  return element("div", { className: "picture" }, element("img", { src, alt }), outline);
}

function pictureOf(verdict) {
  const box = verdict.has_defect && verdict.box.map((edge, place) => edge / verdict.size[place % 2]);
  return outlined(`page/pictures/${verdict.picture}`, verdict.path, box);
}

const figure = (picture, ...caption) => element("figure", {}, picture, element("figcaption", {}, ...caption));

function verdictButton(verdict) {
  const onclick = () => (verdict.mark ? undo(verdict) : review(verdict));
  return element(
    "button",
    { className: verdict.verdict, onclick, title: verdict.mark ? "Undo the mark" : "Look closer, or correct it" },
    element("span", {}, verdict.name),
    element("b", {}, NAMES[verdict.verdict]),
    verdict.kind && element("span", {}, `like ${verdict.kind}`),
    (verdict.mark || verdict.review) && element("mark", {}, verdict.mark ? `Marked ${NAMES[verdict.mark]}: undo` : verdict.review),
  );
}

function drawLive() {
  const cells = (one) => [one.title, one.ok, one.reject, one.review].map((cell) => element("td", {}, cell));
  $("counts").replaceChildren(...state.criteria.map((one) => element("tr", {}, ...cells(one))));
  const cards = state.recent.map((byName) => {
    const verdicts = state.criteria.map((one) => byName[one.name]).filter(Boolean);
    const shown = verdicts.find((one) => one.has_defect) ?? verdicts[0];
    const buttons = element("div", { className: "verdicts" }, ...verdicts.map(verdictButton));
    return figure(pictureOf(shown), buttons, `${shown.time.slice(11, 19)} ${shown.path}`);
  });
  $("recent").replaceChildren(...cards);
}

function drawReview() {
  chosen ??= state.queue[0];
  $("waiting").textContent = state.waiting;
  $("empty").hidden = Boolean(chosen);
  $("work").hidden = !chosen;
  if (!chosen) return;
  const { example, criterion, verdict, score, review, path, closest } = chosen;
  const said = `${criterion}: ${NAMES[verdict]}, score ${score.toFixed(2)} `;
  $("case").replaceChildren(
    figure(pictureOf(chosen), element("b", {}, said), review && element("mark", {}, review), element("br"), path),
    figure(
      outlined(`${criterionUrl(chosen)}/examples/${example.id}`, closest, example.box),
      element("b", {}, `Closest example: ${NAMES[example.label]}`),
      element("br"),
      closest,
    ),
  );
}

function drawTabs() {
  for (const name of ["live", "review"]) {
    $(name).hidden = (location.hash === "#review") !== (name === "review");
    $(`to-${name}`).ariaCurrent = !$(name).hidden;
  }
}

async function refresh() {
  const fresh = await call("GET", "page/state").catch(() => null);
  $("offline").hidden = Boolean(fresh);
  if (!fresh || JSON.stringify(fresh) === JSON.stringify(state)) return;
  const isQueued = (some) => some.queue.some((one) => isSame(one, chosen));
  if (isQueued(state) && !isQueued(fresh)) chosen = null; // Someone has marked it.
  state = fresh;
  drawLive();
  drawReview();
}

function review(verdict) {
  chosen = verdict;
  location.hash = "review";
  drawReview();
}

function step(by) {
  const place = state.queue.findIndex((one) => isSame(one, chosen));
  review(state.queue.at((place + by) % state.queue.length));
}

async function propose(label) {
  if (!chosen) return;
  const mine = (proposal = { verdict: chosen, label });
  $("question").textContent = `Add this to ${chosen.name} as ${label === "ok" ? "an OK" : "a reject"} example?`;
  $("subject").replaceChildren(pictureOf(chosen));
  $("effect").textContent = "Judging the recent pictures again…";
  $("turned").replaceChildren();
  $("save").disabled = true;
  $("confirm").showModal();
  try {
    const { turned, among } = await call("POST", `${markUrl(chosen)}/preview?label=${label}`);
    if (proposal !== mine) return;
    $("effect").textContent = `Of ${among} other recent pictures, ${turned.length || "none"} would get another verdict.`;
    const becomes = (one) => element("div", { className: one.verdict }, `Becomes ${NAMES[one.verdict]}`);
    $("turned").replaceChildren(...turned.map((one) => figure(pictureOf(one), becomes(one), one.path)));
    $("save").disabled = false;
    $("save").focus();
  } catch (error) {
    if (proposal === mine) $("effect").textContent = `This cannot be saved: ${error.message}`;
  }
}

async function save() {
  const { verdict, label } = proposal;
  $("save").disabled = true;
  $("effect").textContent = "Saving…";
  try {
    const { title } = await call("PUT", `${markUrl(verdict)}?label=${label}`);
    marked.push(verdict);
    tell(`Saved ${title}: ${verdict.path} is ${label === "ok" ? "an OK" : "a reject"} example.`);
  } catch (error) {
    tell(`Not saved: ${error.message}`, true);
  }
  await refresh();
  if (isSame(chosen, verdict)) chosen = null;
  drawReview();
  $("confirm").close();
}

async function undo(verdict = marked.at(-1)) {
  if (!verdict) return;
  const place = marked.findIndex((one) => isSame(one, verdict));
  if (place >= 0) marked.splice(place, 1);
  tell("Undoing…");
  try {
    const { title } = await call("DELETE", markUrl(verdict));
    chosen = verdict;
    tell(`Saved ${title}: the mark on ${verdict.path} is undone.`);
  } catch (error) {
    tell(`Not undone: ${error.message}`, true);
  }
  await refresh();
}

async function send(files) {
  const problems = [];
  location.hash = "live";
  for (const [place, file] of files.entries()) {
    tell(`Judging ${place + 1} of ${files.length}…`);
    await call("POST", `v1/judge?path=${encodeURIComponent(file.name)}`, file).catch(({ message }) =>
      problems.push(message.startsWith(file.name) ? message : `${file.name}: ${message}`),
    );
    await refresh();
  }
  tell([`Judged ${files.length - problems.length} of ${files.length}.`, ...problems].join("\n"), problems.length > 0);
  $("files").value = "";
}

const ANYWHERE = { l: () => (location.hash = "live"), v: () => (location.hash = "review"), u: () => undo() };
const IN_REVIEW = { o: () => propose("ok"), r: () => propose("reject"), arrowleft: () => step(-1), arrowright: () => step(1) };

document.onkeydown = (event) => {
  if ($("confirm").open || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  ({ ...ANYWHERE, ...($("review").hidden ? {} : IN_REVIEW) })[event.key.toLowerCase()]?.();
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  send([...event.dataTransfer.files]);
};
$("files").onchange = () => send([...$("files").files]);
$("mark-ok").onclick = IN_REVIEW.o;
$("mark-reject").onclick = IN_REVIEW.r;
$("previous").onclick = IN_REVIEW.arrowleft;
$("next").onclick = IN_REVIEW.arrowright;
$("save").onclick = save;
$("cancel").onclick = () => $("confirm").close();
window.onhashchange = drawTabs;

drawTabs();
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
