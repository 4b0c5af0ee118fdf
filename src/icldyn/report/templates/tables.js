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

function shown(value, digits = 6) {
  return value === null || Number.isNaN(+value) ? "no number" : String(+(+value).toPrecision(digits));
}

// What a row is about, as `icldyn why` names it. A plain table's number keeps all its digits.
function naming(data, index) {
  const [quantity, value, context] = data.named[index];
  return { quantity, value: shown(value, data.panels ? 6 : 9), context };
}
