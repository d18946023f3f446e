#include "weights/storage.cuh"

#include <cstring>

static qc_status find_packing(const char *name, Packing *packing, qc_error *error) {
    static const struct {
        const char *name;
        Packing packing;
    } packings[] = {
        {"compressed-tensors", Packing::COMPRESSED_TENSORS}, {"gptq", Packing::GPTQ}, {"awq", Packing::AWQ}};
    *packing = Packing::NONE;
    for (const auto &known : packings)
        if (name && strcmp(name, known.name) == 0)
            *packing = known.packing;
    return name && *packing == Packing::NONE ? report(QC_UNSUPPORTED, error, "this packing has no GPU code")
                                             : QC_OK;
}

static Part part_of(const qc_tensor *tensor) {
    return tensor ? Part{static_cast<uint8_t *>(tensor->data), tensor->stride, type_named(tensor->type)}
                  : Part{nullptr, 0, Type::UNKNOWN};
}

static qc_status require_codes(const Weight &w, const qc_tensor *codes, qc_error *error) {
    switch (w.packing) {
    case Packing::COMPRESSED_TENSORS:
        return require_shape(codes, "q", Type::I32, w.rows, divide_up(w.cols, NIBBLES), error);
    case Packing::GPTQ:
        return require_shape(codes, "q", Type::I32, divide_up(w.cols, NIBBLES), w.rows, error);
    case Packing::AWQ:
        return require_shape(codes, "q", Type::I32, w.cols, divide_up(w.rows, NIBBLES), error);
    default:
        return require_shape(codes, "q", w.element, w.rows, w.cols, error);
    }
}

static qc_status require_zero_points(const Weight &w, const qc_tensor *zeros, qc_error *error) {
    switch (w.packing) {
    case Packing::NONE:
        return require_dense(zeros, "zero_point", w.element, w.rows, w.groups, error);
    case Packing::COMPRESSED_TENSORS:
        return require_dense(zeros, "zero_point", Type::I32, divide_up(w.rows, NIBBLES), w.groups, error);
    default:
        return require_dense(zeros, "zero_point", Type::I32, w.groups, divide_up(w.rows, NIBBLES), error);
    }
}

static qc_status require_scales(const qc_recipe *recipe, const qc_tensor *scales, Weight *w, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(scales, "scale", error));
    Type type = type_named(scales->type);
    if (!is_wide(type) && type != Type::E4M3)
        return report(QC_UNSUPPORTED, error, "scales of this type have no GPU code here");
    RETURN_UNLESS_OK(
        make_scale_map(recipe->layout, recipe->warps, recipe->pad_rows, false, w->rows, w->groups, &w->map, error));
    if (recipe->layout && w->packing != Packing::NONE)
        return report(QC_INVALID, error, "a packing takes no layout");
    if (recipe->layout)
        return require_dense(scales, "scale", type, 1, w->map.padded_count(), error);
    bool by_groups = w->packing == Packing::GPTQ || w->packing == Packing::AWQ;
    return require_dense(scales, "scale", type, by_groups ? w->groups : w->rows, by_groups ? w->rows : w->groups,
                         error);
}

static qc_status plan_size(const qc_recipe *recipe, const qc_tensor *x, bool decoding, Weight *w, qc_error *error) {
    RETURN_UNLESS_OK(require_tensor(x, "x", error));
    if (!is_wide(type_named(x->type)))
        return report(QC_INVALID, error, "x must be f32, bf16 or f16");
    if (recipe->block_rows != 1 || recipe->block_cols < 0 || recipe->block_cols == 1 ||
        recipe->direction != QC_ROWWISE)
        return report(QC_UNSUPPORTED, error, "this recipe has GPU code only for blocks that run along one row");
    bool transposed = decoding && w->packing == Packing::AWQ;
    w->rows = transposed ? x->cols : x->rows;
    w->cols = transposed ? x->rows : x->cols;
    bool whole_rows = recipe->block_cols == QC_WHOLE_AXIS;
    w->width = whole_rows ? max(w->cols, 1L) : recipe->block_cols;
    w->groups = whole_rows ? 1 : w->cols / w->width + (w->cols % w->width != 0);
    return QC_OK;
}

qc_status plan_weight(const qc_call *call, bool decoding, Weight *w, qc_error *error) {
    const qc_recipe *recipe = call->recipe;
    const qc_tensor *x = decoding ? call->out_x : call->in_x;
    const qc_tensor *codes = decoding ? call->in_q : call->out_q;
    const qc_tensor *zeros = decoding ? call->in_zero_point : call->out_zero_point;
    const qc_tensor *scales = decoding ? call->in_scale : call->out_scale;
    const qc_tensor *global = decoding ? call->in_global_scale : call->out_global_scale;
    *w = {};
    w->element = type_named(recipe->element);
    RETURN_UNLESS_OK(find_packing(recipe->packing, &w->packing, error));
    if (!is_whole(w->element) && (zeros || w->packing != Packing::NONE))
        return report(QC_INVALID, error, "zero points and packings go with integers");
    if (storage_bits(w->element) != 4 || call->in_counts)
        return report(QC_UNSUPPORTED, error, "this recipe has GPU code only for 4-bit elements, with no counts");
    RETURN_UNLESS_OK(plan_size(recipe, x, decoding, w, error));
    RETURN_UNLESS_OK(require_codes(*w, codes, error));
    RETURN_UNLESS_OK(require_scales(recipe, scales, w, error));
    if (zeros)
        RETURN_UNLESS_OK(require_zero_points(*w, zeros, error));
    if (global) {
        RETURN_UNLESS_OK(require_tensor(global, "global_scale", error));
        w->global_per_row = global->rows != 1;
        RETURN_UNLESS_OK(
            require_dense(global, "global_scale", Type::F32, w->global_per_row ? w->rows : 1, 1, error));
    }
    w->values = part_of(x);
    w->codes = part_of(codes);
    w->zero_points = part_of(zeros);
    w->scales = part_of(scales);
    w->global_scales = part_of(global);
    return QC_OK;
}
