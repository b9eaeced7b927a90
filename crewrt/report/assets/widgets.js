// The small pieces that views are made of.

const PREVIEW = 700;
const BLOCK = 20000;
const PAGE = 50;
const LISTED = 6;

const button = (kind, onclick, ...children) => el(`button.${kind}`, { type: "button", onclick }, children);
const pill = (status, label = status) => el(`span.pill.${status.replace(" ", "-")}`, label);
const note = (...content) => el("p.note", content);

/** Someone's own words inside a line. They keep their direction, and cannot reorder what stands beside them. */
const named = (text) => el("bdi", text);

/** Facts in a line, each in its own direction. */
function dotted(...parts) {
  return parts.filter(Boolean).map((part, index) => [index > 0 && " · ", named(part)]);
}

/** A closed section, whose content is built only while it is open. */
function folded(summary, content, startsOpen = false) {
  return stateful(`fold ${startsOpen}`, (state, update) => {
    const open = state.open ?? startsOpen;
    const ontoggle = ({ target }) => target.open !== open && update({ open: target.open });
    return el("details", { open, ontoggle }, el("summary", summary), open && el(".inside", content()));
  });
}

/** A long list stays folded until it is asked for, unless it holds what is wanted. */
function listed(items, noun, show, wanted = -1) {
  if (items.length <= LISTED) return items.map(show);
  return folded(several(items.length, noun), () => paged(items, show, wanted), wanted >= 0);
}

/** `items`, a page at a time, opened at the page that has the item with the index `wanted`. */
function paged(items, show, wanted = -1) {
  return stateful("paged", (state, update) => {
    if (wanted >= 0 && wanted !== state.wanted) state.page = Math.floor(wanted / PAGE);
    state.wanted = wanted;
    const last = Math.max(Math.ceil(items.length / PAGE) - 1, 0);
    const page = Math.min(state.page ?? 0, last);
    const [from, to] = [page * PAGE, Math.min((page + 1) * PAGE, items.length)];
    const turn = (name, goal) => {
      const isIdle = goal < 0 || goal > last || goal === page;
      const onclick = () => isIdle || update({ page: goal });
      return el("button.chip", { type: "button", onclick, "aria-disabled": String(isIdle) }, name);
    };
    const turns = [turn("First", 0), turn("Earlier", page - 1), turn("Later", page + 1), turn("Last", last)];
    const pager = el("p.pager", el("small", `${count(from + 1)}–${count(to)} of ${count(items.length)}`), turns);
    return el(".paged", last > 0 && pager, items.slice(from, to).map(show));
  });
}

/** Text of any length. The whole is laid out in blocks, which the browser skips while they are out of sight. */
function textBox(text, kind = "") {
  if (text === null) return note("Withheld: a hook or guardrail has not passed this text.");
  if (text.length <= PREVIEW * 1.5) return el(`.text.${kind}`, text);
  return stateful("long text", ({ isWhole }, update) => {
    const toggle = (label) => button("more", () => update({ isWhole: !isWhole }), label);
    if (!isWhole) return el(`.text.${kind}`, head(text, PREVIEW), toggle(`Show all ${count(text.length)} characters`));
    return el(`.text.${kind}`, el(".whole", blocksOf(text)), toggle("Show less"));
  });
}

function blocksOf(text) {
  const blocks = [];
  for (let at = 0; at < text.length;) {
    const block = head(text.slice(at, at + BLOCK + 1), BLOCK);
    blocks.push(el(".block", block));
    at += block.length;
  }
  return blocks;
}

/** A line to paste elsewhere. Where the page may not use the clipboard, the button selects it. */
function copyable(text) {
  return stateful("copyable", ({ label = "Copy" }, update) => {
    async function copy({ currentTarget }) {
      getSelection().selectAllChildren(currentTarget.previousSibling);
      try {
        await navigator.clipboard.writeText(text);
        update({ label: "Copied" });
      } catch {
        update({ label: "Selected" });
      }
    }
    return el(".copyable", el("code", text), button("chip", copy, label));
  });
}

/** A menu of [value, label] pairs. */
function choice(props, options) {
  return el(
    "select",
    props,
    options.map(([value, label]) => el("option", { value, key: value }, label)),
  );
}
