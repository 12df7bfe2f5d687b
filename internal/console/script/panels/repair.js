// Replay and discard, of one dead letter or of a group.

const repairWords = {
  replay: { verb: "Replay", done: "Replayed" },
  discard: { verb: "Discard", done: "Discarded" },
};

function repairMessage(action, message) {
  const path = `messages/${message.id}`;
  repair(action, message, {
    count: async () => [{ matched: 1 }],
    run: (_, to) => (action === "replay" ? call("POST", `${path}/replay`, { body: { to } }) : call("DELETE", path))
      .then(() => ({ matched: 1 })),
  });
}

function repairGroup(action, group) {
  const bulk = (replica, body, signal) => call("POST", `dead-letters/${action}`, { query: { replica }, body, signal });
  repair(action, group, {
    canWiden: true,
    count(anyKey, signal) {
      const filter = { ...filterOf(group), ...(anyKey && { routing_key: undefined }) };
      return visit(everyReplica(), async ({ replica }) =>
        ({ filter, ...(await bulk(replica, { ...filter, dry_run: true }, signal)) }));
    },
    // The limit spares what has died since the count, which the operator has not seen.
    run: ({ replica, filter, matched }, to) => bulk(replica, { ...filter, to, limit: matched }),
  });
}

// Fills the route's fields in, and returns a function that gives those that were edited, if any.
function editRoute(subject) {
  const fields = [["exchange", "repair-exchange"], ["routing_key", "repair-routing-key"]].map(([name, id]) => {
    byId(id).value = subject[name];
    return { name, input: byId(id), initial: byId(id).value }; // an input drops line breaks
  });
  return () => {
    const edited = fields.filter(({ input, initial }) => input.value !== initial);
    return edited.length > 0 ? Object.fromEntries(edited.map(({ name, input }) => [name, input.value])) : undefined;
  };
}

// Asks before an action. count() gives its shares, each {matched} or {error}, and run() does one.
function repair(action, subject, { canWiden = false, count, run }) {
  const { verb, done } = repairWords[action];
  const [confirm, anyKey] = [byId("repair-confirm"), byId("repair-any-key")];
  const reroute = editRoute(subject);
  update(byId("repair-title"), `${verb} ${canWiden ? "dead letters" : "this message"}`);
  update(byId("repair-subject"), badge(subject.reason.code, "bad"), " ", destination(subject));
  byId("repair-scope").hidden = !canWiden;
  byId("repair-route").hidden = action !== "replay";
  byId("repair-warning").hidden = action !== "discard";
  confirm.classList.toggle("danger", action === "discard");
  anyKey.checked = false;

  const signal = openDialog("repair");
  let shares = [];

  async function recount() {
    const wide = anyKey.checked;
    confirm.disabled = true;
    update(confirm, "Counting…");
    update(byId("repair-error"));
    const counted = await count(wide, signal);
    if (signal.aborted || wide !== anyKey.checked) return;
    shares = counted.filter(({ matched }) => matched > 0);
    update(byId("repair-error"), failures(counted).map((failure) => `Left out: ${failure}. `));
    update(confirm, `${verb} ${plural(sum(shares, (share) => share.matched), "message")}`);
    confirm.disabled = shares.length === 0;
  }

  async function submit(event) {
    event.preventDefault();
    const to = reroute();
    closeDialogs();
    notify(`${verb} under way. It goes on if this page is closed.`, "accent");
    const results = await visit(shares, (share) => run(share, to));
    const finished = sum(results, ({ matched, error }) => (error ? 0 : matched));
    const trouble = failures(results).map((failure) => ` Not finished: ${failure}.`).join("");
    notify(`${done} ${plural(finished, "message")}.${trouble}`, trouble ? "bad" : "good");
    refreshSoon();
  }

  anyKey.addEventListener("change", recount, { signal });
  byId("repair-form").addEventListener("submit", submit, { signal });
  recount();
}
