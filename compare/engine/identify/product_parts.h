/* A call of gemm or grouped-gemm as a list of plain GEMMs. */
#ifndef PRODUCT_PARTS_H
#define PRODUCT_PARTS_H

#include <quantcheck/sums.h>

#include "base/base.h"

typedef struct product_parts {
    qc_group *items; /* only `call` has a meaning. Groups with no outputs are left out */
    size_t count;
    bool grouped;
} product_parts;

/* The parts point into `call`. Free `items`. */
product_parts list_parts(const qc_call *call);

/* out.d, or with SwiGLU out.q */
const qc_tensor *product_output(const qc_call *call);

/* Whether the factors are int8, whose sum is exact. */
bool sums_integers(const qc_call *call);

double count_part_products(const product_parts *parts);

/* Applies the scales that follow the sums, and nothing else, to `count` of one row from B's row `col` on. */
bool scale_sums(const qc_call *call, int64_t row, int64_t col, int64_t count, float *sums);

/* The scaled sums of some rows, against every row of B. */
bool compute_scaled_sums(const qc_call *call, int64_t first_row, int64_t rows, float *sums, qc_error *error);

#endif
