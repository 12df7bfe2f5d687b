#!/bin/sh
# Publishes one event, once, however often it has to be sent. Needs curl 7.71.
# Usage: publish.sh ORDER_NUMBER
set -eu
: "${1:?usage: publish.sh ORDER_NUMBER}"

answer=$(mktemp)
trap 'rm -f "$answer"' EXIT

# --retry covers 408, 429, 500 and 502 to 504, backs off, and obeys Retry-After.
# --retry-all-errors adds a lost answer; with --fail it would add every 4xx too.
# The key comes from the event, so a second run is a repeat as well.
curl --silent --show-error --max-time 30 --retry 7 --retry-all-errors --output "$answer" \
	--header "Authorization: Bearer ${GATEWAY_KEY:-}" \
	--header "Idempotency-Key: order-$1-created" \
	--data "{\"routing_key\": \"demo\", \"body\": {\"order\":$1}}" \
	"${GATEWAY_URL:-http://127.0.0.1:8080}/v1/messages?wait=5s"

cat "$answer"
# A pending message is on the gateway's disk, and goes out without our help.
grep -Eq '"status":"(acked|pending)"' "$answer"
