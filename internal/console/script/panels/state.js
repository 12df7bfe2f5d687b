// Brokers, pauses, bulk jobs and replicas.

const brokerTones = { connected: "good", blocked: "warn", down: "bad" };

const showBrokers = table("brokers", {
  key: (b) => [b.replica, b.address],
  empty: "Not known.",
  columns: [
    replicaColumn,
    { title: "Address", cell: (b) => literal(b.address) },
    { title: "State", kind: "wide", cell: (b) => [badge(b.state, brokerTones[b.state]), " ", b.error, aside(b.hint)] },
    { title: "Since", cell: (b) => ago(b.since) },
    { title: "Open", kind: "number", cell: (b) => plural(b.connections, "connection") },
  ],
});

const showPauses = table("pauses", {
  key: (p) => [p.replica, p.exchange, p.routing_key],
  columns: [
    replicaColumn,
    { title: "Destination", kind: "name", cell: (p) => (p.exchange === undefined ? "Everything" : destination(p)) },
    { title: "Since", cell: (p) => ago(p.since) },
  ],
});

const showJobs = table("jobs", {
  key: (j) => [j.replica, j.action, j.started_at],
  columns: [
    replicaColumn,
    { title: "Action", cell: (j) => j.action },
    { title: "Progress", kind: "wide", cell: (j) => el("progress", { max: j.total, value: j.scanned, "aria-label": j.action }) },
    { title: "Done", kind: "number", cell: (j) => plural(j.matched, "message") },
    { title: "Started", cell: (j) => ago(j.started_at) },
  ],
});

function replicaState({ overview }) {
  if (!overview) return badge("unreachable", "bad");
  if (overview.safe_to_remove) return badge("safe to remove", "accent");
  return overview.draining ? badge("draining", "warn") : badge("serving", "good");
}

const showReplicas = table("replicas", {
  key: (r) => r.replica,
  columns: [
    replicaColumn,
    { title: "State", cell: replicaState },
    { title: "Version", cell: ({ overview: o }) => o?.version },
    { title: "Started", cell: ({ overview: o }) => o && ago(o.started_at) },
    { title: "Pending", kind: "number", cell: ({ overview: o }) => o && formatCount(o.spool.pending) },
    { title: "Dead letters", kind: "number", cell: ({ overview: o }) => o && formatCount(o.spool.dead_letters) },
    { title: "Spool", kind: "number", cell: ({ overview: o }) => o && formatFill(o.spool) },
  ],
});

panels.push(() => {
  showBrokers(gather((o) => o.brokers));
  showPauses(gather((o) => o.pauses));
  showJobs(gather((o) => o.jobs));
  showReplicas(severalReplicas() ? fleet : []);
});
