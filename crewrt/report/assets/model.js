// The run's data, with what the views need to find their way in it.

function unpack(value, texts) {
  if (value === null || typeof value !== "object") return value;
  if ("$" in value) {
    const text = texts[value.$];
    return Array.isArray(text) ? unpack([...text], texts).reduce((whole, piece) => whole + piece) : text;
  }
  for (const key of Object.keys(value)) value[key] = unpack(value[key], texts);
  return value;
}

/**
 * The run in `report_data`, which is used up. It gains:
 * - `rows`: a row for each task, or for each name among a flow's steps, followed by the rows of the runs it started;
 * - `entries`: every model call, tool call, setback, question and step, as { type, id, item, row }.
 */
function readRun(data) {
  const run = unpack(data.run, data.texts);
  run.status = run.died ? "died" : run.record.status;
  run.unit = run.kind === "flow" ? "Step" : "Task";
  run.rows = [];
  run.reports = [];
  addRows(run, run, null, null, { number: "", depth: -1, nested: 0 });
  run.steps = run.rows.flatMap((row) => row.steps ?? []).sort((a, b) => a.number - b.number);
  if (run.died) markStopped(run);

  const everywhere = (kind) => [...run.reports, ...run.rows].flatMap((owner) => owner[kind]);
  run.allWaits = everywhere("waits");
  run.setbacksOf = lookUp(everywhere("setbacks"), (setback) => setback.call_id);
  run.directCallsOf = lookUp(everywhere("aids"), (call) => call.step);
  run.waitsOf = lookUp(run.allWaits, (wait) => wait.step);
  run.childrenOf = lookUp(everywhere("children"), (child) => child.step);

  run.own = ownWork(run);
  run.entries = [...entriesOf(run.own, null), ...run.rows.flatMap((row) => entriesOf(row, row))];
  run.entriesIn = lookUp(run.entries, (entry) => entry.row);
  run.entriesById = new Map(run.entries.map((entry) => [entry.id, entry]));
  return Object.assign(run, measure(run));
}

/** `owner` is the row from which the report's rows are numbered. */
function addRows(run, report, parent, child, owner) {
  run.reports.push(report);
  const addChild = (it, row, numberer) => it.report && addRows(run, it.report, row, it, numberer);
  const positions = new Map(report.tasks.map((row, position) => [row, position]));
  function addRow(row) {
    owner.nested += 1;
    Object.assign(row, { parent, child, siblings: report.tasks, position: positions.get(row), index: run.rows.length });
    row.key = child ? `${child.id}/%/${row.id}` : row.id;
    row.number = owner.number ? `${owner.number}.${owner.nested}` : `${owner.nested}`;
    row.depth = owner.depth + 1;
    row.nested = 0;
    row.gives = /\S/.test(row.output ?? "");
    run.rows.push(row);
    for (const it of row.children) addChild(it, row, row);
  }
  if (report.kind === "flow") {
    for (const part of [...report.tasks, ...report.children].sort((a, b) => a.start - b.start)) {
      if (positions.has(part)) addRow(part);
      else addChild(part, parent, owner);
    }
    return;
  }
  report.tasks.forEach(addRow);
  const outside = child ? owner : { number: "0", depth: 0, nested: 0 };
  for (const it of report.children) addChild(it, parent, outside);
}

/** The record says "running" of whatever was at work when the process died. */
function markStopped(run) {
  for (const part of [...run.rows, ...run.steps, ...run.reports.slice(1).map((report) => report.record)]) {
    if (part.status === "running") part.status = "stopped";
  }
  const last = run.kickoffs.at(-1);
  if (last?.status === "running") Object.assign(last, { status: "crashed", end: run.record.updated });
}

/** What belongs to no row, in the form of one. */
function ownWork(run) {
  const all = (kind) => run.reports.flatMap((report) => report[kind]);
  const isMore =
    run.kind === "flow" || run.children.length > 0 || all("aids").some((call) => call.purpose === "direct");
  const title = isMore ? `Outside ${run.unit.toLowerCase()}s` : "Planning";
  return {
    title,
    attempts: [],
    aids: [...all("planning"), ...all("aids")],
    waits: all("waits"),
    setbacks: all("setbacks"),
  };
}

function entriesOf(owner, row) {
  const entries = [];
  function add(type, id, item, more) {
    item.entry = { type, id, item, row, agent: item.agent, ...more };
    entries.push(item.entry);
  }
  function addCall(call, verdict) {
    add("call", call.id, call, { rejection: verdict?.reason });
    for (const use of call.tools) {
      add("tool", use.id, use, { agent: call.agent });
      for (const inner of use.delegation?.calls ?? []) addCall(inner);
    }
  }
  for (const step of owner.steps ?? []) add("step", step.id, step);
  for (const call of owner.aids) addCall(call);
  for (const { calls, judges, verdict } of owner.attempts) {
    for (const call of [...calls, ...judges]) addCall(call, call === calls.at(-1) ? verdict : null);
  }
  owner.setbacks.forEach((setback, index) => add("setback", `${setback.call_id}/setback-${index}`, setback));
  for (const wait of owner.waits) add("wait", wait.question.id, wait);
  return entries;
}

/** A function that gives the `items` that have a key. */
function lookUp(items, keyOf) {
  const groups = Map.groupBy(items, keyOf);
  return (key) => groups.get(key) ?? [];
}

/** What a task was given as context: rows, and the texts of other crews. Empty outputs add nothing. */
function sourcesOf({ sources, siblings }) {
  if (!Array.isArray(sources)) return siblings.slice(0, sources.before).filter((row) => row.gives);
  return sources.map((source) => siblings[source] ?? source).filter((source) => source.gives ?? true);
}

function readersOf({ position, gives, siblings }) {
  const reads = ({ sources }) => (Array.isArray(sources) ? sources.includes(position) : position < sources.before);
  return gives ? siblings.filter(reads) : [];
}

/** Whether something went wrong in the entry itself. */
function hasFailed({ type, item }) {
  if (type === "setback") return item.cause === "failure";
  if (type === "call") return item.finish_reason === "refusal";
  return item.status === "failed";
}

/** Where a run that has stopped stands, as { row, step }, followed into the nested run that holds it up. */
function standing(report) {
  let row = null;
  let step = null;
  if (report.kind === "flow") {
    step = standingStep(report);
    row = step?.entry.row;
  } else {
    const having = (status) => report.tasks.find((task) => task.status === status);
    row = having("failed") ?? having("paused") ?? having("stopped");
  }
  const status = report.died ? "stopped" : report.record.status;
  const inner = (row ?? report).children.findLast((child) => {
    return child.report?.record.status === status && (!step || child.step === step.id);
  });
  return (inner && standing(inner.report)) ?? (row ? { row, step } : null);
}

/** A step's error that the flow went on from is not what stopped it. */
function standingStep({ tasks, error }) {
  const steps = tasks.flatMap((row) => row.steps ?? []).sort((a, b) => a.number - b.number);
  const failed = steps.filter((step) => step.status === "failed" && step.error);
  return (
    failed.findLast((step) => step.error.type === error?.type && error.message.includes(step.error.message)) ??
    steps.findLast((step) => step.status === "paused") ??
    steps.findLast((step) => step.status === "stopped") ??
    failed.findLast((step) => step.error.at >= steps.at(-1).start && error?.message.includes(step.error.message))
  );
}
