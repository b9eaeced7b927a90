// The timeline: a row for each task, with a bar for each model call, tool call and wait.

const PURPOSES = { work: "Model", judge: "Judge", plan: "Plan", summary: "Summary", direct: "Direct call" };
const SETBACKS = { failure: "failure", "rate limit": "limited" };
const MAX_ZOOM = 256;
const ROOMY_ROWS = 14;
const STEP_LANES = 8;

const retryTime = ({ end, retry_in: retry }) => end + (retry ?? 0);

/** When the request that was answered went out. A call's own start is before its failures and waits. */
const sentAt = (call) => Math.min(Math.max(call.start, ...setbacksOf(call.id).map(retryTime)), call.end);

/** Whether a tool call spent some of its time waiting for a person, or for the run to be resumed. */
function wasHeldUp({ start, end }) {
  return [...waits, ...run.kickoffs].some((held) => start <= held.start && held.start <= end);
}

function callBars(calls) {
  return calls.flatMap((call) => [
    {
      item: call,
      start: sentAt(call),
      busy: true,
      kind: call.purpose === "work" ? "model" : "aid",
      label: `${PURPOSES[call.purpose]}: ${call.model}`,
    },
    ...call.tools
      .filter((use) => use.start !== null)
      .flatMap((use) => [
        {
          item: use,
          busy: !use.delegation && use.end !== null && !wasHeldUp(use),
          kind: use.status === "failed" ? "bad" : use.delegation ? "delegation" : "tool",
          label: use.delegation ? `Delegation: ${use.delegation.agent}` : `Tool: ${use.name}`,
        },
        ...callBars(use.delegation?.calls ?? []),
      ]),
  ]);
}

function setbackBars(setbacks) {
  const labelOf = ({ cause, model }) => (cause === "failure" ? `Failed call: ${model}` : `Rate limit: ${model}`);
  return setbacks.flatMap((item) => {
    const bar = { item, busy: true, kind: SETBACKS[item.cause], label: labelOf(item) };
    if (!item.retry_in) return bar;
    return [bar, { item, busy: true, kind: "limited", label: "Wait before a retry", start: item.end, end: retryTime(item) }];
  });
}

function waitBars(waits) {
  const asked = waits.filter((wait) => wait.is_open || wait.end !== null);
  return asked.map((item) => ({ item, kind: "wait", label: "Waiting for a person" }));
}

function barsOf(task) {
  const attempts = task.attempts.flatMap(({ calls, judges, verdict }) => {
    const rejected = verdict?.accepted === false ? calls.at(-1) : null;
    return callBars([...calls, ...judges]).map((bar) => (bar.item === rejected ? { ...bar, kind: "rejected" } : bar));
  });
  return [...stepBars(task), ...callBars(task.aids), ...attempts, ...waitBars(task.waits), ...setbackBars(task.setbacks)];
}

const waits = everywhere("waits");
const lines = tasks.map((task) => ({ task, bars: barsOf(task) }));
const ownCalls = reports.flatMap((report) => [...report.planning, ...report.aids]);
const ownSetbacks = reports.flatMap((report) => report.setbacks);
const UNIT = run.kind === "flow" ? "Step" : "Task";
const hasOwnWork = run.kind === "flow" || run.children.length || ownCalls.some((call) => call.purpose === "direct");
const OWN_WORK = hasOwnWork ? `Outside ${UNIT.toLowerCase()}s` : "Planning";
const ownWaits = reports.filter((report) => report.kind === "flow").flatMap((report) => report.waits);
const ownBars = [...callBars(ownCalls), ...setbackBars(ownSetbacks), ...waitBars(ownWaits)];
if (ownBars.length) lines.unshift({ task: null, bars: ownBars });
const bars = lines.flatMap((line) => line.bars);
for (const bar of bars) Object.assign(bar, { start: bar.start ?? bar.item.start, end: bar.end ?? bar.item.end });
const breaks = run.kickoffs.slice(0, -1).filter(({ status, end }) => end && ["crashed", "failed"].includes(status));
const began = run.record.created;
const ended = [...bars, ...tasks].reduce(
  (latest, { start, end }) => Math.max(latest, end ?? start ?? 0),
  Math.max(began, run.error?.at ?? 0),
);
const axis = makeAxis(bars.filter((bar) => bar.busy).map(({ start, end }) => [start, end]), began, ended);

function placed(node, start, end) {
  node.style.left = `${axis.place(start) * 100}%`;
  node.style.width = `${(axis.place(end) - axis.place(start)) * 100}%`;
  return node;
}

/** "1–3, 5" for those tasks. */
function numbersOf(sources) {
  const spans = [];
  for (const task of sources.filter((source) => typeof source !== "string")) {
    if (spans.at(-1)?.[1].position === task.position - 1) spans.at(-1)[1] = task;
    else spans.push([task, task]);
  }
  const outside = sources.some((source) => typeof source === "string") ? ["another crew"] : [];
  return [...spans.map(([from, to]) => (from === to ? from.number : `${from.number}–${to.number}`)), ...outside].join(", ");
}

function timelineRow({ task, bars }) {
  const track = el(".track");
  const until = task?.end ?? ended;
  if (task?.start) track.append(placed(el(`.span.${task.status}`), task.start, until));
  if (task && !bars.length) track.append(el("span.note", task.status));
  const lanes = [];
  for (const { item, kind, label, start, end } of bars.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const free = lanes.findIndex((taken) => taken <= start);
    const isFull = task?.steps && lanes.length >= STEP_LANES;
    const lane = free >= 0 ? free : isFull ? lanes.indexOf(Math.min(...lanes)) : lanes.length;
    lanes[lane] = end ?? (item.result ? start : until); // a result with no end was cut off by a crash
    const bar = button(`bar.${kind}`, () => select(task, item));
    bar.title = bar.ariaLabel = dotted(label, kind === "rejected" && kind, lasted({ start, end }) || "no end recorded");
    bar.tabIndex = -1; // the task's own button leads to the same calls
    bar.classList.toggle("open", item.end === null);
    bar.style.setProperty("--lane", lane);
    track.append(placed(bar, start, lanes[lane]));
  }
  track.style.setProperty("--lanes", Math.max(lanes.length, 1));
  const from = task && numbersOf(sourcesOf(task));
  const calls = task?.steps && callsIn(task) > 1 && several(callsIn(task), "call");
  const label = button(
    "label",
    () => select(task),
    el("span.wire"),
    el(`span.number.${task?.status ?? ""}`, task?.number),
    el("span.names", el("b", task?.id ?? OWN_WORK), el("small", dotted(task?.child?.name, from && `from ${from}`, task?.agent, calls))),
  );
  label.title = dotted(task?.id, task?.status, task?.child && `in ${task.child.name}`, task?.agent, from && `context from ${from}`);
  const row = el(".row", label, track);
  row.style.setProperty("--depth", task?.depth ?? 0);
  if (task) task.row = row;
  return row;
}

/** Draws lines from the tasks that fed `chosen`, and on to those that it fed. */
function wire(chosen) {
  const fed = new Set(chosen ? sourcesOf(chosen) : []);
  const readers = new Set(chosen ? readersOf(chosen) : []);
  const linked = tasks.filter((task) => task === chosen || fed.has(task) || readers.has(task));
  for (const task of tasks) {
    const classes = {
      chosen: task === chosen,
      source: fed.has(task),
      reader: readers.has(task),
      above: linked[0]?.index < task.index && task.index <= linked.at(-1).index,
      below: linked[0]?.index <= task.index && task.index < linked.at(-1).index,
      later: task.index > chosen?.index,
    };
    for (const [name, on] of Object.entries(classes)) task.row.classList.toggle(name, on);
  }
}

/** Scrolls the timeline, and not the page, to a task that is out of sight. */
function reveal({ row }) {
  const view = row.closest(".timeline");
  const top = row.offsetTop - view.scrollTop;
  if (top < 0 || top > view.clientHeight - row.offsetHeight) view.scrollTop = row.offsetTop - view.clientHeight / 2;
}

function timeline() {
  const ruler = el(".track");
  const grid = el(".grid");
  const chart = el(".chart", grid, el(".row.ruler", el(".label", UNIT), ruler), lines.map(timelineRow));
  const view = el(".timeline", chart);
  view.classList.toggle("nested", tasks.some((task) => task.depth > 0));
  view.classList.toggle("dense", lines.length > ROOMY_ROWS);
  let zoom = 1;

  function zoomBy(factor) {
    const half = (view.clientWidth - ruler.offsetLeft) / 2;
    const middle = (view.scrollLeft + half) / zoom;
    zoom = Math.min(Math.max(zoom * factor, 1), MAX_ZOOM);
    chart.style.setProperty("--zoom", zoom);
    view.scrollLeft = middle * zoom - half;
    const at = (node, left) => (node.style.setProperty("left", `${left * 100}%`), node);
    const ticks = axis.ticks(zoom * (innerWidth < 700 ? 3 : 7));
    const folds = (label) =>
      axis.folds.map(({ start, end, length }) => {
        const fold = placed(el(".fold", label && duration(length)), start, end);
        return Object.assign(fold, { title: `No call was recorded from ${moment(start)} to ${moment(end)}` });
      });
    // A tick's label would run into a fold that starts just after it.
    const clear = (left) => !axis.folds.some(({ start }) => (axis.place(start) - left) ** 2 < (0.06 / zoom) ** 2);
    const labels = ticks.filter(([, left]) => clear(left) && left < 1 - 0.04 / zoom);
    ruler.replaceChildren(...labels.map(([time, left]) => at(el(".tick", time ? duration(time) : "0"), left)));
    ruler.append(...folds(true));
    grid.replaceChildren(...ticks.map(([, left]) => at(el(".rule"), left)), ...folds(false));
    grid.append(...breaks.map(({ end }) => at(el(".break"), axis.place(end))));
  }

  zoomBy(1);
  const zoomButton = (sign, name, factor) =>
    Object.assign(button("zoom", () => zoomBy(factor), sign), { title: name, ariaLabel: name });
  const names = {
    called: "Step",
    routed: "Router",
    raised: "Failed step",
    model: "Model",
    rejected: "Rejected draft",
    aid: "Judge, plan, summary or direct call",
    failure: "Failed call",
    limited: "Rate limit, or wait to retry",
    tool: "Tool",
    bad: "Failed tool",
    delegation: "Delegation",
    wait: "Waiting",
  };
  const keys = Object.entries(names).filter(([kind]) => bars.some((bar) => bar.kind === kind));
  return el(
    "section.card",
    el("header", el("h2", "Timeline"), zoomButton("−", "Zoom out", 0.5), zoomButton("+", "Zoom in", 2)),
    view,
    el(
      "footer.legend",
      keys.map(([kind, name]) => el("span", el(`i.${kind}`), name)),
      breaks.length > 0 && el("span", el("i.break"), "Crashed or failed, and was resumed"),
      axis.folds.length > 0 && el("span", el("i.fold"), "Idle, not to scale"),
    ),
  );
}
