"""The work of scripts/reach-survey."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

FUSEJAIL = os.environ["FUSEJAIL"]
TOOLS = Path(os.environ["FUSEJAIL_TOOLS"])
TEMPLATES = Path(__file__).resolve().parents[2] / "tests/templates"

# A name, the tool that scripts/setup installed for it, and its command. {t} is ~/templates.
GENERATORS = [
    ("create-vite", "create-vite", "create-vite . --template react-ts --no-interactive"),
    (
        "yo code",
        "yo",
        (
            "yo code . -t ts -q -n demo --extensionId demo --extensionDescription d"
            " --pkgManager npm --bundler esbuild --gitInit --skipOpen --skip-install"
        ),
    ),
    (
        "create-next-app",
        "create-next-app",
        "create-next-app . --yes --ts --app --use-npm --skip-install",
    ),
    (
        "JHipster",
        "jhipster",
        "jhipster --defaults --base-name demo --skip-install --no-insight --skip-checks --force",
    ),
    ("plop", "plop", "plop --plopfile {t}/plop/plopfile.mjs --dest . comp button"),
    ("cookiecutter", "cookiecutter", "cookiecutter --no-input {t}/cookiecutter"),
    ("copier", "copier", "copier copy --defaults --trust {t}/copier ."),
    ("uv init", "uv", "uv init --name demo"),
    ("cargo new", None, "cargo new demo"),
    ("git commit", None, "sh -ec 'git init; echo hello >file; git add file; git commit -m Start'"),
    ("npm install", None, "npm install --no-audit --no-fund express@4.21.2"),
]

COLUMNS = [
    "Reads git's settings",
    "Reads npm's settings",
    "Writes in the home folder",
    "Writes temporary files",
    "Probes the parent folder",
    "Touches credentials",
    "Would be denied",
]

# What npm needs in order to reach a registry.
PASSED_ON = {
    "ssl_cert_file",
    "node_extra_ca_certs",
    "https_proxy",
    "no_proxy",
    "npm_config_registry",
}


def columns_of(record: dict[str, Any], home: Path, project: Path) -> set[str]:
    """The columns in which one record of the log counts."""
    path = Path(record["path"])
    if path.is_relative_to(project):
        return set()
    reads = record["op"] == "read"
    changes = record["op"] in ("create", "write", "delete")
    holds = [
        reads and path == home / ".gitconfig",
        reads and path == home / ".npmrc",
        changes and path.is_relative_to(home),
        changes and path.is_relative_to(home.parent / "tmp"),
        path.parent == project.parent,
        record["reason"] == "credentials" and path.exists(),
        record["result"] == "would-deny" and not record.get("probe"),
    ]
    return {column for column, held in zip(COLUMNS, holds) if held}


def furnish(top: Path, tool: str | None) -> tuple[Path, dict[str, str]]:
    """Makes a home folder in `top`, and returns it with the environment that goes with it."""
    home = top / "home"
    for folder in (home / "code/app", home / ".ssh", top / "tmp"):
        folder.mkdir(parents=True)
    (home / ".gitconfig").write_text("[user]\nname = Test User\nemail = test@example.com\n")
    (home / ".npmrc").write_text("update-notifier=false\n")
    (home / ".ssh/id_rsa").write_text("not a key\n")
    shutil.copytree(TEMPLATES, home / "templates")
    rust = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    prefixes = [TOOLS / (tool or "node"), TOOLS / "node", rust, "/usr/local", "/usr"]
    env = {name: value for name, value in os.environ.items() if name.lower() in PASSED_ON}
    env.update(
        HOME=str(home),
        TMPDIR=str(top / "tmp"),
        LANG="C.UTF-8",
        NO_UPDATE_NOTIFIER="1",
        NEXT_TELEMETRY_DISABLED="1",
        PATH=":".join(f"{prefix}/bin" for prefix in prefixes),
    )
    return home, env


def survey(name: str, tool: str | None, command: str) -> set[str]:
    """Runs one generator, and returns the columns that apply to it."""
    print(f"reach-survey: {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as top:
        home, env = furnish(Path(top).resolve(), tool)
        project, templates = home / "code/app", home / "templates"

        def fusejail(*arguments: str | Path) -> str:
            done = subprocess.run(
                [FUSEJAIL, *arguments],
                check=False,
                cwd=project,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=900,
            )
            if done.returncode != 0 or not any(project.iterdir()):
                sys.exit(f"reach-survey: {name} failed:\n{done.stdout}{done.stderr}")
            return done.stdout

        words = [word.format(t=templates) for word in shlex.split(command)]
        fusejail("run", "--audit", "--read", templates, "--", *words)
        records = map(json.loads, fusejail("log", "--json").splitlines())
        return {column for record in records for column in columns_of(record, home, project)}


def main() -> None:
    found = {name: survey(name, tool, command) for name, tool, command in GENERATORS}
    rows = [["Generator", *COLUMNS], ["---"] * (len(COLUMNS) + 1)]
    rows += [
        [name, *("yes" if it in seen else "" for it in COLUMNS)] for name, seen in found.items()
    ]
    rows += [["**Total**", *(str(sum(it in seen for seen in found.values())) for it in COLUMNS)]]
    for row in rows:
        print("| " + " | ".join(row) + " |")
    reaching = sum(bool(seen) for seen in found.values())
    print(f"\n{reaching} of {len(found)} reach outside their project.")


main()
