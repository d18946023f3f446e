/* The fastest that a case could be on this backend, as workloads to time beside it. */
#ifndef CEILING_H
#define CEILING_H

#include "worker/timing.h"

/* A device offers three ways to move the bytes, since none is best at every size. */
#define CEILING_WAYS 3

typedef struct ceiling {
    workload ways[CEILING_WAYS];
    size_t way_count; /* 0 if the backend has no ceiling */
    const char *name;
    backend runner;
    struct traffic *sets;
    size_t set_count;
    const qc_call **calls;
    int64_t fmas; /* in one unit of work, where arithmetic is the ceiling */
} ceiling;

/* `copies` is how many sets of operands it takes to get past the cache. Close the ceiling whatever the status. */
qc_status ceiling_open(ceiling *limit, const trial *t, size_t copies, qc_error *error);
void ceiling_close(ceiling *limit);

/* Adds `ceiling` and `ceiling_seconds` to the result, from the timing of each way. */
void record_ceiling(const ceiling *limit, const trial *t, const timing *of_way);

#endif
