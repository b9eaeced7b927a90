// The form that starts a run.

const option = (name, kind, label, hint) => ({ name, path: name, kind, label, hint });

function optionsOf(target) {
  const takesMore = target.kind !== "agent" && target.inputs.additionalProperties !== false;
  return [
    target.kind !== "flow" && option("files", "files", "Attachments", "Files for the agents to read."),
    takesMore && option("more", "json", "Other inputs", 'Any that are not listed above, as {"name": "value"}.'),
    option("run_id", "line", "Run id", "Starting the same id twice makes one run."),
    !server.value.user.memory_scope &&
      option("memory_scope", "line", "Memory scope", "Whose memories it may use, such as a customer's."),
    option("conversation_id", "line", "Conversation id", "Runs with the same one see each other's turns."),
    option("metadata", "json", "Metadata", 'Labels to find it by, as {"name": "value"}.'),
  ].filter(Boolean);
}

/** The request's body, or else what is wrong with the form. */
function readStart(form, target, inputFields, optionFields) {
  const found = { files: [], problems: new Map() };
  const inputs = readFields(form, inputFields, found);
  const { more = {}, ...options } = readFields(form, optionFields, found);
  if (!isProps(more)) found.problems.set("more", "This must be a JSON object.");
  const size = found.files.reduce((sum, [, file]) => sum + file.size, 0);
  const megabytes = (bytes) => `${count(+(bytes / 2 ** 20).toFixed(2))} MB`;
  if (size > server.value.max_body) {
    found.problems.set(
      null,
      `The files come to ${megabytes(size)}, and the server takes ${megabytes(server.value.max_body)}.`,
    );
  }
  const fields = { target: target.name, inputs: { ...more, ...inputs }, ...options };
  if (!found.files.length) return { body: fields, problems: found.problems };
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, asText(value));
  for (const [name, file] of found.files) body.append(name, file);
  return { body, problems: found.problems };
}

/** The server's problems by the path of their field. Those of no field are under null. */
function placeProblems(refusal, fields) {
  const placed = Map.groupBy(refusal.problems, ({ field }) => pathFor(fields, field) ?? null);
  return new Map([...placed].map(([path, problems]) => [path, problems.map((problem) => problem.message).join("\n")]));
}

function startForm(target) {
  const inputFields = fieldsOf(target.inputs, target.inputs.$defs ?? {}, "inputs");
  const optionFields = optionsOf(target);
  return stateful(`start ${target.name}`, ({ problems = new Map(), isSending }, update) => {
    function refuse(form, problems) {
      update({ problems, isSending: false });
      const first = form.querySelector("[aria-invalid]");
      first?.closest("details")?.setAttribute("open", "");
      first?.focus();
    }
    async function onsubmit(event) {
      event.preventDefault();
      if (isSending) return;
      const form = event.currentTarget;
      const { body, problems } = readStart(form, target, inputFields, optionFields);
      if (problems.size) return refuse(form, problems);
      update({ problems, isSending: true });
      try {
        address.go(runHref((await post("runs", body)).run_id));
      } catch (error) {
        refuse(form, placeProblems(error, [...inputFields, ...optionFields]));
      }
    }
    function onkeydown(event) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
    }
    const show = (fields) => fields.map((field) => fieldView(field, problems));
    return el(
      "form.card.start",
      { onsubmit, onkeydown, novalidate: true },
      inputFields.length ? show(inputFields) : note(`This ${target.kind} needs no inputs.`),
      el("details.options", el("summary", "More options"), el(".fields", show(optionFields))),
      problemView(problems.get(null)),
      el(
        ".buttons",
        el("button.button.primary", { type: "submit", "aria-disabled": isSending && "true" }, "Start run"),
      ),
    );
  });
}

function targetLinks(targets, chosen) {
  const link = ({ name, title, kind }) => {
    const props = { key: name, href: address.with({ target: name }), "aria-current": `${name === chosen.name}` };
    return el("a.card.target", props, el("b", named(title)), el("small", kind));
  };
  return el("nav.targets", { "aria-label": "What to run", "data-roving": true }, targets.map(link));
}

function startPage() {
  function view() {
    if (!canStart()) {
      const advice = el(
        "p",
        "Either you may not start any, or the server was given no crew or flow, as in ",
        el("code", "crewrt serve TARGET"),
        ".",
      );
      return el(".column.narrow", emptyState("No run can be started here", advice));
    }
    const { targets } = server.value;
    const chosen = targets.find((target) => target.name === address.params.get("target")) ?? targets[0];
    const heading = pageHeading(targets.length > 1 ? "New run" : ["New run of ", named(chosen.title)]);
    return el(".column.narrow", heading, targets.length > 1 && targetLinks(targets, chosen), startForm(chosen));
  }
  return { view, title: () => "New run" };
}
