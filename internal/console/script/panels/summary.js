// What is wrong, and the totals.

function showProblems(problems) {
  const verdict = problems.length === 0 ? "All is well" : plural(problems.length, "problem");
  update(byId("verdict"), verdict);
  update(byId("problems"), problems.map((problem) => el("li", {}, reveal(problem))));
  document.title = `${verdict} · Spoolgate`;
}

panels.push(() => showProblems([
  ...failures(fleet),
  ...overviews().flatMap((o) => o.problems.map((problem) => fromReplica(o.replica, problem))),
]));

// Receipts make way for messages, so they do not count towards a full spool.
const heldBytes = (spool) => Math.max(spool.used_bytes - spool.receipt_bytes, 0);
const fill = (spool) => heldBytes(spool) / spool.max_bytes;
const formatFill = (spool) => `${Math.round(100 * fill(spool))}%`;

panels.push(() => {
  const [first] = overviews();
  if (!first) return;
  update(byId("identity"), `${severalReplicas() ? plural(fleet.length, "replica") : first.replica} · vhost ${first.vhost}`);

  const spools = overviews().map((o) => o.spool);
  const fullest = spools.reduce((a, b) => (fill(b) > fill(a) ? b : a));
  const untilFull = Math.min(...spools.map((s) => s.seconds_until_full ?? Infinity));
  const figure = (name, value, note) => el("div", {}, el("dt", {}, name), el("dd", {}, value, aside(note)));
  const total = (field) => sum(spools, (s) => s[field]);
  update(byId("figures"),
    figure("Pending", formatCount(total("pending")), formatBytes(total("pending_bytes"))),
    figure("Longest wait", formatDuration(Math.max(...spools.map((s) => s.oldest_pending_seconds))), "since it was due"),
    figure("Dead letters", formatCount(total("dead_letters")), formatBytes(total("dead_letter_bytes"))),
    figure(severalReplicas() ? "Fullest spool" : "Spool", formatFill(fullest),
      `${formatBytes(heldBytes(fullest))} of ${formatBytes(fullest.max_bytes)}`),
    untilFull === Infinity
      ? figure("Full in", "–", "not growing")
      : figure("Full in", formatDuration(untilFull), "at the last minute's rate"));
});
