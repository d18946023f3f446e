/* The table of named recipes. A field that a row leaves out is zero: nearest-even, saturating, NaN propagated,
 * reciprocals, rule floor, no global scale, the whole tensor as one block. */
#include <quantcheck/recipe.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "codec.h"

#define RECIPE(recipe_name, element_name, scale_method)                                                            \
    .size = sizeof(qc_recipe), .name = (recipe_name), .element = (element_name),                                   \
    .method = QC_METHOD_##scale_method, .warps = QC_DEFAULT_WARPS
#define BLOCK(rows, cols) .block_rows = (rows), .block_cols = (cols)
#define GUARDED_QUOTIENT .scale_order = QC_ORDER_DIVIDE, .scale_floor = 0x1p-126F, .zero_scale = 1
#define AITER .nan = QC_NAN_SKIP, .rounding = QC_ROUND_C_CAST, .scale_order = QC_ORDER_DIVIDE
#define TE_INVERSE .nan = QC_NAN_SKIP, .scale_order = QC_ORDER_DIVIDE

#define OWN NULL
#define CAPTURED "captured outputs"
#define READ "its source only"

// clang-format off
static const qc_recipe_entry recipes[] = {
    {{RECIPE("static", "e4m3", GIVEN)},
     "one given scale", OWN},
    {{RECIPE("tensor", "e4m3", QUOTIENT), GUARDED_QUOTIENT},
     "one dynamic scale", OWN},
    {{RECIPE("token", "e4m3", QUOTIENT), GUARDED_QUOTIENT, BLOCK(1, QC_WHOLE_AXIS)},
     "a dynamic scale for each row", OWN},
    {{RECIPE("block", "e4m3", QUOTIENT), GUARDED_QUOTIENT, BLOCK(1, 128)},
     "f32 scales for 1x128 or 128x128 blocks", OWN},
    {{RECIPE("mx", "e4m3", RULE), BLOCK(1, 32)},
     "OCP MX 1.0: MXFP8, MXFP6, MXFP4, MXINT8", OWN},
    {{RECIPE("nvfp4", "e2m1", NV_TE), BLOCK(1, 16), .global = QC_GLOBAL_DYNAMIC},
     "NVFP4 with two levels, or one with global=none", OWN},
    {{RECIPE("delayed", "e4m3", DELAYED), TE_INVERSE, .history = 1024, .steps = 1},
     "one scale from an amax history", OWN},

    {{RECIPE("aiter-static", "e4m3", GIVEN), AITER},
     "aiter's static per-tensor quantizer", CAPTURED},
    {{RECIPE("aiter-tensor", "e4m3", QUOTIENT), AITER},
     "aiter's dynamic per-tensor quantizer", CAPTURED},
    {{RECIPE("aiter-token", "e4m3", QUOTIENT), AITER, BLOCK(1, QC_WHOLE_AXIS)},
     "aiter's dynamic per-token quantizer", CAPTURED},
    {{RECIPE("aiter-mxfp4", "e2m1", RULE), AITER, BLOCK(1, 32), .rule = QC_RULE_AITER},
     "aiter's MXFP4", CAPTURED},
    {{RECIPE("aiter-mxfp8", "e4m3", RULE), AITER, BLOCK(1, 32), .rule = QC_RULE_AITER, .limit = 448},
     "aiter's MXFP8, with emax 8 for every element", CAPTURED},
    {{RECIPE("aiter-nvfp4", "e2m1", NV_AITER), AITER, BLOCK(1, 16)},
     "aiter's NVFP4, which divides by the unrounded scale", CAPTURED},

    {{RECIPE("torchao-mx", "e4m3", RULE), BLOCK(1, 32), .carry_nan = 1},
     "torchao's to_mx", CAPTURED},
    {{RECIPE("torchao-nvfp4", "e2m1", NV_TORCHAO), BLOCK(1, 16), .scale_order = QC_ORDER_DIVIDE,
      .scale_floor = 0x1p-6F},
     "torchao's nvfp4_quantize", CAPTURED},

    {{RECIPE("te-nvfp4", "e2m1", NV_TE), BLOCK(1, 16), .nan = QC_NAN_SKIP, .global = QC_GLOBAL_DYNAMIC},
     "Transformer Engine's NVFP4", CAPTURED},
    {{RECIPE("te-block", "e4m3", INVERSE), TE_INVERSE, BLOCK(1, 128), .pow2 = 1, .cap_at_input = 1},
     "Transformer Engine's blockwise FP8", CAPTURED},
    {{RECIPE("te-current", "e4m3", INVERSE), TE_INVERSE},
     "Transformer Engine's current scaling", READ},
    {{RECIPE("te-mxfp8", "e4m3", RULE), BLOCK(1, 32), .nan = QC_NAN_SKIP, .rule = QC_RULE_RCEIL},
     "Transformer Engine's MXFP8", READ},

    {{RECIPE("deepgemm-fp8", "e4m3", QUOTIENT), BLOCK(1, 128), .scale_order = QC_ORDER_DIVIDE, .amax_floor = 1e-4F},
     "DeepGEMM's per-token and per-block casts", CAPTURED},
    {{RECIPE("flashinfer-nvfp4", "e2m1", NV_FLASHINFER), BLOCK(1, 16), .nan = QC_NAN_SKIP},
     "FlashInfer's NVFP4, with exact reciprocals", READ},
};

static const qc_recipe_entry extra_recipes[] = {
    {{RECIPE("te-nvfp4-rht", "e2m1", NV_TE), BLOCK(1, 16), .nan = QC_NAN_SKIP, .global = QC_GLOBAL_DYNAMIC,
      .direction = QC_BOTH_DIRECTIONS, .hadamard = 1},
     "Transformer Engine's NVFP4 with a columnwise Hadamard transform", CAPTURED},
    {{RECIPE("gptq", "uint4", GIVEN), BLOCK(1, 128), .packing = "gptq"},
     "GPTQ's INT4 weights, to dequantize", CAPTURED},
    {{RECIPE("awq", "uint4", GIVEN), BLOCK(1, 128), .packing = "awq"},
     "AWQ's INT4 weights, to dequantize", CAPTURED},
};
// clang-format on

const qc_recipe_entry *qc_recipe_at(size_t index) {
    return index < COUNT_OF(recipes) ? &recipes[index] : NULL;
}

const qc_recipe_entry *qc_extra_recipe_at(size_t index) {
    return index < COUNT_OF(extra_recipes) ? &extra_recipes[index] : NULL;
}

const qc_recipe *qc_recipe_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(recipes) + COUNT_OF(extra_recipes); i++) {
        const qc_recipe_entry *entry = i < COUNT_OF(recipes) ? &recipes[i] : &extra_recipes[i - COUNT_OF(recipes)];
        if (strcmp(entry->recipe.name, name) == 0)
            return &entry->recipe;
    }
    return NULL;
}

qc_format qc_cast_format(const qc_recipe *recipe) {
    qc_format element = *qc_format_find(recipe->element);
    element.full_range = recipe->full_range != 0;
    return element;
}

qc_format qc_element_format(const qc_recipe *recipe) {
    qc_format element = qc_cast_format(recipe);
    if (element.encoding == QC_ENCODING_INTEGER && recipe->method == QC_METHOD_RULE)
        element.bias += element.mantissa_bits;
    return element;
}

const qc_format *qc_scale_format(const qc_recipe *recipe) {
    if (!recipe)
        return qc_format_find("f32");
    return qc_format_find(recipe->scale_type ? recipe->scale_type
                                             : qc_method_traits_of(recipe->method)->scale_type);
}
