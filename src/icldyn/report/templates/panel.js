// What the panel says of a row.
function grid(className, head, lines) {
  const header = element("thead", element("tr", ...head.map((name) => element("th", name))));
  const body = element("tbody", ...lines.map((cells) => element("tr", ...cells.map((cell) => element("td", cell)))));
  return Object.assign(element("table", header, body), { className });
}

function facts(record) {
  return Object.entries(record.about).map(([name, text]) => element("li", element("b", name), `: ${text}`));
}

// One file holds the losses of many forecasters. `whose` names one, whose own input then leads.
function branch(data, path, label, whose) {
  const record = data.records[path];
  const own = record.inputs.filter((input) => input.split("/").slice(1, -1).includes(whose));
  const inputs = path === data.table ? [] : [...own, ...record.inputs.filter((input) => !own.includes(input))];
  const above = inputs.map((input) => element("li", branch(data, input, own.includes(input) ? `${input}, its own predictions` : input)));
  return element("details", element("summary", `${label} (stage ${record.stage})`), element("ul", ...facts(record), ...above));
}

// The checkpoints that ran for some files, each with its revision.
function models(data, paths) {
  const above = new Set(paths);
  for (const path of above) data.records[path].inputs.forEach((input) => above.add(input));
  return [...new Set([...above].map((path) => data.records[path].model))].filter(Boolean);
}

// A line for each source, without the columns that none of them fills.
function sourceTable(data, sources) {
  const head = ["Seed", "By itself", "Share", "File"];
  const lines = sources.map(([file, , , value, share]) => [
    String(data.seeds[data.makers[file]] ?? ""),
    value === null ? "" : shown(value),
    share === null || Number.isNaN(share) ? "" : `${Math.round(100 * share)}%`,
    file,
  ]);
  const filled = (_, column) => lines.some((cells) => cells[column]);
  return grid("seeds", head.filter(filled), lines.map((cells) => cells.filter(filled)));
}

function explanation(data, index) {
  const row = data.rows[index];
  const { quantity, value, context } = naming(data, index);
  const sources = data.sources[index];
  const subject = data.home.dataset.subject;
  const cells = data.columns.filter((name) => row[name] && !["row", "reduction", "text"].includes(name));
  const link = Object.assign(element("a", `${data.table}, row ${index}`), { href: address(data.home, index) });
  const whole = element("details", element("summary", "The whole row"), element("ul", ...cells.map((name) => element("li", element("b", name), `: ${row[name]}`))));
  whole.open = !data.panels && !row.claim; // nothing else says which row of a plain table this is
  return [
    element("h3", `${quantity}: ${value}`),
    element("p", [subject, context].filter(Boolean).join(" · ")),
    ...models(data, sources.map(([file]) => data.makers[file])).map((model) => element("p", element("b", "Model: "), model)),
    element("p", element("b", "How: "), row.reduction, "."),
    ...(sources.length ? [sourceTable(data, sources)] : []),
    element("p", element("b", "Link: "), link),
    element("p", element("code", `icldyn why ${data.table} --row ${index}`)),
    whole,
    element("h4", "Back to the seeds"),
    ...sources.map(([file, dataset, where]) => branch(data, data.makers[file], `${file} ${dataset}[${where}]`, dataset.split("/")[0])),
    branch(data, data.table, data.table),
  ];
}
