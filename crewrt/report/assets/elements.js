// The run's data, and the small pieces that the page is made of. Strings only ever become text nodes.

const packed = JSON.parse(document.getElementById("data").textContent);

function unpack(value) {
  if (Array.isArray(value)) return value.map(unpack);
  if (value === null || typeof value !== "object") return value;
  if (!("$" in value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item)]));
  const text = packed.texts[value.$];
  return Array.isArray(text) ? unpack(text).reduce((whole, piece) => whole + piece) : text;
}

const run = unpack(packed.run);

/** Every task in the order shown: each is followed by those of the crews that it started. */
const tasks = [];

const reports = [];

/** A flow has a row for each name among its steps, in the place of a task. `owner` numbers what has no `parent`. */
function listTasks(report, parent, child, owner) {
  reports.push(report);
  const listChild = (it, task, numberer) => it.report && listTasks(it.report, task, it, numberer);
  const listTask = (task) => {
    const number = `${owner.number}${owner.number && "."}${++owner.nested}`;
    const gives = /\S/.test(task.output ?? "");
    const position = positions.get(task);
    Object.assign(task, { index: tasks.length, position, number, depth: owner.depth + 1, gives, parent, child, nested: 0 });
    task.siblings = report.tasks;
    tasks.push(task);
    task.children.forEach((it) => listChild(it, task, task));
  };
  const positions = new Map(report.tasks.map((task, position) => [task, position]));
  if (report.kind === "flow") {
    const parts = [...report.tasks, ...report.children].sort((a, b) => a.start - b.start);
    parts.forEach((part) => (positions.has(part) ? listTask(part) : listChild(part, parent, owner)));
  } else {
    report.tasks.forEach(listTask);
    const outside = child ? owner : { number: "0", depth: 0, nested: 0 };
    report.children.forEach((it) => listChild(it, parent, outside));
  }
}
listTasks(run, null, null, { number: "", depth: -1, nested: 0 });

/** Every call of a step, in the order of their numbers. */
const steps = tasks.flatMap((row) => (row.steps ?? []).map((call) => Object.assign(call, { row })));
steps.sort((a, b) => a.number - b.number);
const stepsById = new Map(steps.map((call) => [call.id, call]));

/** Everything of a kind that the run, its tasks and its nested crews list. */
const everywhere = (kind) => [...reports, ...tasks].flatMap((owner) => owner[kind]);

/** A function that gives the `items` whose `key` is an id. */
function lookUp(items, key) {
  const groups = new Map();
  for (const item of items) groups.get(item[key])?.push(item) ?? groups.set(item[key], [item]);
  return (id) => groups.get(id) ?? [];
}

const setbacksOf = lookUp(everywhere("setbacks"), "call_id");
const directCallsOf = lookUp(everywhere("aids"), "step");
const waitsOf = lookUp(everywhere("waits"), "step");
const childrenOf = lookUp(everywhere("children"), "step");

/** What a task was given as context: tasks, and the texts of other crews. Empty outputs add nothing. */
function sourcesOf({ sources, siblings }) {
  const named = Array.isArray(sources) ? sources.map((s) => (typeof s === "number" ? siblings[s] : s)) : null;
  return (named ?? siblings.slice(0, sources.before)).filter((source) => source.gives ?? true);
}

function readersOf({ position, gives, siblings }) {
  const reads = ({ sources }) => (Array.isArray(sources) ? sources.includes(position) : position < sources.before);
  return gives ? siblings.filter(reads) : [];
}

/** el("p.note", children...). Children may be nested in arrays; empty ones are left out. */
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function button(kind, onclick, ...children) {
  return Object.assign(el(`button.${kind}`, children), { onclick });
}

/** A closed section, whose content is built when it is first opened. */
function folded(summary, content) {
  const node = el("details", el("summary", summary));
  node.addEventListener("toggle", () => node.append(el(".inside", content())), { once: true });
  return node;
}

const PREVIEW = 700;
const BLOCK = 20000;

/** The start of `text`, cut between lines or words if it can be, and never inside a character. */
function head(text, size) {
  if (text.length <= size) return text;
  const start = text.slice(0, size).replace(/[\ud800-\udbff]$/, "");
  const cut = ["\n", " "].map((mark) => start.lastIndexOf(mark) + 1).find((at) => at > size / 2);
  return start.slice(0, cut);
}

/** Text of any length. The whole is laid out in blocks, which the browser skips while they are out of sight. */
function textBox(text, kind = "") {
  if (text === null) return el("p.note", "Withheld: a hook has not passed this text.");
  if (text.length <= PREVIEW * 1.5) return el(`.text.${kind}`, text);
  const showAll = () => {
    box.replaceChildren();
    for (let at = 0; at < text.length; ) {
      const block = head(text.slice(at, at + BLOCK + 1), BLOCK);
      box.append(el(".block", block));
      at += block.length;
    }
    box.classList.add("whole");
  };
  const more = button("more", showAll, `Show all ${count(text.length)} characters`);
  const box = el(`.text.${kind}`, head(text, PREVIEW), more);
  return box;
}

const pill = (status, label = status) => el(`span.pill.${status.replace(" ", "-")}`, label);
const count = (number) => number.toLocaleString("en");
const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const moment = (time) => new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

function dollars(cost) {
  if (cost === null) return "–";
  return cost && cost < 0.00005 ? "<$0.0001" : `$${cost.toFixed(cost && cost < 1 ? 4 : 2)}`;
}

function duration(seconds) {
  if (seconds < 0.9995) return `${+(seconds * 1000).toFixed(seconds < 0.01 ? 2 : 0)} ms`;
  if (seconds < 59.95) return `${+seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  const [big, bigName, small, smallName] =
    whole < 3600 ? [60, "min", 1, "s"] : whole < 86400 ? [3600, "h", 60, "min"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((whole % big) / small);
  return `${Math.floor(whole / big)} ${bigName}${rest ? ` ${rest} ${smallName}` : ""}`;
}

const lasted = ({ start, end }) => (start === null || end === null ? "" : duration(Math.max(end - start, 0)));
