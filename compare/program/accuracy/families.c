/* Telling the families of checkpoints apart, by the names and the types of their tensors. */
#include "accuracy/int4.h"

#define MX_BLOCK_BYTES 16

typedef struct family {
    const char *name;
    const char *codes, *scales, *global, *original; /* how their names end */
    const char *recipe, *element;
    qc_global second_level;
} family;

enum {
    GPT_OSS,
    GPT_OSS_DOTTED,
    DEEPSEEK,
    DEEPSEEK_DOTTED,
    DEEPSEEK_QSCALE,
    MODELOPT,
    COMPRESSED_NVFP4,
    COMPRESSED_MXFP4,
    COMPRESSED_MXFP8,
    PLAIN_FP8
};

// clang-format off
static const family families[] = {
    [GPT_OSS] = {"gpt-oss MXFP4", "_blocks", "_scales", NULL, "", "mx", "e2m1"},
    [GPT_OSS_DOTTED] = {"gpt-oss MXFP4", ".blocks", ".scales", NULL, "", "mx", "e2m1"},
    [DEEPSEEK] = {"DeepSeek-V3 FP8", "", "_scale_inv", NULL, "", "block", "e4m3"},
    [DEEPSEEK_DOTTED] = {"DeepSeek-V3 FP8", ".weight", ".scale", NULL, ".weight", "block", "e4m3"},
    [DEEPSEEK_QSCALE] = {"DeepSeek-V3 FP8", ".weight", ".qscale_weight", NULL, ".weight", "block", "e4m3"},
    [MODELOPT] = {"ModelOpt NVFP4", "weight", "weight_scale", "weight_scale_2", "weight", "nvfp4", "e2m1",
                  QC_GLOBAL_GIVEN},
    [COMPRESSED_NVFP4] = {"compressed-tensors NVFP4", "weight_packed", "weight_scale", "weight_global_scale", "weight",
                          "nvfp4", "e2m1", QC_GLOBAL_DIVISOR},
    [COMPRESSED_MXFP4] = {"compressed-tensors MXFP4", "weight_packed", "weight_scale", NULL, "weight", "mx", "e2m1"},
    [COMPRESSED_MXFP8] = {"compressed-tensors MXFP8", "weight", "weight_scale", NULL, "weight", "mx", "e4m3"},
    [PLAIN_FP8] = {"FP8 with float scales", "weight", "weight_scale", NULL, "weight", "block", "e4m3"},
};
// clang-format on

static const char *const input_scales[] = {"input_scale", "input_global_scale", "activation_scale"};

char *renamed(const model_tensor *tensor, const char *ending, const char *other) {
    const char *name = tensor->stored->name;
    return format_string("%.*s%s", (int)(strlen(name) - strlen(ending)), name, other);
}

const model_tensor *sibling(const model *m, const model_tensor *tensor, const char *ending, const char *other) {
    if (!ending || !other || !ends_with(tensor->stored->name, ending))
        return NULL;
    char *name = renamed(tensor, ending, other);
    const model_tensor *found = model_find(m, name, tensor);
    free(name);
    return found;
}

static bool is_of(const model_tensor *tensor, const char *dtype) {
    return tensor && same(tensor->stored->dtype, dtype);
}

static bool holds_pairs(const model_tensor *tensor) {
    return is_of(tensor, "U8") || is_of(tensor, "F4");
}

static bool holds_exponents(const model_tensor *tensor) {
    return is_of(tensor, "U8") || is_of(tensor, "F8_E8M0");
}

static int64_t last_axis(const qc_shape *shape) {
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

/* Under DeepSeek's names, FP4 experts are stored as I8 too. Only a scale for each 32 codes tells them from INT8. */
static bool is_fp4_beside(const model_tensor *codes, const model_tensor *scales) {
    return holds_exponents(scales) && codes->stored->shape.rank >= 2 &&
           (holds_pairs(codes) || (is_of(codes, "I8") && last_axis(&codes->stored->shape) ==
                                                             MX_BLOCK_BYTES * last_axis(&scales->stored->shape)));
}

static bool has_deepseek_names(const family *kind) {
    return kind == &families[DEEPSEEK] || kind == &families[DEEPSEEK_DOTTED] || kind == &families[DEEPSEEK_QSCALE];
}

/* Where the tensors that would tell are missing, the rest of the model does. */
static const family *family_of_weight(const model *m, const model_tensor *codes) {
    const model_tensor *scales = sibling(m, codes, "weight", "weight_scale");
    if (holds_pairs(codes))
        return is_of(scales, "F8_E4M3") || sibling(m, codes, "weight", "weight_scale_2") ||
                       (!scales && model_has_kind(m, "weight_scale_2"))
                   ? &families[MODELOPT]
                   : NULL;
    if (!is_of(codes, "F8_E4M3"))
        return NULL;
    if (holds_exponents(scales))
        return &families[COMPRESSED_MXFP8];
    return &families[scales || model_has_kind(m, "weight_scale") ? PLAIN_FP8 : DEEPSEEK];
}

static const family *family_of(const model *m, const model_tensor *codes) {
    const char *name = codes->stored->name;
    if (ends_with(name, "weight_packed")) {
        const model_tensor *scales = sibling(m, codes, "weight_packed", "weight_scale");
        bool two_levels = is_of(scales, "F8_E4M3") || sibling(m, codes, "weight_packed", "weight_global_scale");
        return &families[two_levels ? COMPRESSED_NVFP4 : COMPRESSED_MXFP4];
    }
    for (int i = GPT_OSS; i <= GPT_OSS_DOTTED; i++)
        if (ends_with(name, families[i].codes) && holds_pairs(codes))
            return &families[i];
    for (const family *kind = families; kind < families + COUNT_OF(families); kind++) {
        const model_tensor *scales = has_deepseek_names(kind) ? sibling(m, codes, kind->codes, kind->scales) : NULL;
        if (scales && (is_of(codes, "F8_E4M3") || is_fp4_beside(codes, scales)))
            return kind;
    }
    return ends_with(name, "weight") && codes->stored->shape.rank >= 2 ? family_of_weight(m, codes) : NULL;
}

static void describe_codes(const family *kind, quantized_weight *w) {
    w->shape = stored_shape(w->codes->stored);
    int64_t *last = &w->shape.dims[w->shape.rank - 1];
    bool is_deepseek_fp4 = has_deepseek_names(kind) && !is_of(w->codes, "F8_E4M3");
    bool packed = is_deepseek_fp4 || same(kind->element, "e2m1");
    if (packed && w->codes->stored->bits == 8)
        *last *= 2;
    w->may_be_transposed = kind == &families[GPT_OSS] || kind == &families[GPT_OSS_DOTTED];
    if (w->may_be_transposed && w->shape.rank >= 3 && *last == w->recipe.block_cols) {
        last[-1] *= *last;
        w->shape.rank--;
    }
    if (is_deepseek_fp4) {
        w->family = "DeepSeek MXFP4";
        w->recipe = *qc_recipe_find("mx");
        w->recipe.element = "e2m1";
    } else if (same(kind->recipe, "block")) {
        infer_block(has_deepseek_names(kind), w);
    }

    if (packed && !is_deepseek_fp4 && !holds_pairs(w->codes))
        w->unsupported = "a weight_packed that is neither U8 nor I32 holds no known format";
    else if (kind == &families[COMPRESSED_MXFP4] && w->scales &&
             *last * 4 == last_axis(&w->scales->stored->shape) * w->recipe.block_cols * 6)
        w->unsupported = "it holds packed FP6, whose bit order no standard states";
    else if (w->codes->stored->elements == 0)
        w->unsupported = "it has no elements";
}

/* A scale with no codes. Other names may belong to a family that is not in the table. */
static bool find_orphan(const model *m, const model_tensor *tensor, quantized_weight *found) {
    const char *name = tensor->stored->name;
    bool is_scale = ends_with(name, "weight_scale") || ends_with(name, "weight_scale_inv") ||
                    ends_with(name, "qzeros") ||
                    ((ends_with(name, "_scales") || ends_with(name, ".scales")) && is_of(tensor, "U8"));
    if (!is_scale || is_companion(m, tensor) || sibling(m, tensor, "_weight_scale", ""))
        return false;
    *found = (quantized_weight){"unknown", .scales = tensor};
    return true;
}

bool find_quantized(const model *m, const model_tensor *tensor, quantized_weight *found) {
    if (find_int4(m, tensor, found))
        return true;
    const family *kind = family_of(m, tensor);
    if (!kind)
        return find_orphan(m, tensor, found);
    *found = (quantized_weight){
        .family = kind->name,
        .original_name = renamed(tensor, kind->codes, kind->original),
        .scale_name = renamed(tensor, kind->codes, kind->scales),
        .global_name = kind->global ? renamed(tensor, kind->codes, kind->global) : NULL,
        .codes = tensor,
        .scales = sibling(m, tensor, kind->codes, kind->scales),
        .global = sibling(m, tensor, kind->codes, kind->global),
        .recipe = *qc_recipe_find(kind->recipe),
    };
    for (size_t i = 0; !found->input_scale && i < COUNT_OF(input_scales); i++)
        found->input_scale = sibling(m, tensor, kind->codes, input_scales[i]);
    found->recipe.element = kind->element;
    found->recipe.global = kind->second_level;
    describe_codes(kind, found);
    return true;
}

void free_quantized(quantized_weight *weight) {
    free(weight->original_name);
    free(weight->scale_name);
    free(weight->global_name);
    free(weight->zero_point_name);
}

bool is_companion(const model *m, const model_tensor *tensor) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const family *kind = &families[i];
        const model_tensor *owner = sibling(m, tensor, kind->scales, kind->codes);
        /* A norm may have a weight and a scale too. */
        bool is_norm = owner && kind == &families[DEEPSEEK_DOTTED] && family_of(m, owner) != kind;
        if ((owner && !is_norm) || sibling(m, tensor, kind->global, kind->codes))
            return true;
        for (size_t n = 0; n < COUNT_OF(input_scales); n++)
            if (sibling(m, tensor, input_scales[n], kind->codes))
                return true;
    }
    return is_int4_companion(m, tensor);
}
