"""Tells a damaged database from a bug, when reading one has failed."""

import json
import sqlite3
import zlib

_JSON = {"run": ["command"], "result": ["params", "details"], "provenance": ["facts"]}


def find(connection: sqlite3.Connection) -> str | None:
    """What is wrong with it, if anything. It reads the whole file."""
    try:
        [[finding]] = connection.execute("PRAGMA integrity_check(1)")
        if finding != "ok":
            return str(finding).splitlines()[-1]
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for row in connection.execute(f'SELECT * FROM "{table}"'):
                for column in _JSON.get(table, ()):
                    json.loads(row[column])
                if table == "raw_output":
                    zlib.decompressobj().decompress(row["deflated"], 10**9)
    except (sqlite3.DatabaseError, zlib.error, ValueError, TypeError) as error:
        return None if is_busy(error) else f"{error!s:.100}"
    return None


def is_busy(error: BaseException) -> bool:
    return says(error, "database is locked")


def says(error: BaseException, *words: str) -> bool:
    """Python 3.10 has no codes for SQLite's errors. Their words are fixed, by sqlite3_errstr()."""
    return isinstance(error, sqlite3.Error) and str(error).startswith(words)
