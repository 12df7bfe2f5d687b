#!/usr/bin/env python3
"""Drains an outbox table into the gateway.

The application inserts a row in the transaction that makes its change. A row is
deleted only once the gateway has it on disk. If this program dies in between, the
next run sends the row again, and its key makes that a repeat.

Usage: outbox.py DATABASE
"""

import sqlite3
import sys

from publish import Refused, post

SCHEMA = """
CREATE TABLE IF NOT EXISTS outbox (
    id           INTEGER PRIMARY KEY,
    -- Not the id, which can be used again once its row is gone.
    key          TEXT NOT NULL DEFAULT (hex(randomblob(16))),
    exchange     TEXT NOT NULL DEFAULT '',
    routing_key  TEXT NOT NULL,
    ordering_key TEXT,
    json         TEXT NOT NULL,
    refusal      TEXT
)
"""


def envelope(row):
    return {
        "exchange": row["exchange"],
        "routing_key": row["routing_key"],
        "body": row["json"],  # a string is sent as it is
        "properties": {"content_type": "application/json"},
        "idempotency_key": row["key"],
        "ordering_key": row["ordering_key"],
    }


def set_aside(db, rows, refused):
    """Marks the rows that a refusal names, so that they do not hold up the rest."""
    if not refused.errors:
        raise refused
    for error in refused.errors:
        index = int(error["pointer"].split("/")[1])  # as in /17/routing_key
        db.execute("UPDATE outbox SET refusal = ? WHERE id = ?",
                   (f"{error['pointer']} {error['detail']}", rows[index]["id"]))


def drain(db):
    query = "SELECT * FROM outbox WHERE refusal IS NULL ORDER BY id LIMIT 500"
    while rows := db.execute(query).fetchall():
        with db:
            try:
                post("/v1/messages/batch", [envelope(row) for row in rows])
            except Refused as refused:
                set_aside(db, rows, refused)
            else:
                db.executemany("DELETE FROM outbox WHERE id = ?", [(row["id"],) for row in rows])


if __name__ == "__main__":
    database = sqlite3.connect(sys.argv[1])
    database.row_factory = sqlite3.Row
    database.execute(SCHEMA)
    drain(database)
