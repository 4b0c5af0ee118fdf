// Loading a table's rows. Everything from a table reaches the page as text, never as markup.
// In all these scripts, a table's `home` is the element that has its id, and `data` is what rows.py wrote for it.
// A table's `line` is the <tr> that shows one row. The `data-rows-of` of its <table> is the id of that row's home.
const tables = new Map(); // {promise, resolve}, by the table's path

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Each script of rows calls this.
function icldynLoaded(table, data) {
  data.rows = data.rows.map((cells) => Object.fromEntries(data.columns.map((name, i) => [name, cells[i]])));
  tables.get(table).resolve(data);
}

// Gives a promise of a table's data. If its script is missing, the next call asks for it again.
function load(home) {
  const { table, script } = home.dataset;
  if (!tables.has(table)) {
    const entry = {};
    entry.promise = new Promise((resolve, reject) => {
      entry.resolve = (data) => resolve({ ...data, table, home });
      const tag = Object.assign(element("script"), { src: script });
      tag.onerror = () => {
        tables.delete(table);
        reject(new Error(`${script} is missing. The report needs the whole results folder around it, so copy all of that folder.`));
      };
      document.head.append(tag);
    });
    tables.set(table, entry);
  }
  return tables.get(table).promise;
}

function formatNumber(value, digits = 6) {
  return value === null || Number.isNaN(+value) ? "no number" : String(+(+value).toPrecision(digits));
}

// A row's main number, with the name that `icldyn why` gives it. A plain table's number keeps all its digits.
function namedNumber(data, index) {
  const [quantity, value, context] = data.named[index];
  return { quantity, value: formatNumber(value, data.panels ? 6 : 9), context };
}
