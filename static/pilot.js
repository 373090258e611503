// Conveniences only: every page works without this file.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const preference = (name) => localStorage.getItem(`pilot.${name}`) ?? "";

// Times and theme

const localTime = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });
const zoneName = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

function showTimes(root) {
  const isLocal = preference("zone") === "local";
  for (const element of all("time[datetime]", root)) {
    element.dataset.utc ??= element.textContent;
    const time = new Date(element.dateTime);
    element.textContent = isLocal
      ? `${localTime.format(time)} ${zoneName.formatToParts(time).at(-1).value}`
      : element.dataset.utc;
  }
}

for (const choice of all("[data-preference]")) {
  choice.value = preference(choice.dataset.preference);
  choice.addEventListener("change", () => {
    localStorage.setItem(`pilot.${choice.dataset.preference}`, choice.value);
    document.documentElement.dataset.theme = preference("theme");
    showTimes(document);
  });
}

// A box that scrolls sideways must be reachable by keyboard, also once it is unfolded, drawn or narrowed.
const boxes = new ResizeObserver((changes) => {
  for (const { target: box } of changes) {
    if (!box.isConnected) boxes.unobserve(box);
    else if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
});

function prepare(root) {
  showTimes(root);
  for (const box of all(".scroll, pre, step-graph", root)) boxes.observe(box);
}
prepare(document);
document.addEventListener("htmx:load", (event) => prepare(event.target));

// Buttons that copy or print

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-print]")) return print();
  if (!target.matches("button.copy, [data-copy]")) return;
  const source = target.dataset.copy ? document.getElementById(target.dataset.copy) : target.previousElementSibling;
  if (!navigator.clipboard) { // plain HTTP has none
    source.closest("details")?.toggleAttribute("open", true);
    source.scrollIntoView({ block: "nearest" });
    return getSelection().selectAllChildren(source);
  }
  await navigator.clipboard.writeText(source.textContent);
  target.classList.add("copied");
  setTimeout(() => target.classList.remove("copied"), 1200);
});

// A chart is one stop for Tab. The arrow keys walk its columns.

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".readings li") || event.altKey || event.metaKey) return;
  const { previousElementSibling, nextElementSibling, parentElement } = event.target;
  const next = {
    ArrowLeft: previousElementSibling,
    ArrowRight: nextElementSibling,
    Home: parentElement.firstElementChild,
    End: parentElement.lastElementChild,
  }[event.key];
  if (event.key === "Escape") event.target.blur();
  if (!next) return;
  event.preventDefault();
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
});

// Keys: / searches; j and k walk a table's rows, or follow a page's own [data-key] links.

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    return document.getElementById("search")?.focus();
  }
  const link = all("a[data-key]").find((candidate) => candidate.dataset.key === event.key);
  if (link) return link.click();
  const step = { j: 1, k: -1 }[event.key];
  if (!step) return;
  const rows = all("a.row");
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
});

// Forms

// One press sends a form once: neither a double click nor a second Enter sends it again.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[hx-post] button")) event.preventDefault();
}, true);
document.addEventListener("submit", (event) => {
  if (!event.target.matches(".htmx-request")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

// "All projects" and a choice of some rule each other out.
document.addEventListener("input", ({ target }) => {
  const choices = target.closest("fieldset.projects");
  if (!choices || !(target.checked || (target.type === "text" && target.value))) return;
  const others = target.name === "all_projects" ? "[name=projects]" : "[name=all_projects]";
  for (const box of all(others, choices)) box.checked = false;
});

// Refusals and failures

const trouble = document.getElementById("trouble");

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  trouble.hidden = Boolean(successful);
  if (successful) return;
  if (xhr.status === 401) {
    const link = Object.assign(document.createElement("a"), { href: location.href, textContent: "Sign in again" });
    trouble.replaceChildren("Your sign-in has expired. ", link);
  } else {
    const cause = xhr.status ? `The server answered ${xhr.status}.` : "The server cannot be reached.";
    trouble.textContent = `${cause} This page may be out of date; try again in a moment.`;
  }
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const form = target.closest("form");
  if (!form || !target.matches(".outcome")) return;
  const refused = all("[data-field]", target).map((problem) => problem.dataset.field.split(".").at(-1));
  for (const input of form.elements) input.ariaInvalid = input.name && refused.includes(input.name) ? "true" : null;
  // A refusal names a field by its key. The form has its own word for it.
  for (const problem of all("[data-field]:has(strong)", target)) {
    const label = form.elements.namedItem(problem.dataset.field.split(".").at(-1))?.labels?.[0];
    const words = label?.firstChild?.nodeType === Node.TEXT_NODE && label.firstChild.textContent.trim();
    if (words) problem.querySelector("strong").textContent = words;
  }
  form.querySelector("[aria-invalid]")?.focus();
  target.scrollIntoView({ block: "nearest" });
});

// A tab in the background, or a reader who is selecting text, is not refreshed.
document.addEventListener("htmx:beforeRequest", (event) => {
  const isPoll = event.target.getAttribute("hx-trigger")?.startsWith("every");
  if (isPoll && (document.hidden || !getSelection().isCollapsed)) event.preventDefault();
});
