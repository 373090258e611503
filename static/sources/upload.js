// The browser holds the files between preview and import, so a preview must not outlive a change to the form.
"use strict";

{
  const form = document.querySelector("form.upload");
  const chooser = form.elements.files;
  const outcome = form.querySelector(".outcome");
  const [typed, needed, more] = ["typed", "needed", "more"].map((id) => document.getElementById(id));
  let edits = 0; // an answer to an earlier state of the form is not shown
  let sent = {};
  let isOwed = false;
  let isAutomatic = false;

  form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "choosing" }));
  typed.open = Boolean(form.elements.map.value || form.elements.run_id.value);

  function preview() {
    isOwed = form.matches(".htmx-request");
    if (isOwed || !chooser.validity.valid) return;
    isAutomatic = true;
    form.requestSubmit(form.querySelector("button[value=preview]"));
  }

  form.addEventListener("input", () => {
    edits += 1;
    outcome.querySelector("button")?.parentElement.replaceChildren("The form has changed. Preview it again.");
  });

  chooser.addEventListener("change", () => {
    outcome.replaceChildren();
    const { maxBytes, maxFiles } = chooser.dataset;
    const bytes = [...chooser.files].reduce((sum, file) => sum + file.size, 0);
    const isTooMuch = bytes > Number(maxBytes) || chooser.files.length > Number(maxFiles);
    chooser.setCustomValidity(isTooMuch ? `That is more than ${maxFiles} files or 16 MiB. Use "pilot import" for it.` : "");
    chooser.reportValidity();
  });

  // Choosing a file of the same name again is no change to the browser, though the file may be mended.
  chooser.addEventListener("cancel", preview);

  form.addEventListener("change", ({ target }) => {
    const isRunId = target.name.startsWith("use_") && target.value === "run_id";
    if (isRunId) form.elements.pair_by?.replaceChildren(new Option("The column chosen as Run id", ""));
    preview();
  });

  form.addEventListener("htmx:configRequest", ({ detail }) => {
    sent = { edits, isAutomatic, isImport: detail.formData.get("intent") === "import" };
    isAutomatic = false;
  });

  form.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (sent.edits !== edits && !sent.isImport) detail.shouldSwap = false;
    Object.assign(sent, { top: scrollY });
  });

  form.addEventListener("htmx:afterRequest", () => isOwed && setTimeout(preview));

  // On the window, to come after the handler that scrolls to an outcome.
  window.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target !== outcome) return;
    const wanted = document.getElementById("choices").dataset.needed?.split(" ") ?? [];
    for (const label of form.querySelectorAll("label[data-option]")) {
      const isNeeded = wanted.includes(label.dataset.option) || label.control.value;
      if (label.contains(document.activeElement) || Boolean(isNeeded) === needed.contains(label)) continue;
      if (isNeeded) needed.append(label);
      else more.prepend(label);
    }
    // Most refusals point to an option that is folded away.
    const refusals = [...outcome.querySelectorAll("[role=alert]")].map((refusal) => refusal.textContent).join(" ");
    const named = [...outcome.querySelectorAll("[data-field]")].map(({ dataset }) => form.elements[dataset.field] ?? null);
    const hasLists = Boolean(form.querySelector("#choices table"));
    for (const fold of form.querySelectorAll("details")) {
      const flags = fold === typed && hasLists ? [] : [...fold.querySelectorAll("label > code")];
      if (named.some((input) => fold.contains(input)) || flags.some((flag) => refusals.includes(flag.textContent))) fold.open = true;
    }
    if (sent.isAutomatic) scrollTo(scrollX, sent.top);
  });
}
