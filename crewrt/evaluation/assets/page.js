const reports = JSON.parse(document.getElementById("reports").textContent);
const cases = [...document.querySelectorAll("details")];
const filters = [...document.querySelectorAll("[data-filter]")];
const search = document.querySelector("input");
const dialog = document.querySelector("dialog");

function narrow() {
  const mark = filters.find((button) => button.getAttribute("aria-pressed") === "true").dataset.filter;
  const words = search.value.trim().toLowerCase();
  for (const row of cases) {
    const isFound = !words || row.textContent.toLowerCase().includes(words);
    row.hidden = !(isFound && row.dataset.marks.split(" ").includes(mark));
  }
}

// The address names the open run, so that it can be linked to, and Back closes it.
function showRun() {
  const id = location.hash.slice(1);
  dialog.querySelector("iframe")?.remove();
  if (!Object.hasOwn(reports.runs, id)) return dialog.close();
  const [shell, data] = reports.runs[id];
  const [head, tail] = reports.shells[shell];
  const frame = document.createElement("iframe");
  frame.title = "The run's report";
  frame.sandbox = "allow-scripts";
  frame.srcdoc = head + data + tail;
  dialog.querySelector("code").textContent = id;
  dialog.append(frame);
  if (!dialog.open) dialog.showModal();
}

for (const button of filters) {
  button.addEventListener("click", () => {
    for (const other of filters) other.setAttribute("aria-pressed", other === button);
    narrow();
  });
}
search.addEventListener("input", narrow);
dialog.querySelector("button").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => history.replaceState(null, "", location.pathname + location.search));
addEventListener("hashchange", showRun);
showRun();
