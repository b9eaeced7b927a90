// A flow's steps: their bars in the timeline, and their lists in the side panel. There may be tens of thousands.

const MOST_BARS = 300;
const PAGE = 50;

const isTroubled = (call) => call.status !== "completed";
const callsIn = (row) => row.steps.filter((call) => call.role !== "feedback").length;

/** The bars of a row of steps. Where there are too many to tell apart, one stands for several in a row. */
function stepBars({ steps = [] }) {
  const size = Math.ceil(steps.length / MOST_BARS);
  return Array.from({ length: Math.ceil(steps.length / size) || 0 }, (_, index) => {
    const some = steps.slice(index * size, (index + 1) * size);
    const item = some.find(isTroubled) ?? some[0];
    const start = some[0].start;
    const end = some.reduce((latest, call) => Math.max(latest, call.end ?? call.start), start);
    const label = some.length > 1 ? `${several(some.length, "call")} of ${item.name}` : dotted(item.name, item.label);
    const kind = item.status === "failed" ? "raised" : item.label === null ? "called" : "routed";
    const heldUp = [...waits, ...run.kickoffs.slice(1)].some((held) => start <= held.start && held.start <= end);
    return { item, start, end, kind, label, busy: !heldUp };
  });
}

/** `items`, a page at a time, opened at the page that has `wanted`. */
function paged(items, show, wanted) {
  const list = el(".paged");
  const last = Math.ceil(items.length / PAGE) - 1;
  function open(page) {
    const turn = (name, to) => to >= 0 && to <= last && to !== page && button("chip", () => open(to), name);
    const shown = `${count(page * PAGE + 1)}–${count(Math.min((page + 1) * PAGE, items.length))} of ${count(items.length)} `;
    const turns = [turn("First", 0), turn("Earlier", page - 1), turn("Later", page + 1), turn("Last", last)];
    const content = items.slice(page * PAGE, (page + 1) * PAGE).map(show);
    list.replaceChildren(...el("", last > 0 && el("p.note", shown, turns), content).childNodes);
  }
  open(Math.max(Math.floor(items.indexOf(wanted) / PAGE), 0));
  return list;
}

const errorText = ({ type, message }) => (message.startsWith(`${type}: `) ? message : `${type}: ${message}`);

function stepPills(call) {
  return [
    call.role === "feedback" && pill("lapsed", "feedback"),
    isTroubled(call) && pill(call.status),
    call.tries > 1 && pill("limited", `try ${call.tries}`),
    call.label !== null && pill("routed", `→ ${call.label}`),
  ];
}

function stepView(call) {
  const kind = call.status === "failed" ? "bad" : isTroubled(call) ? "wait" : "called";
  const outer = stepsById.get(call.parent);
  const noted = (note, box) => el(".message", el("small", note), box);
  const result = call.result !== null && call.result !== call.label && textBox(call.result, call.is_change ? "code" : "");
  return step(
    call,
    kind,
    [`${call.number}. ${call.name}`, stepPills(call)],
    dotted(outer && `in ${outer.number}. ${outer.name}`, lasted(call)),
    directCallsOf(call.id).map(callView),
    listed(childrenOf(call.id), "nested run", childView),
    waitsOf(call.id).map(waitView),
    call.changes.length > 0 && noted("Changes to the state", textBox(call.changes.join("\n"), "code")),
    call.error && textBox(errorText(call.error), "reason"),
    result && noted(call.is_change ? "Result, as a change to that of an earlier call" : "Result", result),
  );
}

/** `item` is the step to open at, or something inside one. */
function stepRowView(row, item) {
  const wanted = row.steps.find((call) => call === item || call.id === item?.step || item?.call_id?.startsWith(`${call.id}/`));
  const unanswered = row.setbacks.filter((setback) => !row.aids.some((call) => call.id === setback.call_id));
  return [
    el("header", el("h2", row.id), pill(row.status), button("chip.back", () => select(null), "Result and inputs")),
    el("p.facts", dotted(several(callsIn(row), "call"), ...(spentOn(row) || []))),
    row.child && el("p.note", `In ${row.child.name}, started by a ${row.child.started_by}`, startedIn(row.parent)),
    part("Calls", paged(row.steps, stepView, wanted ?? row.steps.findLast(isTroubled))),
    unanswered.length > 0 && part("Calls that got no reply", setbacksView(unanswered)),
  ];
}

/** The path that the flow took: a line for each step, which leads to the whole of it. */
function pathView() {
  const line = (call) => {
    const said = call.error ? errorText(call.error) : call.label === null && call.result;
    const name = [`${count(call.number)}. ${call.name}`, stepPills(call)];
    const gist = head(dotted(said, ...call.changes), 200);
    return button("path", () => select(call.row, call), el("b", name), el("small", gist));
  };
  return steps.length > 0 && part("Steps", paged(steps, line, steps.findLast(isTroubled)));
}
