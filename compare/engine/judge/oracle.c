#include "judge/oracle.h"

#include <quantcheck/fast.h>

#include "judge/exact.h"
#include "ops/product.h"

#define FAST_FROM_BYTES 16384
#define SCALAR_PRODUCTS 8e6
#define CONFIRMED_OUTPUTS 256
#define DISAGREEMENT                                                                                               \
    "quantcheck's fast path differs from its scalar reference here, which is a fault of quantcheck's"
#define SLICE_ELEMENTS (1 << 16)

oracle choose_oracle(const operands *set, bool testing_fast_path) {
    return testing_fast_path || total_bytes(set, false) < FAST_FROM_BYTES ? ORACLE_SCALAR : ORACLE_FAST;
}

/* Whether each row's outputs depend on that row alone. */
static bool rows_are_independent(const test_case *c) {
    const qc_recipe *recipe = &c->recipe;
    bool per_element = same(c->op->name, "cast") || same(c->op->name, "scale");
    return (per_element || recipe->block_rows == 1) && !recipe->layout && recipe->direction == QC_ROWWISE &&
           recipe->global != QC_GLOBAL_DYNAMIC && recipe->rounding != QC_ROUND_STOCHASTIC;
}

static bool run_scalar_rows(const test_case *c, const operands *want, int64_t first, int64_t count,
                            qc_error *error) {
    operands slice = *want;
    for (size_t i = 0; i < slice.count; i++) {
        qc_tensor *tensor = &slice.items[i].tensor;
        if (tensor->rows == case_rows(c)) {
            tensor->data = (char *)tensor->data + first * tensor->stride;
            tensor->rows = count;
        }
    }
    qc_call call = bind_call(c, &slice);
    return qc_run(&call, error) == QC_OK;
}

static bool run_scalar_gemm(const qc_call *call, qc_error *error) {
    const qc_tensor *output = call->out_d ? call->out_d : call->out_q;
    int refused = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : refused)
    for (int64_t row = 0; row < output->rows; row++)
        refused |= qc_multiply_part(call, row, 0, output->cols, NULL) != QC_OK;
    return !refused || qc_run(call, error) == QC_OK;
}

/* The scalar code has no threads of its own, but slices of rows can share them. */
static bool run_scalar(const test_case *c, const operands *want, qc_error *error) {
    qc_call call = bind_call(c, want);
    if (c->op == &gemm_op)
        return run_scalar_gemm(&call, error);
    int64_t rows = case_rows(c);
    int64_t step = ceil_div(SLICE_ELEMENTS, max_i64(case_cols(c), 1));
    if (rows <= step || !rows_are_independent(c))
        return run_scalar_rows(c, want, 0, rows, error);
    int refused = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : refused)
    for (int64_t first = 0; first < rows; first += step)
        refused |= !run_scalar_rows(c, want, first, min_i64(step, rows - first), NULL);
    return !refused || FAIL(error, "the reference refused a slice of this case");
}

bool consult_oracle(oracle which, const test_case *c, const operands *want, qc_error *error) {
    if (which == ORACLE_SCALAR)
        return run_scalar(c, want, error);
    qc_call call = bind_call(c, want);
    return qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
}

bool is_too_slow_for_scalar(const test_case *c) {
    return c->op->is_product && c->op != &dot_op && count_products(c) > SCALAR_PRODUCTS;
}

/* The scalar code redoes the first few outputs that differ. */
static bool confirm_some_outputs(const qc_call *want, const qc_call *got, qc_error *error) {
    const qc_tensor *wanted = want->out_d ? want->out_d : want->out_q;
    const qc_tensor *found = got->out_d ? got->out_d : got->out_q;
    const qc_format *format = qc_format_find(wanted->type);
    int64_t unit = want->out_d ? 1 : QC_SWIGLU_BLOCK;
    int64_t checked = 0;
    for (int64_t i = 0; i < wanted->rows * wanted->cols && checked < CONFIRMED_OUTPUTS; i++) {
        int64_t row = i / wanted->cols;
        int64_t col = i % wanted->cols;
        uint32_t by_fast_path = qc_load(wanted, format, row, col);
        if (by_fast_path == qc_load(found, format, row, col))
            continue;
        checked += unit;
        if (qc_multiply_part(want, row, col / unit * unit, unit, error) != QC_OK)
            return false;
        if (by_fast_path != qc_load(wanted, format, row, col))
            return FAIL(error, DISAGREEMENT);
    }
    return true;
}

static bool confirm_large_product(const test_case *c, const operands *want, const operands *got, qc_error *error) {
    qc_call wanted = bind_call(c, want);
    qc_call found = bind_call(c, got);
    if (c->op != &grouped_gemm_op)
        return confirm_some_outputs(&wanted, &found, error);
    bool agrees = true;
    for (qc_group one = {0}, other = {0}; agrees && qc_next_group(&wanted, &one) && qc_next_group(&found, &other);)
        agrees = confirm_some_outputs(&one.call, &other.call, error);
    return agrees;
}

bool confirm_with_scalar(const test_case *c, const operands *want, const operands *got, qc_error *error) {
    if (is_too_slow_for_scalar(c))
        return confirm_large_product(c, want, got, error);
    operands scalar;
    bool agrees = fork_outputs(want, &scalar, error) && run_scalar(c, &scalar, error) &&
                  (count_mismatches(c, &scalar, want, STRICT, NULL) == 0 || FAIL(error, DISAGREEMENT));
    free_operands(&scalar, true);
    return agrees;
}
