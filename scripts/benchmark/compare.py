"""Giving several contenders the same work."""

import itertools
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import report
from contenders import Contender, Sample, bindfs, fusejail, released, run

HERE = Path(__file__).parent
WORK = ["python3", "-BS", str(HERE / "work.py")]

results: report.Results = {}
numbers = itertools.count()


def usual(*flags_of_release: str) -> dict[str, Contender]:
    read = ("--read", str(HERE))
    return {
        "unconfined": run,
        "fusejail": fusejail(*read),
        "release": released(*read, *flags_of_release),
        "bindfs": bindfs,
    }


def new_folder() -> Path:
    folder = Path.home() / f"projects/{next(numbers)}/demo"
    folder.mkdir(parents=True)
    return folder


def compare(
    contenders: dict[str, Contender],
    steps: dict[str, list[str]],
    rounds: int,
    prepare: Callable[[Path], object] = lambda _: None,
    shared: Path | None = None,
    time: Callable[[Sample], float] = lambda sample: sample.seconds,
) -> None:
    """Gives each contender a new folder, or the shared one, and the steps in order.

    They take turns to go first, and the first round only warms the caches. A step of work.py times
    itself. If it prints several times, its name has a line for each.
    """
    names, rows = list(contenders), [row for step in steps for row in step.splitlines()]
    results.update({row: {name: [] for name in names} for row in rows})
    for turn in range(rounds + 1):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            folder = shared or new_folder()
            prepare(folder)
            for step, command in steps.items():
                sample = contenders[name](folder, command)
                times_itself = command[: len(WORK)] == WORK
                times = map(float, sample.output.split()) if times_itself else [time(sample)]
                for row, seconds in zip(step.splitlines(), times, strict=True):
                    results[row][name] += [replace(sample, seconds=seconds)] * (turn > 0)
            # Small files stay: on ext4, creating is slow for a while after much was deleted.
            (folder / "big").unlink(missing_ok=True)
        os.sync()
    for row in rows:
        report.show(row, results[row])
