// The side panel: why a library won and what was tried, a group's files, or one symbol.

const LISTED = 12;
const STATES = {
  failed: "It was found, and dropped again when its open failed.",
  assumed: "It is assumed to exist; no file was read.",
  missing: "No file was found under this name.",
  refused: "The search found this file, and the loader refuses it.",
};

// Rows are made only when they are shown, as a search may find very many.
function section(title, items, row = (item) => item) {
  if (!items.length) return null;
  const list = element("ul");
  const show = (limit) => {
    const more = items.length > limit && link(`and ${(items.length - limit).toLocaleString("en")} more`, () => {
      show(limit + 500);
      list.children[limit].querySelector("button")?.focus();
    });
    const rows = [...items.slice(0, limit).map(row), more].filter(Boolean);
    list.replaceChildren(...rows.map((each) => element("li", {}, each)));
  };
  show(items.length > LISTED + 2 ? LISTED : Infinity);
  return [element("h3", {}, title), list];
}

const faint = (text) => text && element("span", { class: "faint" }, ` ${text}`);
const pathLine = (path) => path && element("div", { class: "path" }, path);

const heading = (text) => element("h2", { tabindex: -1 }, text);
const TITLES = { loaded: "Why it won", failed: "How it was found", assumed: "How it was found" };

// `go` takes what is to be shown next. `files` are as they fare in the process that is in view.
class Panel {
  constructor(data, go) {
    Object.assign(this, { files: data.files, edges: data.edges, isOfMany: data.processes > 1, go });
  }

  show(...parts) {
    byId("panel").replaceChildren(element("div", {}, parts));
    byId("panel").scrollTop = 0;
  }

  fileLink(number) {
    return link(this.files[number].name, () => this.go({ file: number }));
  }

  ownedLink(number) {
    const { owner } = this.files[number];
    return [this.fileLink(number), faint(owner && `(${owner})`)];
  }

  fileRow(number) {
    const { owner, status } = this.files[number];
    return [this.fileLink(number), faint([owner, status !== "loaded" && status].filter(Boolean).join(", "))];
  }

  showGroup(box) {
    const rows = box.files.map((number) => this.fileRow(number));
    this.show(heading(box.name), this.unfoldButton(box, box.files[0]), section(count(rows.length, "file"), rows));
  }

  unfoldButton(group, file) {
    return element("button", { type: "button", click: () => this.go({ unfold: group, file }) }, "Unfold in the graph");
  }

  // `group` is the box that the file is folded into, if any.
  showFile(number, group) {
    const file = this.files[number];
    const facts = [
      file.owner,
      file.order !== null && !this.isOfMany && `number ${file.order} in load order`,
      file.exports !== null && count(file.exports, "export"),
    ];
    this.show(
      heading(file.name),
      pathLine(file.path),
      file.realPath !== file.path && element("div", { class: "path faint" }, `= ${file.realPath}`),
      element("p", { class: "faint" }, facts.filter(Boolean).join(" \u00b7 ")),
      group && element("p", {}, this.unfoldButton(group, number), faint(`It is in "${group.name}".`)),
      section("Findings", file.findings.map((position) => this.findingRow(position))),
      section(count(file.undefinedCount, "undefined symbol"), file.undefined, ([symbol, shown]) => link(shown, () => this.go({ symbol }))),
      section((file.order !== 0 && TITLES[file.status]) || (file.order === 0 ? "What it is" : "Why it is not loaded"), this.reasons(number)),
      section("What was tried", this.attempts(file)),
      section("Copies that lost", this.rivals(number)),
      section("Asked for by", this.neighbours(number, 1, false)),
      section("Asks for", this.neighbours(number, 0, false)),
      section("Takes symbols from", this.neighbours(number, 0, true)),
      section("Gives symbols to", this.neighbours(number, 1, true)),
    );
  }

  findingRow(position) {
    const title = byId("findings").children[position]?.querySelector("summary");
    return link(title?.textContent ?? `finding ${position + 1}`, () => this.go({ read: position }));
  }

  reasons(number) {
    const file = this.files[number];
    if (file.order === 0) return ["It is the program."];
    const chain = file.route.map((at) => [this.fileLink(at), " \u2192 "]);
    const route = [faint("Route: "), chain, file.name, faint(file.reason && `(${file.reason})`)];
    const way = file.foundBy === "its path" ? "It was named by its path." : `It was found through ${file.foundBy}.`;
    const lines = [this.isOfMany && faint(`In the process of ${file.process}:`), STATES[file.status], file.order !== null && file.foundBy && way];
    if (file.rival !== null) lines.push(this.defeat(file));
    return [...lines, file.error && `The loader says: ${file.error}`, route].filter(Boolean);
  }

  defeat(file) {
    const rival = this.files[file.rival];
    const ending = rival.order === null ? "ended the search first." : "answered to that name first:";
    return [`It is in reach through ${file.foundBy}, but `, this.fileLink(file.rival), ` ${ending}`, pathLine(rival.path)];
  }

  attempts(file) {
    const rows = file.attempts.map(([outcome, path, rule, reason]) => [
      element("b", { class: outcome }, outcome),
      faint(rule + (reason && `: ${reason}`)),
      element("div", { class: outcome === "absent" ? "path faint" : "path" }, path),
    ]);
    if (file.moreAttempts) rows.splice(-1, 0, faint(`symsim why lists the other ${count(file.moreAttempts, "place")}`));
    return rows;
  }

  rivals(number) {
    return this.files.flatMap((file, other) =>
      file.rival === number ? [[this.fileRow(other), pathLine(file.path)]] : []);
  }

  // `end` is 0 for the edges that leave a file, and 1 for those that reach it.
  neighbours(number, end, symbols) {
    const rows = new Map();
    const edges = this.edges.filter((edge) => edge[end] === number && (edge[2] === "symbols") === symbols);
    for (const edge of edges.sort((a, b) => b[3] - a[3])) {
      const [, , kind, total, crossing, onlyIn] = edge;
      const flow = count(total, "symbol") + (crossing ? `, ${crossing} crossing` : "");
      const note = symbols ? flow : kind !== "needed" && kind;
      rows.set(`${edge[1 - end]} ${kind}`, [this.ownedLink(edge[1 - end]), faint(note), faint(onlyIn && `only in ${onlyIn}`)]);
    }
    return [...rows.values()];
  }

  // Returns the files that have to do with it, those that want it first.
  showSymbol(line) {
    const [raw, demangled, definers, references] = line.split("\t");
    const uses = references.split(",").filter(Boolean).map((pair) => pair.split(">"));
    const providers = new Set(uses.map(([, provider]) => provider));
    const victory = (number) => (this.files[number].status === "failed" ? "would win " : "won ");
    const verdict = (number) => (providers.has(number) ? ["chosen", victory(number)] : ["lost", "lost "]);
    const definitions = definers.split(",").filter(Boolean).map((number) => [
      uses.length > 0 && element("b", { class: verdict(number)[0] }, verdict(number)[1]),
      this.fileRow(Number(number)),
      this.files[number].status === "lost" && pathLine(this.files[number].path),
    ]);
    this.show(
      heading(demangled || raw),
      demangled && pathLine(raw),
      section("Defined by", definitions.length ? definitions : [faint("no file that is loaded")]),
      section("Wanted by", uses.length ? uses.map((use) => this.useRow(...use)) : [faint("nothing")]),
    );
    return [...uses.map(([importer]) => importer), ...definers.split(",")].filter(Boolean).map(Number);
  }

  useRow(importer, provider) {
    const failures = {
      "": element("b", { class: "refused" }, "nothing"),
      w: faint("nothing, which a weak reference allows"),
    };
    const { owner } = this.files[importer];
    const answer = failures[provider] ?? this.fileLink(Number(provider));
    return [this.fileLink(Number(importer)), " \u2192 ", answer, faint(owner && `(for ${owner})`)];
  }
}
