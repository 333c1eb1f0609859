// What every view needs. Names come from cameras and users, so they reach the page only as text nodes.
export const NAMES = { ok: "OK", reject: "Reject", dismissed: "Dismissed" };
export const $ = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const when = (time) => time.slice(0, 19).replace("T", " ");
export const criterionUrl = (name) => `page/criteria/${encodeURIComponent(name)}`;

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

// The station answered, and said no. After any other error, it is not known what it did.
export class Refusal extends Error {}

export async function call(method, path, query = [], options = {}) {
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const reply = await fetch(url, { method, ...options });
  if (reply.ok) return reply.json();
  const { detail } = await reply.json().catch(() => ({}));
  throw new Refusal(Array.isArray(detail) ? detail.map((one) => one.msg).join("; ") : (detail ?? reply.statusText));
}

export function tell(text, { isProblem = false, button = "" } = {}) {
  $("message").replaceChildren(element("span", { className: isProblem ? "problem" : "" }, text), button);
}

// What a person said of the part, or why one should look.
export function standing({ mark, is_taught, review }) {
  if (mark === "dismissed") return NAMES[mark];
  return mark ? `${is_taught ? "Taught as" : "Marked"} ${NAMES[mark]}` : review;
}

// The edges are shares of the picture's sides.
export function outline([left, top, right, bottom], className = "box") {
  const box = element("span", { className });
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${100 * edge}%`).join(" ");
  return box;
}

export function pictureOf(verdict, { large = false } = {}) {
  const { size, picture, path, has_picture, has_defect, regions, box } = verdict;
  if (!size || !has_picture) return element("span", {}, size ? "The picture is no longer stored" : "No picture");
  const boxes = regions.length ? regions.map((region) => region.box) : [box];
  const shown = has_defect || large ? boxes.filter(Boolean) : [];
  const node = element(
    "div",
    { className: "picture" },
    element("img", { src: `page/pictures/${picture}?large=${large}`, alt: path, draggable: false }),
    ...shown.map((edges) => outline(edges.map((edge, place) => edge / size[place % 2]))),
  );
  node.style.setProperty("--ratio", size[0] / size[1]);
  return node;
}

export const thumbnail = (verdict) => element("div", { className: "thumbnail" }, pictureOf(verdict));
export const caption = (...lines) =>
  element("figcaption", {}, ...lines.map((line) => element("span", { title: line }, line)));
