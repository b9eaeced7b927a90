// Where the time, tokens and money went: by task or step, and by agent.

const MOST_RANKED = 50;
const NO_SPEND = { usage: { successful_requests: 0, prompt_tokens: 0, completion_tokens: 0 }, cost: 0 };

const COLUMNS = {
  Time: [(line) => line.time, duration],
  Calls: [(line) => line.spend.usage.successful_requests, count],
  In: [(line) => line.spend.usage.prompt_tokens, count],
  Out: [(line) => line.spend.usage.completion_tokens, count],
  Cost: [(line) => line.spend.cost, dollars],
};

/** `lines` are { key, name, time, spend }. The slowest comes first, until another column is chosen. */
function rankingTable(title, lines) {
  const active = lines.filter((line) => line.time > 0 || line.spend.usage.successful_requests > 0);
  if (!active.length) return null;
  return stateful(`ranking ${title}`, ({ by = "Time", isWhole }, update) => {
    const weight = (line) => COLUMNS[by][0](line) ?? 0;
    const ranked = active.toSorted((a, b) => weight(b) - weight(a));
    const heading = (name) => {
      return el(
        "th",
        { "aria-sort": name === by && "descending" },
        button("link", () => update({ by: name }), name),
      );
    };
    function lineView(line) {
      const share = el(".share", { style: { width: percent(weight(line) / (weight(ranked[0]) || 1)) } });
      const cells = Object.values(COLUMNS).map(([read, format]) => el("td", format(read(line))));
      return el("tr", { key: line.key }, el("td", line.name, share), cells);
    }
    const shown = isWhole ? ranked : ranked.slice(0, MOST_RANKED);
    return el(
      ".table",
      el(
        "table",
        el("thead", el("tr", el("th", title), Object.keys(COLUMNS).map(heading))),
        el("tbody", shown.map(lineView)),
      ),
      shown.length < ranked.length &&
        button("more", () => update({ isWhole: true }), `Show all ${count(ranked.length)}`),
    );
  });
}

function rankingView(run) {
  const rows = run.tasks.map((row) => {
    return {
      key: row.key,
      name: button("link", () => select(row), named(row.id)),
      time: rowTime(run, row),
      spend: row.spend,
    };
  });
  const ownTime = covered(run.barsOf(null).filter((bar) => bar.busy));
  const outside = { key: "", name: run.own.title, time: ownTime, spend: run.planning_spend };
  const times = agentTimes(run);
  const spends = new Map(run.agents);
  const agents = [...new Set([...spends.keys(), ...times.keys()])].map((name) => {
    return {
      key: name,
      name: named(name || "No agent"),
      time: times.get(name) ?? 0,
      spend: spends.get(name) ?? NO_SPEND,
    };
  });
  const tables = [rankingTable(run.unit, [outside, ...rows]), rankingTable("Agent", agents)];
  if (!tables.some(Boolean)) return null;
  return el(
    "section.card.ranking",
    el("header", el("h2", "Time and cost")),
    el(".tables", { "data-roving": true }, tables),
  );
}
