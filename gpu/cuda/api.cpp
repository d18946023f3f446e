#include <quantcheck/cuda.h>

#include <cstring>

#include "cuda/ops.h"

static qc_status check_header(const qc_call *call, qc_error *error) {
    if (!call || call->size < sizeof *call || !call->op)
        return report(QC_INVALID, error, "the call is missing, or its size or op is not set");
    RETURN_UNLESS_OK(refuse_newer_fields(call, "the call", error));
    RETURN_UNLESS_OK(refuse_newer_fields(call->recipe, "the recipe", error));
    RETURN_UNLESS_OK(refuse_newer_fields(call->gemm, "the gemm", error));
    return refuse_newer_fields(call->arithmetic, "the arithmetic", error);
}

static qc_status dispatch(const qc_call *call, Launch *launch, qc_error *error) {
    static const struct {
        const char *name;
        qc_status (*run)(const qc_call *, Launch *, qc_error *);
    } ops[] = {
        {"cast", op_cast},
        {"scale", op_scale},
        {"quantize", op_quantize},
        {"dequantize", op_dequantize},
        {"transcode", op_transcode},
        {"swizzle", op_swizzle},
        {"unswizzle", op_unswizzle},
        {"dot", op_gemm},
        {"gemm", op_gemm},
        {"grouped-gemm", op_gemm},
        {"approximate", op_approximate},
    };
    RETURN_UNLESS_OK(check_header(call, error));
    for (const auto &op : ops)
        if (strcmp(op.name, call->op) == 0)
            return op.run(call, launch, error);
    return report(QC_UNSUPPORTED, error, "the op '%s' has no GPU code", call->op);
}

qc_status qc_cuda_workspace_bytes(const qc_call *call, size_t *bytes, qc_error *error) {
    Launch launch = {true, 0, nullptr, nullptr};
    RETURN_UNLESS_OK(dispatch(call, &launch, error));
    *bytes = launch.needed_bytes;
    return QC_OK;
}

qc_status qc_cuda_launch(const qc_call *call, void *workspace, size_t workspace_bytes, cudaStream_t stream,
                         qc_error *error) {
    size_t needed = 0;
    RETURN_UNLESS_OK(qc_cuda_workspace_bytes(call, &needed, error));
    if (needed > 0 && (!workspace || workspace_bytes < needed))
        return report(QC_INVALID, error, "the workspace has %zu bytes, and this call needs %zu", workspace_bytes,
                      needed);
    Launch launch = {false, needed, workspace, stream};
    return dispatch(call, &launch, error);
}

qc_status qc_cuda_describe(const qc_call *call, int capability, qc_declaration *declaration, qc_error *error) {
    RETURN_UNLESS_OK(check_header(call, error));
    if (!declaration || declaration->size < sizeof *declaration)
        return report(QC_INVALID, error, "the declaration is missing, or its size is not set");
    if (strcmp(call->op, "dot") != 0 && strcmp(call->op, "gemm") != 0 && strcmp(call->op, "grouped-gemm") != 0)
        return report(QC_UNSUPPORTED, error, "the op '%s' has no kernels to choose from", call->op);
    return describe_gemm(call, capability, declaration, error);
}
