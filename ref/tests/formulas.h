/* Short ways to call formulas. All of it lasts as long as the test. */
#ifndef FORMULAS_H
#define FORMULAS_H

#include <quantcheck/row_sums.h>

#include "calls.h"

/* Each fails the test if the text has a mistake. */
qc_formula *parsed(const char *text);
qc_recipe *formula_recipe(const char *text);

/* A valid call, with random inputs besides `x`, and poisoned outputs that have `gap` bytes after a matrix's rows.
 */
qc_call formula_call(const qc_recipe *recipe, const qc_tensor *x, int64_t gap);

/* The same call with one operand added or replaced, and with all outputs fresh. */
qc_call with_operand(qc_call call, const char *name, const qc_tensor *tensor);
qc_call with_new_formula_outputs(qc_call call);

/* `got` calls a formula, and `want` has each of its outputs. */
void expect_same_formula_outputs(qc_call got, qc_call want, const char *what);

/* One output of a formula that the scalar code and the fast path have both run, to the same bits. */
const qc_tensor *output_of(const char *text, const qc_tensor *x, const char *name);

#endif
