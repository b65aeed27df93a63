// A drill's progress while it runs, and its figures and checks afterwards.

import { h } from "../dom.js";
import { count, span } from "../format.js";
import { badge, button, empty, row, table } from "../parts.js";
import { act } from "../toast.js";
import { alertTitle } from "../trainee/alert-list.js";

const STATES = {
  running: ["info", "play", "Running"],
  stopped: ["quiet", "idle", "Stopped"],
  error: ["bad", "cross", "Could not run"],
  passed: ["good", "check", "Held"],
  failed: ["bad", "cross", "Did not hold"],
  inconclusive: ["warn", "unknown", "Inconclusive"],
};
const COUNTS = ["offered", "good", "shed", "late", "failed"];

export function drillRun({ state, drill: name, progress, result, error }, drill) {
  if (state === "idle") return empty("Choose a drill to run.");
  const running = state === "running";
  return [
    h("h2", {}, name, badge(...STATES[state === "finished" ? result.verdict : state])),
    running &&
      button("Stop", () => act("The drill is stopped.", "DELETE", "drills/run"), {
        class: "small corner",
      }),
    drill && h("p", {}, drill.teaches),
    running && (progress ? progressView(progress) : h("progress", { "aria-label": "Starting" })),
    error && h("p", { class: "problem" }, error),
    result && resultView(result),
  ];
}

const progressView = (progress) => [
  h(
    "p",
    { class: "phase" },
    h(
      "strong",
      {},
      `${progress.side === "with" ? "With" : "Without"} the defenses: ${progress.phase}`,
    ),
    h("span", {}, `${span(progress.elapsed)} of ${span(progress.total)}`),
  ),
  h("progress", { value: progress.elapsed, max: progress.total, "aria-label": "Progress" }),
  h(
    "dl",
    {},
    COUNTS.map((name) => h("div", {}, h("dt", {}, name), h("dd", {}, count(progress[name])))),
  ),
  h(
    "p",
    { class: "tools" },
    progress.alerts.map((name) => badge("warn", "bell", alertTitle(name))),
  ),
];

const resultView = ({ table: figures, checks, notes }) => [
  notes.map((note) => h("p", {}, note)),
  table(
    ["Figure", "Without", "With"],
    figures.map((line) => row(line.name, line.name, line.without ?? "–", line.with ?? "–")),
  ),
  table(
    ["Check", "Run", "Measured", "Expected", ""],
    checks.map(({ name, side, shown, expected, passed }, index) =>
      row(
        index,
        name,
        side,
        shown,
        expected,
        passed ? badge("good bare", "check", "Held") : badge("bad", "cross", "Failed"),
      ),
    ),
  ),
];
