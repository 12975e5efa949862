"""What POSIX locks do among the processes of one command."""

import errno
import fcntl
import os
import struct
import time


def seen_by_child(start):
    if not (child := os.fork()):
        asked = struct.pack("hhqqi", fcntl.F_WRLCK, 0, start, 1, 0)
        kind, _, first, length, pid = struct.unpack("hhqqi", fcntl.fcntl(fd, fcntl.F_GETLK, asked))
        print(
            "free" if kind == fcntl.F_UNLCK else (kind, first, length, pid == os.getppid()),
            flush=True,
        )
        os._exit(0)
    os.waitpid(child, 0)


fd = os.open("records", os.O_RDWR | os.O_CREAT)
fcntl.lockf(fd, fcntl.LOCK_SH, 100)
fcntl.lockf(fd, fcntl.LOCK_EX, 10, 10)
fcntl.lockf(fd, fcntl.LOCK_UN, 10, 50)
for start in (5, 15, 25, 55, 65):
    seen_by_child(start)
os.close(os.open("records", os.O_RDONLY))
seen_by_child(5)

fcntl.lockf(fd, fcntl.LOCK_EX, 1, 0)
heard, said = os.pipe()
if not (child := os.fork()):
    fcntl.lockf(fd, fcntl.LOCK_EX, 1, 1)
    os.write(said, b".")
else:
    os.read(heard, 1)
    time.sleep(0.1)
try:
    fcntl.lockf(fd, fcntl.LOCK_EX, 1, 1 if child else 0)
except OSError as error:
    print(errno.errorcode[error.errno], flush=True)
os.close(fd)
if child:
    os.wait()
