// Shows the page that the address names: `#/PATH/SUBJECT?QUERY`.

import { h } from "../dom.js";
import { heading } from "../parts.js";

export function address() {
  // This is the form of an alert's runbook_url.
  if (location.hash.startsWith("#runbook="))
    history.replaceState(null, "", location.hash.replace("runbook=", "/alerts/"));
  const [place, query] = location.hash.slice(1).split("?");
  const [, path = "", subject] = place.split("/");
  return { path, subject, query: new URLSearchParams(query) };
}

/** A page is `{path, title, show({root, subject, query, signal})}`. `signal` aborts on leaving. */
export function route(pages) {
  const main = document.getElementById("page");
  let visit = new AbortController();

  function open() {
    visit.abort();
    visit = new AbortController();
    const { path, subject, query } = address();
    const page = pages.find((candidate) => candidate.path === path);
    const root = h("div", { class: "stack" });
    main.replaceChildren(root);
    scrollTo(0, 0);
    if (page) page.show({ root, subject, query, signal: visit.signal });
    else root.append(heading("No such page", "Choose one from the bar above."));
  }

  addEventListener("hashchange", () => {
    open();
    main.focus({ preventScroll: true });
  });
  open();
}
