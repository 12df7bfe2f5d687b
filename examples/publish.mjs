#!/usr/bin/env node
// Publishes one event, once, however often it has to be sent. Needs Node 18.
// Usage: publish.mjs ORDER_NUMBER
import { setTimeout as sleep } from "node:timers/promises";

const url = process.env.GATEWAY_URL ?? "http://127.0.0.1:8080";
const key = process.env.GATEWAY_KEY ?? "";
const attempts = 8;

// Sends until there is a verdict. Each message needs an idempotency key.
async function post(path, value) {
  for (let attempt = 1; ; attempt++) {
    let response, text;
    try {
      response = await fetch(url + path, {
        method: "POST",
        headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
        body: JSON.stringify(value),
        signal: AbortSignal.timeout(30_000),
      });
      text = await response.text();
      if (response.ok) return JSON.parse(text);
    } catch (error) {
      // No answer: it may or may not be stored.
      [response, text] = [undefined, error.message];
    }
    const refused = response && response.status < 500 && ![408, 429].includes(response.status);
    if (refused || attempt === attempts) throw new Error(text);
    const retryAfter = Number(response?.headers.get("Retry-After") ?? 0);
    await sleep(1000 * retryAfter + 50 * 2 ** attempt * (1 + Math.random()));
  }
}

const order = Number(process.argv[2]);
const status = await post("/v1/messages?wait=5s", {
  routing_key: "demo",
  body: { order },
  // The key comes from the event, so a second run is a repeat as well.
  idempotency_key: `order-${order}-created`,
});
console.log(JSON.stringify(status));
// A pending message is on the gateway's disk, and goes out without our help.
process.exitCode = ["acked", "pending"].includes(status.status) ? 0 : 1;
