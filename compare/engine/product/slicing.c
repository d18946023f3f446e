/* The scalar code on parts of a GEMM. */
#include "product/product.h"

#define SCALAR_PRODUCTS 8e6
#define CONFIRMED_OUTPUTS 256

static bool run_by_rows(const qc_call *call, qc_error *error) {
    const qc_tensor *output = call->out_d ? call->out_d : call->out_q;
    int refused = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : refused)
    for (int64_t row = 0; row < output->rows; row++)
        refused |= qc_multiply_part(call, row, 0, output->cols, NULL) != QC_OK;
    return !refused || qc_run(call, error) == QC_OK;
}

static bool run_in_parts(const qc_call *call, qc_error *error) {
    if (call->in_counts || call->in_row_groups) /* for the rows of no expert */
        parallel_fill(call->out_d->data, 0, call->out_d->rows * call->out_d->stride);
    for (gemm_walk w = {call}; next_gemm(&w);)
        if (!run_by_rows(w.call, error))
            return false;
    return true;
}

static bool is_too_slow(const test_case *c) {
    return case_products(c) > SCALAR_PRODUCTS;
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
            return FAIL(error, ORACLES_DISAGREE);
    }
    return true;
}

static bool confirm_some(const qc_call *want, const qc_call *got, qc_error *error) {
    bool agrees = true;
    for (gemm_walk one = {want}, other = {got}; agrees && next_gemm(&one) && next_gemm(&other);)
        agrees = confirm_some_outputs(one.call, other.call, error);
    return agrees;
}

static bool compute_element(const qc_call *call, int64_t row, int64_t col) {
    return qc_multiply_part(call, row, col, 1, NULL) == QC_OK;
}

const slicer gemm_slicer = {run_in_parts, is_too_slow, confirm_some, compute_element};
const slicer grouped_slicer = {run_in_parts, is_too_slow, confirm_some};
