// A run's events, and the text that its models are writing now.

const SHOWN_STREAMS = 3;
const SHOWN_TAIL = 20000;

/** Follows a run while `setWanted(true)` holds. `texts` has the pieces so far of each reply, by its call's id. */
function followRun(id, onchange) {
  const texts = new Map();
  let source = null;
  let lastId = "";
  let drawing = null;

  function addChunk({ call_id: callId, chunk, reset, agent_role: agent, task_id: task }) {
    const before = reset ? "" : (texts.get(callId)?.text ?? "");
    texts.set(callId, { id: callId, agent, task, text: before + (chunk ?? "") });
    drawing ??= setTimeout(() => {
      drawing = null;
      redraw();
    }, 60);
  }

  function onmessage({ data, lastEventId }) {
    const event = JSON.parse(data);
    lastId = lastEventId;
    // A tool's arguments are left to the record, which has them as hooks leave them.
    if (event.type === "llm_stream_chunk") return addChunk(event);
    if (event.type === "llm_call_failed") texts.delete(event.call_id);
    if (event.type === "llm_call_completed" && texts.has(event.call_id)) texts.get(event.call_id).isDone = true;
    if (event.final) setWanted(false);
    onchange();
  }

  function setWanted(isWanted) {
    if (isWanted && source && source.readyState !== EventSource.CLOSED) return;
    source?.close();
    source = null;
    if (!isWanted) return;
    source = new EventSource(`${runPath(id)}/events${lastId && `?after=${encodeURIComponent(lastId)}`}`);
    Object.assign(source, { onmessage, onerror: onchange });
  }

  return { texts, setWanted };
}

/** Keeps a box scrolled to its end, unless the reader has scrolled away from there. */
const followingEnd = {
  onscroll: ({ target }) => (target.isLeft = target.scrollHeight - target.scrollTop - target.clientHeight > 12),
  after(box) {
    if (!box.isLeft) box.scrollTop = box.scrollHeight;
  },
};

/** The last reply on record, which stands in until another is being written. */
function latestReply(run) {
  const replies = run.entries.filter(({ type, item }) => type === "call" && item.text);
  const latest = replies.reduce((one, other) => (other.item.end >= one.item.end ? other : one), replies[0]);
  return latest && { id: latest.id, agent: latest.agent, task: latest.row?.id, text: latest.item.text, isDone: true };
}

/** It keeps one height, so that the page beneath does not jump as text comes. */
function activityView(run, status, texts) {
  const streamed = [...texts.values()].filter((each) => each.text);
  const writing = streamed.filter((each) => !each.isDone).slice(-SHOWN_STREAMS);
  run.latest ??= latestReply(run);
  const shown = writing.length ? writing : [streamed.at(-1) ?? run.latest].filter(Boolean);
  function streamView({ id, agent, task, text, isDone }) {
    const who = el("small", dotted(agent, task, isDone ? "last reply" : "writing"));
    const box = el(".text", { ...followingEnd, class: { writing: !isDone } }, text.slice(-SHOWN_TAIL).toWellFormed());
    return el(".stream", { key: id }, who, box);
  }
  const waiting = note(status === "queued" ? "Waiting for its turn." : "No model has written anything yet.");
  return el(
    "section.card.activity",
    { "aria-label": "Being written now" },
    shown.length ? shown.map(streamView) : waiting,
  );
}
