// A browser will not send a file that changed on disk after it was chosen, and fails as if the network had.
"use strict";

document.addEventListener("htmx:confirm", async (event) => {
  const form = event.target;
  const inputs = [...form.querySelectorAll("input[type=file]")].filter((input) => input.files.length);
  if (!form.matches("form") || !inputs.length) return;
  event.preventDefault();
  for (const input of inputs) {
    try {
      await Promise.all([...input.files].map((file) => file.slice(0, 1).arrayBuffer()));
    } catch {
      const textContent = "The file has changed on disk since you chose it. Choose it again.";
      const notice = Object.assign(document.createElement("p"), { className: "notice warn", role: "alert", textContent });
      form.querySelector(".outcome").replaceChildren(notice);
      input.value = "";
      return input.focus();
    }
  }
  event.detail.issueRequest(true);
});
