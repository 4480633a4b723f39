// Keeps the graph, the panel and the address in step. All that is shown is in the address:
// a `view` or a `finding`, the groups that are `open` in it, and a `file`, a `group`, a `symbol` or
// a `search`. While the card of a finding is being read, its number is in `read`.

class Explorer {
  constructor(data) {
    this.data = data;
    this.cards = [...document.querySelectorAll(".symsim-finding")];
    this.viewport = new Viewport(byId("graph"));
    this.panel = new Panel(data, (wanted) => this.fromPanel(wanted));
    this.buttons = Object.keys(data.views).map((view) =>
      element("button", { type: "button", click: () => this.go({ view, ...this.selectionIn(view) }) }, view));
    byId("views").append(...this.buttons);
    data.findings.forEach((view, finding) => view && this.cards[finding].querySelector(".symsim-facts").prepend(
      link("show in the graph", () => this.go({ finding }).then(() => byId("picture").scrollIntoView({ block: "nearest" })))));
    const { viewport } = this;
    byId("zoom-in").addEventListener("click", () => viewport.zoom(viewport.scale * 1.25));
    byId("zoom-out").addEventListener("click", () => viewport.zoom(viewport.scale / 1.25));
    byId("zoom-fit").addEventListener("click", () => viewport.fit(0));
    this.listenToSearch();
    const Address = document.body.classList.contains("in-cell") ? CellAddress : PageAddress;
    this.address = new Address(() => this.render());
    this.render().then(() => this.address.query && !this.state.read && this.showPanel());
  }

  get state() {
    return Object.fromEntries(new URLSearchParams(this.address.query));
  }

  // The part of the state that chooses the picture.
  get picture() {
    const { view, finding, open } = this.state;
    return { ...(finding !== undefined ? { finding } : view !== undefined && { view }), ...(open && { open }) };
  }

  selectionIn(view) {
    const { file, symbol, search } = this.state;
    const isShown = this.data.views[view].boxes.some((box) => box.files.includes(Number(file)));
    return isShown ? { file } : symbol ? { symbol } : search ? { search } : {};
  }

  go(state, { replace = false } = {}) {
    const query = `${new URLSearchParams(state)}`;
    this.address.set(query, replace || query === this.address.query);
    return this.render();
  }

  async fromPanel({ read, unfold, ...selection }) {
    if (read !== undefined) return this.go({ ...this.state, read });
    if (unfold) {
      const open = [this.state.open, unfold.place].filter((each) => each !== undefined).join("-");
      await this.go({ ...this.picture, open, ...selection });
      return byId("picture").scrollIntoView({ block: "nearest" });
    }
    const isShown = (view) => view.boxes.some((box) => box.files.includes(selection.file));
    const whole = Object.keys(this.data.views).find((name) => isShown(this.data.views[name]));
    await this.go({ ...(whole && !isShown(this.view) ? { view: whole } : this.picture), ...selection });
    byId("panel").querySelector("h2")?.focus({ preventScroll: true });
    this.showPanel();
  }

  async fromGraph(box) {
    await this.go({ ...this.picture, ...(box.files.length > 1 ? { group: box.place } : { file: box.files[0] }) });
    this.showPanel();
  }

  // In a narrow window the panel lies below the graph.
  showPanel() {
    const aside = document.querySelector("aside");
    aside.scrollIntoView({ block: aside.offsetTop > byId("picture").offsetTop ? "start" : "nearest" });
  }

  async render() {
    const { data, panel, viewport, state } = this;
    const name = Object.hasOwn(data.views, state.view ?? "") ? state.view : "Overview";
    const ofFinding = /^\d+$/.test(state.finding) && data.findings[state.finding];
    const view = ofFinding || data.views[name];
    if (view !== this.view || state.open !== this.open) {
      Object.assign(this, { view, open: state.open });
      const where = view.process ? `in the process of ${view.process}` : "across several processes";
      const all = data.processes > 1 ? `All ${data.processes.toLocaleString("en")} processes together, with each file once` : "";
      byId("caption").textContent = ofFinding ? `Finding ${Number(state.finding) + 1}, ${where}` : all;
      viewport.show(new Graph(unfold(view, data.views.Everything, state.open?.split("-").map(Number) ?? []), (box) => this.fromGraph(box)));
      panel.files = data.files.map((file, number) => ({ ...file, ...view.states?.[number] }));
      for (const button of this.buttons) button.setAttribute("aria-pressed", !ofFinding && button.textContent === name);
    }
    const { query } = this.address;
    const index = (state.symbol || state.search) && (await loadSymbols());
    if (query !== this.address.query) return;
    if (state.search && byId("search").value.trim() !== state.search) byId("search").value = state.search;
    viewport.select(this.showSelection(state, index));
    const card = /^\d+$/.test(state.read) && this.cards[state.read];
    if (card) {
      card.open = true;
      card.querySelector("summary").focus();
    }
  }

  // Fills the panel, and returns the files to mark in the graph.
  showSelection({ file, group, symbol, search, finding }, index) {
    const { data, panel } = this;
    const { boxes, fault } = this.viewport.graph;
    const line = symbol && index.lines.find((each) => rawName(each) === symbol);
    if (line) return panel.showSymbol(line);
    if (search || symbol) {
      showResults(data, index, panel, search || symbol);
      return [];
    }
    const own = boxes.find((box) => box.alerts.some((alert) => alert.endsWith(`[${Number(finding) + 1}]`)));
    const box = /^\d+$/.test(file) && data.files[file] ? { files: [Number(file)] } : (/^\d+$/.test(group) && boxes.find((each) => each.place === Number(group))) || own || fault;
    if (!box) panel.show(element("p", { class: "faint" }, "Click a library to see how it was found, or search for a symbol."));
    else if (box.files.length > 1) panel.showGroup(box);
    else panel.showFile(box.files[0], boxes.find((each) => each.files.length > 1 && each.files.includes(box.files[0])));
    return box ? box.files.slice(0, 1) : [];
  }

  listenToSearch() {
    const field = byId("search");
    const results = () => [...byId("panel").querySelectorAll("button")];
    let timer;
    const search = async () => {
      clearTimeout(timer);
      const text = field.value.trim();
      await this.go({ ...this.picture, ...(text && { search: text }) }, { replace: "search" in this.state });
      this.showPanel();
    };
    field.addEventListener("focus", loadSymbols);
    field.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(search, 100);
    });
    field.addEventListener("keydown", async (event) => {
      if (!["Enter", "ArrowDown"].includes(event.key) || !field.value.trim()) return;
      event.preventDefault();
      await search();
      results()[0]?.[event.key === "Enter" ? "click" : "focus"]();
    });
    byId("panel").addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const next = results().indexOf(event.target) + step;
      (next < 0 ? field : results()[next])?.focus();
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === field) return;
      event.preventDefault();
      field.focus();
      field.select();
    });
  }
}
