// The page of one run: the report's own view, kept fresh, with its text as it is written and what can be done to it.

const LARGE_RUN = 500;

const isAtWork = (status) => status === "queued" || status === "running";

/** Seconds between looks at a run, when no event asks for one. */
function periodOf({ status, questions }) {
  const isAboutToGoOn = questions.length > 0 && stillOpen(questions).length === 0;
  if (isAtWork(status) || isAboutToGoOn) return 1;
  return status === "completed" ? 60 : 3;
}

function actionsView(id, { actions, status }) {
  return stateful("actions", ({ isConfirming, isSending, problem }, update) => {
    async function send(action) {
      if (isSending) return;
      update({ isSending: true, problem: null });
      try {
        await post(`${runPath(id)}/${action}`);
        announce(action === "cancel" ? "Cancelling" : "Resuming");
      } catch (error) {
        update({ problem: error.message });
      }
      update({ isSending: false, isConfirming: false });
      refreshAll();
    }
    const canCancel = actions.includes("cancel");
    // Resuming a run that waits for an answer would only pause it again.
    const resume =
      actions.includes("resume") && status !== "paused" && button("button.primary", () => send("resume"), "Resume");
    const toggle = () => update({ isConfirming: !isConfirming });
    const cancel =
      canCancel && el("button.button", { key: "cancel", onclick: toggle }, isConfirming ? "Keep it" : "Cancel run");
    const confirm =
      canCancel &&
      isConfirming &&
      el("button.button.danger", { key: "yes", onclick: () => send("cancel") }, "Yes, cancel it");
    return el(".buttons", resume, cancel, confirm, problemView(problem));
  });
}

/** Null if none can be answered here, in which case the report's own notice says what is being asked. */
function liveQuestions(run, { questions }) {
  if (!questions.some((question) => question.can_answer)) return questions.length ? null : [];
  function form(question) {
    const entry = run.entriesById.get(question.id);
    const where = entry?.row && button("link.where", () => select(entry.row, entry.id), "Show where");
    return questionForm(question, { where, within: entry?.row?.child?.name });
  }
  return el(".questions", stillOpen(questions).map(form));
}

function runPage(id) {
  const stream = followRun(id, () => watched.nudge());
  let isClosed = false;
  /** A large run is shown while its questions and actions are still on their way. */
  let early = null;

  async function load(before) {
    const loadReport = async () => readRun(await request(`${runPath(id)}/report`, {}, JSON.parse));
    let run = before?.run ?? (await loadReport());
    if (!before && run.entries.length > LARGE_RUN) {
      early = run;
      redraw();
    }
    const state = await request(runPath(id));
    const hasChanged = run.status !== state.status || run.record.updated !== state.updated;
    if (hasChanged || (before && state.status === "running")) run = await loadReport();
    for (const callId of stream.texts.keys()) {
      if (run.entriesById.has(callId) || !isAtWork(state.status)) stream.texts.delete(callId);
    }
    if (state.questions.length !== (before?.state.questions.length ?? 0)) inbox.refresh();
    stream.setWanted(isAtWork(state.status) && !isClosed && !document.hidden);
    return { state, run };
  }
  const watched = watch(load, ({ state }) => periodOf(state));

  // A browser opens only six connections to a server, which tabs that are out of sight must not use up.
  const rest = () => document.hidden && stream.setWanted(false);
  document.addEventListener("visibilitychange", rest);

  function view() {
    if (early && !watched.value && !watched.error)
      return runView(early, { runLink, isLive: true, canResume: true, questions: [] });
    if (!watched.value || watched.error?.status === 404) return el(".column.narrow", pending(watched));
    const { state, run } = watched.value;
    return [
      watched.error?.status > 0 &&
        el("section.notice.failed", { role: "alert" }, `This may be out of date. ${watched.error.message}`),
      runView(run, {
        runLink,
        isLive: true,
        title: titleOf(state.target),
        status: state.status,
        actions: actionsView(id, state),
        canResume: state.actions.includes("resume") || isAtWork(state.status),
        questions: liveQuestions(run, state),
        activity: isAtWork(state.status) && activityView(run, state.status, stream.texts),
      }),
    ];
  }

  function close() {
    isClosed = true;
    watched.close();
    stream.setWanted(false);
    document.removeEventListener("visibilitychange", rest);
  }
  return {
    view,
    close,
    refresh: watched.refresh,
    title: () => joined(watched.value && titleOf(watched.value.state.target), `run ${id}`),
  };
}
