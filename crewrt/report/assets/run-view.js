// One run, as `crewrt show --html` and `crewrt serve` both show it. Draw it again with newer data at any time.

/** Chooses a row, or the run itself if that is null, and an entry in it. */
function select(row, entryId = null) {
  const hash = address.with({ task: row?.key ?? "", at: entryId });
  const main = document.querySelector(".workspace");
  main.isAsked = true;
  main.drawn = null; // choosing the same again still scrolls to it
  address.go(hash);
}

/** What the address chooses. If nothing, a run that has stopped opens where it stands. */
function selectionOf(run) {
  const { params } = address;
  const wanted = run.entriesById.get(params.get("at")) ?? null;
  let chosen = null;
  if (wanted) chosen = wanted.row;
  else if (params.has("task")) chosen = run.rows.find((row) => row.key === params.get("task")) ?? null;
  else if (!["completed", "running", "queued"].includes(run.status)) chosen = standing(run)?.row ?? null;
  return { chosen, wanted, search: searchOf(run) };
}

/** Scrolls `box`, and not the page, until `node` is in sight in it. */
function scrollWithin(box, node) {
  const [outer, inner] = [box.getBoundingClientRect(), node.getBoundingClientRect()];
  if (inner.top < outer.top + 24 || inner.bottom > outer.bottom) {
    box.scrollTop += inner.top - outer.top - Math.max((outer.height - inner.height) / 2, 24);
  }
}

/** Brings a new selection into sight. The page itself moves only if the reader asked for it. */
function reveal(main, { chosen, wanted }) {
  const selected = `${chosen?.key} ${wanted?.id}`;
  const { isAsked, selected: before } = main;
  Object.assign(main, { selected, isAsked: false });
  if (selected === before && !isAsked) return;
  const [panel, row, found] = [".panel", ".row.chosen", ".panel .found"].map((kind) => main.querySelector(kind));
  if (row) scrollWithin(row.closest(".timeline"), row);
  if (found) scrollWithin(panel, found);
  else if (before) panel.scrollTop = 0;
  if (!isAsked) return;
  const isBelow = getComputedStyle(panel).position === "static";
  (found ?? panel.querySelector("header")).scrollIntoView({ block: isBelow ? "start" : "nearest" });
  // The button that was pressed may have gone with the panel's old content.
  if (isBelow || document.activeElement === document.body) panel.focus({ preventScroll: true });
}

function workspaceView(run, host) {
  const selection = selectionOf(run);
  run.ranking ??= rankingView(run);
  function after(main) {
    reveal(main, selection);
    highlight(main, selection.search?.query);
  }
  const panel = panelView({ run, runLink: host.runLink, ...selection });
  return el(".workspace", { after }, timelineView(run, selection), panel, run.ranking);
}

/**
 * `run` comes from `readRun`. `host` is what the page around it adds: `runLink(id)`, and if it `isLive`, the run's `title` and
 * `status`, its `actions`, whether it `canResume`, forms for its `questions`, and its `activity`.
 */
function runView(run, host) {
  if (run.shown?.hash !== location.hash) run.shown = { hash: location.hash, workspace: workspaceView(run, host) };
  run.figures ??= figuresView(run);
  return [
    el("header.top", titleView(run, host), run.figures),
    noticesView(run, host),
    host.activity,
    run.shown.workspace,
  ];
}
