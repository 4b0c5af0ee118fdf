/* Preloaded, this makes every file lock fail as it does on a file system that has none. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

static int refuse(void) {
    errno = ENOLCK;
    return -1;
}

int flock(int file, int operation) { return refuse(); }

int fcntl64(int file, int command, ...) {
    if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW) return refuse();
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    return ((int (*)(int, int, ...))dlsym(RTLD_NEXT, "fcntl64"))(file, command, argument);
}

int fcntl(int file, int command, ...) __attribute__((alias("fcntl64")));
