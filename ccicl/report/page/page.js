// The episode browser. Everything from the data reaches the page as text, never as markup.
"use strict";
const PAGE = 10;
const FILTERS = ["set", "model", "category", "mistake"];
const byId = (id) => document.getElementById(id);
const mistakeNames = Object.fromEntries([...byId("mistake").options].map((option) => [option.value, option.text]));
let rows = null;
let start = 0;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

async function unpack(number) {
  const text = atob(byId(`set-${number}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The first option stands for all. A choice stays if the new rows have it too.
function fill(select, all, names) {
  const chosen = select.selectedIndex > 0 ? select.value : null;
  select.replaceChildren(new Option(all), ...names.map((name) => new Option(name, name)));
  select.selectedIndex = names.indexOf(chosen) + 1;
}

async function open(kept) {
  const number = byId("set").value;
  const unpacked = await unpack(number);
  if (number !== byId("set").value) return;
  rows = unpacked;
  fill(byId("model"), "All models", rows.models);
  fill(byId("category"), "All categories", [...new Set(rows.episodes.map((episode) => episode.category))].sort());
  for (const id of kept ? FILTERS : []) byId(id).selectedIndex = Math.max(0, Math.min(kept[id], byId(id).length - 1));
  show(kept?.start ?? 0);
}

function show(from) {
  const model = byId("model").selectedIndex - 1;
  const models = model < 0 ? rows.models.map((_, index) => index) : [model];
  const inCategory = rows.episodes.filter(
    (episode) => byId("category").selectedIndex === 0 || episode.category === byId("category").value,
  );
  const fits = (found, kind) => (kind === "any" ? !["right", "unasked"].includes(found) : !kind || found === kind);
  const having = (kind) => inCategory.filter((episode) => models.some((index) => fits(episode.mistakes[index], kind)));
  for (const option of byId("mistake").options) {
    const count = having(option.value).length;
    option.text = `${mistakeNames[option.value]} (${count.toLocaleString("en")})`;
    option.hidden = !count && !option.selected;
  }
  const episodes = having(byId("mistake").value);
  const shown = episodes.slice(from, from + PAGE);
  start = from;
  remember();
  byId("count").textContent = shown.length
    ? `Episodes ${from + 1} to ${from + shown.length} of ${episodes.length.toLocaleString("en")}`
    : "No episode fits these filters.";
  byId("back").disabled = from === 0;
  byId("on").disabled = from + PAGE >= episodes.length;
  byId("list").replaceChildren(...shown.map((episode) => card(episode, models)));
}

// In this tab's history, so that a reload keeps the filters.
function remember() {
  history.replaceState({ start, ...Object.fromEntries(FILTERS.map((id) => [id, byId(id).selectedIndex])) }, "");
}

function card(episode, models) {
  const shots = episode.shots.map(([name, number, labels], index) =>
    picture(`Shot ${index + 1}`, name, number, episode.criteria, labels),
  );
  const query = picture("Query", episode.subcategory, episode.query, episode.criteria, episode.truths);
  query.className = "query";
  const replies = make("div", "replies");
  replies.style.setProperty("--criteria", episode.criteria.length);
  const headings = episode.criteria.map((name, turn) =>
    rows.choices
      ? make("div", "asked", episode.asked[turn])
      : make("div", "faint", `Criterion ${name}: ${episode.truths[turn]} is right`),
  );
  replies.append(make("div", "", make("div", ""), ...headings));
  for (const index of models) {
    const name = make("div", "", rows.models[index], make("small", "", mistakeNames[episode.mistakes[index]]));
    replies.append(make("div", "", name, ...episode.replies[index].map((one, turn) => reply(one, episode.truths[turn]))));
  }
  const asked = make("p", "asked", rows.choices ? episode.category : episode.asked[0]);
  const pictures = make("div", rows.clips ? "pictures clips" : "pictures", ...shots, query);
  return make("article", "", make("h3", "", episode.name), asked, pictures, replies);
}

function picture(place, name, number, criteria, labels) {
  const content = byId(`picture-${number}`)?.textContent;
  let shown = make("div", "unpictured", number === null ? "Given as text" : "No picture");
  if (content) {
    const image = Object.assign(make("img", ""), { src: `data:image/webp;base64,${content}`, alt: `${place}: ${name}` });
    shown = make("button", "", image);
    shown.onclick = () => {
      byId("zoom").firstChild.src = image.src;
      byId("zoom").showModal();
    };
  }
  const tags = labels.map((label, turn) => make("span", `label ${label}`, rows.choices ? label : `${criteria[turn]}: ${label}`));
  return make("figure", "", shown, make("figcaption", "", make("b", "", place), ` ${name}`, make("div", "", ...tags)));
}

function reply(written, truth) {
  if (!written) return make("div", "faint", "no reply");
  const [answer, text, reasoning] = [written[0], rows.texts[written[1]], rows.texts[written[2]]];
  const isRight = answer === truth;
  const cell = make("div", "", make("b", isRight ? "is-right" : "is-wrong", `${isRight ? "\u2713" : "\u2717"} ${answer ?? "no answer"}`));
  if (reasoning) cell.append(make("div", "said faint", reasoning));
  if (text !== answer && text !== `${answer}.`) cell.append(make("div", "said", text));
  return cell;
}

function turn(by) {
  show(start + by);
  byId("filters").scrollIntoView();
}

byId("set").onchange = () => open();
window.onhashchange = remember;
for (const id of ["model", "category", "mistake"]) byId(id).onchange = () => show(0);
byId("back").onclick = () => turn(-PAGE);
byId("on").onclick = () => turn(PAGE);
byId("zoom").onclick = () => byId("zoom").close();
byId("set").selectedIndex = Math.min(history.state?.set ?? 0, byId("set").length - 1);
open(history.state);
