#include "worker/watch.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/base.h"

#define STOPPED 0.0
#define EXPIRED (-1.0)

static _Atomic double *deadline;
static double allowance;

bool watch_open(void) {
    deadline = mmap(NULL, sizeof *deadline, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return deadline != MAP_FAILED;
}

void watch_allow(double seconds) {
    allowance = seconds;
}

void watch_backend(bool has_control) {
    double before = atomic_exchange(deadline, has_control && allowance > 0 ? seconds_now() + allowance : STOPPED);
    /* The timeout has been announced, and must not be charged to a later case. */
    if (before == EXPIRED)
        for (;;)
            pause();
}

bool watch_expires(void) {
    double seen = atomic_load(deadline);
    return seen > STOPPED && seconds_now() > seen && atomic_compare_exchange_strong(deadline, &seen, EXPIRED);
}
