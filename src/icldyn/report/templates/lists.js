// The list of a table's rows, which is filled in when it is opened. It has a filter, and grows as it is scrolled.
const BATCH = 200; // rows that are added at a time
const FIGURE_COLUMNS = ["panel", "series", "kind", "x", "y", "value", "reduction"];
const lists = new Map();

// A leaderboard's rank is one of the last columns of its file. Here it comes just before the forecaster that it ranks.
function listedColumns(data) {
  if (data.panels) return FIGURE_COLUMNS;
  const columns = data.columns.filter((name) => name !== "reduction");
  if (!columns.includes("rank") || !columns.includes("forecaster")) return columns;
  return columns.filter((name) => name !== "rank").flatMap((name) => (name === "forecaster" ? ["rank", name] : [name]));
}

// What the filter searches: a row's cells, and the titles of its system and forecaster, as the figures give them.
function searchText(data, row, columns) {
  const cells = columns.map((name) => row[name]);
  const titles = cells.filter((cell) => Object.hasOwn(data.titles, cell)).map((cell) => data.titles[cell]);
  return [...cells, ...titles].join(" ").toLowerCase();
}

// Fills in a list. Returns a function that shows a row in it, and gives that row's line.
function buildList(details, data) {
  const columns = listedColumns(data);
  const texts = data.rows.map((row) => searchText(data, row, columns));
  const wordsOfRow = texts.map((text) => new Set(text.split(" ")));
  const filter = Object.assign(element("input"), { type: "search" });
  const count = element("output");
  const table = textTable("", columns, []);
  const [body] = table.tBodies;
  const scroller = Object.assign(element("div", table), { className: "scroll" });
  table.dataset.rowsOf = data.home.id;
  let matching = [];

  function extend(length) {
    for (const index of matching.slice(body.childElementCount, length)) {
      const line = element("tr", ...columns.map((name) => element("td", data.rows[index][name])));
      line.dataset.row = index;
      line.tabIndex = body.firstChild ? -1 : 0;
      body.append(line);
    }
  }
  // If some row has a word whole, only whole words match it. So the system "ou" does not match "ours".
  function testFor(word) {
    const isWhole = word && wordsOfRow.some((words) => words.has(word));
    return isWhole ? (index) => wordsOfRow[index].has(word) : (index) => texts[index].includes(word);
  }
  function refilter() {
    const tests = filter.value.toLowerCase().split(/\s+/).map(testFor);
    matching = [...texts.keys()].filter((index) => tests.every((test) => test(index)));
    count.value = `${matching.length} of ${texts.length} rows`;
    body.replaceChildren();
    extend(BATCH);
  }
  filter.addEventListener("input", refilter);
  scroller.addEventListener("scroll", () => {
    if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) extend(body.childElementCount + BATCH);
  });
  refilter();
  details.append(element("p", element("label", "Filter ", filter), " ", count), scroller);

  return (index) => {
    if (!matching.includes(index)) {
      filter.value = "";
      refilter();
    }
    extend(matching.indexOf(index) + BATCH);
    return body.querySelector(`tr[data-row="${index}"]`);
  };
}

// Fills a table's list, once, and gives the function that finds a row's line in it.
function listOf(data) {
  const details = data.home.querySelector(".list");
  if (details && !lists.has(details)) lists.set(details, buildList(details, data));
  return lists.get(details);
}

for (const details of document.querySelectorAll(".list")) {
  const notice = element("p");
  details.addEventListener("toggle", () => {
    notice.remove();
    if (!details.open) return;
    load(details.closest("[data-table]")).then(listOf, (error) => details.append(Object.assign(notice, { textContent: error.message })));
  });
}

function traceLine(line, byKeyboard) {
  const home = document.getElementById(line.closest("[data-rows-of]").dataset.rowsOf);
  select(home, () => +line.dataset.row, { line, byKeyboard });
}

document.addEventListener("click", ({ target }) => {
  const line = target.closest("tr[data-row]");
  if (line) traceLine(line, false);
});

// A table is one stop for the Tab key, and the arrows move within it.
document.addEventListener("keydown", (event) => {
  const line = event.target;
  if (!line.matches("tr[data-row]")) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step && event.key !== "Enter") return;
  event.preventDefault();
  if (!step) return traceLine(line, true);
  const lines = [...line.parentElement.querySelectorAll("tr[data-row]")];
  lines[lines.indexOf(line) + step]?.focus();
});
