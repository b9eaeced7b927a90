// The page that `crewrt show --html` writes: one run, from the data inside it.

const savedRun = readRun(JSON.parse(document.getElementById("data").textContent));
const root = document.body.appendChild(document.createElement("main"));
const redraw = () => draw(root, runView(savedRun, { runLink: named }));

document.title = `${savedRun.record.crew} · run ${savedRun.record.id}`;
addEventListener("hashchange", redraw);
redraw();
