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
const SOURCE_FILE = /\.(py|[cm]?[jt]sx?|go|rs|java|kt|rb|sh|c|h|cc|cpp|cs|php|swift)$/;
const LONGEST_COLOURED_LINE = 400;
const MOST_OPEN_ROWS = 600;

function coloured(line) {
  // Splitting gives the plain text, and then each of the pattern's three groups, in turn.
  const kinds = ["", "comment", "literal", "keyword"];
  return line.split(TOKEN).flatMap((part, n) => (!part ? [] : n % 4 ? element("span", kinds[n % 4], part) : part));
}

function fileRows(lines, isSource) {
  let number = 0;
  return lines.map((line) => {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(line);
    if (hunk) number = Number(hunk[1]);
    if (hunk || line.startsWith("\\")) return element("div", "row meta", element("span", "", line));
    const parts = isSource && line.length < LONGEST_COLOURED_LINE ? coloured(line) : [line];
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "";
    const row = element("div", `row ${kind}`, element("span", "", ...parts));
    if (kind !== "removed") row.dataset.number = number++;
    return row;
  });
}

// Rows are slow to make, so long files stay closed until they are asked for.
function layOutPatch(patch) {
  let openRows = 0;
  for (const pre of all("pre.diff", patch)) {
    const [file, lines] = [pre.parentElement, pre.textContent.split("\n")];
    const fill = () => {
      const made = document.createDocumentFragment();
      for (const row of fileRows(lines, SOURCE_FILE.test(file.firstChild.firstChild.data))) made.append(row);
      pre.replaceWith(made);
    };
    file.open &&= !openRows || openRows + lines.length <= MOST_OPEN_ROWS;
    if (file.open) {
      openRows += lines.length;
      fill();
    } else {
      file.firstChild.addEventListener("click", fill, { once: true });
    }
  }
}

// The address: #trial/TASK/AGENT/ATTEMPT?agent=NAME&sort=cost, where either half may be missing

const FILTERS = ["agent", "outcome", "check", "sort", "task"];

function readAddress() {
  const [, trial, query] = /^#?([^?]*)\??(.*)/.exec(location.hash);
  return { trial, filters: new URLSearchParams(query) };
}

function address(trial = "") {
  const query = new URLSearchParams(FILTERS.map((id) => [id, byId(id).value]).filter(([, value]) => value));
  const hash = trial + (query.size ? `?${query}` : "");
  return location.href.split("#")[0] + (hash && `#${hash}`);
}

// Chat programs and browsers disagree on which characters of a link to escape.
function unescaped(link) {
  try {
    return JSON.stringify(link.split("/").map(decodeURIComponent));
  } catch {
    return link;
  }
}

function sayIfUnknown(trial, found) {
  const notice = byId("unknown");
  notice.hidden = !trial || Boolean(found);
  if (notice.hidden) return;
  notice.textContent = `This report has no ${trial}. The link may be to another run.`;
  notice.scrollIntoView({ block: "center" });
}

// The grid

const signs = all("#grid a");
const rows = all("#grid tbody tr");
const shownSigns = (root = byId("grid")) => all("a:not([hidden])", root);
let tabStop;

// The whole grid is one stop for Tab, and the arrow keys move within it.
function stopAt(sign) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = sign;
  if (sign) sign.tabIndex = 0;
}

const isFailure = (sign) => !["PASS", "NOT_RUN"].includes(sign.dataset.outcome);
const total = (row, name) => all("td:not([hidden]) a", row).reduce((sum, sign) => sum + Number(sign.dataset[name] ?? 0), 0);

function gap(row) {
  const tried = all("td", row).map((cell) => all("a:not(.NOT_RUN)", cell)).filter((own) => own.length);
  const rates = tried.map((own) => own.filter(isFailure).length / own.length);
  return rates.length ? Math.max(...rates) - Math.min(...rates) : 0;
}

// Sort keys for a row, over the agents that are shown. The largest comes first.
const SORT_KEYS = {
  failures: (row) => all("td:not([hidden]) a", row).filter(isFailure).length,
  gap,
  cost: (row) => total(row, "cost"),
  seconds: (row) => total(row, "seconds"),
};

function sorted(by) {
  const name = (row) => row.cells[0].textContent;
  if (by === "name") return rows.toSorted((a, b) => name(a).localeCompare(name(b), "en", { numeric: true }));
  const keys = new Map(rows.map((row) => [row, SORT_KEYS[by]?.(row) ?? 0]));
  return rows.toSorted((a, b) => keys.get(b) - keys.get(a));
}

function hasOutcome(sign, outcome) {
  if (outcome === "failed") return isFailure(sign);
  if (outcome === "review") return "review" in sign.dataset;
  return !outcome || sign.dataset.outcome === outcome;
}

function filter() {
  const [, outcome, check, sort, task] = FILTERS.map((id) => byId(id).value);
  const column = byId("agent").selectedIndex;
  for (const cell of all("#grid tr > :not(:first-child)")) cell.hidden = column > 0 && cell.cellIndex !== column;
  for (const row of rows) {
    const named = row.cells[0].textContent.toLowerCase().includes(task.trim().toLowerCase());
    for (const sign of all("a", row)) {
      const checked = !check || sign.dataset.checks.split(" ").includes(check);
      sign.hidden = sign.parentElement.hidden || !(named && checked && hasOutcome(sign, outcome));
    }
    row.hidden = !shownSigns(row).length;
  }
  const [body, order] = [byId("grid").tBodies[0], sorted(sort)];
  // Moving a row takes the focus from it.
  if (all("tr", body).some((row, place) => row !== order[place])) for (const row of order) body.append(row);
  const shown = shownSigns();
  byId("shown").value = `${shown.length.toLocaleString("en")} of ${signs.length.toLocaleString("en")} trials`;
  stopAt(shown.includes(tabStop) ? tabStop : shown[0]);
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

const linkTo = (sign) => sign.hash.slice(1);

async function showTrial(sign) {
  opened = sign;
  const trial = (await evidence(linkTo(sign))) ?? byId("left-out").content.cloneNode(true);
  trial.querySelector("h2").textContent ||= sign.ariaLabel;
  const patches = trial.querySelector("[data-baseline]");
  patches?.append((await evidence(patches.dataset.baseline))?.querySelector(".patch") ?? "");
  if (sign !== opened) return; // the reader has moved on meanwhile
  all(".patch", trial).forEach(layOutPatch);
  byId("opened").replaceChildren(trial);
  byId("previous").disabled = !neighbour(sign, -1);
  byId("next").disabled = !neighbour(sign, 1);
  byId("copy").textContent = "Copy link";
  if (!byId("viewer").open) byId("viewer").showModal();
  if (!document.activeElement.matches("nav :enabled")) byId("close").focus();
  byId("viewer").scrollTop = 0;
}

function showGrid() {
  const sign = opened;
  opened = null;
  byId("viewer").close();
  sign?.focus();
}

// The address is the page's whole state, so that Back, reloading and shared links all work alike.
function followAddress() {
  const { trial, filters } = readAddress();
  for (const id of FILTERS) {
    byId(id).value = filters.get(id) ?? "";
    if (byId(id).selectedIndex < 0) byId(id).value = "";
  }
  filter();
  const wanted = unescaped(trial);
  const sign = trial && signs.find((each) => unescaped(linkTo(each)) === wanted);
  if (sign) showTrial(sign);
  else showGrid();
  sayIfUnknown(trial, sign);
}

function openTrial(event) {
  const sign = event.target.closest("a");
  if (!sign || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState({ overGrid: true }, "", address(linkTo(sign)));
  followAddress();
}

// Go back in history when closing, so that the Back button has no extra entries to step through.
function closeTrial() {
  if (!opened) return;
  showGrid();
  if (history.state?.overGrid) history.back();
  else history.replaceState(null, "", address());
}

function turn(step) {
  const sign = neighbour(opened, step);
  if (!sign) return;
  history.replaceState(history.state, "", address(linkTo(sign)));
  showTrial(sign);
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
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("filters").addEventListener("input", () => {
    history.replaceState(null, "", address());
    followAddress();
  });
  grid.addEventListener("click", openTrial);
  grid.addEventListener("keydown", moveInGrid);
  grid.addEventListener("focusin", (event) => stopAt(event.target));
  grid.addEventListener("mouseover", ({ target }) => target.matches("a") && (target.title = target.ariaLabel));
  byId("previous").addEventListener("click", () => turn(-1));
  byId("next").addEventListener("click", () => turn(1));
  byId("copy").addEventListener("click", copyLink);
  byId("close").addEventListener("click", closeTrial);
  viewer.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") closeTrial(); // before the browser does, which need not tell us
    if (step && !event.altKey && !event.metaKey && !event.shiftKey) turn(step);
  });
  viewer.addEventListener("cancel", closeTrial);
  addEventListener("popstate", followAddress);
  followAddress();
}

function checkLinkToLoneTrial() {
  const { trial } = readAddress();
  sayIfUnknown(trial, all(".trial").some(({ id }) => unescaped(id) === unescaped(trial)));
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
all(".patch").forEach(layOutPatch);
if (byId("grid")) {
  startGrid();
} else if (byId("unknown")) {
  addEventListener("popstate", checkLinkToLoneTrial);
  checkLinkToLoneTrial();
}
