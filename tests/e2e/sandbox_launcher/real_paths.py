"""Tries, by their real names, a folder, a socket and a process that the test has set up outside."""

import ctypes
import json
import os
import resource
import signal
import socket
import subprocess
import sys

given = json.load(sys.stdin)
folder, other = given["folder"], given["process"]
file = folder + "/secret"


def connect(address):
    socket.socket(socket.AF_UNIX).connect(address)


def send_datagram(address):
    socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", address)


def shared_memory():
    libc = ctypes.CDLL(None, use_errno=True)
    made = libc.shmget(0, 1, 0o600)
    if made < 0:
        raise OSError(ctypes.get_errno(), "shmget")
    libc.shmctl(made, 0, None)


def change_all(path):
    return {
        "chmod": lambda: os.chmod(path, 0o604),
        "chown": lambda: os.chown(path, -1, os.getgid()),
        "utime": lambda: os.utime(path, (5, 7.5)),
        "setxattr": lambda: os.setxattr(path, "user.mark", b"set"),
        "truncate": lambda: os.truncate(path, 2),
    }


with open("own", "w") as own:
    own.write("content")
    own.flush()
    os.fchmod(own.fileno(), 0o600)
    os.utime(own.fileno())
    os.chmod("own", 0o640, follow_symlinks=False)
for change in change_all("own").values():
    change()
os.utime("own", (5, 7.5))
assert os.getxattr("own", "user.mark") == b"set"
os.symlink("own", "link")
os.utime("link", (1, 1), follow_symlinks=False)
child = subprocess.Popen(["sleep", "100"], start_new_session=True)
os.setpriority(os.PRIO_PROCESS, child.pid, 19)
os.killpg(child.pid, signal.SIGTERM)
assert child.wait() == -signal.SIGTERM

tool = os.open(given["tool"], os.O_RDONLY)
refused = {
    **change_all(file),
    **{name + " of a tool": change for name, change in change_all(given["tool"]).items()},
    "fchmod of a tool": lambda: os.fchmod(tool, 0o777),
    "chmod through /proc": lambda: os.chmod(f"/proc/self/fd/{tool}", 0o777),
    "emptying a tool": lambda: os.open(given["tool"], os.O_RDONLY | os.O_TRUNC),
    "read": lambda: os.open(file, os.O_RDONLY),
    "open for nothing": lambda: os.open(file, os.O_ACCMODE),
    "list": lambda: os.listdir(folder),
    "create": lambda: os.open(folder + "/new", os.O_WRONLY | os.O_CREAT),
    "delete": lambda: os.remove(file),
    "link": lambda: os.link(file, "linked"),
    "named socket": lambda: connect(folder + "/stream"),
    "abstract socket": lambda: connect("\0" + folder),
    "datagram": lambda: send_datagram(folder + "/datagram"),
    "signal": lambda: os.kill(other, signal.SIGTERM),
    "signal to a group": lambda: os.killpg(other, signal.SIGTERM),
    "signal by descriptor": lambda: signal.pidfd_send_signal(os.pidfd_open(other), signal.SIGTERM),
    "limits": lambda: resource.prlimit(other, resource.RLIMIT_CORE, (0, 0)),
    "priority": lambda: os.setpriority(os.PRIO_PROCESS, other, 19),
    "variables": lambda: os.read(os.open(f"/proc/{other}/environ", os.O_RDONLY), 4096),
    "its working folder": lambda: os.open(f"/proc/{other}/cwd/secret", os.O_RDONLY),
    "shared memory": shared_memory,
}
for name, attempt in refused.items():
    try:
        attempt()
        print("got through:", name)
    except OSError:
        pass
print("done")
