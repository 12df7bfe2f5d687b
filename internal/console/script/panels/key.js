// The API key, which is asked for once the gateway wants one.

function askForKey(complaint) {
  if (byId("key").open) return;
  sessionStorage.removeItem(keyItem);
  byId("key-error").textContent = complaint;
  openDialog("key");
}

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(keyItem, byId("key-value").value.trim());
  event.target.reset();
  byId("key").close();
  refreshSoon();
});

byId("forget-key").addEventListener("click", () => {
  sessionStorage.removeItem(keyItem);
  location.reload();
});
