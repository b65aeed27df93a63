// Flips a kill switch, always with a reason.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { button, field, select } from "../parts.js";
import { unlessWatching } from "../seat.js";
import { toast } from "../toast.js";

const DURATIONS = [
  ["", "Until someone switches it on"],
  [120, "2 minutes"],
  [600, "10 minutes"],
  [3600, "1 hour"],
];

/** `reason` is offered to whoever switches it off. */
export function switchButton(flag, { reason = "", label = "" } = {}) {
  const action = flag.enabled ? "Switch off" : "Switch on";
  return button(
    [icon("power"), `${action} ${label}`.trim()],
    () => confirm(flag, action, flag.enabled ? reason : ""),
    {
      class: flag.enabled ? "small" : "small primary",
      "aria-label": `${action} ${flag.name}`,
      ...unlessWatching(),
    },
  );
}

function confirm({ name, enabled, description }, action, reason) {
  const why = h("input", {
    name: "reason",
    value: reason,
    required: enabled,
    maxlength: 200,
    autocomplete: "off",
  });
  ask({
    title: `${action} ${name}?`,
    lead: enabled ? description : "This takes effect at once, on every replica.",
    fields: [
      field(enabled ? "Reason" : "Reason (optional)", why, "The next person on call will read it."),
      enabled && field("For how long", select({ name: "ttl" }, DURATIONS)),
    ],
    action,
    danger: enabled,
    async submit(values) {
      await call("PUT", `room/flags/${encodeURIComponent(name)}`, {
        enabled: !enabled,
        reason: values.reason,
        ttl_seconds: Number(values.ttl) || null,
      });
      toast(`${name} is ${enabled ? "off" : "on"}.`);
    },
  });
}
