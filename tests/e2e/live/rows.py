"""rows.py MODE SIDE: adds 60 rows to the database `db`, trying again while it is locked."""

import sqlite3
import sys
import time

mode, side = sys.argv[1:]
added = 0
print("ready", flush=True)
sys.stdin.readline()
while added < 60:
    db = sqlite3.connect("db", isolation_level=None, timeout=0.05)
    try:
        db.execute(f"pragma journal_mode = {mode}")
        db.execute("pragma synchronous = off")
        for _ in range(min(5, 60 - added)):
            db.execute("insert into rows values (?, randomblob(3000))", [side])
            added += 1
            time.sleep(0.002)
    except sqlite3.OperationalError as error:
        assert "lock" in str(error), error
    db.close()
    time.sleep(0.005)
