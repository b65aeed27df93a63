// Recent degraded, failed and slow requests. The list holds still until it is refreshed.

import { h, render } from "../dom.js";
import { clock, seconds } from "../format.js";
import { icon } from "../icons.js";
import { badge, button, empty, heading } from "../parts.js";
import { load } from "../poll.js";
import { waterfall } from "./waterfall.js";

const RETRY_WHILE_EMPTY_MS = 2000;

export function showTraces({ root, signal }) {
  const list = h("div", { class: "card traces", role: "group", "aria-label": "Requests" });
  const detail = h("section", { class: "card", "aria-label": "Trace" });
  const filter = h("input", {
    type: "search",
    placeholder: "Route, provider or trace id",
    "aria-label": "Filter",
    oninput: draw,
  });
  let traces = [];
  let chosenId = null;
  let retry = null;
  root.append(
    heading(
      "Traces",
      "The latest requests that were degraded, failed or slow.",
      filter,
      button([icon("probe"), "Refresh"], refresh),
    ),
    h("div", { class: "columns wide-right" }, list, detail),
  );

  function refresh() {
    clearTimeout(retry);
    load("room/traces", {
      signal,
      show(answer) {
        traces = answer.traces;
        if (!traces.length) retry = setTimeout(refresh, RETRY_WHILE_EMPTY_MS);
        draw();
      },
      fail: () => render(list, empty("Not known while the service is away.")),
    });
  }

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const matching = traces.filter((trace) =>
      `${trace.name} ${trace.trace_id} ${trace.status} ${missing(trace)}`
        .toLowerCase()
        .includes(wanted),
    );
    const chosen = matching.find((trace) => trace.trace_id === chosenId) ?? matching[0];
    render(
      list,
      matching.length
        ? matching.map((trace) => listItem(trace, trace === chosen, choose))
        : empty(
            traces.length ? "No request matches." : "No request has been degraded, failed or slow.",
          ),
    );
    render(
      detail,
      chosen ? waterfall(chosen, verdict(chosen)) : empty("A request's spans are shown here."),
    );
  }

  function choose(trace) {
    chosenId = trace.trace_id;
    draw();
  }

  refresh();
}

const missing = ({ degraded }) => (degraded.length ? `without ${degraded.join(", ")}` : "");

function verdict({ status, degraded }) {
  if (status >= 500) return badge("bad", "cross", `Failed ${status}`);
  return degraded.length
    ? badge("warn", "warning", `Partial ${status}`)
    : badge("quiet", "clock", `Slow ${status}`);
}

const listItem = (trace, isChosen, choose) =>
  button(
    [
      h("strong", {}, trace.name),
      h("b", {}, seconds(trace.duration)),
      h("small", {}, [clock(trace.start), missing(trace)].filter(Boolean).join(" · ")),
      verdict(trace),
    ],
    () => choose(trace),
    { "data-key": trace.trace_id, "aria-pressed": String(isChosen) },
  );
