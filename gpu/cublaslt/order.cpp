#include "cublaslt/order.h"

#include "common/types.h"

// The family of wgmma kernels. The others are older, and take over for operands that are not aligned to 16 bytes.
constexpr int WGMMA_ALGORITHM = 66;

// Each part of a split K is a whole number of the kernel's stages. With block scales it is four stages.
static int64_t split_length(const Algorithm &algorithm, const qc_call *call, int64_t k) {
    int64_t stage = has_chain_scales(call->gemm->scaling) ? 512 : is_wide(type_named(call->in_a->type)) ? 64 : 128;
    return algorithm.splits > 1 ? pad_to(divide_up(k, algorithm.splits), stage) : 0;
}

static void describe_epilogue(const Algorithm &algorithm, const qc_call *call, qc_arithmetic *order) {
    bool per_row = call->gemm->scaling == QC_SCALING_ROW;
    order->alpha = per_row ? QC_ALPHA_B_FIRST : QC_ALPHA_PRODUCT;
    order->approximate = call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU;
    // A bias alone is added by itself. An alpha of 0 gives +0, as an fma with no addend does.
    order->fused = call->gemm->scaling == QC_SCALING_TENSOR && !call->in_bias;
    if (!call->in_residual)
        return;
    if (call->gemm->in_place && algorithm.splits <= 1) {
        order->addends = QC_ADD_ROUNDED;
        return;
    }
    order->addends = call->in_bias ? QC_ADD_RESIDUAL_FIRST : QC_ADD_BIAS_FIRST;
    order->fused = call->gemm->scaling == QC_SCALING_TENSOR && algorithm.splits <= 1;
}

qc_arithmetic arithmetic_of(const Algorithm &algorithm, const qc_call *call, int64_t k, int compute_capability) {
    qc_scaling scaling = call->gemm->scaling;
    qc_arithmetic order = {sizeof order};
    if (type_named(call->in_a->type) == Type::INT8) {
        order.model = call->arithmetic->model ? call->arithmetic->model : "exact"; // every model has the same sum
        return order;
    }
    order.model = "hopper";
    order.promote = has_chain_scales(scaling) || (is_plain_fp8(call) && call->arithmetic->promote != 0) ? 128 : 0;
    order.split = split_length(algorithm, call, k);
    order.chain_scale = scaling == QC_SCALING_BLOCK1X128 ? QC_ALPHA_A_FIRST : QC_ALPHA_PRODUCT;
    describe_epilogue(algorithm, call, &order);
    bool sums_in_f32 = algorithm.splits <= 1 || algorithm.reduction == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    order.unexplained = k > 0 && (compute_capability != 90 || algorithm.id != WGMMA_ALGORITHM || !sums_in_f32);
    order.narrow_partials = k > 0 && !sums_in_f32;
    // Elsewhere not even the accumulator has been seen, so the bound must be that of the coarsest one.
    if (compute_capability != 90)
        order.model = nullptr;
    return order;
}
