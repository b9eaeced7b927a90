// The top of the page: what became of the run, its figures, and what to do about it.

function figuresView(run) {
  const { usage, cost } = run.spend;
  const figure = (name, value, ...notes) =>
    el(
      ".figure",
      el("small", name),
      el("b", value),
      notes.map((it) => it && el("small", it)),
    );
  /** A count that leads to what it counts. */
  function tally(show, words, isOfKind = () => true) {
    const number = run.entries.filter((entry) => FILTERS[show][1](entry) && isOfKind(entry)).length;
    return (
      number > 0 &&
      button(`link.${show}`, () => address.go(address.with({ show, q: null })), `${count(number)} ${words}`)
    );
  }
  const is = (type) => (entry) => entry.type === type;
  const listedTasks = run.tasks.filter((task) => task.status !== "removed");
  const waited = covered(run.bars.filter((bar) => bar.kind === "limited"));
  const idle = run.axis.folds.length > 0 && `and ${duration(run.ended - run.began - run.axis.shown)} idle`;
  const cached = usage.cached_prompt_tokens > 0 && `${count(usage.cached_prompt_tokens)} cached`;
  const done =
    run.kind === "flow"
      ? figure(
          "Steps done",
          count(run.steps.filter((step) => !isTroubled(step)).length),
          tally("failures", "failed", is("step")),
        )
      : figure("Tasks done", `${listedTasks.filter((task) => task.output !== null).length} of ${listedTasks.length}`);
  return el(
    ".figures",
    { "data-roving": true },
    figure("Time", duration(run.axis.shown), waited > 0 && `${duration(waited)} backing off`, idle),
    done,
    figure(
      "Model calls",
      count(usage.successful_requests),
      tally("failures", "failed", is("setback")),
      tally("rejected", "rejected"),
    ),
    figure("Tool calls", count(run.entries.filter(is("tool")).length), tally("failures", "failed", is("tool"))),
    figure("Tokens", count(usage.total_tokens), cached),
    figure("Cost", dollars(cost), cost === null && "price unknown"),
  );
}

function titleView(run, host) {
  const { crew, id } = run.record;
  const resumes = run.kickoffs.slice(1).filter((kickoff) => kickoff.start && kickoff.status !== "refused").length;
  const crashes = run.kickoffs.filter((kickoff) => kickoff.status === "crashed").length;
  const history = [
    crashes > 0 && several(crashes, "crash", "crashes"),
    resumes > 0 && `resumed ${several(resumes, "time")}`,
  ];
  const origin = run.replay_of && ["a replay of ", host.runLink(run.replay_of)];
  return el(
    ".title",
    el("h1", named(host.title ?? crew), pill(host.status ?? run.status)),
    el("p.facts", dotted(["Run ", named(id)], moment(run.began), origin, ...history)),
    host.actions,
  );
}

/** " in task 2 review", with a link, or nothing if the run stands in none. */
function whereStopped(run) {
  const { row, step } = standing(run) ?? {};
  if (!row) return null;
  const link = button("chip", () => select(row, step?.id), el("small", step?.number ?? row.number), named(row.id));
  return [step ? " in step " : " in task ", link, row.child && [" of ", named(row.child.name)]];
}

function resumeView({ resume }, verb) {
  if (!resume) return null;
  if (resume.command) return el(".advice", el("small", `${verb}:`), copyable(resume.command));
  return el(".advice", el("small", `${verb}, from the program that started it:`), copyable(resume.call));
}

function stopNotice(run, host) {
  const notice = (kind, title, ...content) => {
    const advice = host.canResume ? null : resumeView(run, "To go on from there");
    return el(`section.notice.${kind}`, { "data-roving": true }, el("h2", title), content, advice);
  };
  if (run.status === "failed") {
    const where = whereStopped(run) ?? ` outside any ${run.unit.toLowerCase()}`;
    return notice("failed", ["Failed", where], run.error && textBox(errorText(run.error)));
  }
  if (run.status === "died") {
    return notice(
      "died",
      ["Its process died", whereStopped(run)],
      el("p", `It was last heard from at ${moment(run.record.updated)}.`),
    );
  }
  return run.status === "cancelled" && notice("cancelled", ["Cancelled", whereStopped(run)]);
}

/** Where a question was asked, as a link to it. */
function questionLink(wait) {
  const { row, id } = wait.entry;
  const where = row?.child && el("small", `${row.number} in `, named(row.child.name));
  return button("chip", () => select(row, id), where, named(wait.question.summary));
}

function questionsNotice(run) {
  const open = run.allWaits.filter((wait) => wait.is_open);
  if (!open.length) return null;
  const ask = (wait) =>
    el(
      ".asked",
      { key: wait.question.id },
      el("p", questionLink(wait), el("small", wait.question.id)),
      materialView(wait.question),
    );
  const advice = run.status === "paused" && resumeView(run, run.resume?.approves ? "To approve it" : "To answer");
  return el(
    "section.notice.paused",
    { "data-roving": true },
    el("h2", "Waiting for a person"),
    listed(open, "question", ask),
    advice,
  );
}

function noticesView(run, host) {
  const isStill = ["running", "queued"].includes(run.status) && !host.isLive;
  return el(
    ".notices",
    isStill &&
      el("section.notice", `This run was still ${run.status} at ${moment(run.read_at)}, when this page was made.`),
    stopNotice(run, host),
    host.questions ?? questionsNotice(run),
  );
}
