// Preloaded into a station, it slows the disk and shifts the wall clock, as the file named by TROUBLES says.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile struct { int64_t sync_ms, clock_ahead_s; } *troubles;
static int (*true_clock)(clockid_t, struct timespec *);

__attribute__((constructor)) static void begin(void) {
    int descriptor = open(getenv("TROUBLES"), O_RDONLY);
    troubles = mmap(NULL, sizeof *troubles, PROT_READ, MAP_SHARED, descriptor, 0);
    close(descriptor);
    true_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

static int sync_slowly(long call, int descriptor) {
    usleep(1000 * troubles->sync_ms);
    return syscall(call, descriptor);
}

int fsync(int descriptor) { return sync_slowly(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return sync_slowly(SYS_fdatasync, descriptor); }

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failure = true_clock(clock, now);
    if (!failure && clock == CLOCK_REALTIME) now->tv_sec += troubles->clock_ahead_s;
    return failure;
}
