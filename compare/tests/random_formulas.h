/* Quantizers that no library ships, put together at random from the habits of those that do. The habits are written
 * here apart from the search's grammar. */
#ifndef RANDOM_FORMULAS_H
#define RANDOM_FORMULAS_H

#include <quantcheck/formula.h>

#include "base/text.h"

/* The caller frees it. */
char *random_formula(uint32_t seed);

typedef struct formula_run {
    qc_tensor tensors[QC_FORMULA_MAX_SYMBOLS];
    qc_operand named[QC_FORMULA_MAX_SYMBOLS];
    char names[QC_FORMULA_MAX_SYMBOLS][QC_FORMULA_MAX_NAME + 1];
    size_t count;
} formula_run;

/* The reference's outputs for rows of many magnitudes, some of them zeros. The inputs depend on the seed alone. */
void run_formula(const char *formula, const char *input, uint32_t seed, formula_run *run);
void free_formula_run(formula_run *run);

#endif
