// Says when part of the lab is away, so that an empty chart is never taken for a quiet one.

import { h, render } from "../dom.js";
import { icon } from "../icons.js";

export function showNotices({ refusal, away }) {
  const locked = refusal?.status === 401;
  document.body.classList.toggle("locked", locked);
  render(
    document.getElementById("notices"),
    locked &&
      notice(
        "This page needs the lab's link.",
        "Open the one that failsoft up printed: it carries the token.",
      ),
    refusal &&
      !locked &&
      notice("The lab is away.", "Is failsoft up still running? This page keeps trying."),
    away.service && notice("The service is away.", away.service),
    away.prometheus &&
      notice("Prometheus is away.", `There are no charts or alerts without it. ${away.prometheus}`),
  );
}

const notice = (title, detail) =>
  h("p", {}, icon("warning"), h("strong", {}, title), h("span", {}, detail));
