"""locks.py KIND HOW: takes a lock on the file `f`, prints what came of it, and holds it until
its input ends. HOW is `try`, `share`, `wait` or `interrupt`."""

import fcntl
import os
import signal
import struct
import sys

kind, how = sys.argv[1:]
fd, waits = os.open("f", os.O_RDWR), how in ("wait", "interrupt")
if how == "interrupt":
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(print("interrupted")))
    signal.setitimer(signal.ITIMER_REAL, 0.2)
print("trying", flush=True)
try:
    mode = (fcntl.LOCK_SH if how == "share" else fcntl.LOCK_EX) | (0 if waits else fcntl.LOCK_NB)
    if kind == "ofd":
        record = struct.pack(
            "hhqqi", fcntl.F_RDLCK if how == "share" else fcntl.F_WRLCK, 0, 0, 0, 0
        )
        fcntl.fcntl(fd, fcntl.F_OFD_SETLKW if waits else fcntl.F_OFD_SETLK, record)
    else:
        (fcntl.flock if kind == "flock" else fcntl.lockf)(fd, mode)
except BlockingIOError:
    sys.exit(print("busy"))
print("locked", os.read(fd, 99).decode(), flush=True)
sys.stdin.read()
