// A flow's steps in the side panel. There may be tens of thousands.

const isTroubled = (step) => step.status !== "completed";
const callsIn = (row) => row.steps.filter((step) => step.role !== "feedback").length;

function stepPills(step) {
  return [
    step.role === "feedback" && pill("lapsed", "feedback"),
    isTroubled(step) && pill(step.status),
    step.tries > 1 && pill("limited", `try ${step.tries}`),
    step.label !== null && pill("routed", ["→ ", named(step.label)]),
  ];
}

function stepView(view, step) {
  let kind = isTroubled(step) ? "wait" : "called";
  if (step.status === "failed") kind = "bad";
  const outer = view.run.entriesById.get(step.parent)?.item;
  const result =
    step.result !== null && step.result !== step.label && textBox(step.result, step.is_change ? "code" : "");
  return happening(
    view,
    step,
    kind,
    [`${step.number}. `, named(step.name), stepPills(step)],
    dotted(outer && `in ${outer.number}. ${outer.name}`, lasted(step)),
    startedBy(view, step),
    view.run.waitsOf(step.id).map((wait) => waitView(view, wait)),
    step.changes.length > 0 && labelled("Changes to the state", textBox(step.changes.join("\n"), "code")),
    step.error && textBox(errorText(step.error), "reason"),
    result && labelled(step.is_change ? "Result, as a change to that of an earlier call" : "Result", result),
  );
}

/** The calls of one step, opened at the wanted one, or else at the last that did not complete. */
function stepsView(view, { steps }) {
  const wanted = view.wanted ? indexOfWanted(view, steps) : steps.findLastIndex(isTroubled);
  return part(
    "Calls",
    paged(steps, (step) => stepView(view, step), wanted),
  );
}

/** The path that the flow took: a line for each step, which leads to the whole of it. */
function pathView({ steps }) {
  function line(step) {
    const said = step.error ? errorText(step.error) : step.label === null && step.result;
    const name = el("b", `${count(step.number)}. `, named(step.name), stepPills(step));
    const gist = el("small", { dir: "auto" }, head(joined(said, ...step.changes), 200));
    return button("path", () => select(step.entry.row, step.id), name, gist);
  }
  const wanted = steps.findLastIndex((step) => isTroubled(step) && step.status !== "running");
  return steps.length > 0 && part("Steps", paged(steps, line, wanted));
}
