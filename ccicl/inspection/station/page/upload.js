// Judges the files and folders that are chosen or dropped.
import { $, call, element, tell } from "./common.js";

async function* filesIn(entry) {
  if (entry.isFile) return yield [entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))];
  const reader = entry.createReader();
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of some) if (!inner.name.startsWith(".")) yield* filesIn(inner);
  }
}

async function send(files) {
  let judged = 0;
  location.hash = "live";
  for (const [place, [path, body]] of files.entries()) {
    tell(`Judging ${place + 1} of ${files.length}…`);
    try {
      await call("POST", "v1/judge", { path }, { body });
      judged += 1;
    } catch ({ message }) {
      $("refused").firstChild.append(element("li", {}, message.startsWith(path) ? message : `${path}: ${message}`));
      $("refused").hidden = false;
    }
  }
  tell(`Judged ${judged} of ${files.length}.`, { isProblem: judged < files.length });
}

document.ondragover = (event) => event.preventDefault();
document.ondrop = async (event) => {
  event.preventDefault();
  // The browser forgets the items at the first await.
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file"), files = [];
  for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
    for await (const one of entry ? filesIn(entry) : [[file.name, file]]) files.push(one);
  }
  if (items.length) send(files);
};
$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  send([...$("files").files].map((file) => [file.name, file]));
  $("files").value = "";
};
$("refused").lastChild.onclick = () => {
  $("refused").firstChild.replaceChildren();
  $("refused").hidden = true;
};
