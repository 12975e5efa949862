"""Real races, against a folder or a file that is swapped all the while.

races.py swap ONE OTHER        exchanges two names until its input ends
races.py race ROUNDS NAME...   does those operations side by side, and counts how they end
races.py both ROUNDS NAME...   races, while a second thread swaps `folder` and `link`
"""

import collections
import concurrent.futures
import ctypes
import errno
import json
import os
import select
import sys
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)


def swap(one, other, is_over):
    while not is_over():
        if libc.renameat2(-100, one.encode(), -100, other.encode(), 2):
            raise OSError(ctypes.get_errno(), "cannot swap")
        time.sleep(0.003)


def read(path):
    fd = os.open(path, os.O_RDONLY)
    text = os.read(fd, 200)
    os.close(fd)
    if text != b"harmless\n":
        print(f"{path} held {text}", flush=True)
        os._exit(1)


def rename(_):
    try:
        os.rename("folder/here", "folder/there")
    except FileNotFoundError:
        os.rename("folder/there", "folder/here")


def delete_tree(_):
    """By path, as a careless tool does it."""
    try:
        os.mkdir("folder/tree")
        os.mknod("folder/tree/leaf")
    except OSError:
        pass
    for name in os.listdir("folder/tree"):
        os.unlink(f"folder/tree/{name}")
    os.rmdir("folder/tree")


OPERATIONS = {
    "open": lambda _: read("folder/secret"),
    "create": lambda turn: os.close(os.open(f"folder/new-{turn}", os.O_CREAT | os.O_WRONLY)),
    "rename": rename,
    "delete": delete_tree,
    "content": lambda _: read("notes"),
    "name": lambda _: read(".env"),
}


def repeat(name, rounds):
    counts = collections.Counter()
    # A round in which the swapper got no turn proves nothing, so both ends must come often.
    while counts.total() < rounds or not 100 <= counts["done"] <= counts.total() - 100:
        try:
            OPERATIONS[name](counts.total())
            counts["done"] += 1
        except OSError as error:
            counts[errno.errorcode[error.errno]] += 1
            # This fails, but has the kernel look again where it would remember a link.
            libc.mkdir(b"folder", 0o755)
    return name, counts


def race(rounds, *names):
    with concurrent.futures.ThreadPoolExecutor(len(names)) as threads:
        print(
            json.dumps(
                dict(threads.map(lambda name: repeat(name, int(rounds) // len(names)), names))
            )
        )


mode, *arguments = sys.argv[1:]
if mode == "swap":
    print("swapping", flush=True)
    swap(*arguments, lambda: select.select([sys.stdin], [], [], 0)[0])
else:
    if mode == "both":
        threading.Thread(target=swap, args=("folder", "link", lambda: False), daemon=True).start()
    race(*arguments)
