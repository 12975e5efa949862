"""The projects of scripts/daily-survey, and what is done in each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flow:
    name: str
    # Makes the project, unconfined, in an empty folder that is already a repository.
    prepare: str
    command: str
    # Where the command is typed, from the project.
    folder: str = "."
    flags: str = ""
    # Goes on with the project afterwards, in the same way: jailed if the command was.
    then: str = "true"
    # If the jail cannot give the same result, what the summary's first line must hold.
    explained_by: str = ""


def manifest(name: str, more: str = "", folder: str = ".") -> str:
    fields = f'"name": "{name}", "version": "1.0.0"' + (f", {more}" if more else "")
    return f"mkdir -p {folder}; echo '{{ {fields} }}' >{folder}/package.json\n"


NPM = manifest("app", '"scripts": { "test": "node --test" }') + "npm install is-odd@3.0.1\n"
PNPM = (
    manifest("root")
    + manifest("web", folder="apps/web")
    + "echo 'packages: [apps/*]' >pnpm-workspace.yaml; pnpm install\n"
)
WORKSPACES = (
    manifest("root", '"workspaces": ["a", "b"]')
    + manifest("a", '"scripts": { "build": "echo built >out" }', "a")
    + manifest("b", '"scripts": { "build": "cat ../a/out >out" }', "b")
    + "npm install\n"
)
VITE = """
echo '<script type="module" src="/main.js"></script>' >index.html
echo 'console.log(import.meta.env.VITE_API_URL)' >main.js
printf 'VITE_API_URL=https://api.example.com\\nDB_PASSWORD=%s\\n' "$SECRET" >.env
"""
HOOKS = """
husky init; echo 'echo checked >hook-ran' >.husky/pre-commit
"""
UV = "uv init --quiet --name app --vcs none; uv sync --quiet\n"
POETRY = """
printf '[project]\\nname = "app"\\nversion = "1"\\nrequires-python = ">=3.9"\\n' >pyproject.toml
printf '[tool.poetry]\\npackage-mode = false\\n' >>pyproject.toml
"""
POOL = """
printf 'import multiprocessing as m\\nif __name__ == "__main__":\\n' >work.py
printf '    print(m.Pool(2).map(abs, [-1, -2]), file=open("out", "w"))\\n' >>work.py
"""
GO = """
go mod init example.com/app 2>/dev/null
printf 'package main\\nfunc main() { println("hi") }\\n' >main.go
"""
REQUIRE_MS = "node -e 'require(\"ms\")'"

FLOWS = [
    Flow("npm: add a package", NPM, "npm install ms@2.1.3", then=REQUIRE_MS),
    Flow("npm: clean install, test", NPM + "rm -r node_modules", "npm ci", then="npm test"),
    Flow("npm workspaces: build", WORKSPACES, "npm run build --workspaces"),
    Flow(
        "npm: a private registry",
        manifest("app"),
        "npm install @corp/kit",
        then="node -e 'require(\"@corp/kit\")'",
    ),
    Flow(
        "pnpm workspace: add in a member",
        PNPM,
        "pnpm add ms@2.1.3",
        folder="apps/web",
        explained_by="--workspace",
    ),
    Flow(
        "The same with `--workspace`",
        PNPM,
        "pnpm add ms@2.1.3",
        folder="apps/web",
        flags="--workspace",
        then=REQUIRE_MS,
    ),
    Flow(
        "Yarn 4: add, use",
        manifest("app") + "yarn install",
        "yarn add ms@2.1.3",
        then=f"yarn {REQUIRE_MS}",
        explained_by="only in the jail",
    ),
    Flow("bun: add", manifest("app"), "bun add ms@2.1.3", then=REQUIRE_MS),
    Flow("Vite: build with a `.env`", manifest("app") + VITE, "vite build"),
    Flow(
        "git: commit, with husky's hook",
        manifest("app") + HOOKS,
        "git commit --allow-empty -m Work",
    ),
    Flow("husky: install hooks", manifest("app"), "husky init", explained_by="hooks"),
    Flow(
        "git: commit in a worktree",
        "git commit -q --allow-empty -m First; git worktree add -q ../side",
        "git commit --allow-empty -m Work",
        folder="../side",
        flags="--workspace",
    ),
    Flow("uv: add, run", UV, "uv add idna==3.10", then="uv run python -c 'import idna'"),
    Flow(
        "pip: a new venv",
        "true",
        "sh -c 'python3 -m venv .venv && .venv/bin/pip install -q idna==3.10'",
        then=".venv/bin/pip show -q idna",
    ),
    Flow(
        "Poetry: add, run",
        POETRY,
        "poetry add idna==3.10",
        then="poetry run python -c 'import idna'",
        explained_by="only in the jail",
    ),
    Flow("Python: a process pool", POOL, "python3 work.py"),
    Flow(
        "cargo: add, test",
        "cargo init -q --lib --name app --vcs none",
        "cargo add itoa@=1.0.11",
        then="cargo test -q",
    ),
    Flow("Go: build", GO, "go build -trimpath -buildvcs=false"),
]
