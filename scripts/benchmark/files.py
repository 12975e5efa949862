"""Work that is nothing but calls on files."""

import shlex
import subprocess
import time
from pathlib import Path

from compare import HERE, WORK, compare, new_folder, usual
from contenders import fusejail

SMALL = {
    "Create 5,000 files of 2 KiB": "create",
    "Stat them in a new run": "stat",
    "Read them in a new run": "read",
    "Delete them": "delete",
}


def small(rounds: int) -> None:
    compare(usual(), {step: [*WORK, kind] for step, kind in SMALL.items()}, rounds)


def large(rounds: int) -> None:
    compare(usual(), {"Write and read 512 MiB": [*WORK, "large", "big"]}, rounds)


def linear(rounds: int) -> None:
    """Pairs of sizes, whose ratios to the disk should be alike."""
    top, contenders = new_folder(), dict(list(usual().items())[:2])
    for folders in (8, 32):
        for folder in range(folders):
            (top / f"{folders}/{folder}").mkdir(parents=True)
            for name in range(24_000):
                (top / f"{folders}/{folder}/{name}").touch()
    steps = {f"List {n} folders of 24,000 in turns": [*WORK, "in-turns", str(n)] for n in (8, 32)}
    steps |= {f"Make and remove {n:,} hard links": [*WORK, "links", str(n)] for n in (6000, 60_000)}
    compare(contenders, steps, rounds, shared=top)


def contended(rounds: int) -> None:
    plain = fusejail("--read", str(HERE), FUSEJAIL_SCHEDULING="plain")
    both = {"no following": plain, "fusejail": usual()["fusejail"]}
    writer = shlex.join([*WORK, "create"])
    script = f"for n in 1 2 3 4; do {writer} $n & done; wait"
    compare(both, {"Four parallel writers": ["sh", "-c", script]}, rounds)
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]
    try:
        steps = {f"{kind.title()} beside two busy loops": [*WORK, kind] for kind in SMALL.values()}
        compare(both, steps, rounds)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def idle(_: int) -> None:
    folder = Path.home() / "idle"
    folder.mkdir()
    script = f"{shlex.join([*WORK, 'create'])}; sleep 7"
    words = ["fusejail", "run", "--quiet", "--read", str(HERE), "sh", "-c", script]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE) as daemon:

        def used() -> int:
            threads = Path(f"/proc/{daemon.pid}/task").glob("*/schedstat")
            return sum(int(thread.read_text().split()[0]) for thread in threads)

        assert daemon.stdout and daemon.stdout.readline()
        time.sleep(1)
        before = used()
        time.sleep(5)
        print(
            f"\nThe daemon's CPU time while the command sleeps 5 s: {(used() - before) / 1e6:.2f} ms"
        )
