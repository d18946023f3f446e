/* A formula's operands in one call. */
#ifndef QC_FORMULA_OPERANDS_H
#define QC_FORMULA_OPERANDS_H

#include "formula/functions.h"

/* A matrix cut into rectangles, each of which has one value. */
typedef struct qc_grid {
    int64_t rows, cols;    /* of the matrix */
    int64_t height, width; /* of a whole rectangle */
    int64_t down, across;  /* how many there are. One that spans its axis exists even if the axis is empty */
} qc_grid;

qc_grid qc_grid_of(qc_extent extent, int64_t rows, int64_t cols);

typedef struct qc_bound_operand {
    const qc_tensor *tensor;
    const qc_format *format;
    qc_grid grid;
    bool laid_out, columnwise;
    qc_placement placement; /* if it is laid out */
} qc_bound_operand;

/* Everything but its tensor, where in.x has the type and shape of `x`; then a tensor to match, with no data. */
qc_bound_operand qc_describe_operand(const qc_formula *formula, const qc_symbol *symbol, const qc_recipe *recipe,
                                     const qc_tensor *x);
qc_tensor qc_operand_tensor(const qc_bound_operand *operand);

typedef struct qc_binding {
    const qc_formula *formula;
    const qc_format *input_type;
    int64_t rows, cols; /* of in.x */
    uint64_t seed;
    const qc_tensor *counts, *given_sums;              /* either may be NULL */
    qc_bound_operand operands[QC_FORMULA_MAX_SYMBOLS]; /* by symbol */
} qc_binding;

/* Checks the call's inputs, and its outputs too if asked. It reads no operand's data. */
qc_status qc_bind(const qc_formula *formula, const qc_call *call, bool with_outputs, qc_binding *binding,
                  qc_error *error);

/* Parses a recipe's formula, and checks that its other fields agree. */
qc_status qc_parse_recipe(const qc_recipe *recipe, qc_formula *formula, qc_error *error);

/* Parses the formula of a call of quantize, and binds all of its operands. */
qc_status qc_bind_call(const qc_call *call, qc_formula *formula, qc_binding *binding, qc_error *error);

qc_status qc_check_counts(const qc_binding *binding, qc_error *error);

/* False for a row past its expert's count. */
bool qc_row_counts(const qc_binding *binding, int64_t row);

/* Whether any row of the i-th row of rectangles counts. */
bool qc_any_row_counts(const qc_binding *binding, const qc_grid *grid, int64_t i);

/* The code of rectangle (i, j), wherever the layout puts it. */
uint32_t qc_load_cell(const qc_bound_operand *operand, int64_t i, int64_t j);
void qc_store_cell(const qc_bound_operand *operand, int64_t i, int64_t j, uint32_t code);

/* Zeroes an output that a layout pads. */
void qc_clear_padding(const qc_bound_operand *output);

/* The op quantize, for a recipe that has a formula. */
bool qc_has_formula(const qc_call *call);
qc_status qc_check_formula_call(const qc_call *call, qc_error *error);
qc_status qc_run_formula_call(const qc_call *call, qc_error *error);

#endif
