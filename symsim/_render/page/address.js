// Where the explorer keeps what it shows, as a query string. On a page of its own that is the
// address, so a selection has a link and Back works. A notebook's frame has no address to change.

class PageAddress {
  constructor(changed) {
    addEventListener("popstate", changed);
  }

  get query() {
    return location.hash.slice(1);
  }

  set(query, replace) {
    history[replace ? "replaceState" : "pushState"](null, "", `#${query}`);
  }
}

class CellAddress {
  query = "";
  earlier = [];

  constructor(changed) {
    byId("back").addEventListener("click", () => {
      this.query = this.earlier.pop() ?? "";
      changed();
    });
  }

  set(query, replace) {
    if (!replace) this.earlier.push(this.query);
    this.query = query;
  }
}
