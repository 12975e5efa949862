"""The file work that is timed: `work.py KIND [FOLDER]` prints the seconds that it took."""

import os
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


KINDS: dict[str, Callable[[str], None]] = {
    "create": create,
    "stat": lambda top: each_file(top, os.stat),
    "read": lambda top: each_file(top, read_one),
    "delete": delete,
    "large": large,
}

if __name__ == "__main__":
    began = time.perf_counter()
    KINDS[sys.argv[1]](sys.argv[2] if len(sys.argv) > 2 else "files")
    print(time.perf_counter() - began)
