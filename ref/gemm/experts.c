/* Grouped GEMM over experts of one shape: masked by in_counts, or contiguous with in_row_groups. */
#include <inttypes.h>

#include "error.h"
#include "expect.h"
#include "gemm/problem.h"

static int64_t count_experts(const qc_call *call) {
    return call->in_counts ? call->in_counts->cols : call->in_b->rows / call->out_d->cols;
}

static qc_tensor scales_of_one_expert(const qc_call *call) {
    return qc_gemm_scale_tensor(call->recipe, call->gemm->scaling, 1, call->out_d->cols, call->in_b->cols);
}

static qc_status check_shapes(const qc_call *call, qc_error *error) {
    const qc_tensor *a = call->in_a;
    const qc_tensor *b = call->in_b;
    const qc_tensor *list = call->in_counts ? call->in_counts : call->in_row_groups;
    const char *name = call->in_counts ? "in.counts" : "in.row_groups";
    TRY(qc_check_tensor(list, name, 0, DENSE, error));
    TRY(qc_expect(list, name, qc_matrix("i32", 1, call->in_counts ? list->cols : a->rows), DENSE, error));
    TRY(qc_check_tensor(call->out_d, "out.d", QC_USE_INPUT, STRIDED, error));
    int64_t n = call->out_d->cols;
    TRY(qc_expect(call->out_d, "out.d", qc_matrix(call->out_d->type, a->rows, n), STRIDED, error));
    if (a->cols != b->cols)
        return REFUSE(error, "K is %" PRId64 " in in.a and %" PRId64 " in in.b", a->cols, b->cols);
    if (n == 0 || b->rows == 0 || b->rows % n || b->rows / n != count_experts(call))
        return REFUSE(error,
                      "in.b has %" PRId64 " rows, and must have N for each expert; N is %" PRId64
                      " in out.d, and neither may be 0",
                      b->rows, n);
    if (call->in_counts && a->rows % list->cols)
        return REFUSE(error, "the %" PRId64 " rows of in.a cannot be shared equally by %" PRId64 " experts",
                      a->rows, list->cols);
    return QC_OK;
}

qc_status qc_check_expert_operands(const qc_call *call, qc_error *error) {
    const qc_gemm *gemm = call->gemm;
    if (qc_scaling_traits_of(gemm->scaling)->is_microscaled || call->recipe->layout ||
        !qc_epilogue_traits_of(gemm->epilogue)->serves_groups)
        return REFUSE(
            error, "masked and contiguous groups take f32 scales with no layout, and the epilogues none and bias");
    TRY(check_shapes(call, error));
    const qc_tensor *a = call->in_a;
    TRY(qc_check_side_scales(call, 0, qc_gemm_scale_tensor(call->recipe, gemm->scaling, 0, a->rows, a->cols),
                             error));
    qc_tensor stacked = scales_of_one_expert(call);
    stacked.rows *= count_experts(call);
    TRY(qc_check_side_scales(call, 1, stacked, error));
    if (!gemm->epilogue)
        return QC_OK;
    TRY(qc_check_tensor(call->in_bias, "in.bias", QC_USE_INPUT, DENSE, error));
    return qc_expect(call->in_bias, "in.bias",
                     qc_matrix(call->in_bias->type, count_experts(call), call->out_d->cols), DENSE, error);
}

qc_status qc_check_expert_list(const qc_call *call, qc_error *error) {
    int64_t experts = count_experts(call);
    for (int64_t expert = 0; call->in_counts && expert < experts; expert++) {
        int32_t count = qc_load_i32(call->in_counts, expert);
        if (count < 0 || count > call->in_a->rows / experts)
            return REFUSE(error,
                          "in.counts gives expert %" PRId64 " a count of %" PRId32 ", and it has %" PRId64 " rows",
                          expert, count, call->in_a->rows / experts);
    }
    for (int64_t row = 0; call->in_row_groups && row < call->in_a->rows; row++) {
        int32_t expert = qc_load_i32(call->in_row_groups, row);
        if (expert < -1 || expert >= experts)
            return REFUSE(error,
                          "in.row_groups gives row %" PRId64 " the expert %" PRId32
                          ", and there are only 0 to %" PRId64 ", or -1 for none",
                          row, expert, experts - 1);
    }
    return QC_OK;
}

static const qc_tensor *take_rows(const qc_tensor *whole, int64_t first, int64_t count, qc_tensor *view) {
    if (!whole)
        return NULL;
    *view = *whole;
    view->data = whole->data ? (char *)whole->data + first * whole->stride : NULL;
    view->rows = count;
    return view;
}

/* Sets the group's expert and first row, and gives its number of rows, or -1 past the last group. */
static int64_t find_rows(const qc_call *call, qc_group *group) {
    int64_t rows = call->in_a->rows;
    if (call->in_counts) {
        if (group->next >= call->in_counts->cols)
            return -1;
        group->expert = group->next++;
        group->first_row = group->expert * (rows / call->in_counts->cols);
        return qc_load_i32(call->in_counts, group->expert);
    }
    while (group->next < rows && qc_load_i32(call->in_row_groups, group->next) < 0)
        group->next++;
    if (group->next >= rows)
        return -1;
    group->first_row = group->next;
    group->expert = qc_load_i32(call->in_row_groups, group->next);
    while (group->next < rows && qc_load_i32(call->in_row_groups, group->next) == group->expert)
        group->next++;
    return group->next - group->first_row;
}

bool qc_next_expert_group(const qc_call *grouped, qc_group *group) {
    int64_t m = find_rows(grouped, group);
    if (m < 0)
        return false;
    int64_t n = grouped->out_d->cols;
    int64_t first = group->first_row;
    qc_scaling scaling = grouped->gemm->scaling;
    bool shares_scale = qc_gemm_side_recipe(grouped->recipe, scaling, 0).block_rows == QC_WHOLE_AXIS;
    int64_t b_scale_rows = scales_of_one_expert(grouped).rows;
    group->call = (qc_call){
        sizeof(qc_call),
        "gemm",
        grouped->recipe,
        .gemm = grouped->gemm,
        .arithmetic = grouped->arithmetic,
        .in_a = take_rows(grouped->in_a, first, m, &group->a),
        .in_b = take_rows(grouped->in_b, group->expert * n, n, &group->b),
        .in_scale_a = take_rows(scaling ? grouped->in_scale_a : NULL, shares_scale ? 0 : first,
                                shares_scale ? 1 : m, &group->scale_a),
        .in_scale_b = take_rows(grouped->in_scale_b, group->expert * b_scale_rows, b_scale_rows, &group->scale_b),
        .in_bias = take_rows(grouped->in_bias, group->expert, 1, &group->bias),
        .out_d = take_rows(grouped->out_d, first, m, &group->d),
    };
    return true;
}

static void clear_rows(const qc_tensor *d, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row++)
        memset((char *)d->data + row * d->stride, 0, (size_t)qc_row_bytes(qc_format_find(d->type), d->cols));
}

void qc_clear_idle_rows(const qc_call *call) {
    if (call->in_groups)
        return;
    int64_t row = 0;
    for (qc_group group = {0}; qc_next_expert_group(call, &group); row = group.first_row + group.d.rows)
        clear_rows(call->out_d, row, group.first_row);
    clear_rows(call->out_d, row, call->out_d->rows);
}
