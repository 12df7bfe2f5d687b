// The messages of a group, and one message in full.

const pageSize = 10;
const shownBodyLength = 65_536;

const showList = table("list-messages", {
  key: (m) => m.id,
  empty: "No messages.",
  columns: [
    { title: "ID", kind: "name", cell: (m) => literal(m.id) },
    replicaColumn,
    { title: "Accepted", cell: (m) => ago(m.accepted_at) },
    { title: "Attempts", kind: "number", cell: (m) => formatCount(m.attempts) },
    { title: "Actions", kind: "actions", cell: (m) => button("Open", () => showMessage(m.id)) },
  ],
});

// A call's scan is bounded, so a page may be empty though more follow.
async function nextPage(filter, { replica, next }, signal) {
  for (;;) {
    const query = { ...filter, replica, limit: pageSize, ...(next && { after: next }) };
    const page = await call("GET", "messages", { query, signal });
    if (page.messages.length > 0 || !page.more) return page;
    next = page.next;
  }
}

function listMessages(group) {
  const more = byId("list-more");
  const signal = openDialog("list");
  const messages = [];
  let cursors = everyReplica();

  async function load() {
    more.disabled = true;
    const pages = await visit(cursors, (cursor) => nextPage(filterOf(group), cursor, signal));
    if (signal.aborted) return;
    messages.push(...pages.flatMap((page) => page.messages?.map((m) => ({ ...m, replica: page.replica })) ?? []));
    cursors = pages.filter((page) => page.more || page.error).map(({ replica, next }) => ({ replica, next }));
    showList(messages);
    update(byId("list-error"), failures(pages).join("; "));
    byId("list-messages").hidden = false;
    more.disabled = cursors.length === 0;
  }

  update(byId("list-title"), destination(group));
  update(byId("list-error"));
  byId("list-messages").hidden = true;
  more.addEventListener("click", load, { signal });
  load();
}

function statusFacts(m) {
  const facts = {
    "Status": badge(m.status, stateTones[m.status]),
    "Cause": m.reason && cause(m),
    "Destination": destination(m),
    "Caller": m.caller,
    "Idempotency key": m.idempotency_key && literal(m.idempotency_key),
    "Attempts": `${m.attempts}${m.maybe_duplicated ? ", and another copy may have reached a queue" : ""}`,
    "Accepted": m.accepted_at,
    "Due": m.deliver_at,
    "Settled": m.settled_at,
  };
  return el("dl", { class: "facts" }, Object.entries(facts).map(([name, value]) =>
    value && [el("dt", {}, name), el("dd", {}, value)]));
}

function envelopeParts({ body, body_base64, headers, properties }) {
  const part = (title, text) => [el("h3", {}, title), el("pre", { tabindex: 0 }, text)];
  const text = body ?? body_base64;
  return [
    part(body === undefined ? "Body, in base64" : "Body", text.slice(0, shownBodyLength)),
    text.length > shownBodyLength && aside(`The first ${formatCount(shownBodyLength)} of ${plural(text.length, "character")}.`),
    headers && part("Headers", JSON.stringify(headers, null, 2)),
    part("Properties", JSON.stringify(properties, null, 2)),
  ];
}

async function showMessage(id) {
  const path = `messages/${encodeURIComponent(id)}`;
  const details = byId("message-details");
  const repairs = ["replay", "discard"].map((action) => ({ action, trigger: byId(`message-${action}`) }));
  update(byId("message-title"), "Message ", literal(id));
  details.replaceChildren();
  for (const { trigger } of repairs) trigger.hidden = true;

  const signal = openDialog("message");
  try {
    const message = await call("GET", path, { signal });
    details.append(statusFacts(message));
    if (message.status === "acked") return; // its body is gone
    const envelope = await call("GET", `${path}/envelope`, { signal, reviver: exactNumbers });
    details.append(el("div", {}, envelopeParts(envelope)));
    for (const { action, trigger } of repairs) {
      trigger.hidden = message.status === "pending";
      trigger.addEventListener("click", () => repairMessage(action, message), { signal });
    }
  } catch (error) {
    if (!signal.aborted) details.append(el("p", { class: "bad", role: "alert" }, error.message));
  }
}

byId("lookup").addEventListener("submit", (event) => {
  event.preventDefault();
  showMessage(byId("lookup-id").value.trim());
});
