// Subscriptions, and the front of their dead-letter queues.

const subscriptionTones = { running: "good", starting: "warn", paused: "warn", down: "bad" };
const formatDepth = (depth) => (depth === null ? "?" : formatCount(depth));

const showSubscriptions = table("subscriptions", {
  key: (s) => [s.replica, s.name],
  columns: [
    replicaColumn,
    { title: "Name", kind: "name", cell: (s) => [s.name, aside([literal(s.queue), " → ", literal(s.endpoint)])] },
    { title: "State", kind: "wide", cell: (s) => [badge(s.state, subscriptionTones[s.state]), " ", ago(s.since), aside(s.error)] },
    { title: "Ready", kind: "number", cell: (s) => formatDepth(s.ready) },
    { title: "Handled", kind: "number", cell: (s) => formatCount(s.handled_total) },
    { title: "Retried", kind: "number", cell: (s) => formatCount(s.retried_total) },
    { title: "Dead letters", kind: "number", cell: (s) => formatDepth(s.dead_letters) },
    { title: "Actions", kind: "actions", cell: (s) => button("Peek", () => peekAt(s)) },
  ],
});

// The reviver keeps an envelope's numbers exact, and so wraps the others too.
const plainNumber = (value) => Number(JSON.stringify(value));

const peekedMessage = (m) =>
  el("details", {},
    el("summary", {}, literal(m.id, "(no ID)"), " ", literal(m.error, "(no error noted)")),
    el("p", {}, destination(m.envelope), `, ${plural(plainNumber(m.attempts), "attempt")}`, m.failed_at && [", ", ago(m.failed_at)]),
    envelopeParts(m.envelope));

async function peekAt({ name, dead_letter_queue }) {
  const path = `subscriptions/${encodeURIComponent(name)}`;
  const [details, confirm] = [byId("peek-messages"), byId("peek-redrive")];
  update(byId("peek-title"), "Dead letters in ", literal(dead_letter_queue));
  update(byId("peek-error"));
  details.replaceChildren();
  confirm.hidden = true;

  const signal = openDialog("peek");
  const complain = (error) => signal.aborted || update(byId("peek-error"), error.message);
  // No more are moved than were agreed to.
  async function redrive(limit) {
    confirm.disabled = true;
    const { moved } = await call("POST", `${path}/redrive`, { body: { limit } });
    closeDialogs();
    notify(`Moved ${plural(moved, "message")} back to the queue.`, "good");
    refreshSoon();
  }
  try {
    const page = await call("GET", `${path}/dead-letters`, { signal, reviver: exactNumbers });
    const total = plainNumber(page.total);
    const extent = total === 0 ? "There are none." : `The oldest ${page.messages.length} of ${formatCount(total)}.`;
    details.append(el("p", { class: "quiet" }, extent), ...page.messages.map(peekedMessage));
    Object.assign(confirm, { textContent: `Redrive ${plural(total, "message")}`, hidden: total === 0, disabled: false });
    confirm.addEventListener("click", () => redrive(total).catch(complain), { signal });
  } catch (error) {
    complain(error);
  }
}

panels.push(() => showSubscriptions(gather((o) => o.subscriptions)));
