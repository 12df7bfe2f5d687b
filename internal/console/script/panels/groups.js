// Dead letters and waiting messages, grouped by cause over all replicas.

// Returns the API's filter for a group's messages.
const filterOf = ({ status, caller, exchange, routing_key, reason }) =>
  ({ status, caller, exchange, routing_key, ...(reason && { reason: reason.code }) });

function mergedGroups(census) {
  const groups = gather((o) => census(o).groups.map((group) => ({ ...group, estimated: census(o).estimated })));
  return [...Map.groupBy(groups, (group) => JSON.stringify(filterOf(group))).values()]
    .map((parts) => ({
      ...parts.reduce((a, b) => (Date.parse(b.since) < Date.parse(a.since) ? b : a)),
      count: sum(parts, (part) => part.count),
      estimated: parts.some((part) => part.estimated),
    }))
    .sort((a, b) => b.count - a.count);
}

const groupTable = (id, empty, actions) => table(id, {
  key: filterOf,
  empty,
  columns: [
    { title: "Messages", kind: "number", cell: (g) => el("b", {}, g.estimated && "≈ ", formatCount(g.count)) },
    { title: "Destination", kind: "name", cell: (g) => [destination(g), aside(g.caller && `from ${g.caller}`)] },
    { title: "Cause", kind: "wide", cell: cause },
    { title: "Since", cell: (g) => ago(g.since) },
    { title: "Actions", kind: "actions", cell: (g) => [button("Inspect", () => listMessages(g)), actions(g)] },
  ],
});

const showWaiting = groupTable("waiting", "Nothing is waiting.", () => []);
const showDead = groupTable("dead", "There are none.", (group) => [
  button("Replay…", () => repairGroup("replay", group)),
  button("Discard…", () => repairGroup("discard", group)),
]);

panels.push(() => {
  showWaiting(mergedGroups((o) => o.pending));
  showDead(mergedGroups((o) => o.dead));
});
