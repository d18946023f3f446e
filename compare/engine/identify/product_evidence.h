/* Holding one arithmetic against a GEMM's given outputs: a few that tell arithmetics apart, and then all. */
#ifndef PRODUCT_EVIDENCE_H
#define PRODUCT_EVIDENCE_H

#include "identify/product_orders.h"

#define MOST_WITNESSES 64

/* For an activation whose bits cannot be predicted. It is given `count` scaled sums of one row from column `col`
 * on, and with SwiGLU their `ups`. It returns the index of the first that does not suit its output, or -1. */
typedef int64_t (*misfit_finder)(const qc_call *call, int64_t row, int64_t col, int64_t count, const float *sums,
                                 const float *ups);

typedef struct witness {
    size_t part;
    int64_t row, col;
} witness;

/* A bit for each of `endings`. */
typedef uint32_t ending_set;

typedef struct evidence {
    product_parts parts;
    misfit_finder find_misfit; /* NULL to compare every bit */
    qc_arithmetic endings[MOST_ENDINGS];
    int ending_count;
    witness witnesses[MOST_WITNESSES];
    int witness_count;
} evidence;

/* Free `parts.items`. */
evidence gather_evidence(const qc_call *given, named_keys named, misfit_finder find_misfit);

/* The endings with which this summation gives the witnesses' outputs. Many threads may ask at once. */
ending_set ask_witnesses(const evidence *e, const qc_arithmetic *summation);

/* Leaves in `endings` those that give every output. Outputs that refute the last of them become witnesses. */
bool confirm_summation(evidence *e, const qc_arithmetic *summation, ending_set *endings, qc_error *error);

#endif
