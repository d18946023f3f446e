/* The product of two tiles of whole rows: the first times the second transposed, dense, in `out`. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include <quantcheck/gemm.h>

#include "accuracy/coded.h"

typedef struct accumulator {
    const qc_model *model;
    int64_t promote; /* of FP8 under f32 scales */
} accumulator;

/* "hopper" or "hopper,promote=0". */
bool parse_accumulator(const char *words, accumulator *parsed, qc_error *error);

/* The same words back. The caller frees them. */
char *accumulator_name(const accumulator *sum);

/* Sums in f64, whose error is far below that of any narrow format. `a` and `b` are buffers of their tiles. */
void multiply_exactly(const tile *of_a, const float *a, const tile *of_b, const float *b, double *out);

/* As a tensor core would. Any status but QC_OK and QC_FAILED means that the model has no such instruction. */
qc_status multiply_on_model(const accumulator *sum, const tile *of_a, const coded_tile *a, const tile *of_b,
                            const coded_tile *b, double *out, qc_error *error);

#endif
