"""The work of scripts/daily-survey."""

import fnmatch
import hashlib
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import registry
from flows import FLOWS, Flow

FUSEJAIL = os.environ["FUSEJAIL"]
TOOLS = Path(os.environ["FUSEJAIL_TOOLS"])
PREFIXES = ["pnpm", "yarn-4", "bun", "vite", "husky", "uv", "poetry", "go", "node"]
LAUNCHERS = ["namespace", "sandbox"]
# What the tools need in order to reach their registries.
PASSED_ON = [
    "ssl_cert_file",
    "node_extra_ca_certs",
    "requests_ca_bundle",
    "pip_cert",
    "https_proxy",
    "no_proxy",
    "npm_config_registry",
    "pip_index_url",
    "uv_default_index",
]
# These hold times, inode numbers or their digests, and so differ between two unconfined runs. Their names count.
VOLATILE = [
    "*/.git/index",
    "*/.git/worktrees/*/index",
    "*.pyc",
    "*/.modules.yaml",
    "*/.pnpm-workspace-state*",
    "*/.yarn/install-state.gz",
    "*/uv_cache.json",
    "*/RECORD",
]
# Here the names are random too.
UNCOMPARED = ["*/target/*"]


@dataclass
class Result:
    statuses: list[int]
    tree: dict[str, str]
    said: str


class World:
    """A home folder in which `fusejail setup` has run. Each run of a flow starts from a copy."""

    def __init__(self, top: Path) -> None:
        self.top, self.home = top, top / "home"
        self.project = self.home / "code/app"
        self.home.mkdir()
        token = secrets.token_hex(20)
        address = f"localhost:{registry.serve(token)}"
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        (self.home / ".npmrc").write_text(
            "update-notifier=false\naudit=false\nfund=false\n"
            f"@corp:registry=http://{address}/\n//{address}/:_authToken={token}\n"
        )
        rust = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        prefixes = [*(TOOLS / name for name in PREFIXES), rust, "/usr/local", "/usr"]
        self.env = {name: value for name, value in os.environ.items() if name.lower() in PASSED_ON}
        self.env.update(
            HOME=str(self.home),
            LANG="C.UTF-8",
            PATH=":".join(f"{prefix}/bin" for prefix in prefixes),
            GIT_AUTHOR_DATE="2020-01-01T00:00Z",
            GIT_COMMITTER_DATE="2020-01-01T00:00Z",
        )
        self.must(f"{shlex.quote(FUSEJAIL)} setup --yes", self.home)
        self.copy("home", "fresh")

    def run(self, script: str, folder: Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["sh", "-ec", script],
            check=False,
            cwd=folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def must(self, script: str, folder: Path) -> None:
        done = self.run(script, folder)
        if done.returncode != 0:
            sys.exit(f"daily-survey: this failed:\n{script}\n{done.stdout}{done.stderr}")

    def copy(self, source: str, target: str) -> None:
        self.must(f"rm -rf {target}; cp -a {source} {target}", self.top)

    def prepare(self, flow: Flow) -> None:
        self.copy("fresh", "home")
        self.project.mkdir(parents=True)
        start = f"SECRET={secrets.token_hex(12)}; git init -q -b main"
        self.must(f"{start}\n{flow.prepare}", self.project)
        self.copy("home", "prepared")

    def perform(self, flow: Flow, launcher: str | None) -> Result:
        self.copy("prepared", "home")
        jail = f"{shlex.quote(FUSEJAIL)} run --launcher {launcher} {flow.flags} -- "
        first, second = (
            self.run((jail if launcher else "") + command, self.project / flow.folder)
            for command in (flow.command, flow.then)
        )
        statuses = [first.returncode, second.returncode]
        return Result(statuses, tree(self.project.parent), first.stderr + second.stderr)


def tree(top: Path) -> dict[str, str]:
    """Each path below `top`, with its mode and its content or target."""

    def is_among(path: Path, patterns: list[str]) -> bool:
        return any(fnmatch.fnmatch(str(path), pattern) for pattern in patterns)

    def describe(path: Path) -> str:
        if path.is_symlink():
            return f"-> {path.readlink()}"
        is_compared = path.is_file() and not is_among(path, VOLATILE)
        content = hashlib.sha256(path.read_bytes()).hexdigest() if is_compared else ""
        return f"{path.stat().st_mode:o} {content}"

    paths = (path for path in top.rglob("*") if not is_among(path, UNCOMPARED))
    return {str(path.relative_to(top)): describe(path) for path in paths}


def verdict(flow: Flow, plain: Result, jailed: Result) -> str:
    paths = sorted({path for path, _ in plain.tree.items() ^ jailed.tree.items()})
    lines = [line for line in jailed.said.splitlines() if line.startswith("fusejail: ")]
    first = lines[0] if lines else ""
    explanations = [it for it in (flow.explained_by, "mount point") if it and it in first]
    if not paths and plain.statuses == jailed.statuses:
        return "same; told that it works only in the jail" if explanations else "same"
    print(f"  statuses {jailed.statuses}; differing: {paths[:8]}\n{jailed.said}", file=sys.stderr)
    return f"explained: `{explanations[0]}`" if explanations else "**differs**"


def main() -> None:
    words = sys.argv[1:]
    rows = []
    # Not in /tmp, which a jail treats unlike the rest of the machine.
    parent = Path("/home") if os.geteuid() == 0 else Path.home()
    with tempfile.TemporaryDirectory(prefix="fusejail-survey-", dir=parent) as top:
        world = World(Path(top).resolve())
        for flow in (it for it in FLOWS if not words or any(word in it.name for word in words)):
            print(f"daily-survey: {flow.name}", file=sys.stderr)
            world.prepare(flow)
            plain = world.perform(flow, None)
            if any(plain.statuses):
                sys.exit(f"daily-survey: it fails unconfined:\n{plain.said}")
            verdicts = [verdict(flow, plain, world.perform(flow, it)) for it in LAUNCHERS]
            rows.append([flow.name, *verdicts])
    heads = ["Flow", *(f"`{launcher}` launcher" for launcher in LAUNCHERS)]
    for row in [heads, ["---"] * len(heads), *rows]:
        print("| " + " | ".join(row) + " |")
    sys.exit(any("**differs**" in row for row in rows))


main()
