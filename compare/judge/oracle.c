#include "judge/oracle.h"

#include <quantcheck/fast.h>

#include "judge/exact.h"
#include "ops/op.h"

#define FAST_FROM_BYTES 16384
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

/* The scalar code has no threads of its own, but slices of rows can share them. */
static bool run_scalar(const test_case *c, const operands *want, qc_error *error) {
    int64_t rows = case_rows(c);
    int64_t step = divide_up(SLICE_ELEMENTS, larger(case_cols(c), 1));
    if (rows <= step || !rows_are_independent(c))
        return run_scalar_rows(c, want, 0, rows, error);
    int refused = 0;
#pragma omp parallel for schedule(dynamic) reduction(| : refused)
    for (int64_t first = 0; first < rows; first += step)
        refused |= !run_scalar_rows(c, want, first, smaller(step, rows - first), NULL);
    return !refused || FAIL(error, "the reference refused a slice of this case");
}

bool consult_oracle(oracle which, const test_case *c, const operands *want, qc_error *error) {
    if (which == ORACLE_SCALAR)
        return run_scalar(c, want, error);
    qc_call call = bind_call(c, want);
    return qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
}

bool confirm_with_scalar(const test_case *c, const operands *want, qc_error *error) {
    operands scalar;
    bool agrees =
        fork_outputs(want, &scalar, error) && run_scalar(c, &scalar, error) &&
        (count_mismatches(c, &scalar, want, STRICT, NULL) == 0 ||
         FAIL(error,
              "quantcheck's fast path differs from its scalar reference here, which is a fault of quantcheck's"));
    free_operands(&scalar, true);
    return agrees;
}
