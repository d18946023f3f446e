/* Grouped GEMM: a list of sizes, and buffers that hold the groups back to back. */
#include <inttypes.h>

#include "bits.h"
#include "error.h"
#include "gemm/problem.h"

enum buffer {
    A,
    B,
    SCALE_A,
    SCALE_B,
    BIAS,
    D,
    BUFFERS
};

static void read_sizes(const qc_call *grouped, int64_t index, int32_t sizes[3]) {
    memcpy(sizes, (const char *)grouped->in_groups->data + index * grouped->in_groups->stride, 3 * sizeof *sizes);
}

/* A group that would overrun its buffer gets no data. */
static const qc_tensor *carve(const qc_tensor *buffer, qc_tensor shape, int64_t *used, qc_tensor *view) {
    if (!buffer)
        return NULL;
    const qc_format *format = qc_format_find(buffer->type);
    int64_t start = *used;
    *used += shape.rows * shape.cols;
    bool fits = buffer->data && *used <= buffer->cols;
    *view = qc_dense_tensor(format, fits ? (char *)buffer->data + qc_row_bytes(format, start) : NULL, shape.rows,
                            shape.cols);
    return view;
}

bool qc_next_group(const qc_call *grouped, qc_group *group) {
    if (!grouped->in_groups)
        return qc_next_expert_group(grouped, group);
    if (group->next >= grouped->in_groups->rows)
        return false;
    int32_t sizes[3];
    read_sizes(grouped, group->next++, sizes);
    int64_t m = sizes[0];
    int64_t n = sizes[1];
    int64_t k = sizes[2];
    qc_scaling scaling = grouped->gemm->scaling;
    group->call = (qc_call){
        sizeof(qc_call),
        "gemm",
        grouped->recipe,
        .gemm = grouped->gemm,
        .arithmetic = grouped->arithmetic,
        .in_a = carve(grouped->in_a, (qc_tensor){.rows = m, .cols = k}, &group->used[A], &group->a),
        .in_b = carve(grouped->in_b, (qc_tensor){.rows = n, .cols = k}, &group->used[B], &group->b),
        .in_scale_a =
            carve(scaling ? grouped->in_scale_a : NULL, qc_gemm_scale_tensor(grouped->recipe, scaling, 0, m, k),
                  &group->used[SCALE_A], &group->scale_a),
        .in_scale_b = carve(grouped->in_scale_b, qc_gemm_scale_tensor(grouped->recipe, scaling, 1, n, k),
                            &group->used[SCALE_B], &group->scale_b),
        .in_bias = carve(grouped->in_bias, (qc_tensor){.rows = 1, .cols = n}, &group->used[BIAS], &group->bias),
        .out_d = carve(grouped->out_d, (qc_tensor){.rows = m, .cols = n}, &group->used[D], &group->d),
    };
    return true;
}

qc_status qc_check_group_list(const qc_call *call, qc_error *error) {
    static const char *const names[BUFFERS] = {"in.a", "in.b", "in.scale_a", "in.scale_b", "in.bias", "out.d"};
    TRY(qc_check_grouped_call(call, error));
    if (!call->in_groups)
        return qc_check_expert_list(call, error);
    const qc_tensor *buffers[BUFFERS] = {
        call->in_a,       call->in_b,    call->gemm->scaling ? call->in_scale_a : NULL,
        call->in_scale_b, call->in_bias, call->out_d};
    qc_group group = {0};
    for (int64_t index = 0; index < call->in_groups->rows; index++) {
        int32_t sizes[3];
        read_sizes(call, index, sizes);
        if (sizes[0] < 0 || sizes[1] < 0 || sizes[2] < 0)
            return REFUSE(error, "group %" PRId64 " has a negative size", index);
        qc_next_group(call, &group);
        for (int i = 0; i < BUFFERS; i++)
            if (buffers[i] && group.used[i] > buffers[i]->cols)
                return REFUSE(error, "group %" PRId64 " overruns %s: it ends at element %" PRId64 " of %" PRId64,
                              index, names[i], group.used[i], buffers[i]->cols);
        TRY(qc_pose_gemm(&group.call, &(qc_problem){0}, error));
    }
    return QC_OK;
}

qc_status qc_multiply_groups(const qc_call *call, qc_error *error) {
    TRY(qc_check_group_list(call, error));
    qc_clear_idle_rows(call);
    for (qc_group group = {0}; qc_next_group(call, &group);)
        TRY(qc_multiply(&group.call, error));
    return QC_OK;
}
