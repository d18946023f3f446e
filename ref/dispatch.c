/* Choosing an op by name. */
#include "bits.h"
#include "error.h"
#include "expect.h"
#include "gemm/problem.h"
#include "operands.h"

typedef qc_status (*op_function)(const qc_call *call, qc_error *error);

static qc_status check_swizzle(const qc_call *call, qc_error *error) {
    return qc_check_swizzle_call(call, false, &(qc_placement){0}, error);
}

static qc_status check_unswizzle(const qc_call *call, qc_error *error) {
    return qc_check_swizzle_call(call, true, &(qc_placement){0}, error);
}

static const struct {
    const char *name;
    op_function check, run;
} ops[] = {
    {"cast", qc_check_cast_call, qc_cast},
    {"scale", qc_check_scale_call, qc_scale},
    {"quantize", qc_check_quantize_call, qc_quantize},
    {"dequantize", qc_check_dequantize_call, qc_dequantize},
    {"transcode", qc_check_transcode_call, qc_transcode},
    {"swizzle", check_swizzle, qc_swizzle},
    {"unswizzle", check_unswizzle, qc_unswizzle},
    {"approximate", qc_check_approximate_call, qc_approximate},
    {"dot", qc_check_dot_call, qc_dot},
    {"gemm", qc_check_gemm_call, qc_multiply},
    {"grouped-gemm", qc_check_grouped_call, qc_multiply_groups},
};

static qc_status dispatch(const qc_call *call, bool only_check, qc_error *error) {
    TRY(CHECK_STRUCT(call, "the call", error));
    if (!call->op)
        return REFUSE(error, "the call names no op");
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (strcmp(ops[i].name, call->op) == 0)
            return (only_check ? ops[i].check : ops[i].run)(call, error);
    return REFUSE(error, "unknown op '%s'", call->op);
}

qc_status qc_run(const qc_call *call, qc_error *error) {
    return dispatch(call, false, error);
}

qc_status qc_check_call(const qc_call *call, qc_error *error) {
    return dispatch(call, true, error);
}
