#include "accuracy/int4.h"

#define WORD_BITS 32
#define WIDEST_CODE 8
#define USUAL_GROUP 128

typedef struct names {
    const char *codes, *scales, *zero_points, *column_groups, *shape;
} names;

static const names compressed = {"weight_packed", "weight_scale", "weight_zero_point", "weight_g_idx",
                                 "weight_shape"};
static const names gptq_or_awq = {"qweight", "scales", "qzeros", "g_idx"};

static bool holds_words(const model_tensor *tensor) {
    return tensor && same(tensor->stored->dtype, "I32");
}

/* 0 for a tensor that is missing, or is no matrix. */
static int64_t side(const model_tensor *tensor, int axis) {
    return tensor && tensor->stored->shape.rank == 2 ? tensor->stored->shape.dims[axis] : 0;
}

/* Whether `count` codes of a width other than 4 would take this many words, and 4-bit ones would not. */
static bool has_other_width(int64_t count, int64_t words) {
    bool fits = false;
    for (int bits = 1; bits <= WIDEST_CODE; bits++)
        fits |= ceil_div(count * bits, WORD_BITS) == words;
    return fits && ceil_div(count, QC_NIBBLES_PER_WORD) != words;
}

static bool read_stated_shape(const model_tensor *stated, qc_shape *shape) {
    if (!stated || stated->stored->elements != 2 || !(holds_words(stated) || same(stated->stored->dtype, "I64")))
        return false;
    union {
        int64_t wide[2];
        int32_t narrow[2];
    } sides;
    if (!tensor_file_read(stated->file, stated->stored, &sides, &(qc_error){0}))
        return false;
    for (int axis = 0; axis < 2; axis++)
        shape->dims[axis] = holds_words(stated) ? sides.narrow[axis] : sides.wide[axis];
    return min_i64(shape->dims[0], shape->dims[1]) > 0 && max_i64(shape->dims[0], shape->dims[1]) <= INT32_MAX;
}

static const char *describe_compressed(const model *m, quantized_weight *w) {
    w->family = "compressed-tensors INT4";
    w->recipe.packing = "compressed-tensors";
    if (!read_stated_shape(sibling(m, w->codes, compressed.codes, compressed.shape), &w->shape))
        return "with no weight_shape of two sides, the width of its integer format is unknown";
    if (has_other_width(w->shape.dims[1], side(w->codes, 1)))
        return "it holds an integer format other than INT4";
    if (w->scales && w->scales->stored->elements == 1 && w->shape.dims[0] > 1)
        return "it has one scale for the whole tensor, which INT4 is not read with";
    return NULL;
}

static const char *describe_gptq_or_awq(quantized_weight *w) {
    int64_t across = side(w->codes, 1);
    bool is_awq = w->zero_points ? side(w->zero_points, 1) == across && side(w->scales, 1) != across
                                 : side(w->scales, 1) == across * QC_NIBBLES_PER_WORD;
    w->family = is_awq ? "AWQ INT4" : "GPTQ INT4";
    w->recipe.packing = is_awq ? "awq" : "gptq";
    w->shape.dims[0] = across * (is_awq ? QC_NIBBLES_PER_WORD : 1);
    w->shape.dims[1] = side(w->codes, 0) * (is_awq ? 1 : QC_NIBBLES_PER_WORD);
    if (side(w->codes, 0) == side(w->scales, 0) && side(w->codes, 0) > 1)
        return "it has the layout of AWQ's GEMV kernels, which is not read";
    bool scales_agree = !is_awq && side(w->scales, 1) == across;
    return scales_agree && has_other_width(across, side(w->zero_points, 1))
               ? "it holds an integer format other than INT4"
               : NULL;
}

/* Groups are equal, except that the last may be short where the others have a power of two. */
static int64_t infer_group(const quantized_weight *w) {
    int64_t cols = w->shape.dims[1];
    int64_t groups = side(w->scales, qc_packing_find(w->recipe.packing)->transposed_scales ? 0 : 1);
    if (groups > 0 && cols % groups == 0)
        return cols / groups;
    int64_t width = 1;
    while (groups > 0 && ceil_div(cols, width) > groups)
        width *= 2;
    return groups > 0 && ceil_div(cols, width) == groups ? width : USUAL_GROUP;
}

bool find_int4(const model *m, const model_tensor *tensor, quantized_weight *found) {
    const names *kind = ends_with(tensor->stored->name, compressed.codes) ? &compressed : &gptq_or_awq;
    if (!holds_words(tensor) || !ends_with(tensor->stored->name, kind->codes))
        return false;
    *found = (quantized_weight){
        .original_name = renamed(tensor, kind->codes, "weight"),
        .scale_name = renamed(tensor, kind->codes, kind->scales),
        .zero_point_name = kind == &compressed ? NULL : renamed(tensor, kind->codes, kind->zero_points),
        .codes = tensor,
        .scales = sibling(m, tensor, kind->codes, kind->scales),
        .zero_points = sibling(m, tensor, kind->codes, kind->zero_points),
        .column_groups = sibling(m, tensor, kind->codes, kind->column_groups),
        .recipe = *qc_recipe_find("gptq"),
        .shape = {2},
    };
    found->unsupported = side(tensor, 0) == 0 || side(tensor, 1) == 0
                             ? "its packed integers are no matrix, or an empty one"
                         : kind == &compressed ? describe_compressed(m, found)
                                               : describe_gptq_or_awq(found);
    if (!found->unsupported)
        found->recipe.block_cols = infer_group(found);
    return true;
}

bool is_int4_companion(const model *m, const model_tensor *tensor) {
    const names *kinds[] = {&compressed, &gptq_or_awq};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *endings[] = {kinds[i]->scales, kinds[i]->zero_points, kinds[i]->column_groups, kinds[i]->shape};
        for (size_t n = 0; n < COUNT_OF(endings); n++)
            if (holds_words(sibling(m, tensor, endings[n], kinds[i]->codes)))
                return true;
    }
    return false;
}

int64_t int4_groups(const quantized_weight *w) {
    return ceil_div(w->shape.dims[1], w->recipe.block_cols);
}

int32_t *read_column_groups(const quantized_weight *w, qc_error *error) {
    int64_t cols = w->shape.dims[1];
    int32_t *groups = allocate_data(cols * (int64_t)sizeof *groups, error);
    for (int64_t col = 0; groups && col < cols; col++)
        groups[col] = (int32_t)(col / w->recipe.block_cols);
    if (!groups || !w->column_groups ||
        tensor_file_read(w->column_groups->file, w->column_groups->stored, groups, error))
        return groups;
    free(groups);
    return NULL;
}

/* `wanted` is i32, or else stands for any float. */
static bool check_part(const model_tensor *tensor, const char *noun, qc_tensor wanted, strings *faults) {
    const stored_tensor *stored = tensor->stored;
    bool of_words = same(wanted.type, "i32");
    bool typed = of_words ? holds_words(tensor) : stored->format && (stored->format->uses & QC_USE_INPUT);
    if (typed && has_same_places(stored, &(qc_shape){2, {wanted.rows, wanted.cols}}))
        return true;
    char *has = shape_text(&stored->shape);
    strings_take(faults, format_string("misshapen %s: %s is %s %s, where the weight needs %s %" PRId64 "x%" PRId64,
                                       noun, stored->name, stored->dtype, has,
                                       typed      ? stored->dtype
                                       : of_words ? "I32"
                                                  : "a float",
                                       wanted.rows, wanted.cols));
    free(has);
    return false;
}

static bool check_column_groups(const quantized_weight *w, strings *faults, qc_error *error) {
    int64_t cols = w->shape.dims[1];
    if (!w->column_groups ||
        !check_part(w->column_groups, "group index", (qc_tensor){.type = "i32", .rows = 1, .cols = cols}, faults))
        return true;
    int32_t *groups = read_column_groups(w, error);
    int64_t col = 0;
    while (groups && col < cols && groups[col] >= 0 && groups[col] < int4_groups(w))
        col++;
    if (groups && col < cols)
        strings_take(faults, format_string("%s puts column %" PRId64 " in group %d, and there are %" PRId64,
                                           w->column_groups->stored->name, col, groups[col], int4_groups(w)));
    free(groups);
    return groups != NULL;
}

bool find_int4_faults(const quantized_weight *w, strings *faults, qc_error *error) {
    const qc_packing *packing = qc_packing_find(w->recipe.packing);
    int64_t rows = w->shape.dims[0];
    check_part(w->codes, "weight", qc_word_tensor(&packing->codes, rows, w->shape.dims[1]), faults);
    if (w->zero_points)
        check_part(w->zero_points, "zero point", qc_word_tensor(&packing->zero_points, rows, int4_groups(w)),
                   faults);
    else if (w->zero_point_name)
        strings_take(faults, format_string("missing zero point: there is no %s", w->zero_point_name));
    qc_tensor wanted =
        qc_stored_tensor(packing, "in.scale", qc_dense_tensor(qc_format_find("f32"), NULL, rows, int4_groups(w)));
    if (!w->scales) {
        strings_take(faults, format_string("missing scale: there is no %s", w->scale_name));
    } else if (check_part(w->scales, "scale", wanted, faults)) {
        matrix scales = stored_matrix(w->scales, w->scales->stored->format, false);
        /* A negative scale is sound: it puts the longer side of an integer's range on the other side of zero. */
        if (!scan_for_oddities(&scales, "scale", true, faults, error))
            return false;
    }
    return check_column_groups(w, faults, error);
}
