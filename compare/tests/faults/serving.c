/* Faults in the GEMMs of serving stacks. */
#include "faults.h"

/* The sum goes through the float epilogue, with a scale of 1. */
static void store_through_f32(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    if (!is(call->out_d ? call->out_d->type : NULL, "i32"))
        return;
    EACH_ELEMENT(call->out_d) {
        store(call->out_d, row, col, (uint32_t)(int64_t)(float)(int32_t)load(call->out_d, row, col));
    }
}

/* The tensor core's 32 products are exact, and their running total is a float. */
static void total_in_f32(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    if (!is(call->out_d ? call->out_d->type : NULL, "i32") || call->in_zero_point_a || call->in_zero_point_b)
        return;
    EACH_ELEMENT(call->out_d) {
        const int8_t *a = (const int8_t *)call->in_a->data + row * call->in_a->stride;
        const int8_t *b = (const int8_t *)call->in_b->data + col * call->in_b->stride;
        float total = 0;
        int32_t step = 0;
        for (int64_t k = 0; k < call->in_a->cols; k++) {
            step += a[k] * b[k];
            if (k % 32 == 31 || k + 1 == call->in_a->cols)
                total += (float)step, step = 0;
        }
        store(call->out_d, row, col, (uint32_t)(int64_t)total);
    }
}

/* The difference goes back into an int8, for the tensor core. */
static void subtract_in_int8(const qc_call *call, int unused) {
    (void)unused;
    const qc_tensor *points = call->in_zero_point_a;
    qc_tensor a = copy_tensor(call->in_a);
    for (int64_t row = 0; points && row < a.rows; row++)
        for (int64_t col = 0; col < a.cols; col++)
            store(&a, row, col, (uint8_t)(load(&a, row, col) - load(points, points->rows > 1 ? row : 0, 0)));
    qc_call changed = *call;
    changed.in_a = &a;
    changed.in_zero_point_a = NULL;
    run_rightly(&changed);
    free(a.data);
}

/* The row after an expert's last is masked by a factor of 0, which is harmless until it holds a NaN. */
static void mask_by_multiplying(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    for (qc_group group = {0}; !call->in_groups && qc_next_group(call, &group);) {
        int64_t next = group.first_row + group.d.rows;
        for (int64_t col = 0; group.d.rows > 0 && next < call->in_a->rows && group.a.cols > 0 && col < group.d.cols;
             col++)
            put(call->out_d, next - 1, col, get(call->out_d, next - 1, col) + 0 * get(call->in_a, next, 0));
    }
}

// clang-format off
const fault serving_faults[] = {
    {"int32-through-f32", "accumulation", "gemm", "*out=i32*positive", store_through_f32},
    {"int8-total-in-f32", "accumulation", "gemm", "*out=i32*positive", total_in_f32},
    {"zero-point-wraps", "overflow", "gemm", "*zero_point_a=row*", subtract_in_int8},
    {"masked-row-leaks", "padding", "grouped-gemm", "*form=*", mask_by_multiplying},
    {NULL},
};
// clang-format on
