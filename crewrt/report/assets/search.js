// Finding things in a run, by their words and by their kind.

const FILTERS = {
  "": ["Everything", () => true],
  failures: ["Failures", hasFailed],
  retries: ["Retries and rate limits", ({ type, item }) => type === "setback" || item.tries > 1],
  rejected: ["Rejected drafts", (entry) => Boolean(entry.rejection)],
  models: ["Model calls", ({ type }) => type === "call"],
  tools: ["Tool calls", ({ type }) => type === "tool"],
  questions: ["Questions", ({ type }) => type === "wait"],
};

const contents = (messages = []) => messages.map((message) => message.content);

/** For each type of entry: what to call one, and then the texts in which to search. */
const WORDS = {
  row: (row) => [row.steps ? "Step" : "Task", row.output, ...contents(row.prompt), row.id, row.agent, row.child?.name],
  call: (call) => [
    PURPOSES[call.purpose],
    call.text,
    call.entry.rejection,
    ...contents(call.sent),
    call.model,
    call.agent,
  ],
  tool: (use) => [use.name, use.result, use.arguments, ...contents(use.delegation?.prompt), use.name],
  setback: (it) => [it.error_type ?? "Rate limit", it.error, it.error_type, it.model, it.status && `HTTP ${it.status}`],
  wait: ({ question, said, answer, by }) => [
    "Question",
    question.summary,
    question.output,
    question.arguments,
    said,
    answer,
    by,
    question.id,
  ],
  step: (step) => [
    `${step.number}. ${step.name}`,
    step.error?.message,
    step.result,
    step.label,
    ...step.changes,
    step.error?.type,
  ],
};

const patternOf = (query, flags = "") => new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), `iu${flags}`);

/** What the address asks for: { query, show, matches, found, rows }, or null if that is everything. */
function searchOf(run) {
  const query = address.params.get("q")?.trim() ?? "";
  const asked = address.params.get("show") ?? "";
  const show = Object.hasOwn(FILTERS, asked) ? asked : "";
  if (!query && !show) return null;
  if (run.search?.query !== query || run.search.show !== show) run.search = search(run, query, show);
  return run.search;
}

function search(run, query, show) {
  const pattern = patternOf(query);
  const matches = [];
  for (const row of [null, ...run.rows]) {
    const itself = row ? [{ type: "row", id: null, item: row, row }] : [];
    for (const entry of [...itself, ...run.entriesIn(row)].filter(FILTERS[show][1])) {
      const [title, ...texts] = WORDS[entry.type](entry.item);
      const text = texts.find((each) => each && typeof each === "string" && pattern.test(each));
      if (text || !query) matches.push({ entry, title, text: text ?? "" });
    }
  }
  const found = new Set(matches.map((match) => match.entry));
  return { query, show, matches, found, rows: new Set(matches.map((match) => match.entry.row)) };
}

let typingTimer;

function searchBar() {
  const set = (name, value, replace) => address.go(address.with({ [name]: value || null }), { replace });
  function oninput({ target }) {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => target.isConnected && set("q", target.value, address.params.has("q")), 120);
  }
  const { params } = address;
  const box = { type: "search", dir: "auto", placeholder: "Search this run", "aria-label": "Search this run" };
  const menu = {
    "aria-label": "Show",
    value: params.get("show") ?? "",
    onchange: ({ target }) => set("show", target.value),
  };
  return el(
    ".finder",
    { role: "search" },
    el("input", { ...box, value: params.get("q") ?? "", oninput }),
    choice(
      menu,
      Object.entries(FILTERS).map(([name, [label]]) => [name, label]),
    ),
  );
}

function matchesView(run, { query, show, matches }, wanted) {
  function line({ entry, title, text }) {
    const from = Math.max(text.search(patternOf(query)) - 30, 0);
    const gist = (from ? "…" : "") + head(text.slice(from, from + 200), 160).toWellFormed();
    const props = {
      type: "button",
      onclick: () => select(entry.row, entry.id),
      "aria-current": String(entry === wanted),
    };
    const where = el("span.where", el("small", entry.row?.number), named(entry.row?.id ?? run.own.title));
    return el(
      "button.match",
      props,
      where,
      el("b", { class: { failing: hasFailed(entry) } }, named(title)),
      el("small", { dir: "auto" }, gist),
    );
  }
  const clear = button("link", () => address.go(address.with({ q: null, show: null })), "Clear");
  return el(
    ".matches",
    { key: `matches ${show} ${query}`, "data-roving": true },
    el("p.tally", el("span", { role: "status" }, several(matches.length, "match", "matches")), clear),
    paged(matches, line),
  );
}

/** Marks the query wherever `node` shows it, without touching the elements. */
function highlight(node, query) {
  const ranges = [];
  const pattern = query && patternOf(query, "g");
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  while (pattern && ranges.length < 1000 && walker.nextNode()) {
    const text = walker.currentNode;
    for (const { index, 0: found } of text.data.matchAll(pattern)) {
      const ends = { startContainer: text, startOffset: index, endContainer: text, endOffset: index + found.length };
      if (ranges.push(new StaticRange(ends)) >= 1000) break;
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges));
}
