// A group marked `data-roving` is one stop for Tab, however much it holds. The arrow keys move inside it.

const CONTROLS = "a[href], button, summary";
const STRIDES = {
  ArrowDown: 1,
  ArrowUp: -1,
  ArrowRight: 1,
  ArrowLeft: -1,
  PageDown: 10,
  PageUp: -10,
  Home: -Infinity,
  End: Infinity,
};

/** Leaves one control of each group in or around `node` in the tab order: the last one used, or the current one. */
function keepTabStops(node) {
  for (const group of [node.closest("[data-roving]"), ...node.querySelectorAll("[data-roving]")].filter(Boolean)) {
    const used = group.contains(group.lastUsed ?? null) && group.lastUsed;
    const stop = used || group.querySelector('[aria-current="true"]') || group.querySelector(CONTROLS);
    const reachable = group.querySelectorAll(`:is(${CONTROLS}):not([tabindex="-1"])`);
    for (const control of reachable) if (control !== stop) control.tabIndex = -1;
    if (stop) stop.tabIndex = 0;
  }
}

/** The item `stride` places on from `from`, or else the one at that end. */
function along(items, from, stride) {
  return items[Math.min(Math.max(items.indexOf(from) + stride, 0), items.length - 1)];
}

/** In a grid, left and right stay in a row. The other keys go to the start of another row. */
function nextControl(group, control, key) {
  const controlsOf = (node) => [...node.querySelectorAll(CONTROLS)];
  if (group.dataset.roving !== "grid") return along(controlsOf(group), control, STRIDES[key]);
  const row = control.closest("[data-row]");
  if (key === "ArrowLeft" || key === "ArrowRight") return along(controlsOf(row), control, STRIDES[key]);
  return along([...group.querySelectorAll("[data-row]")], row, STRIDES[key]).querySelector(CONTROLS);
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || target.matches("input, textarea, select")) return;
  const group = target.matches(CONTROLS) && target.closest("[data-roving]");
  let next = null;
  if (key === "/") next = document.querySelector("input[type=search]");
  else if (group && key in STRIDES) next = nextControl(group, target, key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});

addEventListener("focusin", ({ target }) => {
  const group = target.matches?.(CONTROLS) && target.closest("[data-roving]");
  if (!group) return;
  group.lastUsed = target;
  keepTabStops(group);
});
