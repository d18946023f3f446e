/* The bounded judge: each output of a GEMM must lie in an interval of its own, which no one has picked by hand. */
#ifndef BOUNDED_H
#define BOUNDED_H

#include "ops/operands.h"
#include "system/json.h"

/* With `sums_are_known`, only the activation is in doubt. Adds to `details` as count_mismatches does. */
bool count_out_of_bounds(const test_case *c, const operands *got, bool sums_are_known, int64_t *outside,
                         json_t *details, qc_error *error);

#endif
