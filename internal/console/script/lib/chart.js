const chartSpan = { least: 20_000, most: 600_000 };

// Returns a function that adds a value to each series, {name, tone}, and redraws the chart.
function chart(id, series) {
  let samples = [];
  return (values) => {
    const now = Date.now();
    samples = [...samples.filter(({ at }) => now - at <= chartSpan.most), { at: now, values }];
    const span = Math.max(now - samples[0].at, chartSpan.least);
    const top = roundUp(Math.max(...samples.flatMap((sample) => sample.values)));
    const points = (i) => samples.map((s) => `${100 - (100 * (now - s.at)) / span},${100 - (100 * s.values[i]) / top}`);

    update(byId(id),
      el("p", { class: "legend" }, series.map(({ name, tone }, i) =>
        el("span", { class: tone }, `${i === 0 ? "━" : "┅"} ${name} `, el("b", {}, formatCount(values[i]))))),
      aside(formatCount(top)),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        svg("path", { d: "M0 0H100M0 50H100M0 100H100" }),
        series.map(({ tone }, i) => svg("polyline", { class: tone, points: points(i).join(" ") }))),
      el("div", { class: "axis" }, aside(`${formatDuration(span / 1000)} ago`), aside("now")));
  };
}

// Returns the next of 10, 20, 50, 100, 200…
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 10)));
  return power * [1, 2, 5, 10].find((step) => step * power >= n);
}
