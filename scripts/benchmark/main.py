"""Runs the groups of the benchmark in a throwaway home folder. scripts/bench starts this."""

import argparse
import os
from pathlib import Path

import daily
import files
import report
import undo
from compare import new_folder, results
from contenders import run

import network

TOOLS = Path(os.environ["FUSEJAIL_TOOLS"])
# In the order of the table.
USUAL = [
    daily.git,
    daily.search,
    daily.install,
    daily.build,
    daily.generate,
    files.small,
    files.large,
    daily.start,
    undo.undo,
    network.network,
]
ON_REQUEST = [files.linear, files.contended, files.idle, undo.jhipster]


def make_home(top: Path) -> None:
    home = top / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    (home / ".npmrc").write_text("audit=false\nfund=false\nupdate-notifier=false\n")
    folders = [top, *(TOOLS / name / "bin" for name in ("node", "yo"))]
    os.environ["PATH"] = ":".join([*map(str, folders), "/usr/local/bin", "/usr/bin", "/bin"])
    os.environ.update(HOME=str(home), NO_UPDATE_NOTIFIER="1")
    for name in [name for name in os.environ if name.startswith(("XDG_", "PYENV_"))]:
        del os.environ[name]
    # npm's is the only registry to learn.
    only_node = ":".join(map(str, folders))
    run(new_folder(), ["fusejail", "setup", "--yes"], SHELL="/bin/bash", PATH=only_node)


def main() -> None:
    groups = {group.__name__: group for group in USUAL + ON_REQUEST}
    usual, others = ([group.__name__ for group in some] for some in (USUAL, ON_REQUEST))
    parser = argparse.ArgumentParser("scripts/bench")
    parser.add_argument("top", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=3)
    choices = f"{', '.join(usual)}; and only if named, {', '.join(others)}"
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=choices)
    options = parser.parse_intermixed_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no such group: {', '.join(unknown)}")
    make_home(options.top)
    for name in options.groups or usual:
        groups[name](options.rounds)
    (options.top / "table.md").write_text(report.table(results))
    print(report.table(results))


if __name__ == "__main__":
    main()
