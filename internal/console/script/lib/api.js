const keyItem = "spoolgate.key";

// Keeps numbers as they were written, where the browser can: a header may hold any int64.
const exactNumbers = (_, value, context) =>
  typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value;

// Calls the API and returns its answer. A refusal throws its detail, and a 401 asks for a key.
// Paths are relative, so the console also works under a proxy's prefix.
async function call(method, path, { query = {}, body, signal, reviver } = {}) {
  const key = sessionStorage.getItem(keyItem);
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
    method,
    signal,
    cache: "no-store",
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    body: JSON.stringify(body),
  });
  if (response.ok) return JSON.parse(await response.text(), reviver);

  const problem = await response.json().catch(() => ({})); // a proxy may have answered
  const detail = problem.detail ?? `the gateway answered ${response.status}`;
  if (response.status === 401) askForKey(key ? "The gateway does not know that key." : "");
  else if (response.status === 403 && key && path === "overview") askForKey("That key is not an admin's.");
  throw new Error(detail);
}
