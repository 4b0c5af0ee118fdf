// Pointing at a picture by mouse, finger or keyboard. To `aim` at a row is to preview it, with a ring and a tooltip.
const tip = document.getElementById("tip");
const preview = Object.assign(element("div"), { id: "preview" });
const SVG = "http://www.w3.org/2000/svg";
const stroke = Object.assign(document.createElementNS(SVG, "svg"), { id: "stroke" });
stroke.setAttribute("viewBox", "0 0 1 1");
stroke.setAttribute("preserveAspectRatio", "none");
const outline = stroke.appendChild(document.createElementNS(SVG, "polyline"));
let aims = 0; // goes up with each `unaim`, so that an aim that waited for its rows can tell that it is out of date
let aimed = null; // {picture, index}
const lastPlace = new WeakMap(); // by a figure's home: the row last aimed at or chosen, where the keyboard goes on from

// Puts a ring on a row, and says whether the row has a place. A mark that runs off the axes is ringed at their edge.
function ring(circle, data, index) {
  circle.remove();
  const box = data.panels && extent(data, index);
  if (!box) return false;
  const { kind, panel } = data.rows[index];
  const axes = kind === "legend" ? box : rectangle(data.panels[panel].box);
  const x = clamp((box.left + box.right) / 2, axes.left, axes.right);
  const y = clamp(kind === "bars" ? box.top : (box.top + box.bottom) / 2, axes.top, axes.bottom);
  const width = kind === "legend" ? `calc(${100 * (box.right - box.left)}% + 8px)` : "";
  Object.assign(circle.style, { left: `${100 * x}%`, top: `${100 * y}%`, width });
  data.home.querySelector(".picture").append(circle);
  return true;
}

function unaim() {
  aims += 1;
  aimed?.picture.classList.remove("aimed");
  aimed = null;
  preview.remove();
  stroke.remove();
  tip.hidden = true;
}

function placeTip() {
  if (!aimed) return;
  const near = (preview.isConnected ? preview : aimed.picture).getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tip;
  tip.style.left = `${clamp(near.left + near.width / 2 - width / 2, 4, document.documentElement.clientWidth - width - 4)}px`;
  tip.style.top = `${near.top > height + 28 ? near.top - height - 24 : near.bottom + 24}px`;
}

// `find(data)` gives the row to show, or null.
async function aim(picture, find) {
  const turn = aims;
  const data = await load(picture.closest("[data-table]")).catch(() => null); // a click will say what is missing
  if (!data || turn !== aims) return;
  const index = find(data);
  unaim();
  aims = turn; // moves that waited for the same rows still follow, in their order
  if (index === null) return;
  aimed = { picture, index };
  lastPlace.set(data.home, index);
  picture.classList.add("aimed");
  const { kind, extents } = strokes(data).find(({ indices }) => indices.includes(index));
  if (JOINED.includes(kind)) {
    outline.setAttribute("points", extents.map(({ left, top }) => `${left},${top}`).join(" "));
    picture.append(stroke);
  }
  ring(preview, data, index);
  const { quantity, value, context } = namedNumber(data, index);
  tip.textContent = `${context}\n${quantity}: ${value}`.trim();
  tip.hidden = false;
  placeTip();
}

// Gives a function that finds the row under the pointer. The picture's place is read now, because the page may have
// moved by the time that its rows arrive.
function under(picture, event) {
  const size = picture.getBoundingClientRect();
  const at = { x: (event.clientX - size.left) / size.width, y: (event.clientY - size.top) / size.height };
  return (data) => pick(data, at, size, event.pointerType === "touch" ? 2 * REACH : REACH);
}

// How many rows each key moves along a stroke, or how many strokes it moves across.
const ALONG = { ArrowRight: 1, ArrowLeft: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
const ACROSS = { ArrowDown: 1, ArrowUp: -1 };

// The row that a key leads to. Moving to another stroke keeps the position along it.
function stepped(data, index, key) {
  const all = strokes(data);
  if (index === null) return all[0].indices[0];
  const which = all.findIndex(({ indices }) => indices.includes(index));
  const { indices } = all[clamp(which + (ACROSS[key] ?? 0), 0, all.length - 1)];
  return indices[clamp(all[which].indices.indexOf(index) + (ALONG[key] ?? 0), 0, indices.length - 1)];
}

for (const picture of document.querySelectorAll(".picture")) {
  const home = picture.closest("[data-table]");
  const current = () => lastPlace.get(home) ?? null;
  // A click event rounds its place to whole pixels. The pointerdown's place is used, so as to pick what was previewed.
  let pressed = null;
  picture.addEventListener("pointermove", (event) => event.pointerType !== "touch" && aim(picture, under(picture, event)));
  picture.addEventListener("pointerleave", unaim);
  picture.addEventListener("blur", unaim);
  picture.addEventListener("pointerdown", (event) => (pressed = under(picture, event)));
  picture.addEventListener("click", (event) => {
    select(home, pressed ?? under(picture, event));
    pressed = null;
  });
  picture.addEventListener("focus", () => picture.matches(":focus-visible") && aim(picture, (data) => stepped(data, current())));
  picture.addEventListener("keydown", async (event) => {
    if (event.key === "Enter") return select(home, current, { byKeyboard: true });
    if (event.altKey || event.ctrlKey || event.metaKey || !(event.key in ALONG || event.key in ACROSS)) return;
    event.preventDefault();
    await aim(picture, (data) => stepped(data, current(), event.key));
    if (preview.isConnected) uncover(preview);
  });
  home.querySelector(".enlarge").addEventListener("click", ({ target }) => {
    target.setAttribute("aria-pressed", home.classList.toggle("enlarged"));
    target.textContent = home.classList.contains("enlarged") ? "Shrink" : "Enlarge";
    picture.parentElement.scrollIntoView({ block: "nearest" });
  });
}
document.addEventListener("scroll", placeTip, true);
