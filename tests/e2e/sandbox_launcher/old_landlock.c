// Preloaded, this makes the kernel's Landlock seem to be of the level in LANDLOCK_LEVEL.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    long result = real(number, a, b, c, d, e, f);
    int asks_version = number == SYS_landlock_create_ruleset && a == 0 && (int)c == 1;
    if (!asks_version) return result;
    long level = atol(getenv("LANDLOCK_LEVEL"));
    if (level > 0) return level < result ? level : result;
    errno = ENOSYS;
    return -1;
}
