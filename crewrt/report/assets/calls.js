// The parts of a conversation in the side panel. Each takes `view`, which has the `run` and the `wanted` entry.

const FINISHES = { length: "cut off", refusal: "refused" };

const part = (title, ...content) => el("section.part", { key: `part ${[title].flat()[0]}` }, el("h3", title), content);
const rowLink = (row) => button("chip", () => select(row), el("small", row.number), named(row.id));
const labelled = (label, box) => el(".message", el("small", named(label)), box);
const messagesView = (messages) => messages.map(({ role, content }) => labelled(role, textBox(content)));
const valuesView = (values) => values.map(({ name, value }) => labelled(name, textBox(value)));

/** The index of the item in which the wanted entry lies. An id begins with the ids of what it is inside. */
function indexOfWanted({ wanted }, items) {
  if (!wanted) return -1;
  const place = wanted.type === "wait" ? wanted.item.step : wanted.id;
  return items.findLastIndex((item) => item === wanted.item || `${place}/`.startsWith(`${item.id}/`));
}

const pagedIn = (view, items, show) => paged(items, (item) => show(view, item), indexOfWanted(view, items));
const callsView = (view, calls) => calls.length > 0 && pagedIn(view, calls, callView);

/** One thing that happened, with a stripe of its kind's colour. */
function happening({ wanted }, item, kind, title, facts, ...content) {
  const props = { key: item.entry?.id ?? item.id, class: { found: wanted?.item === item } };
  return el(`.step.${kind}`, props, el(".heading", el("b", title), el("span.facts", facts)), content);
}

function promptView({ prompt, prompt_form: form }) {
  if (form === "withheld") return note("Withheld: a hook edits prompts, and no call has been answered to show how.");
  return [form === "edited" && note("As it was sent, after a hook or a summary changed it."), messagesView(prompt)];
}

function callView(view, call) {
  const { run } = view;
  const { usage, cost, text, purpose } = call;
  const tokens = usage && `${count(usage.prompt_tokens)} in, ${count(usage.completion_tokens)} out`;
  const facts = dotted(
    call.model,
    lasted({ start: sentAt(run, call), end: call.end }),
    tokens,
    cost !== null && dollars(cost),
  );
  const finish = FINISHES[call.finish_reason];
  const said = text === "" ? !call.tools.length && note("An empty reply.") : textBox(text);
  const [kind, title] = purpose === "work" ? ["model", "Reply"] : ["aid", PURPOSES[purpose]];
  const asked = dotted(...call.settings, call.offered.length > 0 && `tools: ${call.offered.join(", ")}`);
  const changed = purpose === "work" ? "Prompt, where it was changed before it was sent" : "Prompt";
  const sent = call.sent.length > 0 && folded(changed, () => messagesView(call.sent));
  return [
    run.setbacksOf(call.id).map((setback) => setbackView(view, setback)),
    happening(
      view,
      call,
      kind,
      [title, finish && pill("failed", finish)],
      facts,
      asked.length > 0 && note(asked),
      sent,
      said,
    ),
    call.tools.map((use) => toolView(view, use)),
  ];
}

function setbackView(view, setback) {
  const { cause, model, status, error, retry_in: retry } = setback;
  if (cause !== "failure")
    return happening(view, setback, "limited", "Wait for a rate limit", dotted(model, lasted(setback)));
  const next = retry === null ? "given up" : `tried again after ${duration(retry)}`;
  const facts = dotted(model, status && `HTTP ${status}`, lasted(setback), next);
  return happening(view, setback, "bad", setback.error_type, facts, textBox(error));
}

function toolView(view, use) {
  const title = [named(use.name), use.status !== "completed" && pill(use.status)];
  if (use.delegation) {
    const { agent, calls } = use.delegation;
    const asked = folded(["Prompt for ", named(agent)], () => promptView(use.delegation));
    const isOther = use.result !== null && use.result !== calls.at(-1)?.text;
    const result = isOther && labelled("Result", textBox(use.result));
    return happening(view, use, "delegation", title, dotted(agent, lasted(use)), asked, callsView(view, calls), result);
  }
  const result =
    (use.result !== null || use.end !== null) && textBox(use.result, use.status === "failed" ? "reason" : "");
  const kind = use.status === "failed" ? "bad" : "tool";
  return happening(view, use, kind, title, lasted(use), textBox(use.arguments, "code"), startedBy(view, use), result);
}

/** The model calls and runs that a tool's or a step's own code made. */
function startedBy(view, { id }) {
  return [callsView(view, view.run.directCallsOf(id)), childrenView(view, view.run.childrenOf(id))];
}

const childrenView = (view, children) => listed(children, "nested run", (child) => childView(view, child));

function childView(view, child) {
  const { name, report, run_id: runId } = child;
  const title = [named(name), report && pill(report.record.status)];
  const facts = dotted(`started by a ${child.started_by}`, runId && ["recorded as run ", view.runLink(runId)]);
  if (!report) return happening(view, child, "delegation", title, facts);
  const outcome = report.record.status !== "paused" && (report.result ?? report.error?.message);
  const links = el(".chips", listed(report.tasks, report.kind === "flow" ? "step" : "task", rowLink));
  const inputs = report.inputs.length > 0 && folded("Inputs", () => valuesView(report.inputs));
  const deeper = childrenView(view, report.children);
  return happening(view, child, "delegation", title, facts, links, inputs, deeper, outcome && textBox(outcome));
}

function outcomeOf({ question, answer, is_open: isOpen }) {
  if (answer === null) return isOpen ? "open" : "lapsed";
  if (question.kind === "text") return "answered";
  return answer === true ? "approved" : "refused";
}

/** A question in a few words. */
function asking({ kind, message, tool_name: tool }) {
  if (message !== null) return named(message);
  return [kind === "repeat" ? "Repeat " : "Approve ", named(tool ?? "the output"), "?"];
}

/** What a person is to judge. */
function materialView({ output, arguments: given }) {
  if (output !== null) return textBox(output);
  return given !== null && textBox(given, "code");
}

function waitView(view, wait) {
  const { question, answer } = wait;
  const outcome = outcomeOf(wait);
  const ended = lasted(wait) && `${wait.expired ? "expired" : "answered"} after ${lasted(wait)}`;
  const facts = dotted(question.id, ended, wait.by && ["by ", named(wait.by)]);
  const changes = wait.changes && labelled("Changed to", textBox(wait.changes, "code"));
  const words = typeof answer === "string" ? answer : wait.said;
  const said = words && textBox(words, outcome === "refused" ? "reason" : "");
  return happening(view, wait, "wait", [asking(question), pill(outcome)], facts, materialView(question), changes, said);
}
