// The frame around the graph. Only a script scrolls it, so the wheel is left to the page. It has
// slack on every side, so that any box can be dragged or zoomed to any place in it.

const KEY_STEPS = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };
const WHEEL_UNITS = [1, 33, 100]; // pixels for each `deltaMode`: pixels, lines and pages

class Viewport {
  constructor(frame) {
    this.frame = frame;
    frame.addEventListener("pointerdown", (event) => this.drag(event));
    frame.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = frame.getBoundingClientRect();
      // A wheel's notch is about 100 pixels, and a pinch on a touchpad is many events of a few.
      const notches = Math.max(-2, Math.min(2, (event.deltaY * WHEEL_UNITS[event.deltaMode]) / 100));
      this.zoom(this.scale * 1.25 ** -notches, [event.clientX - left, event.clientY - top]);
    }, { passive: false });
    frame.addEventListener("keydown", (event) => {
      if (!KEY_STEPS[event.key]) return;
      event.preventDefault();
      frame.scrollBy(...KEY_STEPS[event.key]);
    });
    new ResizeObserver(() => this.graph && this.frame.clientWidth !== this.width && this.fit(0.65)).observe(frame);
  }

  show(graph) {
    Object.assign(this, { graph, focus: undefined });
    this.frame.replaceChildren(graph.svg);
    this.fit(0.65);
  }

  // Shrinks the picture to fit the frame, but no further than `least`.
  fit(least) {
    const { graph, frame } = this;
    this.resize(1);
    const [width, height] = [frame.clientWidth, frame.clientHeight];
    this.width = width;
    this.slack = [width * 0.8, height * 0.8];
    frame.style.setProperty("--slack", `${this.slack[1]}px ${this.slack[0]}px`);
    const across = (width - 18) / graph.width;
    const whole = Math.min(1.15, across, (height - 18) / graph.height);
    this.resize(whole >= least ? whole : Math.max(least, Math.min(1, across)));
    const inset = (room, size) => Math.max(0, (room - size * this.scale) / 2);
    this.place([0, 0], [inset(width, graph.width), inset(height, graph.height)]);
    this.reveal(this.focus ?? graph.fault ?? graph.boxes[0]);
  }

  resize(scale) {
    this.scale = Math.min(3, Math.max(0.02, scale));
    this.graph.svg.setAttribute("width", this.graph.width * this.scale);
    this.graph.svg.setAttribute("height", this.graph.height * this.scale);
  }

  // Scrolls so that a point of the graph lies at a point of the frame.
  place([x, y], [left, top]) {
    this.frame.scrollTo(this.slack[0] + x * this.scale - left, this.slack[1] + y * this.scale - top);
  }

  inFrame(box) {
    const { frame, slack, scale } = this;
    return [slack[0] + (box.x + box.width / 2) * scale - frame.scrollLeft, slack[1] + box.y * scale - frame.scrollTop];
  }

  // Without a point to hold still, it holds the selected box, or else the one nearest the middle.
  zoom(scale, still) {
    const { frame, slack } = this;
    const away = (box) => {
      const [x, y] = this.inFrame(box);
      return Math.hypot(x - frame.clientWidth / 2, y - frame.clientHeight / 2);
    };
    const box = still ? undefined : (this.focus ?? this.graph.boxes.reduce((a, b) => (away(a) <= away(b) ? a : b)));
    const [left, top] = still ?? this.inFrame(box);
    const point = [(frame.scrollLeft + left - slack[0]) / this.scale, (frame.scrollTop + top - slack[1]) / this.scale];
    this.resize(scale);
    this.place(point, [left, top]);
    if (box) this.reveal(box);
  }

  // Brings a box into the frame, along whichever axis it sticks out.
  reveal(box) {
    const { clientWidth, clientHeight } = this.frame;
    const [x, y] = this.inFrame(box);
    const within = (at, size, room) => Math.abs(at - room / 2) + (size * this.scale) / 2 <= room / 2;
    // A box in the last column stays near the edge, as there is nothing beyond it to show.
    const beyond = (this.graph.width - box.x - box.width / 2) * this.scale;
    this.place([box.x + box.width / 2, box.y], [
      within(x, box.width, clientWidth) ? x : Math.max(clientWidth / 2, clientWidth - beyond),
      within(y, box.height, clientHeight) ? y : clientHeight / 2,
    ]);
  }

  select(files) {
    this.focus = this.graph.select(files);
    if (this.focus) this.reveal(this.focus);
  }

  drag(start) {
    const { frame } = this;
    if (!start.isPrimary || start.button !== 0) return;
    const [left, top, ending] = [frame.scrollLeft, frame.scrollTop, new AbortController()];
    addEventListener("pointermove", (event) => {
      const [x, y] = [event.clientX - start.clientX, event.clientY - start.clientY];
      if (Math.hypot(x, y) < 4 && !frame.hasPointerCapture(event.pointerId)) return;
      frame.setPointerCapture(event.pointerId); // so that the drag does not end as a click on a box
      frame.scrollTo(left - x, top - y);
    }, { signal: ending.signal });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => ending.abort(), { signal: ending.signal });
  }
}
