// Choosing a row opens the side panel on it. The page's address, #ID/ROW, is kept in step with that choice.
const panel = document.getElementById("lineage");
const marker = Object.assign(element("div"), { id: "marker" });
let requests = 0; // goes up with each choice, so that one whose rows were slow to load can tell that it is out of date
let chosen = null; // {home, index, spot}, where spot is the marker or line that shows it
let opener = null; // where the keyboard's focus goes back to

function address(home, index) {
  return `#${encodeURIComponent(home.id)}/${index}`;
}

// Opening or closing the panel changes the page's width. This scrolls so that the element `fixed` does not move.
function setOpen(open, fixed) {
  const before = fixed?.getBoundingClientRect().top;
  panel.hidden = !open;
  document.body.classList.toggle("tracing", open);
  if (fixed) scrollBy(0, fixed.getBoundingClientRect().top - before);
}

// Scrolls a spot clear of the panel, with its whole picture if there is room.
function uncover(spot) {
  spot.scrollIntoView({ block: "nearest", inline: spot.matches("tr") ? "start" : "nearest" });
  const sheet = panel.getBoundingClientRect();
  if (panel.hidden || sheet.left > 0) return; // it stands beside the page
  const picture = spot.closest(".picture");
  const { bottom } = (picture?.offsetHeight < sheet.top - 16 ? picture : spot).getBoundingClientRect();
  scrollBy(0, Math.max(bottom + 16 - sheet.top, 0));
}

// Opens every folded section around an element.
function unfold(target) {
  for (let details = target.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
}

function unmark() {
  marker.remove();
  chosen?.spot.classList.remove("chosen");
  chosen = null;
}

function display(children, spot) {
  panel.lastElementChild.replaceChildren(...children);
  setOpen(true, spot);
  panel.scrollTop = 0;
  if (spot) uncover(spot);
}

// What shows a row on the page: its place in the picture, a link to it, or its line in a table.
function spotOf(data, index, placed) {
  if (placed) return marker;
  const lines = [...document.querySelectorAll(`tr[data-row="${index}"]`)];
  const line = lines.find((candidate) => candidate.closest("[data-rows-of]").dataset.rowsOf === data.home.id);
  const link = document.querySelector(`main a[href="${address(data.home, index)}"]`);
  return link ?? line ?? listOf(data)?.(index) ?? data.home;
}

// `find(data)` gives the row, or null. `line` is the table's line that was clicked, if one was.
async function select(home, find, { line, byKeyboard, byAddress } = {}) {
  const request = ++requests;
  const data = await load(home).catch((error) => error);
  if (request !== requests) return;
  if (data instanceof Error) {
    unmark();
    return display([element("p", data.message)]);
  }
  const index = find(data);
  if (index === null) return;
  unmark();
  if (!data.rows[index]) return display([element("p", `${data.table} has no row ${index}.`)]);
  if (!byAddress) remember(home, index); // before the page moves, so that Back returns to where it was
  const placed = ring(marker, data, index);
  const spot = line ?? spotOf(data, index, placed);
  chosen = { home, index, spot };
  lastPlace.set(home, index);
  spot.classList.add("chosen");
  unfold(spot);
  unaim();
  const far = !inSight(spot);
  const fromPanel = panel.contains(document.activeElement); // as by the panel's own link
  display(explanation(data, index), spot);
  if (byAddress || far) {
    (spot.closest(".picture") ?? spot).scrollIntoView({ block: "center" });
    uncover(spot);
  }
  if (!fromPanel) opener = byKeyboard ? document.activeElement : null;
  if (byKeyboard) panel.focus();
}

// Points that are opened in turn share one entry of the history, so that one step back closes the panel.
function remember(home, index) {
  forget();
  history[history.state?.forPoints ? "replaceState" : "pushState"]({ forPoints: true }, "", address(home, index));
}

// Takes the row out of the page's address.
function forget() {
  if (addressed()) history.replaceState(history.state, "", location.pathname + location.search);
}

function inSight(spot) {
  const { top, bottom } = spot.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function closePanel(fixed) {
  requests += 1;
  if (!panel.hidden) setOpen(false, fixed);
  if (panel.contains(document.activeElement) || document.activeElement === document.body) opener?.focus({ preventScroll: true });
  opener = null;
  unmark();
}

// Closes the panel, without a step back in the history: that would also scroll to where the first point was opened.
function dismiss() {
  closePanel(chosen && inSight(chosen.spot) ? chosen.spot : document.elementFromPoint(innerWidth / 3, innerHeight / 4));
  forget();
}

function elementAt(fragment) {
  try {
    return document.getElementById(decodeURIComponent(fragment));
  } catch {
    return null; // an address that was cut short inside an escape
  }
}

// The row that an address names, as {home, index}, or null.
function addressed(hash = location.hash) {
  const [, id, row] = hash.match(/^#(.+)\/(\d+)$/) ?? [];
  const home = id && elementAt(id);
  return home?.dataset.script ? { home, index: +row } : null;
}

// Scrolls to a link's target. A verdict's parts are shown under their claim, and a figure under its title, if both fit.
// The room for the title is the target's scroll margin, because the browser may jump to the target again as it loads.
function reveal(target) {
  unfold(target.matches("div[data-script]") ? target.querySelector(".list") : target); // a table is its rows
  const heading = target.closest(".claim, .product") ?? target;
  const headingHeight = target.getBoundingClientRect().top - heading.getBoundingClientRect().top;
  target.style.scrollMarginTop = headingHeight < innerHeight / 3 ? `calc(${headingHeight}px + 0.5rem)` : "";
  target.scrollIntoView();
}

// Shows what the page's address names: a row with its panel, or a section.
function follow(scrolling) {
  const point = addressed();
  if (point) return select(point.home, () => point.index, { byAddress: true });
  closePanel();
  const target = elementAt(location.hash.slice(1));
  if (target && scrolling) requestAnimationFrame(() => reveal(target)); // after the browser's own jump
  else if (target) unfold(target);
}

// Back and Forward restore their own scroll position; a link or a fresh page has none.
addEventListener("popstate", () => follow(false));
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const point = addressed(link.hash);
  if (!point) return setTimeout(follow, 0, true);
  event.preventDefault();
  select(point.home, () => point.index, { byKeyboard: !event.detail && !panel.contains(link) });
});
panel.firstElementChild.addEventListener("click", dismiss);
document.addEventListener("keydown", ({ key }) => key === "Escape" && dismiss());
follow(performance.getEntriesByType("navigation")[0]?.type === "navigate");
