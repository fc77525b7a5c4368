// Each plot's description follows it, as JSON. It is drawn when it shows, at the width that it then has.
const OPTIONS = { displayModeBar: false, typesetMath: false };
// A browser does not say how wide its paper is until too late. These fit A4 and Letter, and print.css has them too.
const PRINTED = { whole: 690, half: 337 };
let printing = false;

// A trace with only these of its points.
function subset(part, keep) {
  if (Array.isArray(part)) return part.length === keep.length ? part.filter((_, index) => keep[index]) : part;
  if (part === null || typeof part !== "object") return part;
  return Object.fromEntries(Object.entries(part).map(([key, inner]) => [key, subset(inner, keep)]));
}

// Of a figure whose rows run down the page: those that pass the filters, closed up.
function closedUp({ data, layout, rows: { groups, point, gap } }) {
  const moved = new Map();
  const annotations = [];
  let depth = 0;
  groups.forEach(({ name, points }, index) => {
    const rows = points.filter(([, id]) => resultPasses(id));
    if (!rows.length) return;
    annotations.push({ ...layout.annotations[index], y: depth + name / 2 });
    rows.forEach(([y], row) => moved.set(y, depth + name + (row + 0.5) * point));
    depth += name + rows.length * point + gap;
  });
  const traces = data.map((trace) => subset(trace, trace.y.map((y) => moved.has(y))));
  return {
    data: traces.map((trace) => ({ ...trace, y: trace.y.map((y) => moved.get(y)) })),
    layout: { ...layout, annotations, height: depth + layout.margin.t, yaxis: { ...layout.yaxis, range: [depth, 0] } },
  };
}

// Any other figure is filtered line by line, and keeps its single points: they are there to be compared.
function filtered(spec) {
  if (spec.rows) return closedUp(spec);
  const isHidden = (trace) => trace.mode === "lines" && trace.customdata && !resultPasses(trace.customdata[0]?.[0]);
  return { ...spec, data: spec.data.filter((trace) => !isHidden(trace)) };
}

function draw(plot) {
  const isHalf = plot.closest(".figures")?.children.length > 1;
  const width = printing ? PRINTED[isHalf ? "half" : "whole"] : plot.clientWidth;
  const isFiltered = main.contains(plot);
  const drawnFor = `${width} ${isFiltered ? passing : ""}`;
  if (!width || plot.drawnFor === drawnFor) return;
  plot.drawnFor = drawnFor;
  const spec = JSON.parse(plot.nextElementSibling.textContent);
  const { data, layout } = isFiltered ? filtered(spec) : spec;
  const shown = data.filter((trace) => trace.y?.length !== 0);
  plot.series = { all: spec.data.map((trace) => trace.name), shown: shown.map((trace) => trace.name) };
  plot.style.height = `${layout.height}px`;
  return Plotly.newPlot(plot, shown, { ...layout, width }, OPTIONS).then(() => {
    plot.on("plotly_click", ({ points: [{ customdata }] }) => follow(customdata ? addressOf(customdata) : plot.dataset.of));
  });
}

function addressOf(ids) {
  return `${evidence.runPages?.replace("{}", evidence.runs[ids[0]]) ?? ""}#result-${ids.join("-")}`;
}

// A legend leaves out the series that the filters have taken from all its figures.
function filterLegend(legend) {
  const plots = [...legend.parentElement.querySelectorAll(".plot")].filter((plot) => plot.series);
  const left = plots.filter((plot) => !plot.closest(".filtered"));
  for (const key of legend.children) {
    const has = (which) => (plot) => plot.series[which].includes(key.dataset.series);
    hide(key, plots.some(has("all")) && !left.some(has("shown")));
  }
}

function drawVisible() {
  const out = "details:not([open]) *, [hidden] *, .filtered *, .answer-only main *";
  const drawings = [...document.querySelectorAll(`.plot:not(${out})`)].map(draw);
  main.querySelectorAll(".legend").forEach(filterLegend);
  return Promise.all(drawings);
}
