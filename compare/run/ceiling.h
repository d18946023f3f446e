/* The fastest that a case could be on this backend, measured beside it. */
#ifndef CEILING_H
#define CEILING_H

#include "run/timing.h"

/* Adds `ceiling` and `ceiling_seconds` to the result, if the backend can measure one. `copies` is how many sets of
 * operands it takes to get past the cache. */
qc_status record_ceiling(const trial *t, size_t copies, qc_error *error);

#endif
