// Asks how far a correction should reach, saves it, and undoes it.
import { $, NAMES, Refusal, call, caption, criterionUrl, element, pause, tell, thumbnail } from "./common.js";
import { drawn } from "./viewer.js";

const [alike, sure] = ["alike", "sure"].map((id) => $(id).firstChild);
const marksUrl = (name, picture) => `${criterionUrl(name)}/marks/${picture}`;
let isSaving = false;
let question = null; // the one that the dialog asks

export function ask(verdict, mark, afterwards) {
  if (!verdict || isSaving) return;
  const canTeach = mark !== "dismissed" && verdict.has_picture && Boolean(verdict.size);
  question = { verdict, mark, afterwards };
  $("question").textContent = `${mark === "dismissed" ? "Dismiss" : `${NAMES[mark]} under ${verdict.name}:`} ${verdict.path}`;
  $("teach").hidden = !canTeach;
  $("teach").disabled = verdict.is_unlike;
  $("sure").hidden = !(canTeach && verdict.is_unlike);
  $("alike").hidden = !(mark === "dismissed" && verdict.review);
  alike.checked = sure.checked = false;
  alike.onchange();
  $("effect").textContent = mark === "dismissed" ? "It leaves the queue. Its verdict stays, and nothing is learnt." : "";
  $("turned").replaceChildren();
  $("confirm").showModal();
  if (canTeach) preview(question);
}

async function preview(asked) {
  const { verdict, mark } = asked;
  const teaching = `Teaching makes it an example${drawn ? ", with the box that you drew" : ""}.`;
  $("effect").textContent = `${teaching} Finding out what that would change…`;
  const { turned, among, message } = await call("POST", `${marksUrl(verdict.name, verdict.picture)}/preview`, [
    ["label", mark],
    ...drawnBox(),
  ]).catch((error) => error);
  if (question !== asked) return;
  const effect = message ? `There is no preview: ${message}` : `Of ${among} other recent pictures, ${turned.length || "none"} would get another verdict.`;
  $("effect").textContent = `${teaching} ${effect}`;
  const becomes = (one) => element("div", { className: one.verdict }, `Becomes ${NAMES[one.verdict]}`);
  $("turned").replaceChildren(...(turned ?? []).map((one) => element("figure", {}, thumbnail(one), becomes(one), caption(one.path))));
}

const drawnBox = () => (drawn ?? []).map((edge) => ["box", edge]);

// A reply may be lost after the change was made. Each of these requests is safe to repeat.
async function untilAnswered(method, path, query) {
  for (;;) {
    try {
      return await call(method, path, [...query, ["who", $("who").value]]);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      tell("The station does not answer, so it is not known whether this was saved. Still trying…", { isProblem: true });
      await pause(1000);
    }
  }
}

async function save(teaches) {
  const { verdict, mark, afterwards } = question;
  const request = teaches
    ? ["PUT", marksUrl(verdict.name, verdict.picture), [["label", mark], ["sure", sure.checked], ...drawnBox()]]
    : ["POST", `page/verdicts/${verdict.id}/mark`, [["mark", mark], ["all_alike", alike.checked]]];
  isSaving = true;
  $("confirm").close();
  tell("Saving…");
  try {
    const correction = { ...(await untilAnswered(...request)), path: verdict.path };
    const button = element("button", { id: "undo", onclick: () => undo(correction) }, "Undo ", element("kbd", {}, "U"));
    await afterwards(verdict);
    tell(`${verdict.path}: ${inWords({ mark, ...correction })}.`, { button });
  } catch (error) {
    tell(`Not saved: ${error.message}`, { isProblem: true });
  }
  isSaving = false;
}

export function inWords({ mark, name, version, parts }) {
  if (version) return `taught as ${NAMES[mark]}, in ${name} v${version}`;
  return `${mark === "dismissed" ? mark : `marked ${NAMES[mark]}`}${parts > 1 ? `, with ${parts - 1} more` : ""}`;
}

export async function undo({ review, name, digest, version, path }) {
  tell("Undoing…"); // This takes the button away, so a second U undoes nothing.
  try {
    await untilAnswered("DELETE", ...(review ? [`page/reviews/${review}`, []] : [marksUrl(name, digest), [["version", version]]]));
    tell(`${path}: the correction is undone.`);
  } catch (error) {
    tell(`${path}: ${error.message}`, { isProblem: true });
  }
}

$("save").onclick = () => save(false);
$("teach").onclick = () => save(true);
$("cancel").onclick = () => $("confirm").close();
sure.onchange = () => ($("teach").disabled = !sure.checked);
alike.onchange = () => ($("save").firstChild.textContent = alike.checked ? "All of them " : "This part only ");
