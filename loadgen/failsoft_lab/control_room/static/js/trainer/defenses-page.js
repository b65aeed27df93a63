// Takes one defense away at a time, to show what it was doing.

import { h, render } from "../dom.js";
import { clock } from "../format.js";
import { badge, button, empty, heading, row, table } from "../parts.js";
import { poll } from "../poll.js";
import { act } from "../toast.js";

export function showDefenses({ root, signal }) {
  const list = h("div", { class: "card switches" });
  root.append(
    heading(
      "Defenses",
      "Each can be replaced by what an ordinary team would have written. It comes back by itself within an hour.",
    ),
    list,
  );
  poll("trainer/defenses", {
    everyMs: 2000,
    signal,
    show: ({ defenses }) =>
      render(list, table(["Defense", "State", "Without it", ""], defenses.map(defenseRow))),
    fail: (refusal) => render(list, empty(refusal.message)),
  });
}

function defenseRow({ name, enabled, description, expires_at: expiresAt }) {
  const action = enabled ? "Take away" : "Put back";
  const flip = () =>
    act(`${name} is ${enabled ? "off" : "on"}.`, "PUT", `trainer/defenses/${name}`, {
      enabled: !enabled,
      reason: "From the control room",
    });
  return row(
    name,
    name,
    enabled
      ? badge("good bare", "check", "On")
      : badge("bad solid", "power", `Off until ${clock(expiresAt)}`),
    description,
    button(action, flip, {
      class: enabled ? "small" : "small primary",
      "aria-label": `${action} ${name}`,
    }),
  );
}
