/* Timing a case that has just passed. */
#ifndef TIMING_H
#define TIMING_H

#include "worker/worker.h"

typedef struct timing {
    double median; /* seconds for one unit of work */
    double spread; /* from the 10th to the 90th percentile, as a share of the median */
} timing;

/* `calls` hold `units` equal units of work. They are repeated until one sample is long enough to time well. */
typedef struct workload {
    const backend *on;
    const qc_call *const *calls;
    size_t count, units;
} workload;

/* Gives a timing for each workload. On the host's clock they take turns, so that a busy machine slows all alike. */
qc_status measure(const workload *loads, size_t count, timing *measured, qc_error *error);

/* How many times the op must read its input. */
int input_reads(const test_case *c);

/* The bytes of the inputs or of the outputs, without a quantizer's rows past `in.counts`, which it may skip. */
int64_t moved_bytes(const trial *t, bool outputs);

/* Adds `seconds` and `bytes` to the result. */
void record_timing(const trial *t, double seconds);

/* For sweeps: a few runs on the same operands, so caches are warm. Tiny cases are not timed. */
void time_briefly(trial *t);

#endif
