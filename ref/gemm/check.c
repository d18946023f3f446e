/* Checks of the GEMM ops' operands. */
#include <inttypes.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "error.h"
#include "expect.h"
#include "gemm/problem.h"

static qc_status check_inputs(const qc_call *call, qc_error *error) {
    TRY(qc_check_header(call, error));
    const qc_gemm *gemm = call->gemm;
    TRY(CHECK_STRUCT(gemm, "the gemm", error));
    TRY(CHECK_STRUCT(call->arithmetic, "the arithmetic", error));
    const qc_scaling_traits *scaling = qc_scaling_traits_of(gemm->scaling);
    if (!scaling || !qc_epilogue_traits_of(gemm->epilogue))
        return REFUSE(error, "unknown scaling or epilogue");
    TRY(qc_check_layout(call->recipe, error));
    if (call->recipe->layout && !scaling->has_blocks)
        return REFUSE(error, "only block scales have a layout");
    TRY(qc_check_tensor(call->in_a, "in.a", QC_USE_FACTOR, STRIDED, error));
    TRY(qc_check_tensor(call->in_b, "in.b", QC_USE_FACTOR, STRIDED, error));
    int a_bits = qc_format_bits(qc_format_find(call->in_a->type));
    int b_bits = qc_format_bits(qc_format_find(call->in_b->type));
    if (scaling->has_blocks && (b_bits > 8 || (a_bits > 8 && scaling->scales_a)))
        return REFUSE(error, "block scales go with elements of at most 8 bits");
    return QC_OK;
}

static qc_status check_scales(const qc_call *call, qc_error *error) {
    if (call->in_a->cols != call->in_b->cols)
        return REFUSE(error, "K is %" PRId64 " in in.a and %" PRId64 " in in.b", call->in_a->cols,
                      call->in_b->cols);
    for (int side = 0; side < 2; side++) {
        const qc_tensor *data = side ? call->in_b : call->in_a;
        qc_tensor wanted = qc_gemm_scale_tensor(call->recipe, call->gemm->scaling, side, data->rows, data->cols);
        if (wanted.type)
            TRY(qc_expect(side ? call->in_scale_b : call->in_scale_a, side ? "in.scale_b" : "in.scale_a", wanted,
                          DENSE, error));
    }
    return QC_OK;
}

qc_status qc_check_dot_call(const qc_call *call, qc_error *error) {
    TRY(check_inputs(call, error));
    TRY(check_scales(call, error));
    const qc_gemm *gemm = call->gemm;
    bool inner_scales =
        qc_scaling_traits_of(gemm->scaling)->is_microscaled && call->arithmetic->scale_at != QC_SCALE_CHAINS;
    if (gemm->epilogue || call->arithmetic->promote || call->arithmetic->split || (gemm->scaling && !inner_scales))
        return REFUSE(error, "a dot is one chain, with no epilogue and no scales but MX or NVFP4 inside it");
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
    TRY(qc_expect(call->out_q, "out.q", qc_matrix("e4m3", call->in_a->rows, n), STRIDED, error));
    return qc_expect(call->out_scale, "out.scale", qc_matrix("f32", call->in_a->rows, n / QC_SWIGLU_BLOCK), DENSE,
                     error);
}

static qc_status check_outputs(const qc_call *call, qc_error *error) {
    const qc_epilogue_traits *epilogue = qc_epilogue_traits_of(call->gemm->epilogue);
    TRY(qc_check_tensor(call->out_d, "out.d", QC_USE_INPUT, STRIDED, error));
    qc_tensor d = qc_matrix(call->out_d->type, call->in_a->rows, call->in_b->rows);
    TRY(qc_expect(call->out_d, "out.d", d, STRIDED, error));
    if (epilogue->has_residual)
        TRY(qc_expect(call->in_residual, "in.residual", d, STRIDED, error));
    if (!epilogue->has_bias)
        return QC_OK;
    TRY(qc_check_tensor(call->in_bias, "in.bias", QC_USE_INPUT, DENSE, error));
    return qc_expect(call->in_bias, "in.bias", qc_matrix(call->in_bias->type, 1, d.cols), DENSE, error);
}

static qc_status refuse_strays(const qc_call *call, qc_error *error) {
    const qc_epilogue_traits *epilogue = qc_epilogue_traits_of(call->gemm->epilogue);
    if ((call->in_bias && !epilogue->has_bias) || (call->in_residual && !epilogue->has_residual) ||
        (call->in_alpha && call->gemm->scaling != QC_SCALING_NVFP4) || (call->in_scale_b && !call->gemm->scaling))
        return REFUSE(error, "a scale, bias or residual is given that the scaling and the epilogue do not ask for");
    return QC_OK;
}

qc_status qc_check_gemm_call(const qc_call *call, qc_error *error) {
    TRY(check_inputs(call, error));
    TRY(check_scales(call, error));
    TRY(refuse_strays(call, error));
    if (call->gemm->scaling == QC_SCALING_NVFP4)
        TRY(qc_expect(call->in_alpha, "in.alpha", qc_matrix("f32", 1, 1), DENSE, error));
    TRY(call->gemm->epilogue == QC_EPILOGUE_SWIGLU ? check_swiglu(call, error) : check_outputs(call, error));
    return qc_pose_problem(call, &(qc_problem){0}, error);
}

static qc_status check_buffer(const qc_tensor *buffer, const char *name, unsigned uses, qc_error *error) {
    TRY(qc_check_tensor(buffer, name, uses, DENSE, error));
    return buffer->rows == 1 ? QC_OK : REFUSE(error, "%s must be one row, with the groups back to back", name);
}

qc_status qc_check_grouped_call(const qc_call *call, qc_error *error) {
    TRY(check_inputs(call, error));
    const qc_gemm *gemm = call->gemm;
    if (!qc_scaling_traits_of(gemm->scaling)->serves_groups ||
        !qc_epilogue_traits_of(gemm->epilogue)->serves_groups)
        return REFUSE(error, "groups take the scalings none, tensor and mx, and the epilogues none and bias");
    if (qc_format_bits(qc_format_find(call->in_a->type)) < 8 ||
        qc_format_bits(qc_format_find(call->in_b->type)) < 8)
        return REFUSE(error, "groups take elements of 8 or 16 bits");
    TRY(refuse_strays(call, error));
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
    return qc_pose_problem(call, &(qc_problem){0}, error);
}
