// Views return descriptions of elements, and `draw` changes only what differs from last time. So focus, scroll
// positions and typed text outlast a refresh. Strings only ever become text nodes.

class Shape {
  constructor(fields) {
    Object.assign(this, fields);
  }
}

const isProps = (value) => value?.constructor === Object;
const present = (children) => children.flat(Infinity).filter(Boolean);

/**
 * el("p.note", props?, ...children). Children may be nested in arrays, and empty ones are left out.
 *
 * Props are attributes, but for: `key`, which tells an element from its siblings; `class`, an object of switches;
 * `style`, an object; handlers such as `onclick`; and `after`, which is given the node once it has been drawn.
 */
function el(kind, ...children) {
  const [name, ...classes] = kind.split(".");
  const tag = name || "div";
  const { key, class: switches, ...props } = isProps(children[0]) ? children.shift() : {};
  const identity = `${tag} ${key ?? classes[0] ?? ""}`;
  for (const extra in switches) if (switches[extra]) classes.push(extra);
  if (classes.length) props.class = classes.join(" ").trim();
  return new Shape({ tag, key: identity, props, children: present(children) });
}

/** An element with a memory. `view(state, update)` gives its shape, and `update(changes)` draws it again. */
const stateful = (key, view) => new Shape({ key, view });

/** Makes `children` the content of `node`. A shape that is the very one drawn before is skipped. */
function draw(node, ...children) {
  commit(node, () => patchChildren(node, present(children)));
}

let afterDrawing = [];

function commit(node, change) {
  const focused = document.activeElement;
  change();
  keepTabStops(node);
  // Moving an element takes its focus away.
  if (focused?.isConnected && document.activeElement !== focused) focused.focus({ preventScroll: true });
  const calls = afterDrawing;
  afterDrawing = [];
  for (const call of calls) call();
}

function patchChildren(parent, shapes) {
  const old = new Map([...parent.childNodes].map((node) => [node.place, node]));
  const seen = new Map();
  const nodes = shapes.map((shape) => {
    const key = shape.key ?? "#text";
    seen.set(key, (seen.get(key) ?? 0) + 1);
    const place = `${seen.get(key)} ${key}`;
    const node = patch(old.get(place), shape);
    old.delete(place);
    node.place = place;
    return node;
  });
  for (const node of old.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** `node` made to look like `shape`, or a new node if there was none. */
function patch(node, shape) {
  if (node?.drawn === shape) return node;
  if (!(shape instanceof Shape)) node = patchText(node, printable(String(shape)));
  else if (shape.view) node = patchStateful(node, shape.view);
  else node = patchElement(node, shape);
  node.drawn = shape;
  return node;
}

function patchText(node, text) {
  if (!node) return document.createTextNode(text);
  // Appending leaves alone what the reader has selected.
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
  return node;
}

function patchStateful(node, view) {
  const state = node?.state ?? {};
  function update(changes) {
    Object.assign(state, changes);
    commit(node, () => patchElement(node, node.drawn.view(state, update)));
  }
  node = patchElement(node, view(state, update));
  node.state = state;
  return node;
}

function patchElement(node, { tag, props, children }) {
  node ??= document.createElement(tag);
  if (children.length || node.firstChild) patchChildren(node, children);
  const before = node.props ?? {};
  for (const name in before) if (!(name in props)) setProp(node, name, null, before[name]);
  for (const name in props) if (props[name] !== before[name]) setProp(node, name, props[name], before[name]);
  node.props = props;
  if (props.after) afterDrawing.push(() => props.after(node));
  return node;
}

function setProp(node, name, value, before) {
  if (name === "after") return;
  if (name === "style") {
    for (const key in { ...before, ...value }) {
      if (value?.[key] !== before?.[key]) node.style.setProperty(key, value?.[key] ?? "");
    }
  } else if (name === "value") {
    if (node.value !== (value ?? "")) node.value = value ?? "";
  } else if (name.startsWith("on") || name === "checked") node[name] = value;
  else if (value === null || value === undefined || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/** Control characters, and the overrides that reorder a line, are spelt out. */
function printable(text) {
  return text.replace(/\r\n|[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (found) => {
    if (found === "\r\n") return "\n";
    const code = found.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}
