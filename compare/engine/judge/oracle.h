/* The outputs that a case should have. */
#ifndef ORACLE_H
#define ORACLE_H

#include "ops/operands.h"

typedef enum oracle {
    ORACLE_SCALAR,
    ORACLE_FAST
} oracle;

/* The fast path serves large cases, unless it is itself the backend under test. */
oracle choose_oracle(const operands *set, bool testing_fast_path);

/* True of large GEMMs. */
bool is_too_slow_for_scalar(const test_case *c);

/* Fills the outputs of `want`. */
bool consult_oracle(oracle which, const test_case *c, const operands *want, qc_error *error);

/* The scalar code has the last word on a mismatch. Fails if it differs from the fast path's `want`. */
bool confirm_with_scalar(const test_case *c, const operands *want, const operands *got, qc_error *error);

#endif
