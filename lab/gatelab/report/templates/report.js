"use strict";
// Users' text is only ever read from the page, and written back as text.
const tasks = [...document.querySelectorAll(".task")];
const [section, filters, saving] = ["tasks", "filters", "saving"].map((id) => document.getElementById(id));
const words = (task, name) => (task.dataset[name] ?? "").split(" ");
for (const element of document.querySelectorAll(".needs-script")) element.hidden = false;

// Finding tasks. The address holds the filters, so that a count can link to its tasks.

const searchable = new Map(tasks.map((task) => {
  const texts = [...task.querySelectorAll("summary, .message")].map((element) => element.textContent);
  return [task, [task.id, task.dataset.commits, task.dataset.author, ...texts].join(" ").toLowerCase()];
}));

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  const terms = chosen.text.toLowerCase().split(/\s+/);
  for (const task of tasks) {
    task.hidden = ["verdict", "code", "tag"].some((name) => chosen[name] && !words(task, name).includes(chosen[name]))
      || (chosen.live && !words(task, "tag").includes("live"))
      || terms.some((term) => !searchable.get(task).includes(term));
  }
  const count = tasks.filter((task) => !task.hidden).length;
  document.getElementById("shown").textContent = `Tasks shown: ${count.toLocaleString("en")} of ${tasks.length.toLocaleString("en")}, newest first.`;
}

function setFilters(parameters) {
  for (const name of ["text", "verdict", "code", "tag"]) filters.elements[name].value = parameters.get(name) ?? "";
  filters.elements.live.checked = parameters.has("live");
  applyFilters();
}

function show(task) {
  if (task.hidden) setFilters(new URLSearchParams());
  task.open = true;
  task.querySelector("summary").focus({ preventScroll: true });
  task.scrollIntoView();
}

function follow(address) {
  const target = address.slice(1);
  if (target.includes("=") || target === "all") {
    setFilters(new URLSearchParams(target));
    section.scrollIntoView();
  } else if (/^[0-9a-f]{7,}$/.test(target)) {
    const task = tasks.find((each) => [each.id, ...words(each, "commits")].some((id) => id.startsWith(target)));
    if (task) show(task);
  }
}

filters.addEventListener("input", () => {
  const chosen = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  history.replaceState(null, "", `#${chosen.toString() || "all"}`);
  applyFilters();
});
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("reset", () => {
  history.replaceState(null, "", "#all");
  setFilters(new URLSearchParams());
});
addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) follow(location.hash); // no `hashchange` would come
});

// Labelling. A draft is kept in the browser until a newer report shows that the store has a newer label.

const subjects = new Map([...document.querySelectorAll(".task, [data-finding]")].map(
  (element) => [`gatelab ${element.closest(".task").id} ${element.dataset.finding ?? ""}`, element],
));
const keys = new Map([...subjects].map(([key, element]) => [element, key]));
const drafts = new Map();
let isKept = true;

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    isKept = false; // some browsers deny it to a local file
  }
}

function setDraft(subject, label, reason) {
  const key = keys.get(subject);
  const draft = { label, reason, replaces: subject.dataset.labelled };
  label ? drafts.set(subject, draft) : drafts.delete(subject);
  withStorage((storage) => (label ? storage.setItem(key, JSON.stringify(draft)) : storage.removeItem(key)));
  if (subject.matches(".task")) subject.querySelector("summary").dataset.draft = label ?? "";
  const left = tasks.filter(isWaiting).length;
  document.getElementById("drafts").textContent = `${drafts.size} labelled here, ${left} left`;
  saving.hidden = !drafts.size;
}

const wanted = new Set(tasks.filter((task) => words(task, "tag").includes("to-label")));
const isWaiting = (task) => wanted.has(task) && !drafts.has(task);

function moveOn(task) {
  const index = tasks.indexOf(task);
  const next = [...tasks.slice(index + 1), ...tasks.slice(0, index)].find(isWaiting);
  task.open = false;
  next ? show(next) : saving.querySelector("button").focus();
}

function addForms(task) {
  if (task.querySelector("form")) return;
  for (const subject of [...task.querySelectorAll("[data-finding]"), task]) {
    const template = document.getElementById(subject === task ? "task-form" : "finding-form");
    const form = subject.appendChild(template.content.firstElementChild.cloneNode(true));
    const { label, reason } = form.elements;
    label.value = drafts.get(subject)?.label;
    if (reason) reason.value = drafts.get(subject)?.reason ?? "";
    form.addEventListener("input", () => setDraft(subject, label.value, reason?.value ?? ""));
    form.addEventListener("reset", () => setDraft(subject, ""));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      moveOn(task);
    });
  }
}

section.addEventListener("toggle", (event) => addForms(event.target), true);
section.addEventListener("keydown", (event) => {
  const task = event.target.closest(".task[open]");
  if (!task || event.target.name === "reason" || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  addForms(task);
  const choice = [...task.querySelectorAll(".labelling [name=label]")].find((each) => each.value[0] === event.key);
  if (!choice) return;
  choice.click();
  moveOn(task);
});

function cell(text) {
  const safe = /^('*\s*[=+\-@]|'*[\t\r])/.test(text) ? `'${text}` : text; // a spreadsheet would run it as a formula
  return `"${safe.replaceAll('"', '""')}"`;
}

saving.addEventListener("submit", (event) => {
  event.preventDefault();
  const rows = [...drafts].map(([subject, { label, reason }]) => [
    subject.closest(".task").id, label, saving.elements.by.value, "human", reason, subject.dataset.finding ?? "",
    section.dataset.seed,
  ]);
  const lines = ["commit,label,by,source,reason,finding,draw", ...rows.map((row) => row.map(cell).join(","))];
  const file = new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "labels.csv" }).click();
});
addEventListener("beforeunload", (event) => {
  if (drafts.size && !isKept) event.preventDefault();
});

withStorage((storage) => {
  for (const key of Object.keys(storage).filter((each) => subjects.has(each))) {
    const { label, reason, replaces } = JSON.parse(storage.getItem(key));
    setDraft(subjects.get(key), replaces === subjects.get(key).dataset.labelled ? label : "", reason);
  }
});
applyFilters();
follow(location.hash);
