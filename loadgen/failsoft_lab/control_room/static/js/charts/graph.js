// A time series panel, with a legend whose values follow the shared cursor.

import { h, render } from "../dom.js";
import { button } from "../parts.js";
import { canvasColor } from "./colors.js";
import { formatter, lineStyle } from "./field.js";
import { axis, plotArea, rem } from "./plot.js";
import { swatch } from "./tooltip.js";

const BAND_OPACITY = 0.6;
const TICK_SECONDS = [
  0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300,
  900, 3600, 21600, 86400,
];
const HEADROOM = 1.08;
const LOWEST_CEILING = 0.002;
const LONGEST_UNSORTED_LEGEND = 4;

export function graph(panel, { onZoom, signal }) {
  const { custom, unit } = panel.fieldConfig.defaults;
  const stacked = custom.stacking.mode === "normal";
  const format = formatter(panel);
  const area = plotArea({ title: panel.title, rows, onCursor: drawLegend, onZoom, signal });
  const legend = h("div", { class: "legend" });
  let lines = [];
  let frame = null;
  let isolated = null;
  let drawnNames = null;

  const visible = () => lines.filter((line) => isolated === null || line.name === isolated);
  const valueAt = (line, index) => line.values.at(index ?? -1);
  const highestFirst = (some, index) =>
    some.toSorted((a, b) => (valueAt(b, index) ?? -1) - (valueAt(a, index) ?? -1));

  function rows(index) {
    return highestFirst(visible(), index)
      .filter((line) => valueAt(line, index) != null)
      .map((line) => ({ ...line, text: format(valueAt(line, index)) }));
  }

  function drawLegend(index) {
    // Its values change with the cursor, and a change of height would shake the plot.
    legend.style.height = index == null ? "" : legend.style.height || `${legend.offsetHeight}px`;
    // A long legend scrolls, so the highest come first; but not from under the viewer's hand.
    const inUse = legend.matches(":hover, :focus-within");
    const place = (line) =>
      [...legend.children].findIndex((entry) => entry.dataset.key === line.name);
    let ordered = lines;
    if (inUse) ordered = lines.toSorted((a, b) => place(a) - place(b));
    else if (lines.length > LONGEST_UNSORTED_LEGEND) ordered = highestFirst(lines, null);
    render(
      legend,
      ordered.map((line) =>
        button(
          [swatch(line), line.name, h("b", {}, format(valueAt(line, index)))],
          () => isolate(line.name),
          {
            "data-key": line.name,
            "aria-pressed": String(line.name === isolated),
            title: "Show only this",
          },
        ),
      ),
    );
  }

  function isolate(name) {
    isolated = isolated === name ? null : name;
    draw();
  }

  function draw() {
    const shown = visible();
    const names = shown.map((line) => line.name).join("\n");
    if (names !== drawnNames) area.clear();
    drawnNames = names;
    drawLegend(null);
    if (!shown.length) return;
    const columns = shown.map((line) => line.values);
    area.show([frame.times, ...(stacked ? stack(columns) : columns)], frame.marks, () =>
      options(shown),
    );
  }

  function options(shown) {
    return {
      scales: { y: { range: (_plot, _low, high) => [0, ceiling(high, unit)] } },
      yAxis: axis({
        size: 3.7 * rem(),
        space: 2 * rem(),
        ...(unit === "s" && { incrs: TICK_SECONDS }),
        values: (_plot, ticks) => ticks.map(format),
      }),
      series: [
        {},
        ...shown.map(({ color, dash }) => ({
          stroke: () => canvasColor(color),
          fill: stacked ? () => canvasColor(color, BAND_OPACITY) : null,
          // An empty band's edge would be painted over that of the band below.
          width: stacked ? 0 : (dash ? 0.7 : 0.85) * custom.lineWidth,
          dash: dash?.map((length) => length * devicePixelRatio),
          points: { show: false, filter: lonePoints, size: 3, fill: () => canvasColor(color) },
        })),
      ],
      bands: stacked
        ? shown.slice(1).map((_line, index) => ({ series: [index + 2, index + 1] }))
        : [],
    };
  }

  function update(series, nextFrame) {
    frame = nextFrame;
    lines = series.map((one, index) => ({ ...one, ...lineStyle(panel, one, index) }));
    if (!lines.some((line) => line.name === isolated)) isolated = null;
    draw();
  }

  return { elements: [area.element, legend], update };
}

function stack(columns) {
  let below = columns[0].map(() => 0);
  return columns.map(
    (values) => (below = values.map((value, index) => below[index] + (value ?? 0))),
  );
}

function ceiling(highest, unit) {
  if (!highest) return unit === "percentunit" ? 0.1 : 1;
  return Math.max(highest * HEADROOM, LOWEST_CEILING);
}

/** A value between two gaps has no line to show it. */
const lonePoints = (plot, series) =>
  plot.data[series].flatMap((value, index, values) =>
    value != null && values[index - 1] == null && values[index + 1] == null ? [index] : [],
  );
