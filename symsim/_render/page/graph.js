// Lays out and draws a view. The requests that first loaded each library form a tree, which is
// set out from left to right; the other arrows are drawn over it.

const FONT = "system-ui, sans-serif";
const ROW_GAP = 7;
const COLUMN_GAP = 46;
const MARGIN = 16;
const CALM = 1e9;
const LABEL_FONT = `11px ${FONT}`;
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

function sizeBox(box) {
  const loud = box.alerts.length || ["program", "group", "involved"].includes(box.look);
  const lines = [
    { text: box.name, kind: "name", font: `${loud ? 600 : 400} 13px ${FONT}`, height: 16 },
    ...box.details.map((text) => ({ text, kind: "detail", font: LABEL_FONT, height: 14 })),
    ...box.alerts.map((text) => ({ text, kind: "alert", font: `700 13px ${FONT}`, height: 18 })),
  ];
  const padding = box.alerts.length ? 14 : 6;
  return {
    ...box,
    lines,
    padding,
    children: [],
    width: Math.max(...lines.map((line) => textWidth(line.text, line.font))) + 14 + padding,
    height: lines.reduce((sum, line) => sum + line.height, padding),
  };
}

// Each box comes after its parent, so plain loops can work up and down the tree.
function layOut(view) {
  const boxes = view.boxes.map(sizeBox);
  const top = { children: [], depth: -1, top: MARGIN, band: 0 };
  for (const box of boxes) {
    box.above = boxes[box.parent] ?? top;
    box.above.children.push(box);
  }
  setDepths(boxes, view.arrows);
  for (const box of [...boxes].reverse()) {
    box.needed = box.children.reduce((sum, child) => sum + child.band, 0);
    box.band = Math.max(box.height + ROW_GAP * (box.alerts.length ? 3 : 1), box.needed);
    box.urgency = box.children.reduce((least, child) => Math.min(least, child.urgency), box.finding ?? CALM);
  }
  top.needed = top.band = top.children.reduce((sum, child) => sum + child.band, 0);
  for (const box of [top, ...boxes]) {
    let y = box.top + (box.band - box.needed) / 2;
    for (const child of box.children.sort((a, b) => a.urgency - b.urgency)) {
      child.top = y;
      child.y = y + Math.min(child.band / 2, 260);
      y += child.band;
    }
  }
  return { boxes, width: placeColumns(boxes, view.arrows), height: top.band + 2 * MARGIN };
}

// A box that an arrow of a finding points at moves to the right, so that the arrow runs forwards.
function setDepths(boxes, arrows) {
  const deepen = () => boxes.forEach((box) => (box.depth = Math.max(box.depth ?? 0, box.above.depth + 1)));
  const isBelow = (box, other) => box !== undefined && (box === other || isBelow(box.above, other));
  const moved = new Set();
  deepen();
  for (const [source, target, look] of arrows) {
    const [from, to] = [boxes[source], boxes[target]];
    if (!["trouble", "crossing"].includes(look) || to.depth > from.depth) continue;
    if (moved.has(to) || moved.has(from) || isBelow(from, to)) continue;
    to.depth = from.depth + 1;
    moved.add(to);
    deepen();
  }
}

function placeColumns(boxes, arrows) {
  const widths = [];
  const gaps = [];
  for (const box of boxes) widths[box.depth] = Math.max(widths[box.depth] ?? 0, box.width);
  for (const [source, target, , label] of arrows) {
    const [from, to] = [boxes[source].depth, boxes[target].depth];
    const gap = from;
    gaps[gap] = Math.max(gaps[gap] ?? 0, textWidth(label, LABEL_FONT) + COLUMN_GAP);
  }
  const lefts = [MARGIN];
  for (const [depth, width = 0] of widths.entries()) lefts.push(lefts[depth] + width + (gaps[depth] ?? MARGIN));
  for (const box of boxes) {
    box.x = lefts[box.depth];
    box.columnEnd = box.x + widths[box.depth];
    box.nextColumn = lefts[box.depth + 1];
  }
  return lefts.at(-1);
}

function outline(look, w, h) {
  const c = Math.min(10, h / 3);
  switch (look) {
    case "missing":
    case "absent":
      return `M${c},0H${w - c}L${w},${c}V${h - c}L${w - c},${h}H${c}L0,${h - c}V${c}Z`;
    case "lost":
      return `M0,0H${w - c}L${w},${c}V${h}H0ZM${w - c},0V${c}H${w}`;
    case "group":
      return `M0,0H${w}V${h}H0ZM3,0V-3H${w + 3}V${h - 3}H${w}V0Z`;
    case "warning":
      return `M0,0H${w - c}L${w},${h / 2}L${w - c},${h}H0Z`;
    case "error":
    case "involved":
      return `M0,0H${w}V${h}H0Z`;
    default:
      return `M5,0H${w - 5}q5,0 5,5V${h - 5}q0,5 -5,5H5q-5,0 -5,-5V5q0,-5 5,-5Z`;
  }
}

function drawBox(box, choose) {
  let y = box.padding / 2;
  const texts = box.lines.map((line) => {
    y += line.height;
    const text = shape("text", { class: line.kind, x: box.width / 2, y: y - 3.5 }, line.text);
    text.style.font = line.font;
    return text;
  });
  const attributes = {
    class: `box ${box.look}`,
    transform: `translate(${box.x},${box.y - box.height / 2})`,
    tabindex: 0,
    role: "button",
    click: () => choose(box),
    keydown: (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose(box);
    },
  };
  const frame = shape("path", { d: outline(box.look, box.width, box.height) });
  return shape("g", attributes, frame, texts);
}

// `way` is 1 for a head that points right, and -1 for one that points left.
function arrowShape(look, d, x, y, way) {
  const heads = {
    lost: `m${-2 * way},-7v14`,
    crossing: `l${-7 * way},-5l${-7 * way},5l${7 * way},5z`,
  };
  return shape(
    "g",
    { class: `arrow ${look}` },
    shape("path", { class: "shaft", d }),
    look === "crossing" && shape("path", { class: "core", d }),
    shape("path", { class: "head", d: `M${x},${y}${heads[look] ?? `l${-6 * way},-2.7v5.4z`}` }),
  );
}

function drawArrow(from, to, look, label) {
  const forward = to.depth > from.depth;
  const aside = to.above !== from && to.height > 30 ? Math.sign(from.y - to.y) || 1 : 0;
  const [x1, y1] = [from.x + from.width, from.y];
  const [x2, y2] = [forward ? to.x - 2 : to.x + to.width + 2, to.y + aside * (to.height / 2 - 9)];
  const room = textWidth(label, LABEL_FONT);
  let d, at;
  if (forward) {
    const start = from.columnEnd;
    const end = start + COLUMN_GAP - 12;
    const middle = (start + end) / 2;
    d = `M${x1},${y1}H${start}C${middle},${y1} ${middle},${y2} ${end},${y2}H${x2 - 3}`;
    at = { x: from.nextColumn - 12, y: y2 + (aside > 0 ? 15 : -6) };
  } else {
    const bend = from.columnEnd + COLUMN_GAP;
    d = `M${x1},${y1}C${bend},${y1} ${bend},${y2} ${x2 + 6},${y2}`;
    at = { x: bend + room - 6, y: (y1 + y2) / 2 + 4 };
  }
  const arrow = arrowShape(look, d, x2, y2, forward ? 1 : -1);
  if (label) arrow.appendChild(shape("text", at, label)).style.font = LABEL_FONT;
  return arrow;
}

function drawLegend(view) {
  const entry = (sample, words) =>
    element("span", {}, shape("svg", { width: 32, height: 14 }, sample), words);
  const box = (look) => shape("g", { class: `box ${look}` }, shape("path", { d: outline(look, 30, 14) }));
  byId("legend").replaceChildren(
    ...Object.entries(view.boxLegend).map(([look, words]) => entry(box(look), words)),
    ...Object.entries(view.arrowLegend).map(([look, words]) =>
      entry(arrowShape(look, "M0,7H28", 31, 7, 1), words)),
  );
}

class Graph {
  constructor(view, choose) {
    Object.assign(this, layOut(view));
    this.arrows = view.arrows.map(([source, target, look, label]) => {
      const ends = [this.boxes[source], this.boxes[target]];
      return { ends, node: drawArrow(...ends, look, label) };
    });
    for (const box of this.boxes) box.node = drawBox(box, choose);
    const parts = [...this.arrows, ...this.boxes].map((part) => part.node);
    this.svg = shape("svg", { viewBox: `0 0 ${this.width} ${this.height}` }, parts);
    drawLegend(view);
    const faults = this.boxes.filter((box) => ["error", "missing", "warning"].includes(box.look));
    this.fault = faults.sort((a, b) => (a.finding ?? CALM) - (b.finding ?? CALM))[0];
  }

  // Marks the boxes that hold some files, and returns the one with the first of them.
  select(files) {
    const chosen = files.map((file) => this.boxes.find((box) => box.files.includes(file))).filter(Boolean);
    for (const box of this.boxes) box.node.classList.toggle("selected", chosen.includes(box));
    for (const { ends, node } of this.arrows) node.classList.toggle("touched", ends.includes(chosen[0]));
    return chosen[0];
  }
}
