// The side panel: one task's prompt, attempts and output, one step's calls, or the run's inputs and result.

const ABSENT = { pending: "The run has not reached this task.", reused: "Copied from the run that was replayed." };

function attemptView(view, attempt, before) {
  const { verdict, superseded } = attempt;
  const added = before?.superseded === superseded ? before.messages : [];
  const outcome = verdict && (verdict.accepted ? pill("accepted") : pill("rejected", `rejected by ${verdict.by}`));
  return el(
    "section.part.attempt",
    el("h3", `Attempt ${attempt.number + 1}`, outcome, superseded && pill("lapsed", "before an edit")),
    superseded && note("The task was edited afterwards. This attempt saw its earlier prompt."),
    added.length > 0 && folded("Prompt: everything above, and the feedback", () => messagesView(added)),
    callsView(view, [...attempt.calls, ...attempt.judges]),
    verdict?.reason && textBox(verdict.reason, "reason"),
  );
}

function contextView(source) {
  if (typeof source === "string") return folded("Context from another crew", () => textBox(source));
  return folded(["Context from ", rowLink(source)], () => textBox(source.output));
}

/** A part for `items`, if there are any. */
const partOf = (view, title, items, show) => items.length > 0 && part(title, pagedIn(view, items, show));

/** The calls, runs and setbacks of `owner` that are not shown beside the call that they belong to. */
function looseEnds(view, owner, children) {
  const isLoose = (id) => !view.run.entriesById.has(id);
  const direct = owner.aids.filter((call) => call.purpose === "direct" && isLoose(call.step));
  return [
    partOf(view, "Direct calls", direct, callView),
    partOf(
      view,
      "Nested runs",
      children.filter((child) => isLoose(child.step)),
      childView,
    ),
    partOf(
      view,
      "Calls that got no reply",
      owner.setbacks.filter((setback) => isLoose(setback.call_id)),
      setbackView,
    ),
  ];
}

const preparations = (view, { aids }) => {
  return partOf(
    view,
    "Plans and summaries",
    aids.filter((call) => call.purpose !== "direct"),
    callView,
  );
};

function rowHeading({ run }, row) {
  const { usage, cost } = row.spend;
  const spent =
    usage.successful_requests > 0 ? [`${count(usage.total_tokens)} tokens`, cost !== null && dollars(cost)] : [];
  const time = rowTime(run, row);
  const origin = row.child && ["In ", named(row.child.name), `, started by a ${row.child.started_by}`];
  return [
    el(
      "header",
      el("h2", named(row.id)),
      pill(row.status),
      button("chip.back", () => select(null), "Result and inputs"),
    ),
    el("p.facts", dotted(row.agent, row.steps && several(callsIn(row), "call"), time > 0 && duration(time), ...spent)),
    origin && note(origin, row.parent && [" of ", rowLink(row.parent)]),
  ];
}

function taskPanel(view, task) {
  const readers = readersOf(task);
  const context = task.prompt_form === "written" && listed(sourcesOf(task), "earlier output", contextView);
  const files = task.files.length > 0 && note("Files: ", dotted(...task.files));
  const hasPrompt = task.prompt.length > 0 || task.prompt_form === "withheld";
  return [
    task.status in ABSENT && note(ABSENT[task.status]),
    hasPrompt && part("Prompt", promptView(task), context, files),
    preparations(view, task),
    task.attempts.map((attempt, index) => attemptView(view, attempt, task.attempts[index - 1])),
    looseEnds(view, task, task.children),
    partOf(view, "Questions", task.waits, waitView),
    task.gives && part(["Output", task.truncated && pill("failed", "cut off")], textBox(task.output)),
    readers.length > 0 && part("Given as context to", el(".chips", listed(readers, "task", rowLink))),
  ];
}

function kickoffView(view, kickoff) {
  const { status, start, error } = kickoff;
  const title = [kickoff === view.run.kickoffs[0] ? "Started" : "Resumed", pill(status)];
  const kind = ["crashed", "failed", "refused"].includes(status) ? "bad" : "tool";
  const reason = status !== "paused" && error && textBox(errorText(error));
  return happening(view, kickoff, kind, title, dotted(start && moment(start), lasted(kickoff)), reason);
}

function runPanel(view) {
  const { run } = view;
  const values = (title, given) => given.length > 0 && part(title, valuesView(given));
  return [
    el("header", el("h2", "Result and inputs")),
    part("Result", run.result === null ? note("The run has not completed.") : textBox(run.result)),
    values("Inputs", run.inputs),
    values("State", run.state),
    pathView(run),
    run.files.length > 0 && part("Files", textBox(run.files.join("\n"))),
    values("Metadata", run.metadata),
    preparations(view, run.own),
    looseEnds(view, run.own, run.children),
    partOf(view, "Questions", run.own.waits, waitView),
    run.kickoffs.length > 1 && partOf(view, "Starts and stops", run.kickoffs, kickoffView),
    run.rows.length > 0 && note("Choose a row, or a bar in the timeline, to see what was said and done."),
  ];
}

function panelView(view) {
  const { chosen } = view;
  let content;
  if (!chosen) content = runPanel(view);
  else if (chosen.steps) content = [rowHeading(view, chosen), stepsView(view, chosen), looseEnds(view, chosen, [])];
  else content = [rowHeading(view, chosen), taskPanel(view, chosen)];
  // Once the reader is in the panel, a change in the run must not swap it for another.
  const stay = () =>
    address.params.has("task") || address.go(address.with({ task: chosen?.key ?? "" }), { replace: true });
  const props = {
    "aria-label": "Details",
    tabindex: 0,
    onfocus: stay,
    onclick: stay,
    onwheel: stay,
    ontouchmove: stay,
  };
  return el("aside.card.panel", props, el(".inside", { key: `of ${chosen?.key ?? ""}`, "data-roving": true }, content));
}
