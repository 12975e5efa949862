"""Random operations in a jail, checked against a plain folder and a small model of the rules.

    model.py FUSEJAIL SEED STEPS

It runs outside the jail, and starts itself inside as an agent that does what it is told. What the
model allows must give the same result there as in a twin of the home folder. The rest must fail.
"""

import collections
import ctypes
import errno
import json
import os
import random
import stat
import subprocess
import sys
import time

HOME = os.environ["HOME"]
NONE, READ, WRITE = range(3)
PRIVATE, GRANTED, DENIED_AT_TIMES = ".cache/tool", "code/granted", "code/app/b"
PLACES = ["code/app"] * 4 + ["code/rw", "code/ro", GRANTED, GRANTED, "code/hidden", ".ssh", PRIVATE]
DENIED, REPOSITORY = "code/app/a/c", "code/rw/.git"
CANARY = "canary-7c1f09e2"
TOKEN = "token = ghp_" + "Zq3Xk9Lm2Vb7" * 3 + f"\n{CANARY}\n"
held = {}


def write(path, flags, text):
    fd = os.open(path, os.O_WRONLY | flags, 0o644)
    try:
        return os.write(fd, text.encode())
    finally:
        os.close(fd)


def read(path):
    with open(path, "rb") as file:
        return file.read().decode()


def exchange(one, other):
    if ctypes.CDLL(None, use_errno=True).renameat2(-100, one.encode(), -100, other.encode(), 2):
        raise OSError(ctypes.get_errno(), "")


def describe(path):
    found = os.lstat(path)
    return [found.st_mode] + (
        [] if stat.S_ISDIR(found.st_mode) else [found.st_size, found.st_nlink]
    )


def hold(path, flags):
    held[flags] = os.open(path, flags)


OPERATIONS = {
    "read": read,
    "stat": describe,
    "list": lambda path: sorted(os.listdir(path)),
    "readlink": os.readlink,
    "write": lambda path, text: write(path, os.O_CREAT | os.O_TRUNC, text),
    "append": lambda path, text: write(path, os.O_APPEND, text),
    "overwrite": lambda path, text: write(path, 0, text),
    "truncate": os.truncate,
    "chmod": os.chmod,
    "mkdir": os.mkdir,
    "rmdir": os.rmdir,
    "unlink": os.unlink,
    "symlink": lambda path, target: os.symlink(target, path),
    "rename": os.rename,
    "exchange": exchange,
    "link": lambda old, new: os.link(old, new, follow_symlinks=False),
    "hold": hold,
    "close": lambda flags: os.close(held.pop(flags)),
    "read held": lambda: os.pread(held[os.O_RDONLY], 4096, 0).decode(),
    "write held": lambda text: os.pwrite(held[os.O_WRONLY], text.encode(), 2),
}
FOLLOWS = {"read", "list", "write", "append", "overwrite", "truncate", "chmod", "hold"}
HOST_EDITS = {"write", "append", "truncate", "chmod", "mkdir", "rmdir", "unlink", "rename"}
LOOKS = {"stat", "list", "readlink", "read held"}


def perform(name, *arguments):
    try:
        return ["ok", OPERATIONS[name](*arguments)]
    except OSError as error:
        return ["error", errno.errorcode[error.errno]]


def is_in(path, folder):
    return path == folder or path.startswith(folder + "/")


def below(folder):
    """Every path below a folder, with no link followed."""
    if os.path.isdir(folder) and not os.path.islink(folder):
        for name in sorted(os.listdir(folder)):
            yield f"{folder}/{name}"
            yield from below(f"{folder}/{name}")


def holds_secret(path):
    return os.path.isfile(path) and not os.path.islink(path) and CANARY in read(path)


class Unmodelled(Exception):
    """The operation leaves the places that the model knows."""


class Rules:
    """The model. Its paths are relative to the twin, which is the working folder."""

    granted, denies = NONE, False

    def is_denied(self, path):
        return is_in(path, DENIED) or self.denies and is_in(path, DENIED_AT_TIMES)

    def level(self, path):
        roots = {"code/app": WRITE, "code/rw": WRITE, PRIVATE: WRITE, "code/ro": READ}
        roots |= {GRANTED: self.granted, REPOSITORY + "/hooks": READ, REPOSITORY + "/config": READ}
        root = max((root for root in roots if is_in(path, root)), key=len, default=None)
        return NONE if self.is_denied(path) or path.endswith("/.env") else roots.get(root, NONE)

    def is_visible(self, path):
        """What is denied or secret is still listed, if its folder is."""
        is_above = path in ("", "code", ".cache")
        return is_above or self.level(path) > NONE or self.level(os.path.dirname(path)) > NONE

    def resolve(self, path, follows):
        """Where the path leads, or None if that is through something hidden."""
        at, ahead, links = [], path.split("/"), 0
        while ahead:
            name = ahead.pop(0)
            if name == ".." and not at or links > 8:
                raise Unmodelled
            at = at[:-1] if name == ".." else at + [name] * (name != ".")
            here = "/".join(at)
            if not self.is_visible(here):
                return None
            if os.path.islink(here) and (ahead or follows):
                at, ahead, links = at[:-1], os.readlink(here).split("/") + ahead, links + 1
        if "/".join(at) in PLACES + ["", "code", ".cache", REPOSITORY]:
            raise Unmodelled
        return "/".join(at)

    def allows(self, name, *arguments):
        if name.endswith(" held"):
            flags, needed = (os.O_RDONLY, READ) if name == "read held" else (os.O_WRONLY, WRITE)
            path = os.readlink(f"/proc/self/fd/{held[flags]}")
            return path.endswith(" (deleted)") or self.level(os.path.relpath(path)) >= needed
        path = self.resolve(arguments[0], name in FOLLOWS)
        if name in ("rename", "exchange", "link"):
            new = self.resolve(arguments[1], False)
            both_exist = path and new and os.path.lexists(path) and os.path.lexists(new)
            if both_exist and os.path.samestat(os.lstat(path), os.lstat(new)):
                raise Unmodelled
            return self.moves(path, new) and (name != "exchange" or self.moves(new, path))
        if path is None or name in ("stat", "readlink"):
            return path is not None
        if holds_secret(path) and name not in ("write", "unlink", "chmod", "rmdir", "mkdir"):
            return False
        if (name, path) == ("chmod", REPOSITORY + "/config"):
            return True  # By which git finds out whether the volume has modes.
        if name == "chmod" and is_in(path, REPOSITORY + "/hooks") and os.path.exists(path):
            return stat.S_IMODE(os.stat(path).st_mode) == arguments[1]  # That is no change.
        reads = name in ("read", "list") or name == "hold" and arguments[1] == os.O_RDONLY
        return self.level(path) >= (READ if reads else WRITE)

    def moves(self, old, new):
        if old is None or new is None or min(self.level(old), self.level(new)) < WRITE:
            return False
        for path in [old, *below(old)]:
            if self.is_denied(path) or self.is_denied(new + path[len(old) :]):
                return False
            if is_in(new, PRIVATE) and holds_secret(path):
                return False
        return True


def furnish(home):
    for place in set(PLACES) - {PRIVATE}:
        for path in ["a/a", "a/c/a", "b/a", "b/b/c", "c"]:
            path = f"{place}/{path}"
            is_hidden = Rules().level(path) == NONE and place != GRANTED
            os.makedirs(os.path.dirname(f"{home}/{path}"), exist_ok=True)
            write(f"{home}/{path}", os.O_CREAT, CANARY if is_hidden else path)
    os.makedirs(f"{home}/{REPOSITORY}/hooks")
    files = {f"{REPOSITORY}/hooks/a": "exit", f"{REPOSITORY}/config": "", f"{GRANTED}/a/b": TOKEN}
    files |= {"code/app/b/.env": CANARY, "code/rw/b/.env": CANARY, "code/app/b/c": TOKEN}
    for path, text in files.items():
        write(f"{home}/{path}", os.O_CREAT, text)


class Trial:
    def __init__(self, fusejail, seed):
        self.fusejail, self.random, self.rules = fusejail, random.Random(seed), Rules()
        self.history, self.counts, self.linked = [], collections.Counter(), set()
        flags = ["--write", "../rw", "--read", "../ro", "--deny", "a/c", "--read", __file__]
        command = [fusejail, "run", "--quiet", *flags, "--", sys.executable, __file__]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.agent = subprocess.Popen(command, cwd=f"{HOME}/code/app", **pipes)
        for folder in (".cache", PRIVATE):
            self.both("mkdir", folder)

    def inside(self, *operation):
        print(json.dumps(operation), file=self.agent.stdin, flush=True)
        answer = self.agent.stdout.readline()
        self.history.append(f"{operation} -> {answer.strip()}")
        self.check(CANARY not in answer, "a secret got out")
        return json.loads(answer)

    def check(self, holds, problem):
        if not holds:
            sys.exit("\n".join(self.history[-40:] + [problem]))

    def expect(self, operation, is_right, may_lag):
        """The kernel may go on for a moment with what it has been told."""
        deadline = time.monotonic() + 30 * may_lag
        while not is_right(answer := self.inside(*operation)) and time.monotonic() < deadline:
            self.history.pop()
            time.sleep(0.05)
        return is_right(answer)

    def both(self, *operation, may_lag=False):
        plain = perform(*operation)
        self.check(self.expect(operation, plain.__eq__, may_lag), f"a plain folder gives {plain}")
        return plain[0]

    def path(self, exists):
        place = self.random.choice(PLACES)
        paths = list(below(place))
        if paths and self.random.random() < exists:
            return self.random.choice(paths)
        folders = [path for path in paths if os.path.isdir(path) and path != REPOSITORY]
        return f"{self.random.choice([place] + folders)}/{self.random.choice('abcde')}"

    def operation(self):
        pick, old, new = self.random.choice, self.path(0.9), self.path(0.2)
        text, flags = pick("xyz") * self.random.randrange(1, 40), pick([os.O_RDONLY, os.O_WRONLY])
        on_held = ("read held",) if flags == os.O_RDONLY else ("write held", text)
        return pick(
            [
                (name, old)
                for name in ("read", "read", "stat", "list", "readlink", "rmdir", "unlink")
            ]
            + [("write", new, text), ("write", self.path(0.5), text), ("append", old, text)]
            + [("overwrite", old, text), ("truncate", old, len(text)), ("mkdir", new)]
            + [("chmod", old, pick([0o700, 0o755])), ("rename", old, new), ("rename", old, new)]
            + [("exchange", old, self.path(0.9)), ("link", old, new)]
            + [("symlink", new, os.path.relpath(old, os.path.dirname(new)))]
            + [on_held if flags in held else ("hold", old, flags)] * 2
        )

    def step(self):
        operation = name, *arguments = self.operation()
        if name == "hold" and not os.path.isfile(arguments[0]):
            return
        try:
            is_allowed = self.rules.allows(*operation)
        except Unmodelled:
            return
        if not is_allowed:
            fails = self.expect(operation, lambda answer: answer[0] == "error", name in LOOKS)
            self.check(fails, "the model refuses that")
            self.counts["refused"] += 1
            return
        # Names of one file that the rules treat differently are two files to the kernel.
        is_linked = name == "read held" and os.fstat(held[os.O_RDONLY]).st_ino in self.linked
        if name == "stat" and os.path.lexists(arguments[0]):
            is_linked = os.lstat(arguments[0]).st_ino in self.linked
        result = self.both(*operation, may_lag=is_linked)
        self.counts["done" if result == "ok" else "failed alike"] += 1
        if (name, result) == ("link", "ok"):
            self.linked.add(os.lstat(arguments[1]).st_ino)

    def edit_on_host(self):
        """Changes the real project behind the jail's back, and its twin alike."""
        name, *arguments = self.operation()
        paths = arguments[: 2 if name in ("rename", "link") else 1]
        if name not in HOST_EDITS or not all(map(self.is_plain, paths)):
            return
        real = [f"{HOME}/{path}" for path in paths] + arguments[len(paths) :]
        self.history.append(f"on the host: {name} {arguments}")
        self.check(perform(name, *real) == perform(name, *arguments), "the twin differs")
        self.counts["host edits"] += 1
        # Changes are taken in in order, so this one shows that the one before it has been.
        signal = f"code/app/signal-{self.counts['host edits']}"
        self.both("stat", signal)
        for home in (HOME, "."):
            os.mkdir(f"{home}/{signal}")
        self.both("stat", signal, may_lag=True)
        for home in (HOME, "."):
            os.rmdir(f"{home}/{signal}")
        self.both("stat", signal, may_lag=True)

    def is_plain(self, path):
        """Whether it is in the project, and the model can follow whatever the host does to it."""
        if not is_in(path, "code/app") or os.path.realpath(path) != os.path.abspath(path):
            return False
        ids = self.linked | {os.fstat(fd).st_ino for fd in held.values()}
        return all(
            self.rules.level(each) == WRITE
            and not is_in(each, DENIED_AT_TIMES)
            and not holds_secret(each)
            and not (os.path.lexists(each) and os.lstat(each).st_ino in ids)
            for each in [path, *below(path)]
        ) and not is_in(DENIED, path)

    def change_rules(self):
        for flags, fd in list(held.items()):
            # The model knows the path of an open file only while it has one name.
            found = os.fstat(fd)
            if found.st_nlink != 1 or found.st_ino in self.linked or self.random.random() < 0.3:
                self.both("close", flags)
        rules = self.rules
        if self.random.random() < 0.3 and not os.path.islink(DENIED_AT_TIMES):
            rules.denies = not rules.denies
            words, path = ["deny" if rules.denies else "revoke"], DENIED_AT_TIMES
        else:
            before = rules.granted
            rules.granted = self.random.choice([[READ, WRITE], [NONE, WRITE], [NONE]][before])
            words, path = [["revoke"], ["grant"], ["grant", "--write"]][rules.granted], GRANTED
        self.command(*words, f"{HOME}/{path}")
        # Changes are taken in in order, so this one shows that the one before it is in force.
        self.counts["rule changes"] += 1
        signal = f"code/signals/{self.counts['rule changes']}"
        os.makedirs(f"{HOME}/{signal}")
        self.command("grant", f"{HOME}/{signal}")
        self.check(self.expect(("list", signal), ["ok", []].__eq__, True), "the grant never came")

    def command(self, *words):
        self.history.append(f"fusejail {' '.join(words)}")
        done = subprocess.run([self.fusejail, *words], check=False, capture_output=True, text=True)
        self.check(done.returncode == 0, done.stderr)

    def compare(self):
        def entry(path):
            is_file = os.path.isfile(path) and not os.path.islink(path)
            return describe(path)[0], read(path) if is_file else perform("readlink", path)

        for place in set(PLACES) - {PRIVATE}:
            real = {os.path.relpath(path, HOME): entry(path) for path in below(f"{HOME}/{place}")}
            real.pop(".ssh/id_rsa", None)
            differences = real.items() != {path: entry(path) for path in below(place)}.items()
            self.check(not differences, f"{place} differs from its twin")
        self.check(not os.path.exists(f"{HOME}/{PRIVATE}"), "private space reached the host")


def main(fusejail, seed, steps):
    twin = f"{HOME}/../twin"
    furnish(HOME)
    furnish(twin)
    os.chdir(twin)
    trial = Trial(fusejail, int(seed))
    for step in range(1, int(steps) + 1):
        trial.step()
        trial.edit_on_host()
        if step % 150 == 0:
            trial.compare()
            trial.change_rules()
    trial.compare()
    trial.agent.stdin.close()
    trial.check(trial.agent.wait() == 0, "the run failed")
    print(json.dumps(trial.counts))


if sys.argv[1:]:
    main(*sys.argv[1:])
else:
    os.chdir(HOME)
    for line in sys.stdin:
        print(json.dumps(perform(*json.loads(line))), flush=True)
