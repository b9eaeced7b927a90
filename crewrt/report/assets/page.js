// The page: what became of the run, its timeline, and what it spent.

function figures() {
  const { usage, cost } = run.spend;
  const figure = (name, value, note) => el(".figure", el("small", name), el("b", value), el("small", note));
  const present = run.tasks.filter((task) => task.status !== "removed");
  const troubled = steps.filter(isTroubled);
  const raised = troubled.filter((call) => call.status === "failed").length;
  const rejected = bars.filter((bar) => bar.kind === "rejected").length;
  const uses = bars.filter((bar) => "arguments" in bar.item);
  const failed = uses.filter((bar) => bar.kind === "bad").length;
  const cached = usage.cached_prompt_tokens && `${count(usage.cached_prompt_tokens)} cached`;
  return el(
    ".figures",
    figure("Time", duration(axis.shown), axis.folds.length && `and ${duration(ended - began - axis.shown)} idle`),
    run.kind === "flow"
      ? figure("Steps done", count(steps.length - troubled.length), raised && `${count(raised)} failed`)
      : figure("Tasks done", `${present.filter((task) => task.output !== null).length} of ${present.length}`),
    figure("Model calls", count(usage.successful_requests), rejected && `${several(rejected, "draft")} rejected`),
    figure("Tool calls", count(uses.length), failed && `${count(failed)} failed`),
    figure("Tokens", count(usage.total_tokens), cached),
    figure("Cost", dollars(cost), cost === null && "a price or count is unknown"),
  );
}

function notices() {
  const openIn = (owner, task) => owner.waits.filter((wait) => wait.is_open).map((wait) => [task, wait]);
  const open = [...tasks.flatMap((task) => openIn(task, task)), ...reports.flatMap((report) => openIn(report, null))];
  const where = (task) => task?.child && el("small", `${task.number} in ${task.child.name}`);
  const ask = ([task, wait]) => button("chip", () => select(task, wait), where(task), wait.question.summary);
  const { status } = run.record;
  return [
    status === "running" && el(".notice", "This run was still going when it was read, or its process had died."),
    status === "failed" && run.error && el(".notice.failed", el("b", run.error.type), textBox(run.error.message)),
    open.length > 0 && el(".notice.paused", el("b", "Waiting for a person"), listed(open, "question", ask)),
  ];
}

/** `rows` are [name, spend]. The dearest comes first. */
function spendTable(title, rows) {
  const weight = ([, { cost, usage }]) => (run.spend.cost ? cost : usage.total_tokens);
  const paid = rows.filter(([, { usage }]) => usage.successful_requests).sort((a, b) => weight(b) - weight(a));
  const line = (row) => {
    const [name, { usage, cost }] = row;
    const share = el(".share");
    share.style.width = `${(weight(row) / (weight(paid[0]) || 1)) * 100}%`;
    const numbers = [usage.successful_requests, usage.prompt_tokens, usage.completion_tokens].map(count);
    return el("tr", el("td", name, share), [...numbers, dollars(cost)].map((value) => el("td", value)));
  };
  const heads = el("tr", [title, "Calls", "In", "Out", "Cost"].map((name) => el("th", name)));
  return el(".table", el("table", el("thead", heads), el("tbody", paid.map(line))));
}

function spending() {
  const rows = run.tasks.map((task) => [button("link", () => select(task), task.id), task.spend]);
  const planning = [[OWN_WORK, run.planning_spend]];
  const tables = [spendTable(UNIT, [...planning, ...rows]), spendTable("Agent", run.agents.map(([name, spend]) => [name || "No agent", spend]))];
  return el("section.card", el("header", el("h2", "Tokens and cost")), el(".tables", tables));
}

const { crew, id, status } = run.record;
const origin = dotted(`Run ${id}`, moment(began), run.replay_of && `a replay of ${run.replay_of}`);
const overview = el(".overview", lines.length > 0 && timeline(), run.agents.length > 0 && spending());
document.title = `${crew} · run ${id}`;
document.body.append(
  el("header.top", el(".title", el("h1", crew, pill(status)), el("p.facts", origin)), figures()),
  el(".notices", notices()),
  el("main", overview.hasChildNodes() && overview, panel),
);

/** The task at which a run stands, followed into the nested crew that holds it up. */
function standing(report) {
  const task = report.tasks.find(({ status }) => ["failed", "paused", "stopped", "running"].includes(status));
  const within = (task ?? report).children.findLast((child) => child.report?.record.status === report.record.status);
  return (within && standing(within.report)) ?? task ?? null;
}
select(run.record.status === "completed" ? null : standing(run), null, false);
