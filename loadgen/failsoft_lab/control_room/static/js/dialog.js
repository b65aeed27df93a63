// A modal form. It stays open, and says why, when the lab refuses what was entered.

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { button } from "./parts.js";
import { refreshAll } from "./poll.js";

/** `submit` gets the form's values by name. */
export function ask({ title, lead, fields, action, danger = false, wide = false, submit }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: danger ? "danger" : "primary" }, action);
  const dialog = h(
    "dialog",
    { class: wide && "wide", "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit },
      h("h2", { id: "dialog-title" }, title),
      lead && h("p", {}, lead),
      fields,
      problem,
      h(
        "div",
        { class: "tools" },
        button("Cancel", () => dialog.close()),
        confirm,
      ),
    ),
  );

  let waiting = false;

  async function onsubmit(event) {
    event.preventDefault();
    if (waiting) return;
    waiting = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      refreshAll();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problem.textContent = error.message;
    } finally {
      waiting = false;
    }
  }

  document.body.append(dialog);
  dialog.showModal();
}
