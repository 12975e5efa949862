"""The work of scripts/measure-stage."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

ROUNDS = 7
# Edits 100 files, deletes 100, adds 100, and renames the folder that holds nearly all of them.
CHANGE = """for n in $(seq 0 99); do echo more >> src/0/$n; echo new > src/2/new$n; done
rm -r src/1; mv src lib"""
STEPS = {"run": ["run", "--stage", "--", "sh", "-ec", CHANGE], "apply": ["apply"], "undo": ["undo"]}
MANY = int(os.environ.get("MANY", "200000"))
# The files are in a folder that was there before, so each is a step of its own.
WHOLESALE = {
    "Add": f"for n in $(seq {MANY}); do echo first > file-$n.js; done",
    "Edit": f"for n in $(seq {MANY}); do echo second >> file-$n.js; done",
    "Delete": "find . -type f -delete",
}


def cost(arguments: list[str], project: Path) -> tuple[float, float]:
    """Milliseconds, and the peak of resident memory in MiB."""
    report = project.with_suffix(".time")
    timed = ["/usr/bin/time", "-f", "%M", "-o", str(report), os.environ["FUSEJAIL"], *arguments]
    start = time.perf_counter()
    subprocess.run(timed, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000, int(report.read_text()) / 1024


def row(size: int) -> str:
    project = Path.home() / f"project-{size}"
    for folder in range(size // 100):
        (project / f"src/{folder}").mkdir(parents=True)
        for name in range(100):
            (project / f"src/{folder}/{name}").write_text("line\n" * 100)
    os.sync()
    costs: dict[str, list[tuple[float, float]]] = {step: [] for step in STEPS}
    for _ in range(ROUNDS):
        for step, arguments in STEPS.items():
            costs[step].append(cost(arguments, project))
        cost(["discard"], project)
    medians = [map(median, zip(*found)) for found in costs.values()]
    return " | ".join([f"{size:,}", *(f"{ms:.0f} ms, {mib:.1f} MiB" for ms, mib in medians)])


print("| Files in the project |", " | ".join(f"`{step}`" for step in STEPS), "|")
print("|---" * (len(STEPS) + 1) + "|")
for argument in sys.argv[1:]:
    print("|", row(int(argument)), "|")

print(f"\n| Change to {MANY:,} files | `apply` | `undo` |\n|---|---|---|")
many = Path.home() / "many"
many.mkdir()
for kind, script in WHOLESALE.items():
    cost(["run", "--stage", "--", "sh", "-ec", script], many)
    figures = [cost([command], many) for command in ("apply", "undo", "apply")][:2]
    print(
        f"| {kind} |", " | ".join(f"{ms / 1000:.0f} s, {mib:.0f} MiB" for ms, mib in figures), "|"
    )
