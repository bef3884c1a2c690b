"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Diffs

const KEYWORDS =
  "async|await|break|case|catch|class|const|continue|def|elif|else|enum|except|export|finally|fn|for|from|func|" +
  "function|if|impl|import|in|interface|let|match|new|package|pub|raise|return|struct|switch|throw|try|type|use|" +
  "var|while|with|yield";
const TOKEN = new RegExp(
  `((?<=\\s|^.)(?:#|//).*)|("(?:[^"\\\\]|\\\\.)*"|\\B'(?:[^'\\\\]|\\\\.)*'|\\b\\d[\\d._]*\\b)|\\b(${KEYWORDS})\\b`,
);
const SOURCE_FILE = /\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|sh|c|h|cc|cpp|cs|php|swift)"?$/;
const LONGEST_COLOURED_LINE = 400;
const MOST_OPEN_ROWS = 600;

function coloured(line) {
  // Splitting gives the plain text, and then each of the pattern's three groups, in turn.
  const kinds = ["", "comment", "literal", "keyword"];
  return line.split(TOKEN).flatMap((part, n) => (!part ? [] : n % 4 ? element("span", kinds[n % 4], part) : part));
}

function fileRows(lines, isSource) {
  let number = null;
  return lines.flatMap((line) => {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(line);
    if (hunk) number = Number(hunk[1]);
    if (number === null && !/^(new|old|deleted|rename|copy|GIT binary|Binary)\b/.test(line)) return [];
    if (hunk || number === null || line.startsWith("\\")) return element("div", "row meta", element("span", "", line));
    const parts = isSource && line.length < LONGEST_COLOURED_LINE ? coloured(line) : [line];
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "";
    const row = element("div", `row ${kind}`, element("span", "", ...parts));
    if (kind !== "removed") row.dataset.number = number++;
    return row;
  });
}

function layOutDiff(pre) {
  let openRows = 0;
  const files = pre.textContent.split(/(?:^|\n)diff --git /).filter(Boolean).map((text) => {
    const [header, ...lines] = text.replace(/\n$/, "").split("\n");
    const name = header.replace(/^.* ("?)b\//, "$1");
    const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
    const hunks = firstHunk < 0 ? [] : lines.slice(firstHunk);
    const count = (sign) => hunks.filter((line) => line[0] === sign).length;
    const size = element("small", "", `+${count("+")} −${count("-")}`);
    const file = element("details", "file", element("summary", "", name, size));
    const fill = () => fileRows(lines, SOURCE_FILE.test(name)).forEach((row) => file.append(row));
    file.open = openRows + lines.length <= MOST_OPEN_ROWS;
    if (file.open) {
      openRows += lines.length;
      fill();
    } else {
      file.addEventListener("toggle", fill, { once: true });
    }
    return file;
  });
  pre.replaceWith(...files);
}

// The grid

const signs = all("#grid a");
const shownSigns = (root) => (root ? all("a", root) : signs).filter((sign) => !sign.hidden);
let tabStop;

// The whole grid is one stop for Tab, and the arrow keys move within it.
function stopAt(sign) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = sign;
  if (sign) sign.tabIndex = 0;
}

function filter() {
  const [outcome, check, task] = ["outcome", "check", "task"].map((id) => byId(id).value);
  for (const row of all("#grid tbody tr")) {
    const named = row.cells[0].textContent.toLowerCase().includes(task.trim().toLowerCase());
    for (const sign of all("a", row)) {
      const failed = sign.dataset.checks.split(" ");
      sign.hidden = !named || (outcome && sign.dataset.outcome !== outcome) || (check && !failed.includes(check));
    }
    row.hidden = !shownSigns(row).length;
  }
  const shown = shownSigns();
  byId("shown").value = `${shown.length.toLocaleString("en")} of ${signs.length.toLocaleString("en")} trials`;
  stopAt(shown[0]);
}

function neighbour(sign, step) {
  const shown = shownSigns();
  return shown[shown.indexOf(sign) + step];
}

function aboveOrBelow(sign, step) {
  const cell = sign.parentElement;
  const column = all("#grid tbody tr").map((row) => shownSigns(row.cells[cell.cellIndex])).filter((own) => own.length);
  const target = column[column.findIndex((own) => own.includes(sign)) + step];
  return target?.[shownSigns(cell).indexOf(sign)] ?? target?.at(-1);
}

function moveInGrid(event) {
  const [find, step] = {
    ArrowLeft: [neighbour, -1],
    ArrowRight: [neighbour, 1],
    ArrowUp: [aboveOrBelow, -1],
    ArrowDown: [aboveOrBelow, 1],
  }[event.key] ?? [];
  if (!find || event.altKey || event.metaKey) return;
  event.preventDefault();
  find(event.target, step)?.focus();
}

// One trial

let opened;

function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}

// Its markup was escaped when the page was written.
async function evidence(id) {
  if (!byId(id)) return null;
  const { type, textContent } = byId(id);
  const template = document.createElement("template");
  template.innerHTML = type === "text/html" ? textContent : await unpacked(textContent);
  return template.content;
}

async function showLinkedTrial() {
  const sign = signs.find((each) => each.hash === location.hash);
  if (!sign) return byId("viewer").close();
  opened = sign;
  const trial = (await evidence(sign.hash.slice(1))) ?? byId("left-out").content.cloneNode(true);
  trial.querySelector("h2").textContent ||= sign.ariaLabel;
  const patches = trial.querySelector("[data-baseline]");
  patches?.append((await evidence(patches.dataset.baseline))?.querySelector(".patch") ?? "");
  if (sign.hash !== location.hash) return; // the reader has moved on meanwhile
  all("pre.diff", trial).forEach(layOutDiff);
  byId("opened").replaceChildren(trial);
  byId("previous").disabled = !neighbour(sign, -1);
  byId("next").disabled = !neighbour(sign, 1);
  byId("copy").textContent = "Copy link";
  if (!byId("viewer").open) byId("viewer").showModal();
  if (!document.activeElement.matches("nav :enabled")) byId("close").focus();
  byId("viewer").scrollTop = 0;
}

function turn(step) {
  const sign = neighbour(opened, step);
  if (!sign) return;
  history.replaceState(null, "", sign.hash);
  showLinkedTrial();
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    byId("copy").textContent = "Copied";
  } catch {
    prompt("The link to this trial:", location.href); // a page served over plain HTTP has no clipboard
  }
}

function startGrid() {
  const [grid, viewer] = [byId("grid"), byId("viewer")];
  for (const sign of signs) sign.tabIndex = -1;
  for (const id of ["outcome", "check", "task"]) byId(id).addEventListener("input", filter);
  grid.addEventListener("keydown", moveInGrid);
  grid.addEventListener("focusin", (event) => stopAt(event.target));
  grid.addEventListener("mouseover", ({ target }) => target.matches("a") && (target.title = target.ariaLabel));
  byId("previous").addEventListener("click", () => turn(-1));
  byId("next").addEventListener("click", () => turn(1));
  byId("copy").addEventListener("click", copyLink);
  byId("close").addEventListener("click", () => viewer.close());
  viewer.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey && !event.metaKey && !event.shiftKey) turn(step);
  });
  viewer.addEventListener("close", () => {
    if (viewer.open) return; // the event comes late, and another trial has been opened since
    history.replaceState(null, "", location.href.split("#")[0]);
    opened.focus();
  });
  addEventListener("hashchange", showLinkedTrial);
  filter();
  showLinkedTrial();
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
all("pre.diff").forEach(layOutDiff);
if (byId("grid")) startGrid();
