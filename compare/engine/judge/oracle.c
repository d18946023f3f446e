#include "judge/oracle.h"

#include "cases/op.h"
#include "judge/exact.h"

#define FAST_FROM_BYTES 16384
#define SLICE_ELEMENTS (1 << 16)

oracle quickest_oracle(const operands *set) {
    return (oracle){total_bytes(set, false) >= FAST_FROM_BYTES, qc_best_isa()};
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

/* The scalar code has no threads of its own, but slices of rows can share them. */
static bool run_scalar(const test_case *c, const operands *want, qc_error *error) {
    qc_call call = bind_call(c, want);
    if (c->op->slicer)
        return c->op->slicer->run_in_parts(&call, error);
    int64_t rows = case_rows(c);
    int64_t step = ceil_div(SLICE_ELEMENTS, max_i64(case_cols(c), 1));
    if (rows <= step || !c->op->rows_are_independent || !c->op->rows_are_independent(c))
        return run_scalar_rows(c, want, 0, rows, error);
    int refused = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : refused)
    for (int64_t first = 0; first < rows; first += step)
        refused |= !run_scalar_rows(c, want, first, min_i64(step, rows - first), NULL);
    return !refused || FAIL(error, "the reference refused a slice of this case");
}

bool consult_oracle(oracle which, const test_case *c, const operands *want, qc_error *error) {
    if (!which.is_fast)
        return run_scalar(c, want, error);
    qc_call call = bind_call(c, want);
    return qc_fast_run(&call, which.isa, error) == QC_OK;
}

bool is_too_slow_for_scalar(const test_case *c) {
    return c->op->slicer && c->op->slicer->is_too_slow(c);
}

bool confirm_with_scalar(const test_case *c, const operands *want, const operands *got, qc_error *error) {
    if (is_too_slow_for_scalar(c)) {
        qc_call wanted = bind_call(c, want);
        qc_call found = bind_call(c, got);
        return c->op->slicer->confirm_some(&wanted, &found, error);
    }
    operands scalar;
    bool agrees = fork_outputs(want, &scalar, error) && run_scalar(c, &scalar, error) &&
                  (count_mismatches(c, &scalar, want, STRICT, NULL) == 0 || FAIL(error, ORACLES_DISAGREE));
    free_operands(&scalar, true);
    return agrees;
}
