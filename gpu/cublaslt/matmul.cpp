#include "cublaslt/matmul.h"

#include <algorithm>

#include "common/types.h"

static qc_status data_type(const qc_tensor *tensor, cudaDataType *type, qc_error *error) {
    static const struct {
        Type ours;
        cudaDataType theirs;
    } types[] = {{Type::F32, CUDA_R_32F},      {Type::BF16, CUDA_R_16BF},    {Type::F16, CUDA_R_16F},
                 {Type::E4M3, CUDA_R_8F_E4M3}, {Type::E5M2, CUDA_R_8F_E5M2}, {Type::E2M1, CUDA_R_4F_E2M1},
                 {Type::INT8, CUDA_R_8I},      {Type::I32, CUDA_R_32I}};
    for (const auto &entry : types)
        if (entry.ours == type_named(tensor->type)) {
            *type = entry.theirs;
            return QC_OK;
        }
    return report(QC_UNSUPPORTED, error, "cuBLASLt has no GEMM on %s", tensor->type);
}

template <class Value>
static qc_status set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value,
                     qc_error *error) {
    return cublas_status(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value),
                         "describing the GEMM", error);
}

template <class Value>
static qc_status prefer(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute,
                        Value value, qc_error *error) {
    return cublas_status(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value),
                         "setting a preference", error);
}

static bool is_fp8(const qc_tensor *tensor) {
    return tensor && (type_named(tensor->type) == Type::E4M3 || type_named(tensor->type) == Type::E5M2);
}

bool is_plain_fp8(const qc_call *call) {
    return is_fp8(call->in_a) && !has_chain_scales(call->gemm->scaling) && !is_microscaled(call->gemm->scaling);
}

static cublasLtMatmulMatrixScale_t scale_mode(qc_scaling scaling, bool of_b) {
    switch (scaling) {
    case QC_SCALING_TENSOR:
        return CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
    case QC_SCALING_BLOCK128:
        return of_b ? CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F : CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
    case QC_SCALING_BLOCK1X128:
        return CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
    case QC_SCALING_MX:
        return CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
    case QC_SCALING_NVFP4:
        return CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3;
    default:
        return scaling == (of_b ? QC_SCALING_ROW_TENSOR : QC_SCALING_TENSOR_ROW)
                   ? CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F
                   : CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    }
}

// Destroying these only frees host memory.
Matmul::~Matmul() {
    for (cublasLtMatrixLayout_t layout : {a_layout, b_layout, c_layout, d_layout})
        if (layout)
            (void)cublasLtMatrixLayoutDestroy(layout);
    if (operation)
        (void)cublasLtMatmulDescDestroy(operation);
    if (preference)
        (void)cublasLtMatmulPreferenceDestroy(preference);
}

qc_status Matmul::set_scales(const qc_call *call, const Operands &operands, qc_error *error) {
    qc_scaling scaling = call->gemm->scaling;
    if (operands.scale_d)
        RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, operands.scale_d, error));
    if (scaling == QC_SCALING_NONE)
        return QC_OK;
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, scale_mode(scaling, false), error));
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, scale_mode(scaling, true), error));
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, operands.scale_a, error));
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, operands.scale_b, error));
    return operands.alpha ? set(operation, CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE, error)
                          : QC_OK;
}

qc_status Matmul::set_epilogue(const qc_call *call, const Operands &operands, qc_error *error) {
    if (!call->in_bias)
        return QC_OK;
    cudaDataType type{};
    RETURN_UNLESS_OK(data_type(call->in_bias, &type, error));
    bool gelu = call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU;
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
                         gelu ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_BIAS, error));
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, type, error));
    return set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, operands.bias, error);
}

qc_status Matmul::ask_heuristic(const Library &library, bool is_group, qc_error *error) {
    RETURN_UNLESS_CUBLAS(cublasLtMatmulPreferenceCreate(&preference));
    RETURN_UNLESS_OK(prefer(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, MATMUL_WORKSPACE_BYTES, error));
    for (auto alignment : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                           CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
        RETURN_UNLESS_OK(prefer(preference, alignment, uint32_t{16}, error));
    if (is_group)
        RETURN_UNLESS_OK(prefer(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                uint32_t{CUBLASLT_REDUCTION_SCHEME_NONE}, error));
    int found = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(library.handle, operation, b_layout, a_layout, c_layout,
                                                           d_layout, preference, 1, &choice, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE)
        return report(QC_UNSUPPORTED, error, "cuBLASLt's heuristic refuses it: %s",
                      cublasLtGetStatusString(status));
    RETURN_UNLESS_OK(cublas_status(status, "asking the heuristic", error));
    return found ? QC_OK : report(QC_UNSUPPORTED, error, "cuBLASLt's heuristic finds no algorithm");
}

qc_status Matmul::create_operation(const Library &library, const qc_call *call, qc_error *error) {
    RETURN_UNLESS_CUBLAS(cublasLtMatmulDescCreate(&operation,
                                                  sums_integers ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                                  sums_integers ? CUDA_R_32I : CUDA_R_32F));
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T, error));
    RETURN_UNLESS_OK(set(operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM,
                         static_cast<int8_t>(is_plain_fp8(call) && call->arithmetic->promote == 0), error));
    if (call->gemm->sm_margin <= 0)
        return QC_OK;
    auto target = static_cast<int32_t>(std::max<int64_t>(library.multiprocessors - call->gemm->sm_margin, 1));
    return set(operation, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, target, error);
}

qc_status Matmul::prepare(const Library &library, const qc_call *call, const Operands &o, bool is_group,
                          qc_error *error) {
    cudaDataType a_type{}, b_type{}, d_type = CUDA_R_32F;
    RETURN_UNLESS_OK(data_type(call->in_a, &a_type, error));
    RETURN_UNLESS_OK(data_type(call->in_b, &b_type, error));
    if (call->out_d)
        RETURN_UNLESS_OK(data_type(call->out_d, &d_type, error));
    sums_integers = a_type == CUDA_R_8I;
    writes_fp8 = is_fp8(call->out_d);
    cudaDataType c_type = d_type;
    if (writes_fp8)
        c_type = call->in_bias && type_named(call->in_bias->type) == Type::F16 ? CUDA_R_16F : CUDA_R_16BF;
    RETURN_UNLESS_OK(create_operation(library, call, error));
    RETURN_UNLESS_OK(set_scales(call, o, error));
    RETURN_UNLESS_OK(set_epilogue(call, o, error));
    RETURN_UNLESS_CUBLAS(cublasLtMatrixLayoutCreate(&a_layout, a_type, o.k, o.m, o.a_stride));
    RETURN_UNLESS_CUBLAS(cublasLtMatrixLayoutCreate(&b_layout, b_type, o.k, o.n, o.b_stride));
    RETURN_UNLESS_CUBLAS(cublasLtMatrixLayoutCreate(&c_layout, c_type, o.n, o.m, o.residual_stride));
    RETURN_UNLESS_CUBLAS(cublasLtMatrixLayoutCreate(&d_layout, d_type, o.n, o.m, o.d_stride));
    return ask_heuristic(library, is_group, error);
}

qc_status Matmul::describe(Algorithm *algorithm, qc_error *error) const {
    const struct {
        cublasLtMatmulAlgoConfigAttributes_t attribute;
        int *value;
    } fields[] = {{CUBLASLT_ALGO_CONFIG_ID, &algorithm->id},
                  {CUBLASLT_ALGO_CONFIG_TILE_ID, &algorithm->tile},
                  {CUBLASLT_ALGO_CONFIG_STAGES_ID, &algorithm->stages},
                  {CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &algorithm->splits},
                  {CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, &algorithm->reduction},
                  {CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, &algorithm->option}};
    for (const auto &field : fields)
        RETURN_UNLESS_CUBLAS(
            cublasLtMatmulAlgoConfigGetAttribute(&choice.algo, field.attribute, field.value, sizeof(int), nullptr));
    return QC_OK;
}

qc_status Matmul::enqueue(const Library &library, const Operands &o, void *workspace, cudaStream_t stream,
                          qc_error *error) const {
    static const float zero_and_one[] = {0, 1};
    const float *constants = o.alpha ? library.zero_and_one : zero_and_one;
    static const int32_t integer_one = 1; // and the float 0 has the bits of the integer
    const void *alpha = sums_integers ? static_cast<const void *>(&integer_one) : o.alpha ? o.alpha : &constants[1];
    const void *c = o.residual || writes_fp8 ? o.residual : o.d;
    cublasStatus_t status = cublasLtMatmul(library.handle, operation, alpha, o.b, b_layout, o.a, a_layout,
                                           &constants[o.residual != nullptr], c, c_layout, o.d, d_layout,
                                           &choice.algo, workspace, MATMUL_WORKSPACE_BYTES, stream);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED)
        return report(QC_UNSUPPORTED, error, "cuBLASLt refuses the algorithm that its heuristic picked");
    return cublas_status(status, "cublasLtMatmul", error);
}
