// A browser keeps a page that was left, with all that was typed, for its Back button.
"use strict";

addEventListener("pagehide", () => document.querySelector("[name=objective_text]")?.form.reset());
