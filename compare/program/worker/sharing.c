#include "worker/sharing.h"

#include <omp.h>

static qc_backend own;
static int all_threads;
static bool was_refused;

/* How the fast path divides its work among threads is a part of what a sweep of it checks. */
static qc_status run_on_all_threads(void *state, const qc_call *call, qc_error *error) {
    int share = omp_get_max_threads();
    omp_set_num_threads(all_threads);
    qc_status status = own.run(state, call, error);
    omp_set_num_threads(share);
    return status;
}

static qc_status allocate_and_note(void *state, size_t bytes, void **memory, qc_error *error) {
    qc_status status = own.allocate(state, bytes, memory, error);
    was_refused |= status == QC_UNSUPPORTED;
    return status;
}

void share_machine(backend *b) {
    own = b->api;
    all_threads = omp_get_max_threads();
    b->api.allocate = allocate_and_note;
    if (is_fast_path(b))
        b->api.run = run_on_all_threads;
}

void take_share(int64_t threads) {
    static int64_t current;
    /* A plug-in may have chosen a number of its own, which a worker that is alone leaves as it is. */
    if (threads != current)
        omp_set_num_threads(threads > 0 ? (int)threads : all_threads);
    current = threads;
    was_refused = false;
}

bool was_refused_memory(void) {
    return was_refused;
}
