"""Prints inotify's events for the paths that it is given, until a file called `end` is made."""

import ctypes
import os
import struct
import sys

NAMES = {2: "modify", 4: "attrib", 8: "close", 64: "from", 128: "to", 256: "create", 512: "delete"}
NAMES[1024] = "gone"
libc = ctypes.CDLL(None)
queue = libc.inotify_init()
watched = {libc.inotify_add_watch(queue, path.encode(), sum(NAMES)): path for path in sys.argv[1:]}
assert -1 not in watched
print("ready", flush=True)
while True:
    events = os.read(queue, 65536)
    while events:
        watch, mask, _, length = struct.unpack_from("iIII", events)
        name, events = events[16 : 16 + length].rstrip(b"\0").decode(), events[16 + length :]
        if name == "end":
            sys.exit()
        path = os.path.normpath(f"{watched[watch]}/{name}")
        for word in [word for bit, word in NAMES.items() if mask & bit]:
            print(word, path, flush=True)
