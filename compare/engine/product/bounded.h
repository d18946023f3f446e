/* The bounded judge: each output of a GEMM must lie in an interval of its own, which no one has picked by hand. */
#ifndef BOUNDED_H
#define BOUNDED_H

#include "cases/operands.h"

/* With `sums_are_known`, only the activation is in doubt. */
bool count_out_of_bounds(const test_case *c, const operands *got, bool sums_are_known, qc_wrong_output *outside,
                         qc_error *error);

#endif
