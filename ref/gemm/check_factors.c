/* Checks of what every GEMM op has: two factors, and their scales. */
#include <inttypes.h>

#include "error.h"
#include "expect.h"
#include "gemm/problem.h"

static qc_status check_factor(const qc_tensor *factor, const char *name, const qc_format **format,
                              qc_error *error) {
    TRY(qc_check_tensor(factor, name, 0, STRIDED, error));
    *format = qc_format_find(factor->type);
    return qc_is_integer(*format) ? QC_OK : qc_check_tensor(factor, name, QC_USE_FACTOR, STRIDED, error);
}

static qc_status check_types(const qc_scaling_traits *scaling, const qc_format *a, const qc_format *b,
                             qc_error *error) {
    if (scaling->has_blocks && (qc_format_bits(b) > 8 || (qc_format_bits(a) > 8 && scaling->scales_a)))
        return REFUSE(error, "block scales go with elements of at most 8 bits");
    if (scaling->widens_b && qc_format_bits(a) != 16)
        return REFUSE(error, "NVFP4 and INT4 weights go with an in.a of bf16 or f16, and not %s", a->name);
    if (scaling->integer_weights)
        return qc_is_integer(b) ? QC_OK : REFUSE(error, "int4-weights needs integers in in.b, and not %s", b->name);
    if (!qc_is_integer(a) && !qc_is_integer(b))
        return QC_OK;
    if (a != b || qc_format_bits(a) != 8 || scaling->has_blocks)
        return REFUSE(error, "integers are multiplied as int8 by int8 with no block scales, or as int4-weights");
    return QC_OK;
}

qc_status qc_check_factors(const qc_call *call, qc_error *error) {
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
    int64_t width = call->recipe->block_cols;
    if (scaling->integer_weights && (call->recipe->layout || width < 0 || width > QC_MAX_EXTENT))
        return REFUSE(error, "the scales of int4-weights have no layout, and a block of 1 to 2^48 elements");
    const qc_format *a;
    const qc_format *b;
    TRY(check_factor(call->in_a, "in.a", &a, error));
    TRY(check_factor(call->in_b, "in.b", &b, error));
    return check_types(scaling, a, b, error);
}

qc_status qc_check_side_scales(const qc_call *call, int side, qc_tensor wanted, qc_error *error) {
    const qc_tensor *scales = side ? call->in_scale_b : call->in_scale_a;
    const char *name = side ? "in.scale_b" : "in.scale_a";
    if (!wanted.type)
        return QC_OK;
    if (qc_scaling_traits_of(call->gemm->scaling)->integer_weights) {
        TRY(qc_check_tensor(scales, name, QC_USE_INPUT, DENSE, error));
        wanted.type = scales->type;
    }
    return qc_expect(scales, name, wanted, DENSE, error);
}

qc_status qc_refuse_strays(const qc_call *call, qc_error *error) {
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    const qc_epilogue_traits *epilogue = qc_epilogue_traits_of(call->gemm->epilogue);
    if ((call->in_bias && !epilogue->has_bias) || (call->in_residual && !epilogue->has_residual) ||
        (call->in_alpha && !scaling->has_alpha) || (call->in_scale_b && !scaling->scales_b))
        return REFUSE(error, "a scale, bias or residual is given that the scaling and the epilogue do not ask for");
    return QC_OK;
}
