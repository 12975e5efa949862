"""The ways of running a command in a folder that are compared, and what is measured of one run."""

import math
import os
import re
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 900


@dataclass
class Sample:
    seconds: float
    cpu: float
    output: str
    # When it ended, by the wall clock.
    ended: float
    requests: int | None = None
    peak_mib: float | None = None


Contender = Callable[[Path, list[str]], Sample]


def used_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(folder: Path, command: list[str], **variables: str) -> Sample:
    cpu, began = used_cpu(), time.perf_counter()
    done = subprocess.run(
        command,
        check=False,
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    sample = Sample(time.perf_counter() - began, used_cpu() - cpu, done.stdout, time.time())
    if done.returncode:
        raise SystemExit(f"{command} failed with {done.returncode}:\n{done.stdout}{done.stderr}")
    if report := re.search(r"requests=(\d+) nodes=\d+ peak_kib=(\d+)", done.stderr):
        sample.requests, sample.peak_mib = int(report[1]), int(report[2]) / 1024
    return sample


def bubblewrap(folder: Path, command: list[str]) -> Sample:
    view = f"--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --bind {folder} {folder}"
    sample = run(folder, ["bwrap", "--unshare-user", "--unshare-pid", *view.split(), *command])
    # It does not wait for the first process of its namespace, so that one's time is never counted.
    sample.cpu = math.nan
    return sample


def fusejail(*flags: str, program: str = "fusejail", **variables: str) -> Contender:
    def confined(folder: Path, command: list[str]) -> Sample:
        words = [program, "run", "--strict", *flags, "--", *command]
        sample = run(folder, words, FUSEJAIL_LOG="fusejail=info", **variables)
        if "--stage" in flags:
            applied = run(folder, [program, "apply"], **variables)
            sample.seconds += applied.seconds
            sample.cpu += applied.cpu
        return sample

    return confined


def released(*flags: str) -> Contender:
    state = Path.home() / ".local/state-of-release"
    return fusejail(*flags, program="fusejail-released", XDG_STATE_HOME=str(state))


def mounted(daemon: Callable[[Path], list[str]]) -> Contender:
    """Mounts afresh for each command, as each `fusejail run` does."""

    def through_mount(folder: Path, command: list[str]) -> Sample:
        point, cpu = folder.with_suffix(".mount"), used_cpu()
        point.mkdir(exist_ok=True)
        process = subprocess.Popen([*daemon(folder), point], stderr=subprocess.DEVNULL)
        while not point.is_mount():
            if process.poll() is not None:
                raise SystemExit(f"{process.args!r} could not mount")
            time.sleep(0.005)
        try:
            sample = run(point, command)
        finally:
            subprocess.run(["fusermount3", "-uz", point], check=True)
            process.wait(PATIENCE)
        sample.cpu = used_cpu() - cpu
        return sample

    return through_mount


bindfs = mounted(lambda folder: ["bindfs", "-f", "--no-allow-other", "-obig_writes", str(folder)])
