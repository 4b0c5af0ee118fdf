// Loading a table's rows. Everything from a table reaches the page as text, never as markup.
const tables = new Map();

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function icldynLoaded(table, data) {
  data.rows = data.rows.map((cells) => Object.fromEntries(data.columns.map((name, i) => [name, cells[i]])));
  tables.get(table).resolve(data);
}

// A table's home is the element that has its id. A script that is missing is asked for again the next time.
function load(home) {
  const { table, script } = home.dataset;
  if (!tables.has(table)) {
    const entry = {};
    entry.promise = new Promise((resolve, reject) => {
      entry.resolve = (data) => resolve({ ...data, table, home });
      const tag = Object.assign(element("script"), { src: script });
      tag.onerror = () => {
        tables.delete(table);
        reject(new Error(`${script} is missing. Keep the results folder whole.`));
      };
      document.head.append(tag);
    });
    tables.set(table, entry);
  }
  return tables.get(table).promise;
}

function shown(value) {
  return value === null || Number.isNaN(+value) ? "no number" : String(+(+value).toPrecision(6));
}

// What a row is about in its figure's or table's own words: {quantity, value, context}.
function naming(data, index) {
  const row = data.rows[index];
  if (!data.panels) {
    const context = row.claim ? `Claim ${row.claim}, ${row.model}` : "";
    return { quantity: row.quantity ?? data.valueColumn, value: row[data.valueColumn] || "no number", context };
  }
  const panel = data.panels[row.panel];
  const value = shown(data.values[index]);
  if (!panel) return { quantity: `Note “${data.words[index]}”`, value, context: "" };
  const at = (...axes) => axes.map((axis) => `${panel[`${axis}label`]} = ${shown(row[axis])}`);
  const named = (quantity, ...context) => ({
    quantity,
    value,
    context: [...(panel.titled ? [row.panel] : []), ...context].join(" · "),
  });
  const sentence = row.reduction.charAt(0).toUpperCase() + row.reduction.slice(1);
  switch (row.kind) {
    case "cell": return named(panel.colourbar, ...at("x", "y"));
    case "label": return named(panel.colourbar || sentence, ...at("x", "y"));
    case "contour": return named(panel.colourbar, `contour at ${row.series}`);
    case "legend": return named(sentence, row.series, "in the legend");
    case "vline": return named(panel.xlabel, row.series);
    case "hline": return named(panel.ylabel, row.series);
    case "band_lo": return named(panel.ylabel, `${row.series}, lower edge of its band`, ...at("x"));
    case "band_hi": return named(panel.ylabel, `${row.series}, upper edge of its band`, ...at("x"));
    default: return named(panel.ylabel, row.series, ...at("x"));
  }
}
