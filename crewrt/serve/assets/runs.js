// The list of runs.

const STATUSES = ["queued", "running", "paused", "completed", "failed", "cancelled", "died"];
const PERIODS = [
  ["", "Any time"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];
const RUN_FILTERS = ["target", "status", "since", "memory_scope", "metadata", "min_cost"];

function filtersView({ value, error }) {
  const { params } = address;
  const control = (name, label) => ({
    key: name,
    "aria-label": label,
    "aria-invalid": error?.problems.some((problem) => problem.field === name) && "true",
    value: params.get(name) ?? "",
    onchange: ({ target }) => address.go(address.with({ [name]: target.value.trim() || null, after: null })),
  });
  const box = (name, label, placeholder = label) => el("input", { ...control(name, label), placeholder, dir: "auto" });
  // The store may have runs of crews that this server does not serve.
  const names = [
    ...server.value.targets.map((it) => it.name),
    ...(value?.runs ?? []).map((it) => it.target),
    params.get("target"),
  ];
  const targets = [...new Set(names.filter(Boolean))].map((name) => [name, titleOf(name)]);
  return el(
    ".filters",
    { role: "search" },
    choice(control("target", "Target"), [["", "All targets"], ...targets]),
    choice(control("status", "Status"), [["", "Any status"], ...STATUSES.map((status) => [status, status])]),
    choice(control("since", "Started"), PERIODS),
    !server.value.user.memory_scope && box("memory_scope", "Memory scope"),
    box("metadata", "Metadata", "Metadata a=b"),
    box("min_cost", "Least cost", "Costs at least $"),
    RUN_FILTERS.some((name) => params.has(name)) && el("a", { href: "#/" }, "Clear"),
  );
}

function runLine(run) {
  const tags = Object.entries(run.metadata).filter(([, value]) => typeof value !== "object");
  const about = dotted(
    run.run_id,
    run.memory_scope,
    ...tags.slice(0, 3).map(([name, value]) => head(`${name}=${value}`, 60)),
  );
  const isOver = !["queued", "running"].includes(run.status);
  return el(
    "tr",
    { key: run.run_id },
    el("td.state", pill(run.status)),
    el("td.name", el("a", { href: runHref(run.run_id) }, el("b", named(titleOf(run.target))), el("small", about))),
    el("td.started", fromNow(run.created)),
    el("td.lasted", isOver && duration(Math.max(run.updated - run.created, 0))),
    el("td.tokens", count(run.tokens)),
    el("td.cost", dollars(run.cost)),
  );
}

function totalOf(runs) {
  const priced = runs.filter((run) => run.cost !== null);
  const cost = priced.length > 0 && dollars(priced.reduce((sum, run) => sum + run.cost, 0));
  const unpriced = cost && priced.length < runs.length && `${count(runs.length - priced.length)} with no known cost`;
  return joined(
    `${several(runs.length, "run")} on this page`,
    several(
      runs.reduce((sum, run) => sum + run.tokens, 0),
      "token",
    ),
    cost,
    unpriced,
  );
}

function noRuns() {
  if (address.params.size) return emptyState("No runs match", el("a", { href: "#/" }, "Show all runs"));
  if (!canStart()) return emptyState("No runs yet", el("p", "Runs appear here as they are recorded in this store."));
  return emptyState(
    "No runs yet",
    el("p", "Start one here, or through the API."),
    el("a.button.primary", { href: "#/new" }, "Start a run"),
  );
}

function runsTable({ runs, next }) {
  if (!runs.length) return noRuns();
  const headings = {
    state: "Status",
    name: "Run",
    started: "Started",
    lasted: "Lasted",
    tokens: "Tokens",
    cost: "Cost",
  };
  const top = el(
    "tr",
    Object.entries(headings).map(([kind, name]) => el(`th.${kind}`, name)),
  );
  return el(
    "section.card.runs",
    el("table", el("thead", top), el("tbody", { "data-roving": true }, runs.map(runLine))),
    el("footer", el("small", totalOf(runs)), cursorLinks(next, ["Newest", "Older"])),
  );
}

function runsPage() {
  const page = listPage("runs", [...RUN_FILTERS, "after"], (list) => {
    const problem = list.error?.status > 0 && problemView(list.error.message);
    const content = problem || (list.value ? runsTable(list.value) : pending(list));
    return el(".column", pageHeading("Runs"), filtersView(list), content);
  });
  return { ...page, title: () => "Runs" };
}
