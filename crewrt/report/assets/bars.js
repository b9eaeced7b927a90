// When things happened: a bar for each call and wait, and the working time of each row and agent.

const PURPOSES = { work: "Model", judge: "Judge", plan: "Plan", summary: "Summary", direct: "Direct call" };
const MOST_STEP_BARS = 300;

const retryTime = ({ end, retry_in: retry }) => end + (retry ?? 0);

/** When the request that was answered went out. A call's own start is before its failures and waits. */
const sentAt = (run, call) => Math.min(Math.max(call.start, ...run.setbacksOf(call.id).map(retryTime)), call.end);

/** Whether some of that time went on waiting for a person, or for the run to be resumed. */
function wasHeldUp(run, { start, end }) {
  const isWithin = (held) => start <= held.start && held.start <= end;
  return run.allWaits.some(isWithin) || run.kickoffs.slice(1).some(isWithin);
}

/** The run's bars, bounds and axis. A bar is `busy` if the run was at work throughout. */
function measure(run) {
  const bars = [null, ...run.rows].flatMap((row) => barsIn(run, row));
  const began = run.record.created;
  const latest = (time, { start, end }) => Math.max(time, end ?? start ?? 0);
  const recorded = [...bars, ...run.rows].reduce(latest, Math.max(began, run.error?.at ?? 0));
  const busy = bars.filter((bar) => bar.busy).map(({ start, end }) => [start, end]);
  let ended = recorded;
  if (run.status === "running" && !run.allWaits.some((wait) => wait.is_open)) {
    // A call is recorded only when it ends, so the time since the last one is not idle.
    ended = Math.max(recorded, run.read_at);
    busy.push([Math.max(recorded, run.kickoffs.at(-1)?.start ?? 0), ended]);
  }
  return { bars, barsOf: lookUp(bars, (bar) => bar.entry.row), began, ended, axis: makeAxis(busy, began, ended) };
}

function barsIn(run, row) {
  const barsOfType = { call: callBars, tool: toolBars, setback: setbackBars, wait: waitBars, step: () => [] };
  const bars = run.entriesIn(row).flatMap((entry) => {
    const { start, end } = entry.item;
    return barsOfType[entry.type](entry.item, run).map((bar) => ({ entry, start, end, ...bar }));
  });
  return [...stepBars(row?.steps ?? [], run), ...bars];
}

function callBars(call, run) {
  let kind = call.purpose === "work" ? "model" : "aid";
  if (call.entry.rejection) kind = "rejected";
  return [{ kind, label: `${PURPOSES[call.purpose]}: ${call.model}`, start: sentAt(run, call), busy: true }];
}

function toolBars(use, run) {
  if (use.start === null) return [];
  const busy = !use.delegation && use.end !== null && !wasHeldUp(run, use);
  if (use.status === "failed") return [{ kind: "bad", label: `Failed tool: ${use.name}`, busy }];
  if (use.delegation) return [{ kind: "delegation", label: `Delegation: ${use.delegation.agent}`, busy }];
  return [{ kind: "tool", label: `Tool: ${use.name}`, busy }];
}

function setbackBars(setback) {
  if (setback.cause !== "failure") return [{ kind: "limited", label: `Rate limit: ${setback.model}`, busy: true }];
  const failure = { kind: "failure", label: `Failed call: ${setback.model}`, busy: true };
  if (!setback.retry_in) return [failure];
  return [
    failure,
    { kind: "limited", label: "Wait before a retry", start: setback.end, end: retryTime(setback), busy: true },
  ];
}

function waitBars(wait) {
  return wait.is_open || wait.end !== null ? [{ kind: "wait", label: "Waiting for a person" }] : [];
}

/** Where a row has too many steps to tell apart, one bar stands for several. */
function stepBars(steps, run) {
  const size = Math.ceil(steps.length / MOST_STEP_BARS);
  const endOf = (step) => step.end ?? (step.status === "running" ? run.read_at : step.start);
  const bars = [];
  for (let at = 0; at < steps.length; at += size) {
    const some = steps.slice(at, at + size);
    const step = some.find((each) => each.status !== "completed") ?? some[0];
    const start = some[0].start;
    const end = some.reduce((latest, each) => Math.max(latest, endOf(each)), start);
    const label = some.length > 1 ? `${several(some.length, "call")} of ${step.name}` : joined(step.name, step.label);
    let kind = step.label === null ? "called" : "routed";
    if (step.status === "failed") kind = "raised";
    const stands = some.map((each) => each.entry);
    bars.push({ entry: step.entry, stands, kind, label, start, end, busy: !wasHeldUp(run, { start, end }) });
  }
  return bars;
}

/** The seconds that any of the spans cover. */
function covered(spans) {
  let total = 0;
  let reached = -Infinity;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    total += Math.max(end - Math.max(start, reached), 0);
    reached = Math.max(reached, end);
  }
  return total;
}

/** How long a row was at work, which leaves out waits for a person and the time between a stop and a resumption. */
function rowTime(run, row) {
  if (row.start === null) return 0;
  const until = ({ start, end, status }) => ({
    start,
    end: end ?? (status === "running" || !row.steps ? run.ended : start),
  });
  const spans = (row.steps ?? [row]).map(until);
  const stops = run.kickoffs.map(({ end }, index) => ({
    start: end,
    end: run.kickoffs[index + 1]?.start ?? run.ended,
  }));
  const isInside = (inner) => Boolean(inner) && (inner === row || isInside(inner.parent));
  const waits = run.allWaits.filter((wait) => isInside(wait.entry.row) && (wait.is_open || wait.end !== null));
  const idle = [
    ...stops.filter((stop) => stop.start !== null),
    ...waits.map(({ start, end }) => ({ start, end: end ?? run.ended })),
  ];
  return Math.max(covered([...spans, ...idle]) - covered(idle), 0);
}

/** How long each agent spent on its own calls, retries and tools. What it hands on counts for whoever does it. */
function agentTimes(run) {
  const own = run.bars.filter(({ busy, entry }) => busy && entry.type !== "step" && !run.childrenOf(entry.id).length);
  return new Map([...Map.groupBy(own, (bar) => bar.entry.agent)].map(([agent, bars]) => [agent, covered(bars)]));
}
