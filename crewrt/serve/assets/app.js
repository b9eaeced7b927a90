// The frame of the server's pages, and which of them the address asks for.
// A page is { view(), title(), refresh?(), onaddress?(), close?() }.

const root = document.body.appendChild(document.createElement("div"));
const server = watch(
  () => request("targets"),
  () => 60,
);
const inbox = watch(
  () => request("questions?limit=50"),
  () => 5,
);

let page = null;
let pagePath = null;
let announcement = "";
let announcementTimer;

function announce(text) {
  announcement = text;
  clearTimeout(announcementTimer);
  if (text) announcementTimer = setTimeout(announce, 3000, "");
  redraw();
}

function refreshAll() {
  page.refresh?.();
  inbox.refresh();
}

function openPage(path) {
  if (path === "/new") return startPage();
  if (path === "/inbox") return inboxPage();
  if (!path.startsWith("/runs/")) return runsPage();
  const id = path.slice("/runs/".length);
  try {
    return runPage(decodeURIComponent(id));
  } catch {
    return runPage(id); // it was typed, with a bare percent sign
  }
}

function navigate() {
  const isFirst = page === null;
  if (address.path === pagePath) {
    page.onaddress?.();
    return redraw();
  }
  page?.close?.();
  [pagePath, page] = [address.path, openPage(address.path)];
  redraw();
  if (isFirst) return;
  scrollTo(0, 0);
  root.querySelector("main").focus({ preventScroll: true });
}

function barView(waiting) {
  const section = ["/new", "/inbox"].includes(pagePath) ? pagePath : "/";
  const link = (path, ...label) =>
    el("a", { key: path, href: `#${path}`, "aria-current": path === section && "page" }, label);
  const badge = waiting > 0 && el("span.badge", inbox.value.next ? `${waiting}+` : `${waiting}`);
  const isOpen = server.value && connection !== "signed out";
  const start = () => {
    if (canStart()) return el("a.button.primary", { href: "#/new" }, "New run");
    return !inbox.value?.questions.some((question) => question.can_answer) && pill("lapsed", "Read-only");
  };
  return el(
    "header.masthead",
    el("span.brand", el("span.mark", el("i"), el("i"), el("i")), el("b", "crewrt")),
    isOpen && [
      el("nav", { "aria-label": "Sections" }, link("/", "Runs"), link("/inbox", "Inbox", badge)),
      server.value.user.name && el("small.user", named(server.value.user.name)),
      start(),
    ],
  );
}

function contentView() {
  if (connection === "signed out") {
    const again = button("button.primary", () => location.reload(), "Sign in");
    return el(
      ".column.narrow",
      emptyState("You are signed out", el("p", "Your sign-in has ended, or the server has a new token."), again),
    );
  }
  return server.value ? page.view() : el(".column.narrow", pending(server));
}

function redraw() {
  const waiting = stillOpen(inbox.value?.questions ?? []).length;
  draw(
    root,
    barView(waiting),
    el(".lost", { role: "status" }, connection === "lost" && el("p", "The connection is lost. Trying again…")),
    el("main", { key: pagePath, tabindex: -1 }, contentView()),
    el(".toast", { role: "status" }, announcement && el("p", announcement)),
  );
  const title = `${waiting ? `(${waiting}) ` : ""}${joined(server.value && page.title(), "crewrt")}`;
  if (document.title !== title) document.title = title;
}

addEventListener("hashchange", navigate);
navigate();
