"""The work of scripts/scale."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

WORK = """
import os, shutil, sys
count = int(sys.argv[1])
for n in range(count):
    if n % 1000 == 0:
        os.makedirs(folder := f"tree/{n // 1000}")
    fd = os.open(f"{folder}/module-{n}.js", os.O_CREAT | os.O_WRONLY)
    os.close(fd)
assert sum(len(files) for _, _, files in os.walk("tree")) == count
shutil.rmtree("tree")
print(flush=True)
input()
"""


def measure(count: int) -> tuple[float, float, int]:
    """The daemon's CPU seconds, its peak memory in MiB, and how many nodes it has at the end."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        os.mkdir(project := f"{home}/project")
        jail = ["prlimit", "--nofile=1024", os.environ["FUSEJAIL"], "run", "--"]
        run = subprocess.Popen(
            [*jail, "python3", "-c", WORK, str(count)],
            cwd=project,
            env={"HOME": home, "PATH": "/usr/bin:/bin", "FUSEJAIL_LOG": "fusejail=info"},
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        if not (run.stdout and run.stdout.readline()):
            sys.exit(run.communicate()[1])
        ticks = Path(f"/proc/{run.pid}/stat").read_text().split()[13:15]
        seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        said = dict(word.split("=", 1) for word in run.communicate("\n")[1].split() if "=" in word)
    peak, nodes = int(said["peak_kib"]) / 1024, int(said["nodes"])
    print(f"{count:>9,} files {seconds:6.1f} s of CPU {peak:4.0f} MiB  {nodes} nodes", flush=True)
    return seconds, peak, nodes


files = int(sys.argv[1])
# A shared machine changes its speed from minute to minute, so the small size goes on either side.
before = [measure(files // 10)[0] for _ in range(2)]
large, peak, nodes = measure(files)
small = mean([*before, *(measure(files // 10)[0] for _ in range(2))])
print(f"ten times the files took {large / small:.1f} times as long")
if peak > 300 or large > 12 * small or nodes > 1000:
    sys.exit("scale: over a limit")
