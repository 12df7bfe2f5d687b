// Rate and backlog, since the page was opened.

const drawRate = chart("rate", [{ name: "accepted", tone: "accent" }, { name: "settled", tone: "good" }]);
const drawBacklog = chart("backlog", [{ name: "pending", tone: "warn" }, { name: "dead letters", tone: "bad" }]);

let lastReading = { at: 0, overviews: [] };

panels.push(() => {
  const [before, now] = [lastReading, { at: performance.now(), overviews: overviews() }];
  if (now.overviews.length === 0) return;
  lastReading = now;

  // Counters start again with a replica, so only readings of one run can be compared.
  const growth = (counter) => sum(now.overviews, (o) => {
    const earlier = before.overviews.find((e) => e.replica === o.replica && e.started_at === o.started_at);
    return earlier ? o.spool[counter] - earlier.spool[counter] : 0;
  });
  drawRate(["accepted_total", "settled_total"].map((counter) => (1000 * growth(counter)) / (now.at - before.at)));
  drawBacklog(["pending", "dead_letters"].map((gauge) => sum(now.overviews, (o) => o.spool[gauge])));
});
