/* The product of two tiles of whole rows: the first times the second transposed, dense, in `out`. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include "accuracy/coded.h"

#define EXACT_ACCUMULATOR "exact"

/* The name as the project spells it, or NULL with a message. */
const char *find_accumulator(const char *name, qc_error *error);

/* Sums in f64, whose error is far below that of any narrow format. `a` and `b` are buffers of their tiles. */
void multiply_exactly(const tile *of_a, const float *a, const tile *of_b, const float *b, double *out);

/* As a tensor core would. Any status but QC_OK and QC_FAILED means that the model has no such instruction. */
qc_status multiply_on_model(const char *accumulator, const tile *of_a, const coded_tile *a, const tile *of_b,
                            const coded_tile *b, double *out, qc_error *error);

#endif
