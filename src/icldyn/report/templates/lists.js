// Long tables, filled in when they are opened: a filter, a header that stays, and more rows as the end comes near.
const BATCH = 200;
const lists = new Map();

function buildList(details, data) {
  const columns = data.panels ? ["panel", "series", "kind", "x", "y", "value", "reduction"] : data.columns.filter((name) => name !== "reduction");
  const texts = data.rows.map((row) => columns.flatMap((name) => [row[name], Object.hasOwn(data.titles, row[name]) ? data.titles[row[name]] : []].flat()).join(" ").toLowerCase());
  const cells = texts.map((text) => new Set(text.split(" ")));
  const filter = Object.assign(element("input"), { type: "search" });
  const count = element("output");
  const table = grid("", columns, []);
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
  function refilter() {
    const words = filter.value.toLowerCase().split(/\s+/);
    // A word that stands by itself somewhere is not looked for inside others: "ou" is no part of "ours".
    const tests = words.map((word) => (word && cells.some((row) => row.has(word)) ? (index) => cells[index].has(word) : (index) => texts[index].includes(word)));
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
