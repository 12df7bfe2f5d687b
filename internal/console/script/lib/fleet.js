// The fleet is the last reading of every replica: {replica, overview}, or {replica, error}.
let fleet = [];

// Each panel is a function that shows its part of the fleet, called after every reading.
const panels = [];

const overviews = () => fleet.flatMap(({ overview }) => overview ?? []);
const severalReplicas = () => fleet.length > 1;
const replicaColumn = { title: "Replica", cell: (item) => item.replica, when: severalReplicas };

// Joins a list from every overview, and names the replica in each item.
const gather = (list) => overviews().flatMap((o) => list(o).map((item) => ({ ...item, replica: o.replica })));

// Runs work for each {replica, ...} side by side, and adds to each what it returns, or its error.
const visit = (targets, work) =>
  Promise.all(targets.map((target) =>
    work(target).then((result) => ({ ...target, ...result }), (error) => ({ ...target, error }))));

const everyReplica = () => fleet.map(({ replica }) => ({ replica }));
const fromReplica = (replica, text) => (severalReplicas() ? `${replica}: ${text}` : text);
const failures = (visits) =>
  visits.filter(({ error }) => error).map(({ replica, error }) => fromReplica(replica, error.message));

async function readFleet() {
  const patience = () => AbortSignal.timeout(5000);
  const { replicas } = await call("GET", "replicas", { signal: patience() });
  fleet = await visit(replicas.map(({ name }) => ({ replica: name })), async ({ replica }) => ({
    overview: await call("GET", "overview", { query: { replica }, signal: patience() }),
  }));
}
