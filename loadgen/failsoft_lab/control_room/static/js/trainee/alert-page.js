// One alert, with all that it takes to act: the likely cause, its switch, its charts, the runbook.

import { excerpt, shortTitle } from "../charts/board.js";
import { h, render } from "../dom.js";
import { span } from "../format.js";
import { icon } from "../icons.js";
import { watchNow } from "../now.js";
import { badge, card, heading } from "../parts.js";
import { load } from "../poll.js";
import { acknowledgement, alertTitle, kindOf, KINDS, labelChips } from "./alert-list.js";
import { runbook } from "./runbook.js";
import { suspects } from "./suspects.js";

const CHARTS = {
  "failsoft-overview": ["Errors by route", "p99 by route"],
  "failsoft-providers": ["Failed calls", "p99 as a share of the timeout"],
  "failsoft-degradation": ["Fallbacks by provider", "Age of the oldest job"],
  "failsoft-overload": ["Share shed by priority", "Shed by reason"],
  "failsoft-money": ["Age of the oldest pending payment", "Parked jobs by kind"],
};
const CHARTS_OF_A_PROVIDER = ["Calls by outcome", "Latency and timeout"];

export function showAlert({ root, subject: name, query, signal }) {
  const labels = Object.fromEntries(query);
  const [top, causes, charts] = [h("div"), h("div"), h("div", { class: "stack" })];
  const advice = h("section", { class: "card prose", "aria-label": "Runbook" });
  root.append(
    top,
    h(
      "div",
      { class: "columns wide-left" },
      h("div", { class: "stack" }, card("What the service sees", causes), charts),
      advice,
    ),
  );

  watchNow((now) => {
    const alert = now.alerts?.find(
      (candidate) =>
        candidate.name === name &&
        Object.entries(labels).every(([label, value]) => candidate.labels[label] === value),
    );
    const about = alert?.labels ?? labels;
    render(
      top,
      heading(
        [alertTitle(name), status(alert, now), labelChips(about)],
        alert?.description || alert?.summary,
        alert && acknowledgement(alert),
      ),
    );
    render(causes, suspects(about, now, alertTitle(name)));
  }, signal);

  load(`room/runbooks/${name}?${query}`, {
    signal,
    show(book) {
      render(advice, runbook(book));
      showCharts(charts, book.dashboard ?? "failsoft-overview", labels.provider, signal);
    },
  });
}

function status(alert, { alerts, at }) {
  if (!alerts) return badge("quiet", "unknown", "State unknown");
  if (!alert) return badge("good", "check", "Not firing");
  if (!alert.firing) return badge("quiet", "clock", "Pending");
  const { tone, icon: shape } = KINDS[kindOf(alert)];
  return badge(`${tone} solid`, shape, `Firing ${kindOf(alert)} · ${span(at - alert.since)}`);
}

function showCharts(parent, uid, provider, signal) {
  const query = () => (provider ? { "var-provider": provider } : {});
  const link = `#/dashboards/${uid}?${new URLSearchParams(query())}`;
  load("room/dashboards", {
    signal,
    show({ dashboards }) {
      const find = (wanted) => dashboards.find((dashboard) => dashboard.uid === wanted);
      if (provider)
        parent.append(excerpt(find("failsoft-providers"), CHARTS_OF_A_PROVIDER, { query, signal }));
      parent.append(
        excerpt(find(uid), CHARTS[uid], { signal }),
        h(
          "a",
          { class: "more", href: link },
          `Open the ${shortTitle(find(uid))} dashboard`,
          icon("arrow"),
        ),
      );
    },
  });
}
