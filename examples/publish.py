#!/usr/bin/env python3
"""Publishes one event, once, however often it has to be sent.

Usage: publish.py ORDER_NUMBER
"""

import http.client
import json
import os
import random
import sys
import time
import urllib.error
import urllib.request

URL = os.environ.get("GATEWAY_URL", "http://127.0.0.1:8080")
KEY = os.environ.get("GATEWAY_KEY", "")
ATTEMPTS = 8


class Refused(Exception):
    """Nothing was stored, and the same request would be refused again."""

    def __init__(self, problem):
        super().__init__(f"{problem['code']}: {problem['detail']}")
        self.errors = problem.get("errors", [])


def post(path, value):
    """Sends until there is a verdict. Each message needs an idempotency key."""
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    data = json.dumps(value, separators=(",", ":")).encode()
    request = urllib.request.Request(URL + path, data, headers)
    for attempt in range(1, ATTEMPTS + 1):
        pause = 0.1 * 2**attempt * random.uniform(0.5, 1)
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code not in (408, 429):
                raise Refused(json.load(error)) from None
            pause += int(error.headers.get("Retry-After", 0))
            failure = error
        except (OSError, http.client.HTTPException) as error:
            failure = error  # no answer: it may or may not be stored
        if attempt < ATTEMPTS:
            time.sleep(pause)
    raise failure


def main(order):
    status = post("/v1/messages?wait=5s", {
        "routing_key": "demo",
        "body": {"order": order},
        # The key comes from the event, so a second run is a repeat as well.
        "idempotency_key": f"order-{order}-created",
    })
    print(json.dumps(status))
    # A pending message is on the gateway's disk, and goes out without our help.
    return 0 if status["status"] in ("acked", "pending") else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
