"""Tries each kind of file operation in the current folder, and prints what happened."""

import ctypes
import errno
import fcntl
import mmap
import os
import socket
import subprocess
import threading


def show(label, action):
    try:
        print(label, action())
    except OSError as error:
        print(label, errno.errorcode[error.errno])


def put(name, data=b"data"):
    with open(name, "wb") as file:
        file.write(data)


def get(name):
    with open(name, "rb") as file:
        return file.read()


def rename2(old, new, flags):
    if ctypes.CDLL(None, use_errno=True).renameat2(-100, old, -100, new, flags):
        raise OSError(ctypes.get_errno(), "renameat2")


put("a")
os.link("a", "b")
with open("b", "ab") as appended:
    appended.write(b"more")
show("hard link", lambda: (get("a"), os.stat("a").st_nlink, os.path.samefile("a", "b")))
os.symlink("a", "l")
show("symlink", lambda: (os.readlink("l"), get("l"), os.lstat("l").st_size))
put(b"odd \xff\n name", b"odd")
show("bytes", lambda: sorted(os.listdir(b".")))

put("c", b"other")
show("noreplace", lambda: rename2(b"c", b"a", 1))
show("exchange", lambda: (rename2(b"c", b"a", 2), get("a"), get("c"), get("b")))
os.makedirs("d/e")
put("d/e/f")
os.mkdir("g")
show("onto a full folder", lambda: os.rename("g", "d"))
show("folder", lambda: (os.rename("d", "g"), get("g/e/f"), os.path.exists("d")))
show("rmdir", lambda: os.rmdir("g"))

os.chmod("a", 0o640)
os.utime("a", ns=(1, 1_234_567_890_123_456_789))
show("attributes", lambda: (oct(os.stat("a").st_mode), os.stat("a").st_mtime_ns))
old_mask = os.umask(0)
os.close(os.open("open", os.O_CREAT | os.O_WRONLY, 0o666))
os.mkdir("open.d", 0o777)
os.umask(old_mask)
show("umask", lambda: (oct(os.stat("open").st_mode), oct(os.stat("open.d").st_mode)))
show("truncate", lambda: (os.truncate("a", 2), get("a")))
show(
    "xattr",
    lambda: (os.setxattr("a", "user.k", b"v"), os.getxattr("a", "user.k"), os.listxattr("a")),
)
show("no xattr", lambda: (os.removexattr("a", "user.k"), os.getxattr("a", "user.k")))
show("statfs", lambda: (os.statvfs(".").f_blocks > 0, os.statvfs(".").f_namemax))

with open("m", "w+b") as file:
    fd = file.fileno()
    os.posix_fallocate(fd, 0, 8192)
    with mmap.mmap(fd, 8192) as mapped:
        mapped[4096:4100] = b"maps"
    os.fsync(fd)
    show("mmap", lambda: get("m")[4094:4102])
    fcntl.flock(fd, fcntl.LOCK_EX)
    show("flock", lambda: subprocess.call(["flock", "-n", "m", "true"]))
    fcntl.lockf(fd, fcntl.LOCK_EX)
    rival = "import fcntl; fcntl.lockf(open('m', 'a'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    show("lockf", lambda: subprocess.call(["python3", "-c", rival], stderr=subprocess.DEVNULL))
    os.unlink("m")
    os.ftruncate(fd, 5000)
    show("unlinked", lambda: (os.fstat(fd).st_nlink, os.fstat(fd).st_size, os.pread(fd, 4, 4096)))

put("x", get("/bin/true"))
show("not executable", lambda: subprocess.call(["./x"]))
os.chmod("x", 0o755)
show("exec", lambda: subprocess.call(["./x"]))
show("copy", lambda: (subprocess.call(["cp", "-a", "x", "y"]), get("x") == get("y")))

os.mkfifo("p")
threading.Thread(target=put, args=("p", b"piped")).start()
show("fifo", lambda: get("p"))
with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    server.bind("s")
    server.listen()
    client.connect("s")
    client.send(b"sent")
    show("socket", lambda: server.accept()[0].recv(4))
show("long name", lambda: put("n" * 256))
