// What a call's scaling means for each side, and checks of the scales and the zero points.
#include "gemm/job.cuh"

namespace {
struct Scaling {
    qc_scaling name;
    Outer a, b;
    Type scale_type = Type::UNKNOWN; // of blocks
    int block_shift;
    bool weights_only, has_alpha, widens_b;
};

const Scaling scalings[] = {
    {QC_SCALING_NONE},
    {QC_SCALING_TENSOR, Outer::TENSOR, Outer::TENSOR},
    {QC_SCALING_ROW, Outer::ROW, Outer::ROW},
    {QC_SCALING_TENSOR_ROW, Outer::TENSOR, Outer::ROW},
    {QC_SCALING_ROW_TENSOR, Outer::ROW, Outer::TENSOR},
    {QC_SCALING_BLOCK128, {}, {}, Type::F32, 7},
    {QC_SCALING_BLOCK1X128, {}, {}, Type::F32, 7},
    {QC_SCALING_MX, {}, {}, Type::E8M0, 5},
    {QC_SCALING_NVFP4, {}, {}, Type::E4M3, 4, false, true},
    {QC_SCALING_MX_WEIGHTS, {}, {}, Type::E8M0, 5, true},
    {QC_SCALING_NVFP4_WEIGHTS, {}, {}, Type::E4M3, 4, true, true, true},
    {QC_SCALING_INT4_WEIGHTS, {}, {}, Type::F32, 7, true, false, true},
};

bool is_integer(Type type) {
    return type == Type::INT8 || type == Type::INT4 || type == Type::UINT4;
}

qc_status read_integer_weights(const qc_call *call, Encoding *b, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(call->in_scale_b, "in.scale_b", error));
    b->scale_type = type_named(call->in_scale_b->type);
    if (!is_integer(b->type) || !is_wide(b->scale_type) || call->recipe->layout)
        return report(QC_INVALID, error,
                      "int4-weights takes integers, and scales of f32, bf16 or f16 with no layout");
    if (call->recipe->block_cols)
        b->block_shift = exact_log2(call->recipe->block_cols);
    if (b->block_shift < 3 || b->block_shift > 29)
        return report(QC_UNSUPPORTED, error,
                      "the kernels take blocks of weights whose width is a power of two, from 8");
    return QC_OK;
}

qc_status read_encoding(const qc_call *call, const Scaling &scaling, bool is_b, Encoding *encoding,
                        qc_error *error) {
    const qc_tensor *data = is_b ? call->in_b : call->in_a;
    const char *name = is_b ? "in.b" : "in.a";
    RETURN_UNLESS_OK(require_tensor(data, name, error));
    Type type = type_named(data->type);
    bool blocks = scaling.scale_type != Type::UNKNOWN && (is_b || !scaling.weights_only);
    *encoding = {type, type, is_b ? scaling.b : scaling.a, Type::UNKNOWN};
    if (blocks) {
        encoding->scale_type = scaling.scale_type;
        encoding->has_inner_scales = scaling.weights_only || scaling.scale_type != Type::F32;
        encoding->block_shift = scaling.block_shift;
        encoding->height_shift = is_b && scaling.name == QC_SCALING_BLOCK128 ? 7 : 0;
    }
    if (encoding->has_inner_scales)
        encoding->multiplied = scaling.widens_b ? type_named(call->in_a->type) : Type::BF16;
    if (blocks && is_wide(type))
        return report(QC_INVALID, error, "%s has block scales, so its elements have at most 8 bits", name);
    if (blocks && scaling.name == QC_SCALING_INT4_WEIGHTS)
        RETURN_UNLESS_OK(read_integer_weights(call, encoding, error));
    else if (blocks && is_integer(type))
        return report(QC_UNSUPPORTED, error, "no kernel multiplies %s under these block scales", data->type);
    else if ((!is_element(type) && storage_bits(type) != 16) || (is_integer(type) && type != Type::INT8))
        return report(QC_UNSUPPORTED, error, "no kernel multiplies %s", data->type);
    const qc_recipe *recipe = call->recipe;
    return make_scale_map(blocks && !encoding->height_shift ? recipe->layout : nullptr, recipe->warps,
                          recipe->pad_rows, false, 1, 1, &encoding->unit, error);
}

// For one matrix of this many rows.
int64_t count_scales(const Encoding &encoding, int64_t rows, int64_t k) {
    if (encoding.scale_type == Type::UNKNOWN)
        return encoding.outer == Outer::ROW ? rows : encoding.outer == Outer::TENSOR;
    return encoding.map(divide_up(rows, 1 << encoding.height_shift), k).padded_count();
}

qc_status check_scales(const qc_tensor *scales, const char *name, const Job &job, const Encoding &encoding,
                       int64_t wanted, qc_error *error) {
    bool outer = encoding.outer != Outer::NONE;
    if (!outer && encoding.scale_type == Type::UNKNOWN)
        return QC_OK;
    RETURN_UNLESS_OK(require_tensor(scales, name, error));
    RETURN_UNLESS_OK(
        require_dense(scales, name, outer ? Type::F32 : encoding.scale_type, scales->rows, scales->cols, error));
    if (job.grouped && !job.experts.count)
        return QC_OK;
    if (job.whole.k > 0 && scales->rows * scales->cols != wanted)
        return report(QC_INVALID, error, "%s has %ld scales, and must have %ld", name, scales->rows * scales->cols,
                      wanted);
    if (outer && scales->rows * scales->cols < wanted)
        return report(QC_UNSUPPORTED, error, "%s is empty, as K is 0, and the epilogue needs its scales", name);
    return QC_OK;
}

qc_status read_zero_points(const qc_tensor *points, const char *name, const Job &job, int64_t rows,
                           Encoding *encoding, qc_error *error) {
    if (!points)
        return QC_OK;
    if (job.grouped || job.is_dot || !is_integer(encoding->type) || !(job.is_integer || encoding->has_inner_scales))
        return report(QC_INVALID, error, "%s goes with the op gemm on integers", name);
    RETURN_UNLESS_OK(require_tensor(points, name, error));
    encoding->zero_points = data_of<const int32_t>(points);
    encoding->zero_point_step = points->rows > 1;
    if (encoding->has_inner_scales)
        return require_dense(points, name, Type::I32, rows, encoding->map(rows, job.whole.k).cols, error);
    return require_dense(points, name, Type::I32, points->rows == 1 ? 1 : rows, 1, error);
}
} // namespace

qc_status read_encodings(const qc_call *call, Job *job, qc_error *error) {
    const Scaling *scaling = nullptr;
    for (const Scaling &row : scalings)
        scaling = row.name == job->scaling ? &row : scaling;
    if (!scaling)
        return report(QC_INVALID, error, "unknown scaling");
    if (call->recipe->layout && scaling->scale_type == Type::UNKNOWN)
        return report(QC_INVALID, error, "only block scales have a layout");
    if ((call->in_alpha && !scaling->has_alpha) || (call->in_scale_b && !job->scaling))
        return report(QC_INVALID, error, "the scaling has no use for a given scale");
    if (scaling->has_alpha && !job->is_dot && !job->grouped)
        RETURN_UNLESS_OK(require_dense(call->in_alpha, "in.alpha", Type::F32, 1, 1, error));
    RETURN_UNLESS_OK(read_encoding(call, *scaling, false, &job->a, error));
    if (scaling->widens_b && storage_bits(job->a.type) != 16)
        return report(QC_INVALID, error, "NVFP4 and INT4 weights go with an in.a of bf16 or f16");
    RETURN_UNLESS_OK(read_encoding(call, *scaling, true, &job->b, error));
    job->scales_chains = job->b.scale_type == Type::F32 && !job->b.has_inner_scales;
    job->is_integer = job->a.type == Type::INT8 && job->b.type == Type::INT8;
    job->has_zero_points = job->is_integer && (call->in_zero_point_a || call->in_zero_point_b);
    job->widens_b = scaling->widens_b;
    return QC_OK;
}

qc_status read_scales(const qc_call *call, Job *job, qc_error *error) {
    const Product &p = job->whole;
    Experts &experts = job->experts;
    int64_t of_one_b = count_scales(job->b, experts.count ? p.n : p.b.rows, p.k);
    experts.a_scale_bytes = job->a.outer == Outer::TENSOR ? 0 : sizeof(float) * count_scales(job->a, 1, p.k);
    experts.b_scale_bytes = sizeof(float) * of_one_b;
    RETURN_UNLESS_OK(
        check_scales(call->in_scale_a, "in.scale_a", *job, job->a, count_scales(job->a, p.a.rows, p.k), error));
    RETURN_UNLESS_OK(check_scales(call->in_scale_b, "in.scale_b", *job, job->b,
                                  of_one_b * (experts.count ? experts.count : 1), error));
    RETURN_UNLESS_OK(read_zero_points(call->in_zero_point_a, "in.zero_point_a", *job, p.a.rows, &job->a, error));
    return read_zero_points(call->in_zero_point_b, "in.zero_point_b", *job, p.b.rows, &job->b, error);
}
