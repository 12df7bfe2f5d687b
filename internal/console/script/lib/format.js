const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

const formatCount = (n) => Math.round(n).toLocaleString("en");
const plural = (n, noun) => `${formatCount(n)} ${noun}${n === 1 ? "" : "s"}`;

function formatBytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  return `${Number((n / 1024 ** power).toFixed(1))} ${units[power]}`;
}

function formatDuration(seconds) {
  const s = Math.max(Math.floor(seconds), 0);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor((s % 86400) / 3600)} h`;
}

const ago = (time) =>
  el("time", { datetime: time, title: time }, `${formatDuration((Date.now() - Date.parse(time)) / 1000)} ago`);

// Spells out characters that are invisible or turn text round, so that names that differ look different.
const reveal = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

const literal = (text, ifEmpty) => (text ? el("code", {}, reveal(text)) : el("span", { class: "quiet" }, ifEmpty));

const destination = ({ exchange, routing_key }) =>
  [literal(exchange, "(default)"), " → ", literal(routing_key, routing_key === undefined ? "(any key)" : "(no key)")];

const stateTones = { acked: "good", pending: "warn", returned: "bad", failed: "bad" };

// Says why a message, or a group of them, has its status.
const cause = ({ status, reason }) =>
  reason
    ? [badge(reason.code, stateTones[status]), aside(reason.text && literal(reason.text)), aside(reason.hint)]
    : el("span", { class: "quiet" }, "On the way to the broker");
