// What is chosen and searched for is kept in the address, as #PATH?name=value, so links and the back button work.

const address = {
  get path() {
    return location.hash.slice(1).split("?")[0];
  },

  get params() {
    return new URLSearchParams(location.hash.split("?").slice(1).join("?"));
  },

  /** The address with other parameters. A null one is taken out. */
  with(changes) {
    const { params } = this;
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) params.delete(name);
      else params.set(name, value);
    }
    return `#${this.path}${params.size ? "?" : ""}${params}`;
  },

  /** With `replace`, the back button skips the address that is left. */
  go(hash, { replace = false } = {}) {
    const url = location.href.split("#")[0] + hash;
    // In a frame, the back button belongs to the page around it.
    if (replace || hash === location.hash || parent !== window) history.replaceState(null, "", url);
    else history.pushState(null, "", url);
    dispatchEvent(new Event("hashchange"));
  },
};
