const refreshInterval = 2000;

async function refresh() {
  let unreadable;
  await readFleet().catch((error) => (unreadable = error));
  document.querySelector("main").classList.toggle("stale", Boolean(unreadable));
  byId("forget-key").hidden = !sessionStorage.getItem(keyItem);
  if (unreadable) showProblems([`the gateway cannot be read: ${unreadable.message}`]);
  else for (const show of panels) show();
}

let refreshSoon = () => {};
document.addEventListener("visibilitychange", () => refreshSoon());

for (;;) {
  if (!document.hidden && !byId("key").open) await refresh().catch(reportError);
  await new Promise((resolve) => {
    refreshSoon = resolve;
    setTimeout(resolve, refreshInterval);
  });
}
