"""Runs the groups of the benchmark in a throwaway home folder. scripts/bench starts this."""

import argparse
import itertools
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import report
from contenders import Contender, Sample, bindfs, bubblewrap, fusejail, overlayfs, run

HERE = Path(__file__).parent
TOOLS = Path(os.environ["FUSEJAIL_TOOLS"])
WORK = ["python3", "-BS", str(HERE / "work.py")]
JAILED = fusejail("--read", str(HERE))
UNTUNED = fusejail("--read", str(HERE), FUSEJAIL_SCHEDULING="plain")
PEERS = {"disk": run, "bubblewrap": bubblewrap, "bindfs": bindfs, "fuse-overlayfs": overlayfs}
SMALL = {
    "Create 5,000 files of 2 KiB": "create",
    "Stat them in a new run": "stat",
    "Read them in a new run": "read",
    "Delete them": "delete",
}
YO = (
    "yo code . -t ts -q -n demo --extensionId demo --extensionDescription d --pkgManager npm"
    " --bundler esbuild --gitInit --skipOpen --skip-install"
)
JHIPSTER = "jhipster --defaults --base-name demo --skip-install --no-insight --skip-checks --force"
PACKAGES = "express@4.21.2 eslint@9.17.0 typescript@5.7.2 lodash@4.17.21"

results: report.Results = {}
numbers = itertools.count()


def compare(
    contenders: dict[str, Contender],
    steps: dict[str, list[str]],
    rounds: int,
    prepare: Callable[[Path], object] = lambda _: None,
) -> None:
    """Gives each contender a new folder and the steps in order, taking turns to go first.

    The first round only warms the caches. A step that prints just a number has timed itself.
    """
    names = list(contenders)
    results.update({step: {name: [] for name in names} for step in steps})
    for turn in range(rounds + 1):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            folder = Path.home() / f"projects/{next(numbers)}/demo"
            folder.mkdir(parents=True)
            prepare(folder)
            for step, command in steps.items():
                sample: Sample = contenders[name](folder, command)
                if command[: len(WORK)] == WORK:
                    sample.seconds = float(sample.output)
                results[step][name] += [sample] * (turn > 0)
            # Small files stay: on ext4, creating is slow for a while after much was deleted.
            (folder / "big").unlink(missing_ok=True)
        os.sync()
    for step in steps:
        report.show(step, results[step])


def small(rounds: int) -> None:
    steps = {step: [*WORK, kind] for step, kind in SMALL.items()}
    compare(PEERS | {"fusejail": JAILED, "fusejail, untuned": UNTUNED}, steps, rounds)


def large(rounds: int) -> None:
    steps = {"Write and read 512 MiB": [*WORK, "large", "big"]}
    compare(PEERS | {"fusejail": JAILED}, steps, rounds)


def start(rounds: int) -> None:
    compare({"bubblewrap": bubblewrap, "fusejail": fusejail()}, {"true": ["true"]}, rounds * 20)


def generators(rounds: int) -> None:
    def ways(*flags: str) -> dict[str, Contender]:
        staged = fusejail("--stage", *flags)
        return {"unconfined": run, "fusejail": fusejail(*flags), "fusejail, staged": staged}

    compare(ways(), {"yo code": YO.split()}, rounds)
    locked = Path.home() / "locked"
    locked.mkdir()
    (locked / "package.json").write_text("{}")
    run(locked, f"npm install {PACKAGES}".split())
    compare(
        ways("--write", "~/.npm"),
        {"npm ci --offline": ["npm", "ci", "--offline"]},
        rounds,
        lambda folder: [shutil.copy(file, folder) for file in locked.glob("package*.json")],
    )
    compare(ways(), {"JHipster": JHIPSTER.split()}, (rounds + 1) // 2)


def contended(rounds: int) -> None:
    both = {"untuned": UNTUNED, "fusejail": JAILED}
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


def make_home(top: Path) -> None:
    home = top / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    (home / ".npmrc").write_text("audit=false\nfund=false\nupdate-notifier=false\n")
    folders = [top, *(TOOLS / name / "bin" for name in ("node", "yo", "jhipster"))]
    os.environ["PATH"] = ":".join([*map(str, folders), "/usr/local/bin", "/usr/bin", "/bin"])
    os.environ.update(HOME=str(home), NO_UPDATE_NOTIFIER="1")
    for name in [name for name in os.environ if name.startswith(("XDG_", "PYENV_"))]:
        del os.environ[name]


def main() -> None:
    groups = {group.__name__: group for group in (small, large, start, generators, contended, idle)}
    parser = argparse.ArgumentParser("scripts/bench")
    parser.add_argument("top", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(groups))
    options = parser.parse_intermixed_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no such group: {', '.join(unknown)}")
    make_home(options.top)
    for name in options.groups or groups:
        groups[name](options.rounds)
    compared = {work: of for work, of in results.items() if "untuned" not in of}
    (options.top / "chart.svg").write_text(report.chart(compared))


if __name__ == "__main__":
    main()
