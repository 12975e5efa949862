"""Real races, against a folder or a file that is swapped all the while.

    races.py swap ONE OTHER        exchanges two names until its input ends
    races.py race ROUNDS NAME...   counts how each of those operations ends
    races.py both ROUNDS NAME...   races, while a second thread swaps `folder` and `link`
"""

import collections, ctypes, errno, json, os, select, sys, threading, time

libc = ctypes.CDLL(None, use_errno=True)


def swap(one, other, is_over):
    while not is_over():
        if libc.renameat2(-100, one.encode(), -100, other.encode(), 2):
            raise OSError(ctypes.get_errno(), "cannot swap")
        time.sleep(0.001)


def read(path):
    fd = os.open(path, os.O_RDONLY)
    text = os.read(fd, 200)
    os.close(fd)
    if text != b"harmless\n":
        sys.exit(f"{path} held {text}")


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


def race(rounds, *names):
    results = {name: collections.Counter() for name in names}
    for name, counts in results.items():
        # A round in which the swapper got no turn proves nothing, so both ends must come often.
        while counts.total() < int(rounds) or min(counts["done"], counts.total() - counts["done"]) < 100:
            try:
                OPERATIONS[name](counts.total())
                counts["done"] += 1
            except OSError as error:
                counts[errno.errorcode[error.errno]] += 1
                # This fails, but has the kernel look again where it would remember a link.
                libc.mkdir(b"folder", 0o755)
    print(json.dumps(results))


mode, *arguments = sys.argv[1:]
if mode == "swap":
    print("swapping", flush=True)
    swap(*arguments, lambda: select.select([sys.stdin], [], [], 0)[0])
else:
    if mode == "both":
        threading.Thread(target=swap, args=("folder", "link", lambda: False), daemon=True).start()
    race(*arguments)
