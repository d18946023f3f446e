// From a call to a Job, refusing operands that do not fit each other.
#include "gemm/job.cuh"

#include <cstring>

namespace {
template <class T = const uint8_t>
T *data_of(const qc_tensor *tensor) {
    return tensor ? static_cast<T *>(tensor->data) : nullptr;
}

// A single row may claim any stride, which would spoil the tests of alignment.
int64_t stride_of(const qc_tensor *tensor) {
    return tensor->rows > 1 ? tensor->stride : pad_to(tensor->stride, 16);
}

qc_status read_encoding(const qc_call *call, bool is_b, Encoding *encoding, qc_error *error) {
    const qc_tensor *data = is_b ? call->in_b : call->in_a;
    const char *name = is_b ? "in.b" : "in.a";
    qc_scaling scaling = call->gemm->scaling;
    RETURN_UNLESS_OK(require_tensor(data, name, error));
    Type type = type_named(data->type);
    if (!is_element(type) && type != Type::BF16 && type != Type::F16)
        return report(QC_UNSUPPORTED, error, "no kernel multiplies %s", data->type);

    bool blocks = scaling >= QC_SCALING_BLOCK128 && (is_b || scaling != QC_SCALING_MX_WEIGHTS);
    if (blocks && is_wide(type))
        return report(QC_INVALID, error, "%s has block scales, so its elements have at most 8 bits", name);
    if (blocks && type == Type::INT8)
        return report(QC_UNSUPPORTED, error, "no kernel multiplies int8 under block scales");
    *encoding = {type, Type::UNKNOWN};
    if (blocks) {
        bool coarse = scaling == QC_SCALING_BLOCK128;
        encoding->scale_type = coarse ? Type::F32 : scaling == QC_SCALING_NVFP4 ? Type::E4M3 : Type::E8M0;
        encoding->block_shift = coarse ? 7 : scaling == QC_SCALING_NVFP4 ? 4 : 5;
    }
    const qc_recipe *recipe = call->recipe;
    bool laid_out = blocks && !(is_b && scaling == QC_SCALING_BLOCK128);
    return make_scale_map(laid_out ? recipe->layout : nullptr, recipe->warps, recipe->pad_rows, false, 1, 1,
                          &encoding->unit, error);
}

qc_status require_flat(const qc_tensor *tensor, const char *name, Type type, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(tensor, name, error));
    return require_dense(tensor, name, type, tensor->rows, tensor->cols, error);
}

qc_status check_scales(const qc_call *call, const Job &job, bool is_b, qc_error *error) {
    const qc_tensor *scales = is_b ? call->in_scale_b : call->in_scale_a;
    const char *name = is_b ? "in.scale_b" : "in.scale_a";
    const Encoding &encoding = is_b ? job.b : job.a;
    int64_t rows = is_b ? job.whole.b.rows : job.whole.a.rows;
    bool outer = job.scaling == QC_SCALING_TENSOR || job.scaling == QC_SCALING_ROW;
    if (!outer && encoding.scale_type == Type::UNKNOWN)
        return QC_OK;
    RETURN_UNLESS_OK(require_flat(scales, name, outer ? Type::F32 : encoding.scale_type, error));
    if (is_b && job.scaling == QC_SCALING_BLOCK128)
        rows = divide_up(rows, SCALE_BLOCK);
    int64_t wanted = job.scaling == QC_SCALING_TENSOR ? 1
                     : outer                          ? rows
                                                      : encoding.map(rows, job.whole.k).padded_count();
    if (!job.grouped && job.whole.k > 0 && scales->rows * scales->cols != wanted)
        return report(QC_INVALID, error, "%s has %ld scales, and must have %ld", name, scales->rows * scales->cols,
                      wanted);
    if (!job.grouped && outer && scales->rows * scales->cols < wanted)
        return report(QC_UNSUPPORTED, error, "%s is empty, as K is 0, and the epilogue needs its scales", name);
    return QC_OK;
}

qc_status read_wide_type(const qc_tensor *tensor, const char *name, Type *type, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(tensor, name, error));
    *type = type_named(tensor->type);
    return is_wide(*type) ? QC_OK : report(QC_INVALID, error, "%s must be f32, bf16 or f16", name);
}

qc_status read_swiglu(const qc_call *call, Job *job, qc_error *error) {
    Product &p = job->whole;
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
        (job->scaling && !job->b.has_inner_scales()))
        return report(QC_INVALID, error, "a dot is one chain, with no epilogue and no scales but MX or NVFP4");
    RETURN_UNLESS_OK(require_shape(call->in_b, "in.b", job->b.type, count, job->whole.k, error));
    RETURN_UNLESS_OK(require_dense(call->in_c, "in.c", Type::F32, 1, count, error));
    job->starts = data_of<const float>(call->in_c);
    return require_dense(call->out_d, "out.d", Type::F32, 1, count, error);
}

qc_status read_single(const qc_call *call, Job *job, qc_error *error) {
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
    if (job->is_dot)
        return read_dot(call, job, error);
    if (job->scaling == QC_SCALING_NVFP4)
        RETURN_UNLESS_OK(require_dense(call->in_alpha, "in.alpha", Type::F32, 1, 1, error));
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

qc_status read_groups(const qc_call *call, Job *job, qc_error *error) {
    if ((job->scaling > QC_SCALING_TENSOR && job->scaling != QC_SCALING_MX) || job->epilogue > QC_EPILOGUE_BIAS ||
        job->a.type == Type::E2M1 || job->b.type == Type::E2M1)
        return report(QC_INVALID, error,
                      "groups take the scalings none, tensor and mx, the epilogues none and bias, and no FP4");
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
    if (static_cast<unsigned>(gemm->scaling) > QC_SCALING_MX_WEIGHTS ||
        static_cast<unsigned>(gemm->epilogue) > QC_EPILOGUE_SWIGLU || gemm->sm_margin < 0)
        return report(QC_INVALID, error, "unknown scaling or epilogue, or a negative sm_margin");
    if (call->recipe->layout && gemm->scaling < QC_SCALING_BLOCK128)
        return report(QC_INVALID, error, "only block scales have a layout");
    if ((call->in_bias && !adds_bias(gemm->epilogue)) || (call->in_residual && !adds_residual(gemm->epilogue)) ||
        (call->in_alpha && gemm->scaling != QC_SCALING_NVFP4) || (call->in_scale_b && !gemm->scaling))
        return report(QC_INVALID, error, "the scaling and the epilogue have no use for a given scale or addend");

    *job = {};
    job->scaling = gemm->scaling;
    job->epilogue = gemm->epilogue;
    job->is_dot = strcmp(call->op, "dot") == 0;
    job->grouped = strcmp(call->op, "grouped-gemm") == 0;
    RETURN_UNLESS_OK(read_encoding(call, false, &job->a, error));
    RETURN_UNLESS_OK(read_encoding(call, true, &job->b, error));
    if (job->epilogue != QC_EPILOGUE_SWIGLU)
        RETURN_UNLESS_OK(read_wide_type(call->out_d, "out.d", &job->out, error));
    if (adds_bias(job->epilogue))
        RETURN_UNLESS_OK(read_wide_type(call->in_bias, "in.bias", &job->bias_type, error));
    job->whole = {{data_of(call->in_a), data_of(call->in_scale_a), stride_of(call->in_a)},
                  {data_of(call->in_b), data_of(call->in_scale_b), stride_of(call->in_b)},
                  data_of(call->in_bias),
                  data_of<uint8_t>(call->out_d)};
    job->alpha = data_of<const float>(call->in_alpha);
    RETURN_UNLESS_OK(job->grouped ? read_groups(call, job, error) : read_single(call, job, error));
    RETURN_UNLESS_OK(check_scales(call, *job, false, error));
    return check_scales(call, *job, true, error);
}
