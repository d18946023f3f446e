/* Checks of the GEMM ops' operands. */
#include <inttypes.h>

#include "bits.h"
#include "error.h"
#include "expect.h"
#include "gemm/problem.h"

static qc_status check_scales(const qc_call *call, qc_error *error) {
    if (call->in_a->cols != call->in_b->cols)
        return REFUSE(error, "K is %" PRId64 " in in.a and %" PRId64 " in in.b", call->in_a->cols,
                      call->in_b->cols);
    for (int side = 0; side < 2; side++) {
        const qc_tensor *data = side ? call->in_b : call->in_a;
        TRY(qc_check_side_scales(
            call, side, qc_gemm_scale_tensor(call->recipe, call->gemm->scaling, side, data->rows, data->cols),
            error));
    }
    return QC_OK;
}

static qc_status refuse_gemm_operands(const qc_call *call, qc_error *error) {
    if (call->in_scale_d || call->in_zero_point_a || call->in_zero_point_b)
        return REFUSE(error, "only the op gemm takes zero points or in.scale_d");
    return QC_OK;
}

static qc_status refuse_experts(const qc_call *call, qc_error *error) {
    if (call->in_counts || call->in_row_groups)
        return REFUSE(error, "in.counts and in.row_groups belong to the op grouped-gemm");
    return QC_OK;
}

qc_status qc_check_dot_call(const qc_call *call, qc_error *error) {
    TRY(qc_check_factors(call, error));
    TRY(check_scales(call, error));
    const qc_gemm *gemm = call->gemm;
    bool inner_scales =
        qc_scaling_traits_of(gemm->scaling)->is_microscaled && call->arithmetic->scale_at != QC_SCALE_CHAINS;
    if (gemm->epilogue || call->arithmetic->promote || call->arithmetic->split || (gemm->scaling && !inner_scales))
        return REFUSE(error, "a dot is one chain, with no epilogue and no scales but MX or NVFP4 inside it");
    if (qc_is_integer(qc_format_find(call->in_b->type)))
        return REFUSE(error, "a dot takes no integers");
    TRY(refuse_gemm_operands(call, error));
    TRY(refuse_experts(call, error));
    int64_t count = call->in_a->rows;
    TRY(qc_expect(call->in_b, "in.b", qc_matrix(call->in_b->type, count, call->in_a->cols), STRIDED, error));
    TRY(qc_expect(call->in_c, "in.c", qc_matrix("f32", 1, count), DENSE, error));
    TRY(qc_expect(call->out_d, "out.d", qc_matrix("f32", 1, count), DENSE, error));
    return qc_pose_problem(call, &(qc_problem){0}, error);
}

static qc_status check_swiglu(const qc_call *call, qc_error *error) {
    int64_t n = call->in_b->rows / 2;
    if (call->in_b->rows % 2 || n % QC_SWIGLU_BLOCK)
        return REFUSE(error, "SwiGLU needs 2N rows in in.b, with N a multiple of %d", QC_SWIGLU_BLOCK);
    if (qc_is_integer(qc_format_find(call->in_a->type)) || call->in_scale_d)
        return REFUSE(error, "SwiGLU follows no sum of integers, and takes no in.scale_d");
    TRY(qc_expect(call->out_q, "out.q", qc_matrix("e4m3", call->in_a->rows, n), STRIDED, error));
    return qc_expect(call->out_scale, "out.scale", qc_matrix("f32", call->in_a->rows, n / QC_SWIGLU_BLOCK), DENSE,
                     error);
}

static qc_status check_output_type(const qc_call *call, qc_error *error) {
    TRY(qc_check_tensor(call->out_d, "out.d", 0, STRIDED, error));
    const qc_format *out = qc_format_find(call->out_d->type);
    if (qc_encoding_traits_of(out->encoding)->is_float && qc_format_bits(out) == 8) {
        if (call->in_residual)
            return REFUSE(error, "an FP8 output takes no residual");
        return call->in_scale_d ? qc_expect(call->in_scale_d, "in.scale_d", qc_matrix("f32", 1, 1), DENSE, error)
                                : QC_OK;
    }
    if (call->in_scale_d)
        return REFUSE(error, "in.scale_d goes with an FP8 output, and out.d is %s", out->name);
    if (out != qc_format_find("i32"))
        return qc_check_tensor(call->out_d, "out.d", QC_USE_INPUT, STRIDED, error);
    if (!qc_is_integer(qc_format_find(call->in_a->type)) || call->gemm->scaling || call->gemm->epilogue)
        return REFUSE(error, "an i32 output is the sum of int8 factors, with no scaling and no epilogue");
    return QC_OK;
}

static qc_status check_outputs(const qc_call *call, qc_error *error) {
    const qc_epilogue_traits *epilogue = qc_epilogue_traits_of(call->gemm->epilogue);
    TRY(check_output_type(call, error));
    qc_tensor d = qc_matrix(call->out_d->type, call->in_a->rows, call->in_b->rows);
    TRY(qc_expect(call->out_d, "out.d", d, STRIDED, error));
    if (epilogue->has_residual)
        TRY(qc_expect(call->in_residual, "in.residual", d, STRIDED, error));
    if (!epilogue->has_bias)
        return QC_OK;
    TRY(qc_check_tensor(call->in_bias, "in.bias", QC_USE_INPUT, DENSE, error));
    return qc_expect(call->in_bias, "in.bias", qc_matrix(call->in_bias->type, 1, d.cols), DENSE, error);
}

/* INT4 weights have one for each scale. An int8 factor has one in all, or one for each row. */
static qc_status check_zero_points(const qc_call *call, int side, qc_error *error) {
    const qc_tensor *points = side ? call->in_zero_point_b : call->in_zero_point_a;
    const qc_tensor *data = side ? call->in_b : call->in_a;
    const char *name = side ? "in.zero_point_b" : "in.zero_point_a";
    if (!points)
        return QC_OK;
    if (!qc_is_integer(qc_format_find(data->type)))
        return REFUSE(error, "%s goes with integers, and its factor is %s", name, data->type);
    TRY(qc_check_tensor(points, name, 0, DENSE, error));
    qc_tensor wanted = qc_scaling_traits_of(call->gemm->scaling)->integer_weights
                           ? qc_matrix("i32", call->in_scale_b->rows, call->in_scale_b->cols)
                           : qc_matrix("i32", points->rows == 1 && points->cols == 1 ? 1 : data->rows, 1);
    return qc_expect(points, name, wanted, DENSE, error);
}

qc_status qc_check_gemm_call(const qc_call *call, qc_error *error) {
    TRY(qc_check_factors(call, error));
    TRY(check_scales(call, error));
    TRY(qc_refuse_strays(call, error));
    TRY(refuse_experts(call, error));
    TRY(check_zero_points(call, 0, error));
    TRY(check_zero_points(call, 1, error));
    if (qc_scaling_traits_of(call->gemm->scaling)->has_alpha)
        TRY(qc_expect(call->in_alpha, "in.alpha", qc_matrix("f32", 1, 1), DENSE, error));
    TRY(call->gemm->epilogue == QC_EPILOGUE_SWIGLU ? check_swiglu(call, error) : check_outputs(call, error));
    return qc_pose_problem(call, &(qc_problem){0}, error);
}

static qc_status check_buffer(const qc_tensor *buffer, const char *name, unsigned uses, qc_error *error) {
    TRY(qc_check_tensor(buffer, name, uses, DENSE, error));
    return buffer->rows == 1 ? QC_OK : REFUSE(error, "%s must be one row, with the groups back to back", name);
}

static qc_status check_flat_groups(const qc_call *call, qc_error *error) {
    const qc_gemm *gemm = call->gemm;
    if (!qc_scaling_traits_of(gemm->scaling)->serves_groups ||
        !qc_epilogue_traits_of(gemm->epilogue)->serves_groups)
        return REFUSE(error, "groups take the scalings none, tensor and mx, and the epilogues none and bias");
    TRY(qc_check_tensor(call->in_groups, "in.groups", 0, DENSE, error));
    TRY(qc_expect(call->in_groups, "in.groups", qc_matrix("i32", call->in_groups->rows, 3), DENSE, error));
    TRY(check_buffer(call->in_a, "in.a", 0, error));
    TRY(check_buffer(call->in_b, "in.b", 0, error));
    TRY(check_buffer(call->out_d, "out.d", QC_USE_INPUT, error));
    if (gemm->epilogue)
        TRY(check_buffer(call->in_bias, "in.bias", QC_USE_INPUT, error));
    if (gemm->scaling) {
        TRY(check_buffer(call->in_scale_a, "in.scale_a", QC_USE_SCALE, error));
        TRY(check_buffer(call->in_scale_b, "in.scale_b", QC_USE_SCALE, error));
    }
    return QC_OK;
}

qc_status qc_check_grouped_call(const qc_call *call, qc_error *error) {
    TRY(qc_check_factors(call, error));
    if (qc_format_bits(qc_format_find(call->in_a->type)) < 8 ||
        qc_format_bits(qc_format_find(call->in_b->type)) < 8)
        return REFUSE(error, "groups take elements of 8 or 16 bits");
    TRY(qc_refuse_strays(call, error));
    TRY(refuse_gemm_operands(call, error));
    if (!call->in_groups + !call->in_counts + !call->in_row_groups != 2)
        return REFUSE(error, "groups need exactly one of in.groups, in.counts and in.row_groups");
    TRY(call->in_groups ? check_flat_groups(call, error) : qc_check_expert_operands(call, error));
    return qc_pose_problem(call, &(qc_problem){0}, error);
}
