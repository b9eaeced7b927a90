// The side panel: one task's prompt, attempts and output, or the run's inputs and result.

const panel = el("aside.card.panel");
const LISTED = 6;
const FINISHES = { length: "cut off", refusal: "refused" };

const inPanel = new Set();
const notShown = (items) => items.filter((item) => !inPanel.has(item));

const part = (title, ...content) => el("section.part", el("h3", title), content);
const taskLink = (task) => button("chip", () => select(task), el("small", task.number), task.id);

/** A long list stays folded until it is asked for. */
function listed(items, noun, show) {
  return items.length > LISTED ? folded(several(items.length, noun), () => items.map(show)) : items.map(show);
}

function messagesView(messages) {
  return messages.map(({ role, content }) => el(".message", el("small", role), textBox(content)));
}

const pairsView = (pairs) => messagesView(pairs.map(([role, content]) => ({ role, content })));

/** A step in a conversation. It is remembered on `item`, so that a bar of the timeline can lead to it. */
function step(item, kind, title, facts, ...content) {
  const heading = el(".heading", el("b", title), el("span.facts", facts));
  inPanel.add(item);
  return (item.node = el(`.step.${kind}`, heading, content));
}

function callView(call) {
  const { usage, cost, text, purpose } = call;
  const tokens = usage && `${count(usage.prompt_tokens)} in, ${count(usage.completion_tokens)} out`;
  const facts = dotted(call.model, lasted({ start: sentAt(call), end: call.end }), tokens, cost !== null && dollars(cost));
  const finish = FINISHES[call.finish_reason];
  const said = text === "" ? !call.tools.length && el("p.note", "An empty reply.") : textBox(text);
  const [kind, title] = purpose === "work" ? ["model", "Reply"] : ["aid", PURPOSES[purpose]];
  const asked = dotted(...call.settings, call.offered.length > 0 && `tools: ${call.offered.join(", ")}`);
  const changed = purpose === "work" ? "Prompt, where it was changed before it was sent" : "Prompt";
  const sent = call.sent.length > 0 && folded(changed, () => messagesView(call.sent));
  const content = [asked && el("p.note", asked), sent, said];
  const reply = step(call, kind, [title, finish && pill("failed", finish)], facts, content);
  return [setbacksOf(call.id).map(setbackView), reply, call.tools.map(toolView)];
}

function setbackView(setback) {
  const { cause, model, status, error, retry_in: retry } = setback;
  if (cause !== "failure") return step(setback, "limited", "Wait for a rate limit", dotted(model, lasted(setback)));
  const next = retry === null ? "given up" : `tried again after ${duration(retry)}`;
  const facts = dotted(model, status && `HTTP ${status}`, lasted(setback), next);
  return step(setback, "bad", setback.error_type, facts, textBox(error));
}

function childView(child) {
  const { name, report, run_id: runId } = child;
  const title = [name, report && pill(report.record.status)];
  const facts = dotted(`started by a ${child.started_by}`, runId && `recorded as run ${runId}`);
  const outcome = report && report.record.status !== "paused" && (report.result ?? report.error?.message);
  const inputs = report?.inputs.length > 0 && folded("Inputs", () => pairsView(report.inputs));
  const links = report && el("p", listed(report.tasks, report.kind === "flow" ? "step" : "task", taskLink));
  const deeper = report?.children.map(childView);
  return step(child, "delegation", title, facts, links, inputs, deeper, outcome && textBox(outcome));
}

function kickoffView({ status, start, end, error }, index) {
  const title = [index ? "Resumed" : "Started", pill(status)];
  const facts = dotted(start && moment(start), lasted({ start, end }));
  const kind = ["crashed", "failed", "refused"].includes(status) ? "bad" : "tool";
  return step({}, kind, title, facts, status !== "paused" && error && textBox(`${error.type}: ${error.message}`));
}

function toolView(use) {
  const title = [use.name, use.status !== "completed" && pill(use.status)];
  if (use.delegation) {
    const { agent, prompt, calls } = use.delegation;
    const asked = folded(`Prompt for ${agent}`, () => messagesView(prompt));
    const failure = use.status === "failed" && textBox(use.result);
    return step(use, "delegation", title, dotted(agent, lasted(use)), asked, calls.map(callView), failure);
  }
  const result = (use.result !== null || use.end !== null) && textBox(use.result);
  const children = childrenOf(use.id);
  children.forEach((child) => inPanel.add(child)); // also those that stay folded
  const inside = [directCallsOf(use.id).map(callView), listed(children, "nested run", childView)];
  const kind = use.status === "failed" ? "bad" : "tool";
  return step(use, kind, title, lasted(use), textBox(use.arguments, "code"), inside, result);
}

function waitView(wait) {
  const { question, answer } = wait;
  const verdict = question.kind === "text" ? "answered" : answer === true ? "approved" : "refused";
  const outcome = answer !== null ? verdict : wait.is_open ? "open" : "lapsed";
  const ended = wait.expired ? "expired" : "answered";
  const facts = dotted(question.id, lasted(wait) && `${ended} after ${lasted(wait)}`, wait.by && `by ${wait.by}`);
  const usual = `${question.kind === "repeat" ? "Repeat" : "Approve"} ${question.tool_name ?? "the output"}?`;
  const hasMaterial = question.message === null || question.output !== null || question.arguments !== null;
  const material = hasMaterial && textBox(question.output ?? question.arguments, question.tool_name ? "code" : "");
  const changes = wait.changes && textBox(`Changed to ${JSON.stringify(wait.changes)}`, "code");
  const words = typeof answer === "string" ? answer : wait.said;
  const said = words && textBox(words, outcome === "refused" ? "reason" : "");
  return step(wait, "wait", [question.message ?? usual, pill(outcome)], facts, material, changes, said);
}

function attemptView(attempt, index, attempts) {
  const { verdict, superseded } = attempt;
  const before = attempts[index - 1];
  const added = before?.superseded === superseded ? before.messages : [];
  const outcome = verdict && (verdict.accepted ? pill("accepted") : pill("rejected", `rejected by ${verdict.by}`));
  return el(
    "section.part.attempt",
    el("h3", `Attempt ${attempt.number + 1}`, outcome, superseded && pill("lapsed", "before an edit")),
    superseded && el("p.note", "The task was edited afterwards. This attempt saw its earlier prompt."),
    added.length > 0 && folded("Prompt: everything above, and the feedback", () => messagesView(added)),
    [...attempt.calls, ...attempt.judges].map(callView),
    verdict?.reason && textBox(verdict.reason, "reason"),
  );
}

function contextView(source) {
  if (typeof source === "string") return folded("Context from another crew", () => textBox(source));
  return folded(["Context from ", taskLink(source)], () => textBox(source.output));
}

/** A part for those of `items` that have not been shown beside the call that they belong to. */
function rest(title, items, show) {
  const left = notShown(items);
  return left.length > 0 && part(title, show(left));
}

const callsView = (calls) => calls.map(callView);
const childrenView = (children) => listed(children, "run", childView);
const setbacksView = (setbacks) => setbacks.map(setbackView);
const startedIn = (parent) => parent?.id && [" of ", taskLink(parent)];

function spentOn({ spend: { usage, cost } }) {
  return usage.successful_requests > 0 && [`${count(usage.total_tokens)} tokens`, cost !== null && dollars(cost)];
}

function taskView(task) {
  const spent = spentOn(task);
  const readers = readersOf(task);
  const absent = { pending: "The run has not reached this task.", reused: "Copied from the run that was replayed." };
  return [
    el("header", el("h2", task.id), pill(task.status), button("chip.back", () => select(null), "Result and inputs")),
    el("p.facts", dotted(task.agent, lasted(task), ...(spent || []))),
    task.child && el("p.note", `In ${task.child.name}, started by a ${task.child.started_by}`, startedIn(task.parent)),
    task.status in absent && el("p.note", absent[task.status]),
    task.prompt.length > 0 &&
      part(
        "Prompt",
        messagesView(task.prompt),
        listed(sourcesOf(task), "earlier output", contextView),
        task.files.length > 0 && el("p.note", `Files: ${task.files.join(", ")}`),
      ),
    rest("Plans and summaries", task.aids.filter((call) => call.purpose !== "direct"), callsView),
    task.attempts.map(attemptView),
    rest("Calls by guardrails and callbacks", task.aids, callsView),
    rest("Nested runs", task.children, childrenView),
    rest("Calls that got no reply", task.setbacks, setbacksView),
    task.waits.length > 0 && part("Questions", task.waits.map(waitView)),
    task.gives && part(["Output", task.truncated && pill("failed", "cut off")], textBox(task.output)),
    readers.length > 0 && part("Given as context to", listed(readers, "task", taskLink)),
  ];
}

function runView() {
  const pairs = (title, given) => given.length > 0 && part(title, pairsView(given));
  return [
    el("header", el("h2", "Result and inputs")),
    part("Result", run.result === null ? el("p.note", "The run has not completed.") : textBox(run.result)),
    pairs("Inputs", run.inputs),
    pairs("State", run.state),
    pathView(),
    run.files.length > 0 && part("Files", textBox(run.files.join("\n"))),
    pairs("Metadata", run.metadata),
    ownCalls.length > 0 && part(OWN_WORK, ownCalls.map(callView)),
    rest("Calls that got no reply", ownSetbacks, setbacksView),
    rest("Nested runs", run.children, childrenView),
    rest("Questions", reports.flatMap((report) => report.waits), (asked) => asked.map(waitView)),
    run.kickoffs.length > 1 && part("Starts and stops", run.kickoffs.map(kickoffView)),
    tasks.length > 0 && el("p.note", "Choose a row, or a bar in the timeline, to see what was said and done."),
  ];
}

/** Shows a task, or the run if it is null, and scrolls to `item`: one of its calls or waits. */
function select(task, item, asked = true) {
  inPanel.clear();
  panel.replaceChildren(el(".inside", task?.steps ? stepRowView(task, item) : task ? taskView(task) : runView()));
  panel.scrollTop = 0;
  wire(task);
  item?.node?.classList.add("found");
  if (task) reveal(task);
  if (asked) (item?.node ?? panel.querySelector("header")).scrollIntoView({ block: "nearest" });
}
