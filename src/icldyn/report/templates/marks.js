// Where a figure's rows lie in its picture, and which one a click means. Places are fractions from the top left.
// A row's `kind` is its kind of mark. A stroke is all the rows of one panel, series and kind.
const REACH = 10; // pixels from a mark within which a click picks it; a finger gets twice that
const OVERHANG = 3; // pixels outside a panel within which a click can still pick one of its marks
// Pixels added to a mark's distance, so that data wins over what is drawn around or under it.
const HANDICAP = { dot: -1.5, cell: 1.5, faint: 1.5, bar: 3, guide: 4 };
const JOINED = ["line", "band_lo", "band_hi"]; // the kinds whose points are joined by a line

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Converts a box of Matplotlib's, whose origin is at the bottom left.
function rectangle([left, bottom, right, top]) {
  return { left, right, top: 1 - top, bottom: 1 - bottom };
}

// How far along an axis a value lies, from 0 to 1.
function along([low, high, scale], value) {
  const transform = scale === "log" ? Math.log : Number;
  return (transform(value) - transform(low)) / (transform(high) - transform(low));
}

// The rectangle that a row covers, which for a point is that point. Null for a row that has no one place.
function extent(data, index) {
  const row = data.rows[index];
  if (row.kind === "legend") return data.legendBoxes[index] ? rectangle(data.legendBoxes[index]) : null;
  const panel = data.panels[row.panel];
  if (!panel || (!row.x && !row.y)) return null;
  const box = rectangle(panel.box);
  const across = (value) => box.left + (box.right - box.left) * along(panel.x, value);
  const down = (value) => box.bottom - (box.bottom - box.top) * along(panel.y, value);
  const [x, y] = [across(+row.x), down(+row.y)];
  if (row.kind === "vline") return { ...box, left: x, right: x };
  if (row.kind === "hline") return { ...box, top: y, bottom: y };
  if (row.kind !== "bars") return { left: x, right: x, top: y, bottom: y };
  const base = panel.y[2] === "log" ? box.bottom : down(0);
  const [left, right] = [across(row.x - row.width / 2), across(+row.x + row.width / 2)];
  return { left, right, top: Math.min(y, base), bottom: Math.max(y, base) };
}

function handicap({ kind, style, indices }) {
  if (kind === "points") return HANDICAP.dot;
  if (kind === "bars") return HANDICAP.bar;
  if (kind === "label") return 0;
  // A fit is a dashed or dotted line given by its two ends, or one that the legend does not list.
  const fit = kind === "line" && style.dash !== "-" && (indices.length === 2 || !style.legend);
  if (kind !== "line" || fit) return HANDICAP.guide;
  return style.opacity < 1 ? HANDICAP.faint : 0;
}

// A figure's strokes, in the table's order, each with its rows' indices and extents.
function strokes(data) {
  if (!data.strokes) {
    const byKey = new Map();
    data.rows.forEach(({ panel, series, kind }, index) => {
      const key = JSON.stringify([panel, series, kind]);
      if (!byKey.has(key)) byKey.set(key, { panel, kind, style: data.panels[panel]?.styles[series], indices: [], extents: [] });
      byKey.get(key).indices.push(index);
      byKey.get(key).extents.push(extent(data, index));
    });
    data.strokes = [...byKey.values()];
  }
  return data.strokes;
}

// The row that a click at `at` means in a picture of `size` pixels, or null.
function pick(data, at, size, reach = REACH) {
  // The distance in pixels from the click to a box, which is 0 inside the box.
  const outside = (box) => Math.hypot(
    (clamp(at.x, box.left, box.right) - at.x) * size.width,
    (clamp(at.y, box.top, box.bottom) - at.y) * size.height,
  );
  let best = { index: null, score: Infinity };
  const offer = (index, distance, extra) => {
    if (distance <= reach && distance + extra < best.score) best = { index, score: distance + extra };
  };

  // A legend hides what lies under it, and gives only the numbers on the line that was clicked.
  const legends = Object.keys(data.panels).filter((name) => data.panels[name].legend);
  const covering = legends.filter((name) => !outside(rectangle(data.panels[name].legend.box)));
  if (covering.length) { // several panels may share one legend
    for (const [index, edges] of Object.entries(data.legendBoxes)) {
      const box = rectangle(edges);
      if (covering.includes(data.rows[index].panel) && box.top <= at.y && at.y <= box.bottom) offer(+index, 0, outside(box));
    }
    return best.index;
  }

  for (const stroke of strokes(data)) {
    const { panel, kind, indices, extents } = stroke;
    if (!extents[0] || kind === "legend") continue;
    const pastPanel = outside(rectangle(data.panels[panel].box));
    if (pastPanel > (kind === "cell" ? 0 : OVERHANG)) continue; // marks are cut off at the axes
    const overMap = kind === "line" && strokes(data).some((other) => other.panel === panel && other.kind === "cell");
    const extra = kind === "cell" ? HANDICAP.cell : overMap ? HANDICAP.guide : handicap(stroke);
    extents.forEach((box, i) => {
      if (kind === "cell") {
        offer(indices[i], 0, extra + outside(box) / 1e4); // the nearest centre is that of the cell under the click
      } else if (kind === "bars") {
        offer(indices[i], outside(box), extra + Math.abs(at.y - box.top) / 100); // of overlapping bars, the lowest
      } else if (i && JOINED.includes(kind)) {
        // Find the nearest point of the segment from the row before, and offer the nearer of the segment's two rows.
        const from = extents[i - 1];
        const [x, y] = [(at.x - from.left) * size.width, (at.y - from.top) * size.height];
        const [dx, dy] = [(box.left - from.left) * size.width, (box.top - from.top) * size.height];
        const share = clamp((x * dx + y * dy) / (dx * dx + dy * dy) || 0, 0, 1);
        offer(indices[share > 0.5 ? i : i - 1], Math.hypot(x - share * dx, y - share * dy), extra);
      } else {
        offer(indices[i], outside(box), extra);
      }
    });
  }
  return best.index;
}
