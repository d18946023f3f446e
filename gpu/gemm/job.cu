// From a call to a Job, refusing operands that do not fit each other.
#include "gemm/job.cuh"

#include <cstring>

namespace {
// A single row may claim any stride, which would spoil the tests of alignment.
int64_t stride_of(const qc_tensor *tensor) {
    return tensor->rows > 1 ? tensor->stride : pad_to(tensor->stride, 16);
}

qc_status read_wide_type(const qc_tensor *tensor, const char *name, Type *type, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(tensor, name, error));
    *type = type_named(tensor->type);
    return is_wide(*type) ? QC_OK : report(QC_INVALID, error, "%s must be f32, bf16 or f16", name);
}

qc_status read_output_type(const qc_call *call, Job *job, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(call->out_d, "out.d", error));
    job->out = type_named(call->out_d->type);
    bool single = !job->grouped && !job->is_dot;
    if (single && (job->out == Type::E4M3FNUZ || job->out == Type::E5M2FNUZ))
        return report(QC_UNSUPPORTED, error, "no kernel writes %s", call->out_d->type);
    if (is_wide(job->out) || (single && is_fp8(job->out) && !adds_residual(job->epilogue)) ||
        (single && job->out == Type::I32 && job->is_integer && !job->scaling && !job->epilogue))
        return QC_OK;
    return report(
        QC_INVALID, error,
        "out.d must be f32, bf16 or f16; or for a gemm, FP8 with no residual, or i32 for a bare sum of int8");
}

qc_status read_swiglu(const qc_call *call, Job *job, qc_error *error) {
    Product &p = job->whole;
    if (is_extended(*job))
        return report(QC_UNSUPPORTED, error, "no kernel has SwiGLU after int8 or under block1x128");
    if (p.b.rows % (2 * SCALE_BLOCK))
        return report(QC_INVALID, error, "SwiGLU needs 2N rows in in.b, with N a multiple of %d", SCALE_BLOCK);
    p.n = p.b.rows / 2;
    RETURN_UNLESS_OK(require_shape(call->out_q, "out.q", Type::E4M3, p.a.rows, p.n, error));
    RETURN_UNLESS_OK(require_dense(call->out_scale, "out.scale", Type::F32, p.a.rows, p.n / SCALE_BLOCK, error));
    p.d = data_of<uint8_t>(call->out_q);
    p.d_stride = stride_of(call->out_q);
    job->out_scales = data_of<float>(call->out_scale);
    return QC_OK;
}

qc_status read_dot(const qc_call *call, Job *job, qc_error *error) {
    int count = job->whole.a.rows;
    if (job->epilogue || call->arithmetic->promote || call->arithmetic->split ||
        (job->scaling && !job->b.has_inner_scales))
        return report(QC_INVALID, error, "a dot is one chain, with no epilogue and no scales but MX or NVFP4");
    if (job->is_integer || job->widens_b)
        return report(QC_UNSUPPORTED, error, "the dot kernel takes no int8, and no NVFP4 or INT4 weights");
    RETURN_UNLESS_OK(require_shape(call->in_b, "in.b", job->b.type, count, job->whole.k, error));
    RETURN_UNLESS_OK(require_dense(call->in_c, "in.c", Type::F32, 1, count, error));
    job->starts = data_of<const float>(call->in_c);
    return require_dense(call->out_d, "out.d", Type::F32, 1, count, error);
}

qc_status read_sizes(const qc_call *call, Job *job, qc_error *error) {
    const qc_tensor *a = call->in_a;
    const qc_tensor *b = call->in_b;
    if (a->cols != b->cols)
        return report(QC_INVALID, error, "K is %ld in in.a and %ld in in.b", a->cols, b->cols);
    if (a->rows > MOST_EXTENT || b->rows > MOST_EXTENT || a->cols > MOST_EXTENT)
        return report(QC_UNSUPPORTED, error, "the kernels take M, N and K up to 2^29");
    Product &p = job->whole;
    p.a.rows = static_cast<int>(a->rows);
    p.n = p.b.rows = static_cast<int>(b->rows);
    p.k = static_cast<int>(a->cols);
    return QC_OK;
}

qc_status read_single(const qc_call *call, Job *job, qc_error *error) {
    const qc_tensor *a = call->in_a;
    const qc_tensor *b = call->in_b;
    Product &p = job->whole;
    if (call->in_counts || call->in_row_groups)
        return report(QC_INVALID, error, "in.counts and in.row_groups belong to the op grouped-gemm");
    RETURN_UNLESS_OK(read_sizes(call, job, error));
    if (job->is_dot)
        return read_dot(call, job, error);
    if (job->epilogue == QC_EPILOGUE_SWIGLU)
        return read_swiglu(call, job, error);

    RETURN_UNLESS_OK(require_shape(call->out_d, "out.d", job->out, a->rows, b->rows, error));
    p.d_stride = stride_of(call->out_d);
    if (adds_bias(job->epilogue))
        RETURN_UNLESS_OK(require_dense(call->in_bias, "in.bias", job->bias_type, 1, b->rows, error));
    if (adds_residual(job->epilogue)) {
        RETURN_UNLESS_OK(require_shape(call->in_residual, "in.residual", job->out, a->rows, b->rows, error));
        job->residual = data_of(call->in_residual);
        job->residual_stride = stride_of(call->in_residual);
    }
    return QC_OK;
}

qc_status read_experts(const qc_call *call, Job *job, qc_error *error) {
    if (job->b.has_inner_scales || call->recipe->layout)
        return report(QC_INVALID, error, "masked and contiguous groups take f32 scales with no layout");
    RETURN_UNLESS_OK(read_sizes(call, job, error));
    Product &p = job->whole;
    int64_t n = call->out_d->cols;
    if (n == 0 || p.b.rows == 0 || p.b.rows % n || (call->in_counts && p.a.rows % (p.b.rows / n)))
        return report(QC_INVALID, error,
                      "in.b must have N rows for each expert, and with in.counts, in.a as many for each");
    p.n = static_cast<int>(n);
    p.d_stride = stride_of(call->out_d);
    int count = p.b.rows / p.n;
    job->experts = {count, data_of<const int32_t>(call->in_counts), data_of<const int32_t>(call->in_row_groups)};
    RETURN_UNLESS_OK(require_shape(call->out_d, "out.d", job->out, p.a.rows, n, error));
    if (job->epilogue)
        RETURN_UNLESS_OK(require_dense(call->in_bias, "in.bias", job->bias_type, count, n, error));
    return call->in_counts ? require_dense(call->in_counts, "in.counts", Type::I32, 1, count, error)
                           : require_dense(call->in_row_groups, "in.row_groups", Type::I32, 1, p.a.rows, error);
}

qc_status read_groups(const qc_call *call, Job *job, qc_error *error) {
    if ((job->epilogue && job->epilogue != QC_EPILOGUE_BIAS) || storage_bits(job->a.type) < 8 ||
        storage_bits(job->b.type) < 8)
        return report(QC_INVALID, error, "groups take the epilogues none and bias, and no 4-bit elements");
    if (!call->in_groups + !call->in_counts + !call->in_row_groups != 2)
        return report(QC_INVALID, error, "groups need exactly one of in.groups, in.counts and in.row_groups");
    if (!call->in_groups)
        return read_experts(call, job, error);
    if (job->scaling && job->scaling != QC_SCALING_TENSOR && job->scaling != QC_SCALING_MX)
        return report(QC_INVALID, error, "a list of sizes takes the scalings none, tensor and mx");
    RETURN_UNLESS_OK(require_tensor(call->in_groups, "in.groups", error));
    RETURN_UNLESS_OK(require_dense(call->in_groups, "in.groups", Type::I32, call->in_groups->rows, 3, error));
    if (call->in_groups->rows > MOST_EXTENT)
        return report(QC_UNSUPPORTED, error, "the kernels take up to 2^29 groups");
    job->groups = data_of<const int32_t>(call->in_groups);
    job->group_count = static_cast<int>(call->in_groups->rows);

    const qc_tensor *scale_a = job->scaling ? call->in_scale_a : nullptr;
    for (const qc_tensor *buffer : {call->in_a, call->in_b, scale_a, call->in_scale_b, call->in_bias, call->out_d})
        if (buffer && buffer->rows != 1)
            return report(QC_INVALID, error, "each buffer must be one row, with the groups back to back");
    auto length = [](const qc_tensor *buffer) { return buffer ? buffer->cols : 0; };
    job->capacity = {length(call->in_a),       length(call->in_b),    length(scale_a),
                     length(call->in_scale_b), length(call->in_bias), length(call->out_d)};
    return QC_OK;
}
} // namespace

qc_status make_job(const qc_call *call, Job *job, qc_error *error) {
    const qc_gemm *gemm = call->gemm;
    if (!gemm || gemm->size < sizeof *gemm || !call->recipe || call->recipe->size < sizeof *call->recipe ||
        !call->arithmetic || call->arithmetic->size < sizeof *call->arithmetic)
        return report(QC_INVALID, error, "the recipe, gemm or arithmetic is missing, or a size field is not set");
    if (static_cast<unsigned>(gemm->epilogue) > QC_EPILOGUE_SWIGLU || gemm->sm_margin < 0)
        return report(QC_INVALID, error, "unknown epilogue, or a negative sm_margin");
    if ((call->in_bias && !adds_bias(gemm->epilogue)) || (call->in_residual && !adds_residual(gemm->epilogue)))
        return report(QC_INVALID, error, "the epilogue has no use for a given addend");

    *job = {};
    job->scaling = gemm->scaling;
    job->epilogue = gemm->epilogue;
    job->is_dot = strcmp(call->op, "dot") == 0;
    job->grouped = strcmp(call->op, "grouped-gemm") == 0;
    RETURN_UNLESS_OK(read_encodings(call, job, error));
    if (job->epilogue != QC_EPILOGUE_SWIGLU)
        RETURN_UNLESS_OK(read_output_type(call, job, error));
    if (call->in_scale_d && !is_fp8(job->out))
        return report(QC_INVALID, error, "in.scale_d goes with an FP8 out.d");
    if (call->in_scale_d)
        RETURN_UNLESS_OK(require_dense(call->in_scale_d, "in.scale_d", Type::F32, 1, 1, error));
    if (adds_bias(job->epilogue))
        RETURN_UNLESS_OK(read_wide_type(call->in_bias, "in.bias", &job->bias_type, error));
    job->whole = {{data_of(call->in_a), data_of(call->in_scale_a), stride_of(call->in_a)},
                  {data_of(call->in_b), data_of(call->in_scale_b), stride_of(call->in_b)},
                  data_of(call->in_bias),
                  data_of<uint8_t>(call->out_d)};
    job->alpha = data_of<const float>(call->in_alpha);
    job->scale_d = data_of<const float>(call->in_scale_d);
    RETURN_UNLESS_OK(job->grouped ? read_groups(call, job, error) : read_single(call, job, error));
    return read_scales(call, job, error);
}
