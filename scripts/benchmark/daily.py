"""What people do all day: git, searching, installing, building and generating."""

import functools
import os
import shutil
from pathlib import Path

from compare import WORK, compare, new_folder, usual
from contenders import bubblewrap, fusejail, released, run

YO = (
    "yo code . -t ts -q -n demo --extensionId demo --extensionDescription d --pkgManager npm"
    " --bundler esbuild --gitInit --skipOpen --skip-install"
)
PACKAGES = (
    "vite@8.4.3 react@19.1.0 react-dom@19.1.0 eslint@9.17.0 typescript@5.7.2 date-fns@4.1.0"
    " lodash-es@4.17.21"
)
APP = """import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { format } from "date-fns";
import { startCase } from "lodash-es";
createRoot(document.body).render(createElement("p", null, startCase(format(0, "PPPP"))));
"""


@functools.cache
def repository() -> Path:
    """20,000 files of 2 KiB in 1,050 folders, committed."""
    top = new_folder()
    for number in range(20_000):
        file = top / f"{number // 400}/{number // 20}/{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"export const answer = () => {number}; // and some more\n" * 40)
        # git reads a file that is as new as the index.
        os.utime(file, (1e9, 1e9))
    run(top, ["sh", "-ec", "git init -q; git add .; git -c gc.auto=0 commit -qm files"])
    return top


@functools.cache
def application() -> Path:
    top = new_folder()
    (top / "package.json").write_text('{"type": "module"}')
    (top / "index.html").write_text('<script type="module" src="/main.js"></script>')
    (top / "main.js").write_text(APP)
    run(top, f"npm install {PACKAGES}".split())
    return top


def git(rounds: int) -> None:
    steps = {"`git status`, 20,000 files\n`git status` again": [*WORK, "twice", "git", "status"]}
    compare(usual(), steps, rounds, shared=repository())


def search(rounds: int) -> None:
    steps = {"`rg` over them\n`rg` again": [*WORK, "twice", "rg", "19999", "."]}
    compare(usual(), steps, rounds, shared=repository())


def install(rounds: int) -> None:
    def prepare(folder: Path) -> None:
        for file in application().glob("package*.json"):
            shutil.copy(file, folder)

    compare(usual("--read", "~/.npm"), {"`npm ci`": ["npm", "ci", "--offline"]}, rounds, prepare)


def build(rounds: int) -> None:
    imports = "".join(f"import '{package.rpartition('@')[0]}';" for package in PACKAGES.split())
    steps = {
        "A Vite build": ["node", "node_modules/vite/bin/vite.js", "build"],
        "Importing those packages": ["node", "--input-type=module", "-e", imports],
    }
    compare(usual(), steps, rounds, shared=application())


def generate(rounds: int) -> None:
    compare(usual(), {"`yo code`": YO.split()}, rounds)
    staged = {"unconfined": run, "fusejail": fusejail("--stage"), "release": released("--stage")}
    compare(staged, {"`yo code`, staged and applied": YO.split()}, rounds)


def start(rounds: int) -> None:
    jails = {"bubblewrap": bubblewrap, "fusejail": fusejail(), "release": released()}
    compare(jails, {"Start and end": ["true"]}, rounds * 20, shared=new_folder())
    plain = jails | {"fusejail": fusejail("--no-saved-options")}
    compare(plain, {"The same with no saved options": ["true"]}, rounds * 20, shared=new_folder())
    last_words = ["sh", "-c", "find . -size -1 >/dev/null; exec date +%s.%N"]
    compare(
        jails,
        {"End, after touching 20,000 files": last_words},
        rounds,
        shared=repository(),
        time=lambda sample: sample.ended - float(sample.output),
    )
