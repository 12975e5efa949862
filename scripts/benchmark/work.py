"""The file work that is timed: `work.py KIND [FOLDER]` prints the seconds that it took.

`work.py twice COMMAND...` prints those of a command, and of the same command a little later.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable

FOLDERS, FILES, SIZE = 50, 100, 2048
CHUNK, CHUNKS = 1 << 20, 512


def create(top: str) -> None:
    content = (b"export const answer = () => 42; // and some more\n" * 50)[:SIZE]
    os.mkdir(top)
    for folder in range(FOLDERS):
        os.mkdir(f"{top}/{folder}")
        for file in range(FILES):
            fd = os.open(f"{top}/{folder}/{file}.js", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
            os.write(fd, content)
            os.close(fd)


def each_file(top: str, action: Callable[[str], object]) -> None:
    count = 0
    for folder in os.listdir(top):
        for file in os.listdir(f"{top}/{folder}"):
            action(f"{top}/{folder}/{file}")
            count += 1
    assert count == FOLDERS * FILES


def read_one(path: str) -> None:
    fd = os.open(path, os.O_RDONLY)
    assert len(os.read(fd, 65536)) == SIZE and not os.read(fd, 65536)
    os.close(fd)


def delete(top: str) -> None:
    each_file(top, os.unlink)
    for folder in os.listdir(top):
        os.rmdir(f"{top}/{folder}")
    os.rmdir(top)


def large(path: str) -> None:
    chunk = bytearray(os.urandom(CHUNK))
    with open(path, "wb", buffering=0) as file:
        assert sum(file.write(chunk) for _ in range(CHUNKS)) == CHUNK * CHUNKS
    with open(path, "rb", buffering=0) as file:
        assert sum(iter(lambda: file.readinto(chunk), 0)) == CHUNK * CHUNKS


def in_turns(top: str) -> None:
    """Reads all the folders in `top` at once, a name from each in turn."""
    listings = [os.scandir(f"{top}/{folder}") for folder in os.listdir(top)]
    for _ in zip(*listings, strict=True):
        pass


def links(count: str) -> None:
    os.close(os.open("linked", os.O_WRONLY | os.O_CREAT))
    for number in range(int(count)):
        os.link("linked", f"{count}-{number}")
    for number in range(int(count)):
        os.unlink(f"{count}-{number}")


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


KINDS: dict[str, Callable[[str], None]] = {
    "create": create,
    "stat": lambda top: each_file(top, os.stat),
    "read": lambda top: each_file(top, read_one),
    "delete": delete,
    "large": large,
    "in-turns": in_turns,
    "links": links,
}

if __name__ == "__main__":
    kind, *words = sys.argv[1:]
    if kind == "twice":
        # Longer than the second for which the kernel keeps what is not watched.
        for pause in (0, 1.5):
            time.sleep(pause)
            print(timed(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL)))
    else:
        print(timed(lambda: KINDS[kind](words[0] if words else "files")))
