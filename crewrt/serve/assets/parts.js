// What the server's pages have in common.

const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const AGES = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

const runHref = (id) => `#/${runPath(id)}`;
const runLink = (id) => el("a", { href: runHref(id) }, named(id));
const titleOf = (name) => server.value.targets.find((target) => target.name === name)?.title ?? name;
const canStart = () => server.value.targets.length > 0;

function fromNow(time) {
  const seconds = time - Date.now() / 1000;
  const unit = AGES.find(([, size]) => Math.abs(seconds) >= size);
  let text = seconds > 5 ? "in under a minute" : "just now";
  if (unit) text = RELATIVE.format(Math.trunc(seconds / unit[1]), unit[0]);
  return el("time", { title: moment(time) }, text);
}

const pageHeading = (title, ...more) => el("header.heading-line", el("h1", title), more);
const emptyState = (title, ...content) => el("section.card.empty", el("h2", title), content);
const problemView = (message) => message && el("p.problem", { role: "alert" }, message);

/** What stands in for something that has not been loaded. */
function pending({ error }) {
  if (!error || error.status === 0) return el("p.loading", { role: "status" }, "Loading…");
  return emptyState(
    error.status === 404 ? "Not found" : "This cannot be shown",
    el("p", error.message),
    el("a", { href: "#/" }, "All runs"),
  );
}

/** Links to the next page of a list, and back to its first. */
function cursorLinks(next, [firstLabel, nextLabel]) {
  const link = (label, after) => el("a.button", { key: label, href: address.with({ after }) }, label);
  return el(".cursors", address.params.has("after") && link(firstLabel, null), next && link(nextLabel, next));
}

/** A page that shows one list from the server, chosen by the address. It keeps the old list until the new one comes. */
function listPage(path, names, view) {
  const query = () => `${new URLSearchParams([...address.params].filter(([name]) => names.includes(name)))}`;
  const list = watch(
    () => request(`${path}?${query()}`),
    () => 3,
  );
  return { view: () => view(list), refresh: list.refresh, onaddress: list.refresh, close: list.close };
}
