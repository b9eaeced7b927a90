// A form for one open question, in the inbox and on its run's page.

/** The questions answered from this page. The server lists one until its run has taken the answer up. */
const answeredHere = new Set();

const questionKey = (question) => JSON.stringify([question.run_id, question.id]);
const stillOpen = (questions) => questions.filter((question) => !answeredHere.has(questionKey(question)));
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
const hasNamedArguments = (question) => isProps(question.arguments) && Object.keys(question.arguments).length > 0;

const FEEDBACK_HINTS = {
  output: "If you refuse, the agent tries again with your feedback.",
  tool: "If you refuse, the call is not made, and the agent is told why.",
};
const REPEAT_WARNING = "It was interrupted, and may have taken effect already.";
const NOT_SERVED = "It cannot be answered here: this server does not run its crew or flow, or you may only look.";

function argumentsView(question, isEditing, problems) {
  const line = ([name, value]) => {
    const isText = typeof value === "string";
    if (!isEditing)
      return el(".argument", { key: name }, el("small", named(name)), textBox(asText(value), isText ? "" : "code"));
    const props = {
      "data-argument": name,
      value: asText(value),
      rows: 1,
      dir: isText ? "auto" : "ltr",
      class: { code: !isText },
    };
    const box = el("textarea", { ...props, "aria-invalid": problems.has(name) && "true" });
    return el("label.argument", { key: name }, el("small", named(name)), el("", box, problemView(problems.get(name))));
  };
  return el(".arguments", Object.entries(question.arguments).map(line));
}

/** The arguments that were edited, and a message for each that cannot be read. One that was not text is JSON. */
function readChanges(form, question) {
  const changes = new Map();
  const problems = new Map();
  for (const { dataset, value: typed } of form.querySelectorAll("[data-argument]")) {
    const before = question.arguments[dataset.argument];
    if (typed === asText(before).replace(/\r\n?/g, "\n")) continue;
    try {
      changes.set(dataset.argument, typeof before === "string" ? typed : parseExactly(typed));
    } catch {
      problems.set(dataset.argument, 'Write this as JSON, such as 12, true, "text" or [1, 2].');
    }
  }
  return { changes, problems };
}

function questionHeading(question, isInInbox, within) {
  const origin = isInInbox ? [titleOf(question.target), ["run ", runLink(question.run_id)]] : [];
  const deadline = question.deadline && ["counts as refused ", fromNow(question.deadline)];
  const isFlowsOwn = question.message !== null;
  const asker = isFlowsOwn
    ? [question.task_id !== question.agent_role && question.task_id]
    : [["task ", named(question.task_id)], question.agent_role];
  const facts = dotted(...origin, within && ["in ", named(within)], ...asker, deadline);
  return el("header", el("h2", asking(question)), el("p.facts", facts));
}

function questionForm(question, { isInInbox = false, where = null, within = null } = {}) {
  return stateful(questionKey(question), ({ isEditing, isSending, problem, problems = new Map() }, update) => {
    async function send(form, approved) {
      if (isSending) return;
      const { changes, problems } = approved
        ? readChanges(form, question)
        : { changes: new Map(), problems: new Map() };
      update({ problems, problem: null, isSending: problems.size === 0 });
      if (problems.size) return form.querySelector("[aria-invalid]").focus();
      const text = form.elements.feedback.value.trim();
      let answer = { approved, text, arguments: changes.size ? Object.fromEntries(changes) : null };
      if (question.kind === "text") answer = text || { approved: false };
      try {
        await post(`${runPath(question.run_id)}/answers`, { [question.id]: answer });
      } catch (error) {
        return update({ isSending: false, problem: error.message });
      }
      answeredHere.add(questionKey(question));
      const verdict = approved ? "Approved" : "Refused";
      announce(question.kind === "text" ? "Answered" : verdict);
      // Not a button of the next question, which a second press of Enter would answer.
      (form.nextElementSibling?.closest("form") ?? document.querySelector("main")).focus({ preventScroll: true });
      refreshAll();
    }
    const act = (kind, label, approved) => {
      const onclick = ({ detail, currentTarget }) => detail < 2 && send(currentTarget.form, approved);
      return el(`button.button.${kind}`, { type: "button", onclick, "aria-disabled": isSending && "true" }, label);
    };
    const canEdit = question.kind === "tool" && hasNamedArguments(question);
    const edit =
      canEdit &&
      button("button.edit", () => update({ isEditing: !isEditing }), isEditing ? "Discard edits" : "Edit arguments");
    const isText = question.kind === "text";
    const buttons = isText
      ? act("primary", "Send answer", true)
      : [act("primary", "Approve", true), edit, act("danger", "Refuse", false)];
    const feedback = el(
      "label.field",
      el("span", isText ? "Your answer" : ["Feedback ", el("small", "optional")]),
      el("textarea", { name: "feedback", rows: 2, dir: "auto", placeholder: FEEDBACK_HINTS[question.kind] }),
    );
    const material = hasNamedArguments(question)
      ? argumentsView(question, isEditing, problems)
      : materialView({
          output: question.output,
          arguments: question.arguments === null ? null : asText(question.arguments),
        });
    return el(
      "form.card.question",
      { tabindex: -1, onsubmit: (event) => event.preventDefault() },
      el(
        ".subject",
        questionHeading(question, isInInbox, within),
        question.kind === "repeat" && el("p.warning", REPEAT_WARNING),
        material,
      ),
      el(
        ".reply",
        question.can_answer ? [feedback, problemView(problem), el(".buttons", buttons, where)] : note(NOT_SERVED),
      ),
    );
  });
}

function inboxPage() {
  // A new question joins at the end, so that it cannot slide under a finger that is about to approve another.
  const places = new Map();
  function inOrderSeen(questions) {
    for (const key of questions.map(questionKey)) if (!places.has(key)) places.set(key, places.size);
    return questions.toSorted((a, b) => places.get(questionKey(a)) - places.get(questionKey(b)));
  }
  const page = listPage("questions", ["after"], (list) => {
    const questions = inOrderSeen(stillOpen(list.value?.questions ?? []));
    const none = emptyState(
      "Nothing is waiting",
      el("p", "When a run needs an approval or an answer, it appears here."),
    );
    const forms = questions.length ? questions.map((question) => questionForm(question, { isInInbox: true })) : none;
    const content = list.value ? [forms, cursorLinks(list.value.next, ["First", "More"])] : pending(list);
    return el(".column.narrow", pageHeading("Inbox"), content);
  });
  return { ...page, title: () => "Inbox" };
}
