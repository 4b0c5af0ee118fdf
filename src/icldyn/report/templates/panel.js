// What the side panel says of a row: its number, whose it is, how it was computed, and from which files.
// A row's source is [file, dataset, index, the source's own value, its share of the sum of all the sources' values].
function textTable(className, head, lines) {
  const header = element("thead", element("tr", ...head.map((name) => element("th", name))));
  const body = element("tbody", ...lines.map((cells) => element("tr", ...cells.map((cell) => element("td", cell)))));
  return Object.assign(element("table", header, body), { className });
}

function labelled(tag, label, ...content) {
  return element(tag, element("b", label), ": ", ...content);
}

// A result's settings, and under them the same for each of its inputs, folded away.
// One file holds the losses of many forecasters. If `forecaster` names one, the file of its predictions comes first.
function recordTree(data, path, label, forecaster) {
  const record = data.records[path];
  const predictions = record.inputs.filter((input) => input.split("/").slice(1, -1).includes(forecaster));
  const others = record.inputs.filter((input) => !predictions.includes(input));
  const inputs = path === data.table ? [] : [...predictions, ...others]; // the table's inputs are the row's sources
  const settings = Object.entries(record.about).map(([name, text]) => labelled("li", name, text));
  const subtrees = inputs.map((input) => {
    const inputLabel = predictions.includes(input) ? `${input}, its own predictions` : input;
    return element("li", recordTree(data, input, inputLabel));
  });
  return element("details", element("summary", `${label} (stage ${record.stage})`), element("ul", ...settings, ...subtrees));
}

// A line for each model, forecaster or solver whose predictions the sources hold.
function creditLines(data, sources) {
  if (!sources.length) return [];
  const credits = sources.flatMap(([file, dataset]) => data.credits[`${file}#${dataset}`]);
  if (!credits.length) return [element("p", "No model predicted this number.")];
  const distinct = new Map(credits.map((credit) => [credit.join(), credit]));
  const lines = [...distinct.values()].map(([role, name]) => labelled("p", role, name));
  if (credits.every(([role]) => role !== "Model") && sources.some(([file]) => data.records[data.makers[file]].stage === "score_baselines")) {
    lines.push(element("small", "A model’s name in the paths below only says on whose bins this forecaster was scored."));
  }
  return lines;
}

// A line for each source, without the columns that none of them fills.
function sourceTable(data, sources) {
  const head = ["Seed", "Its value", "Share", "File"];
  const lines = sources.map(([file, , , value, share]) => [
    String(data.seeds[data.makers[file]] ?? ""),
    value === null ? "" : formatNumber(value),
    share === null || Number.isNaN(share) ? "" : `${Math.round(100 * share)}%`,
    file,
  ]);
  const isFilled = (_, column) => lines.some((cells) => cells[column]);
  return textTable("seeds", head.filter(isFilled), lines.map((cells) => cells.filter(isFilled)));
}

function wholeRow(data, row) {
  const columns = data.columns.filter((name) => row[name] && !["row", "reduction", "text"].includes(name));
  const cells = columns.map((name) => labelled("li", name, row[name]));
  const details = element("details", element("summary", "The whole row"), element("ul", ...cells));
  details.open = !data.panels && !row.claim; // nothing else says which row of a plain table this is
  return details;
}

function explanation(data, index) {
  const row = data.rows[index];
  const { quantity, value, context } = namedNumber(data, index);
  const sources = data.sources[index];
  const link = Object.assign(element("a", `${data.table}, row ${index}`), { href: address(data.home, index) });
  return [
    element("h3", `${quantity}: ${value}`),
    element("p", context),
    ...creditLines(data, sources),
    labelled("p", "How", row.reduction, "."),
    ...(sources.length ? [sourceTable(data, sources)] : []),
    labelled("p", "Link", link),
    labelled("p", "In a terminal", element("code", `icldyn why ${data.table} --row ${index}`)),
    wholeRow(data, row),
    element("h4", "The files behind it, and how each was made"),
    ...sources.map(([file, dataset, where]) => recordTree(data, data.makers[file], `${file} ${dataset}[${where}]`, dataset.split("/")[0])),
    recordTree(data, data.table, data.table),
  ];
}
