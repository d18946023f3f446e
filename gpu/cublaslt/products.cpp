#include "cublaslt/products.h"

#include <cstring>

#include "common/types.h"

bool is_grouped(const qc_call *call) {
    return strcmp(call->op, "grouped-gemm") == 0;
}

bool is_swiglu(const qc_call *call) {
    return call->gemm->epilogue == QC_EPILOGUE_SWIGLU;
}

static int64_t bytes_of(const qc_tensor *tensor, int64_t elements) {
    return elements * storage_bits(type_named(tensor->type)) / 8;
}

static void *address(const qc_tensor *tensor, int64_t elements = 0) {
    constexpr uintptr_t STAND_IN = 1 << 20;
    if (!tensor)
        return nullptr;
    return reinterpret_cast<void *>((tensor->data ? reinterpret_cast<uintptr_t>(tensor->data) : STAND_IN) +
                                    bytes_of(tensor, elements));
}

static int64_t stride_of(const qc_tensor *tensor) {
    return tensor->stride * 8 / storage_bits(type_named(tensor->type));
}

static qc_status check_modes(const qc_call *call, qc_error *error) {
    if (strcmp(call->op, "gemm") != 0 && !is_grouped(call))
        return report(QC_UNSUPPORTED, error, "cuBLASLt only multiplies matrices");
    const qc_gemm *gemm = call->gemm;
    if (call->in_counts || call->in_row_groups || call->in_zero_point_a || call->in_zero_point_b)
        return report(QC_UNSUPPORTED, error, "cuBLASLt has no masked or contiguous groups, and no zero points");
    if ((gemm->scaling && !call->in_scale_a) || gemm->scaling == QC_SCALING_MX_WEIGHTS || *gemm->variant)
        return report(QC_UNSUPPORTED, error, "cuBLASLt has no scales on one side alone, and no variants");
    if (type_named(call->in_a->type) == Type::INT8 && (!call->out_d || type_named(call->out_d->type) != Type::I32))
        return report(QC_UNSUPPORTED, error, "cuBLASLt is asked for sums of int8 as i32 alone");
    if (is_swiglu(call) && gemm->scaling != QC_SCALING_BLOCK128)
        return report(QC_UNSUPPORTED, error, "SwiGLU follows cuBLASLt only under block128");
    if (gemm->scaling != QC_SCALING_NONE && is_wide(type_named(call->in_a->type)))
        return report(QC_UNSUPPORTED, error, "cuBLASLt scales only inputs of 8 bits or fewer");
    const char *layout = call->recipe->layout;
    if (is_microscaled(gemm->scaling) && (!layout || strcmp(layout, "128x4") != 0 || call->recipe->pad_rows > 128))
        return report(QC_UNSUPPORTED, error, "cuBLASLt reads MX and NVFP4 scales in the layout 128x4");
    return QC_OK;
}

static qc_status list_groups(const qc_call *call, std::vector<Operands> *products, qc_error *error) {
    if (!call->host_groups)
        return report(QC_UNSUPPORTED, error, "cuBLASLt needs the groups' sizes on the host");
    int64_t a = 0, b = 0, scale_a = 0, scale_b = 0, bias = 0, d = 0;
    for (int64_t group = 0; group < call->in_groups->rows; group++) {
        int64_t m = call->host_groups[3 * group];
        int64_t n = call->host_groups[3 * group + 1];
        int64_t k = call->host_groups[3 * group + 2];
        if (m > 0 && n > 0)
            products->push_back({m, n, k, k, k, n, n, address(call->in_a, a), address(call->in_b, b),
                                 address(call->in_scale_a, scale_a), address(call->in_scale_b, scale_b),
                                 address(call->in_bias, bias), nullptr, address(call->out_d, d)});
        a += m * k, b += n * k, bias += n, d += m * n;
        // Each group's MX scales are padded by themselves.
        bool mx = call->gemm->scaling == QC_SCALING_MX;
        scale_a += mx ? pad_to(m, 128) * pad_to(divide_up(k, 32), 4) : 1;
        scale_b += mx ? pad_to(n, 128) * pad_to(divide_up(k, 32), 4) : 1;
    }
    if (a > call->in_a->cols || b > call->in_b->cols || d > call->out_d->cols ||
        (call->in_bias && bias > call->in_bias->cols) ||
        (call->in_scale_a && (scale_a > call->in_scale_a->cols || scale_b > call->in_scale_b->cols)))
        return report(QC_INVALID, error, "the group list overruns its buffers");
    return QC_OK;
}

qc_status list_products(const qc_call *call, std::vector<Operands> *products, qc_error *error) {
    RETURN_UNLESS_OK(check_modes(call, error));
    const qc_tensor *a = call->in_a;
    int64_t n = call->in_b->rows;
    const qc_tensor sums = {sizeof sums, "f32", nullptr, a->rows, n, 4 * n};
    const qc_tensor *d = is_swiglu(call) ? &sums : call->out_d;
    if (is_grouped(call))
        RETURN_UNLESS_OK(list_groups(call, products, error));
    else if (d->rows > 0 && d->cols > 0)
        products->push_back({d->rows, d->cols, a->cols, stride_of(a), stride_of(call->in_b),
                             stride_of(call->in_residual ? call->in_residual : d), stride_of(d), address(a),
                             address(call->in_b), address(call->in_scale_a), address(call->in_scale_b),
                             address(call->in_bias), address(call->in_residual), address(d),
                             static_cast<const float *>(address(call->in_alpha)), address(call->in_scale_d)});
    for (const Operands &product : *products) {
        if (product.k == 0 && (call->in_bias || call->in_residual))
            return report(QC_UNSUPPORTED, error, "cuBLASLt takes no K of 0, so it adds no bias or residual there");
        for (const void *pointer :
             {product.a, product.b, product.bias, product.residual, static_cast<const void *>(product.d)})
            if (reinterpret_cast<uintptr_t>(pointer) % 16 != 0)
                return report(QC_UNSUPPORTED, error, "cuBLASLt is asked for operands that are aligned to 16 bytes");
    }
    return QC_OK;
}
