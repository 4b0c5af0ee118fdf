"use strict";
// Everything from a table reaches the page as textContent, never as markup.
const tables = new Map();
const panel = document.getElementById("lineage");
const marker = element("div");
marker.id = "marker";

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function icldynLoaded(table, data) {
  data.rows = data.rows.map((cells) => Object.fromEntries(data.columns.map((name, i) => [name, cells[i]])));
  tables.get(table).resolve({ ...data, table });
}

function load(section) {
  const { table, script } = section.dataset;
  if (!tables.has(table)) {
    const entry = {};
    entry.promise = new Promise((resolve) => (entry.resolve = resolve));
    tables.set(table, entry);
    const tag = element("script");
    tag.src = script;
    tag.onerror = () => display(element("p", `${script} is missing. Keep the results folder whole.`));
    document.head.append(tag);
  }
  return tables.get(table).promise;
}

function display(...children) {
  panel.lastElementChild.replaceChildren(...children);
  panel.hidden = false;
  panel.scrollTop = 0;
}

// Where a value lies along an axis, from 0 to 1.
function along([low, high, scale], value) {
  const f = scale === "log" ? Math.log : Number;
  return (f(value) - f(low)) / (f(high) - f(low));
}

// The point of a row's mark nearest to a click, in fractions of the picture from its top left.
function place(row, geometry, click) {
  const axes = geometry[row.panel];
  if (!axes || (!row.x && !row.y)) return null;
  const [left, bottom, right, top] = axes.box;
  const clamp = (value, a, b) => Math.min(Math.max(value, a), b);
  const across = (value) => left + (right - left) * along(axes.x, value);
  let x = row.x ? across(+row.x) : clamp(click.x, left, right);
  let y = row.y ? 1 - bottom - (top - bottom) * along(axes.y, +row.y) : clamp(click.y, 1 - top, 1 - bottom);
  if (row.kind === "bars") {
    x = clamp(click.x, across(row.x - row.width / 2), across(+row.x + row.width / 2));
    y = clamp(click.y, y, 1 - bottom);
  }
  // A mark that reaches the click along a line or an area gives way to a point close by.
  return { x, y, handicap: row.kind === "bars" || !row.x || !row.y ? 3 : 0 };
}

function nearest(data, click, size) {
  let best = null;
  data.rows.forEach((row, index) => {
    const spot = place(row, data.geometry, click);
    if (!spot) return;
    const distance = Math.hypot((spot.x - click.x) * size.width, (spot.y - click.y) * size.height) + spot.handicap;
    if (!best || distance < best.distance) best = { index, spot, distance };
  });
  return best;
}

function facts(task) {
  return Object.entries(task.about).map(([name, text]) => element("li", element("b", name), `: ${text}`));
}

function branch(data, path, label, open) {
  const task = data.tasks[path];
  const above = task.inputs.map((input) => element("li", branch(data, input, input, open)));
  const details = element("details", element("summary", `${label} (stage ${task.stage})`), element("ul", ...facts(task), ...above));
  details.open = open;
  return details;
}

function explain(data, index) {
  const row = data.rows[index];
  const cells = data.columns.filter((name) => row[name] && !["row", "reduction", "text"].includes(name));
  const sources = data.sources[index].map(([file, dataset, where, value, share], i) => {
    const alone = value === null ? "" : ` → ${+value.toPrecision(6)}`;
    const part = share === null ? "" : ` (${Math.round(100 * share)}% of the sum)`;
    return branch(data, data.makers[file], `${file} ${dataset}[${where}]${alone}${part}`, i === 0);
  });
  display(
    element("h3", `${data.table}, row ${index}: ${data.values[index] ?? row.text ?? "no number"}`),
    element("p", cells.map((name) => `${name} = ${row[name]}`).join(", ")),
    element("p", element("b", "How: "), row.reduction, ". ", element("code", `icldyn why ${data.table} --row ${index}`)),
    ...sources,
    element("details", element("summary", `${data.table} (stage ${data.tasks[data.table].stage})`), element("ul", ...facts(data.tasks[data.table]))),
  );
}

function list(data) {
  const columns = data.geometry ? ["panel", "series", "kind", "value", "reduction"] : data.columns.filter((name) => name !== "reduction");
  const body = element("tbody");
  data.rows.forEach((row, index) => {
    if (data.geometry && (row.kind === "cell" || !row.value)) return;
    const line = element("tr", ...columns.map((name) => element("td", row[name])));
    line.dataset.row = index;
    line.tabIndex = 0;
    body.append(line);
  });
  return element("table", element("thead", element("tr", ...columns.map((name) => element("th", name)))), body);
}

async function choose(event) {
  const section = event.target.closest("section");
  const line = event.target.closest("tr[data-row]");
  if (line) {
    marker.remove();
    explain(await load(section), +line.dataset.row);
  } else if (event.target.matches(".picture img")) {
    const size = event.target.getBoundingClientRect();
    const click = { x: (event.clientX - size.left) / size.width, y: (event.clientY - size.top) / size.height };
    const data = await load(section);
    const found = nearest(data, click, size);
    if (!found) return;
    Object.assign(marker.style, { left: `${100 * found.spot.x}%`, top: `${100 * found.spot.y}%` });
    event.target.after(marker);
    explain(data, found.index);
  }
}

document.querySelector("main").addEventListener("click", choose);
document.querySelector("main").addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
panel.firstElementChild.addEventListener("click", () => {
  panel.hidden = true;
  marker.remove();
});
for (const details of document.querySelectorAll("section > details")) {
  const fill = async () => details.lastElementChild.replaceChildren(list(await load(details.parentElement)));
  details.addEventListener("toggle", fill, { once: true });
}
