// The timeline: a row for each task or step, with a bar for each model call, tool call and wait.

const MAX_ZOOM = 256;
const ROOMY_ROWS = 14;
const ROOMY_BARS = 12;
const MOST_LANES = 8;
const LANE_HEIGHT = 14;
const FIRST_ROWS = 100;
const ROWS_PER_FRAME = 400;

const LEGEND = {
  called: "Step",
  routed: "Router",
  raised: "Failed step",
  model: "Model",
  rejected: "Rejected draft",
  aid: "Judge, plan, summary or direct call",
  failure: "Failed call",
  limited: "Rate limit, or wait to retry",
  tool: "Tool",
  bad: "Failed tool",
  delegation: "Delegation",
  wait: "Waiting for a person",
};

const percent = (fraction) => `${(fraction * 100).toFixed(4)}%`;

function spanning({ axis }, start, end) {
  const left = axis.place(start);
  return { left: percent(left), width: percent(axis.place(end) - left) };
}

/** "1–3, 5" for the rows that were a task's context. */
function sourceNumbers(row) {
  const { sources, siblings } = row;
  const range = ([from, to]) => (from === to ? from.number : `${from.number}–${to.number}`);
  if (!Array.isArray(sources)) return sources.before > 0 && range([siblings[0], siblings[sources.before - 1]]);
  const spans = [];
  for (const source of sourcesOf(row).filter((each) => typeof each !== "string")) {
    if (spans.at(-1)?.[1].position === source.position - 1) spans.at(-1)[1] = source;
    else spans.push([source, source]);
  }
  const outside = sources.some((source) => typeof source === "string") ? ["another crew"] : [];
  return [...spans.map(range), ...outside].join(", ");
}

function trackView(run, row, search, wanted) {
  const until = row?.end ?? run.ended;
  const lanes = [];
  const inOrder = run.barsOf(row).toSorted((a, b) => a.start - b.start || b.end - a.end);
  const bars = inOrder.map(({ entry, stands = [entry], kind, label, start, end }) => {
    let lane = lanes.findIndex((taken) => taken <= start);
    if (lane < 0) lane = lanes.length < MOST_LANES ? lanes.length : lanes.indexOf(Math.min(...lanes));
    lanes[lane] = end ?? (entry.item.result ? start : until); // a result with no end was cut off by a crash
    const name = joined(label, kind === "rejected" && kind, lasted({ start, end }) || "no end recorded");
    const isDimmed = search && !stands.some((each) => search.found.has(each));
    return el(`button.bar.${kind}`, {
      key: entry.id,
      title: name,
      tabindex: -1,
      onclick: () => select(row, entry.id),
      class: { open: entry.item.end === null, dimmed: isDimmed, picked: stands.includes(wanted) },
      style: { ...spanning(run, start, lanes[lane]), top: lane ? `${lane * LANE_HEIGHT}px` : null },
    });
  });
  const span = row?.start && el(`.span.${row.status}`, { style: spanning(run, row.start, until) });
  const height = `${Math.max(lanes.length, 1) * LANE_HEIGHT + 6}px`;
  const state = row && !bars.length && el("span.note", row.status);
  return el(".track", { class: { roomy: bars.length <= ROOMY_BARS }, style: { height } }, span, state, bars);
}

function labelView(run, row, isChosen) {
  const from = row && sourceNumbers(row);
  const calls = row?.steps && callsIn(row) > 1 && several(callsIn(row), "call");
  const failures = run.entriesIn(row).filter(hasFailed).length;
  const title = joined(
    row?.id,
    row?.status,
    row?.child && `in ${row.child.name}`,
    row?.agent,
    from && `context from ${from}`,
  );
  return el(
    "button.label",
    { title, onclick: () => select(row), "aria-current": String(isChosen) },
    el("span.wire"),
    el(`span.number.${row?.status ?? ""}`, row?.number),
    el(
      "span.names",
      el("b", { dir: "auto" }, row?.id ?? run.own.title),
      el("small", dotted(row?.child?.name, from && `from ${from}`, row?.agent, calls)),
    ),
    failures > 0 && el("span.alarm", { title: several(failures, "failure") }, count(failures)),
  );
}

/** For each row, its part in the lines from the tasks that fed `chosen`, and on to those that it fed. */
function wiring(run, chosen) {
  const fed = new Set(chosen ? sourcesOf(chosen) : []);
  const readers = new Set(chosen ? readersOf(chosen) : []);
  const linked = run.rows.filter((row) => row === chosen || fed.has(row) || readers.has(row));
  const [first, last] = [linked[0]?.index, linked.at(-1)?.index];
  return (row) => ({
    chosen: row === chosen,
    source: fed.has(row),
    reader: readers.has(row),
    above: first < row.index && row.index <= last,
    below: first <= row.index && row.index < last,
    later: row.index > chosen?.index,
  });
}

/** A large run has thousands of bars, so a row's parts are made again only when they would differ. */
function rowView(run, row, { chosen, wanted, search }, wires) {
  const owner = row ?? run.own;
  const [isChosen, picked] = [row === chosen, wanted?.row === row ? wanted : null];
  if (
    !owner.parts ||
    owner.parts.search !== search ||
    owner.parts.picked !== picked ||
    owner.parts.isChosen !== isChosen
  ) {
    owner.parts = {
      search,
      picked,
      isChosen,
      shapes: [labelView(run, row, isChosen), trackView(run, row, search, picked)],
    };
  }
  const props = {
    key: `row ${row?.key ?? ""}`,
    "data-row": true,
    class: row && wires(row),
    style: { "--depth": row?.depth || null },
  };
  return el(".row", props, owner.parts.shapes);
}

const breaksOf = (run) =>
  run.kickoffs.filter(({ status, end }, index) => {
    return end && (status === "crashed" || (status === "failed" && index < run.kickoffs.length - 1));
  });

function scaleView(run, zoom) {
  const { axis } = run;
  const at = (left) => ({ style: { left: percent(left) } });
  const ticks = axis.ticks(zoom * (innerWidth < 700 ? 3 : 7));
  const fold = ({ start, end }, label) => {
    const title = `No call was recorded from ${moment(start)} to ${moment(end)}`;
    return el(".fold", { title, style: spanning(run, start, end) }, label);
  };
  // A tick's label would run into a fold that starts just after it.
  const isClear = (left) => !axis.folds.some(({ start }) => Math.abs(axis.place(start) - left) < 0.06 / zoom);
  const labelled = ticks.filter(([, left]) => isClear(left) && left < 1 - (innerWidth < 700 ? 0.2 : 0.06) / zoom);
  const labels = labelled.map(([time, left]) => el(".tick", at(left), time ? duration(time) : "0"));
  return [
    el(
      ".grid",
      ticks.map(([, left]) => el(".rule", at(left))),
      axis.folds.map((each) => fold(each)),
      breaksOf(run).map(({ end }) => el(".break", at(axis.place(end)))),
    ),
    el(
      ".row.ruler",
      el(".label", run.unit),
      el(
        ".track",
        labels,
        axis.folds.map((each) => fold(each, duration(each.length))),
      ),
    ),
  ];
}

function legendView(run) {
  const kinds = new Set(run.bars.map((bar) => bar.kind));
  const key = (kind, name) => el("span", el(`i.${kind}`), name);
  return el(
    "footer.legend",
    Object.entries(LEGEND).map(([kind, name]) => kinds.has(kind) && key(kind, name)),
    breaksOf(run).length > 0 && key("break", "Crashed, or failed and was resumed"),
    run.axis.folds.length > 0 && key("fold", "Idle, not to scale"),
  );
}

/** Thousands of rows would hold up the first sight of a run, so those that are out of sight follow frame by frame. */
function rowsToDraw(state, rows, chosen) {
  state.reach = Math.max(state.reach ?? 0, Math.max(rows.indexOf(chosen), 0) + FIRST_ROWS);
  return state.reach;
}

function drawMoreRows(state, update) {
  if (state.isGrowing) return;
  state.isGrowing = true;
  const grow = () => update({ isGrowing: false, reach: state.reach + ROWS_PER_FRAME });
  // The second frame begins once the first has been painted.
  requestAnimationFrame(() => requestAnimationFrame(grow));
}

function timelineView(run, selection) {
  const { chosen, wanted, search } = selection;
  const all = run.barsOf(null).length ? [null, ...run.rows] : run.rows;
  if (!all.length) return null;
  const wires = wiring(run, chosen);
  const rows = all.filter((row) => !search || search.rows.has(row));
  const shapes = [];
  const looks = { nested: run.rows.some((row) => row.depth > 0), dense: all.length > ROOMY_ROWS };
  return stateful("timeline", (state, update) => {
    const { zoom = 1 } = state;
    const reach = rowsToDraw(state, rows, chosen);
    const drawn = rows.slice(0, reach).map((row, index) => (shapes[index] ??= rowView(run, row, selection, wires)));
    const isPartial = drawn.length < rows.length;
    function zoomButton(sign, name, factor) {
      function onclick({ target }) {
        const view = target.closest(".card").querySelector(".timeline");
        const half = (view.clientWidth - view.querySelector(".ruler .track").offsetLeft) / 2;
        const middle = (view.scrollLeft + half) / zoom;
        const next = Math.min(Math.max(zoom * factor, 1), MAX_ZOOM);
        update({ zoom: next });
        view.scrollLeft = middle * next - half;
      }
      return el("button.zoom", { onclick, title: name, "aria-label": name }, sign);
    }
    const zooms = el(
      ".zooms",
      { "data-roving": true },
      zoomButton("−", "Zoom out", 0.5),
      zoomButton("+", "Zoom in", 2),
    );
    const grid = {
      class: looks,
      "data-roving": "grid",
      role: "group",
      "aria-busy": isPartial && "true",
      after: () => isPartial && drawMoreRows(state, update),
      "aria-label": "Timeline. The arrow keys move in it.",
    };
    return el(
      "section.card",
      el("header", el("h2", "Timeline"), searchBar(), zooms),
      el(".timeline", grid, el(".chart", { style: { "--zoom": zoom } }, scaleView(run, zoom), drawn)),
      search ? matchesView(run, search, wanted) : legendView(run),
    );
  });
}
