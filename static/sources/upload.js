// The browser holds the files between preview and import, so a preview must not outlive a change to the form.
"use strict";

{
  const form = document.querySelector("form.upload");
  const chooser = form.elements.files;
  const outcome = form.querySelector(".outcome");

  form.addEventListener("input", () => outcome.querySelector("button")?.parentElement.replaceChildren("The form has changed. Preview it again."));

  chooser.addEventListener("change", () => {
    outcome.replaceChildren();
    const { maxBytes, maxFiles } = chooser.dataset;
    const bytes = [...chooser.files].reduce((sum, file) => sum + file.size, 0);
    const isTooMuch = bytes > Number(maxBytes) || chooser.files.length > Number(maxFiles);
    chooser.setCustomValidity(isTooMuch ? `That is more than ${maxFiles} files or 16 MiB. Use "pilot import" for it.` : "");
    chooser.reportValidity();
  });

  // Most refusals point to an option that is folded away.
  form.addEventListener("htmx:afterSwap", () => {
    const more = form.querySelector("details");
    const flags = [...more.querySelectorAll("label > code")].map((flag) => flag.textContent);
    const refusals = [...outcome.querySelectorAll("[role=alert]")].map((refusal) => refusal.textContent).join(" ");
    const isNamed = [...outcome.querySelectorAll("[data-field]")].some(({ dataset }) => more.contains(form.elements[dataset.field] ?? null));
    if (isNamed || flags.some((flag) => refusals.includes(flag))) more.open = true;
  });
}
