/* Faults in choosing and applying a block's scale. */
#include "faults.h"

enum {
    ALWAYS_FLOOR,
    ALWAYS_RCEIL,
    LIMIT_240,
    LIMIT_224,
    RECIPROCAL_LIMIT,
    DIVIDES_ELEMENTS,
    SKIPS_NAN,
    UNGUARDED_ZERO,
    CUTS_E4M3_SCALE
};

static void hardwired(const qc_call *call, int variant) {
    qc_recipe recipe = *call->recipe;
    if (variant == ALWAYS_FLOOR || variant == ALWAYS_RCEIL)
        recipe.rule = variant == ALWAYS_FLOOR ? QC_RULE_FLOOR : QC_RULE_RCEIL;
    if ((variant == LIMIT_240 || variant == LIMIT_224) && is(recipe.element, "e4m3") &&
        recipe.method == QC_METHOD_QUOTIENT)
        recipe.limit = variant == LIMIT_240 ? 240 : 224;
    recipe.scale_order = variant == RECIPROCAL_LIMIT ? QC_ORDER_RECIPROCAL : recipe.scale_order;
    recipe.element_order = variant == DIVIDES_ELEMENTS ? QC_ORDER_DIVIDE : recipe.element_order;
    recipe.nan = variant == SKIPS_NAN ? QC_NAN_SKIP : recipe.nan;
    recipe.scale_rounding = variant == CUTS_E4M3_SCALE ? QC_ROUND_TOWARD_ZERO : recipe.scale_rounding;
    if (variant == UNGUARDED_ZERO && recipe.zero_scale != 0)
        recipe.zero_scale = recipe.scale_floor = 0;
    run_with(call, recipe);
}

enum {
    FLOAT_LOG2,
    BF16_AMAX,
    UNMASKED_LOAD,
    ZERO_BLOCK_NAN,
    FLUSHES_INPUTS,
    STALE_SCALE
};

static float load_input(const qc_tensor *x, int64_t row, int64_t col, int variant) {
    float value = get(x, row, col);
    return variant == FLUSHES_INPUTS && fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

static int scale_byte(const qc_call *call, int64_t row, int64_t first, int variant) {
    float amax = 0;
    for (int64_t col = first; col < first + 32 && (col < call->in_x->cols || variant == UNMASKED_LOAD); col++) {
        float magnitude = fabsf(load_input(call->in_x, row, col, variant));
        amax = isnan(magnitude) || magnitude > amax ? magnitude : amax;
    }
    amax = variant == BF16_AMAX ? to_bf16(amax) : amax;
    if (!isfinite(amax) || (amax == 0 && variant == ZERO_BLOCK_NAN))
        return 255;
    qc_format element = qc_element_format(call->recipe);
    int exponent = amax == 0 ? -127 : variant == FLOAT_LOG2 ? (int)floorf(log2f(amax)) : ilogbf(amax);
    int byte = exponent - ilogbf(qc_format_largest(&element)) + 127;
    return byte < 0 ? 0 : byte > 254 ? 254 : byte;
}

/* A kernel of its own for plain OCP MX. */
static void quantize_mx(const qc_call *call, int variant) {
    const qc_recipe *recipe = call->recipe;
    run_rightly(call);
    if (!is(recipe->name, "mx") || recipe->rule != QC_RULE_FLOOR || recipe->layout ||
        recipe->direction != QC_ROWWISE)
        return;
    qc_format element = qc_element_format(recipe);
    EACH_ELEMENT(call->in_x) {
        if (col % 32 == 0)
            store(call->out_scale, row, col / 32, (uint32_t)scale_byte(call, row, col, variant));
        float scale = get(call->out_scale, row, col / 32 - (variant == STALE_SCALE && col >= 32));
        store(call->out_q, row, col,
              qc_encode(&element, load_input(call->in_x, row, col, variant) * (1 / scale), recipe->rounding,
                        recipe->overflow, qc_noise(recipe->seed, (uint64_t)(row * call->in_x->cols + col))));
    }
}

static void store_multiplier(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    if (call->recipe->method == QC_METHOD_QUOTIENT && !call->recipe->layout)
        EACH_ELEMENT(call->out_scale) {
            put(call->out_scale, row, col, 1 / get(call->out_scale, row, col));
        }
}

// clang-format off
const fault quantizer_faults[] = {
    {"rule-always-floor", "scale-rule", "quantize", "*recipe=mx,element=e2m1,rule=*", hardwired, ALWAYS_FLOOR},
    {"rule-always-rceil", "scale-rule", "quantize", "*recipe=mx,element=e4m3,rule=*", hardwired, ALWAYS_RCEIL},
    {"float-log2", "scale-rule", "quantize", "*recipe=mx,*input=f32*steps", quantize_mx, FLOAT_LOG2},
    {"amax-in-bf16", "scale-rule", "quantize", "*recipe=mx,*input=f*steps", quantize_mx, BF16_AMAX},
    {"limit-240", "fnuz", "quantize", "*recipe=token,*66x160*", hardwired, LIMIT_240},
    {"limit-224", "fnuz", "quantize", "*recipe=block,*66x160*", hardwired, LIMIT_224},
    {"reciprocal-of-limit", "operation-order", "quantize", "*recipe=token,*66x160*", hardwired, RECIPROCAL_LIMIT},
    {"divides-elements", "operation-order", "quantize", "*recipe=block,*66x160*", hardwired, DIVIDES_ELEMENTS},
    {"amax-skips-nan", "special", "quantize", "*66x160,pattern=nan", hardwired, SKIPS_NAN},
    {"zero-block-divides-by-zero", "special", "quantize", "*66x160,pattern=zeros", hardwired, UNGUARDED_ZERO},
    {"zero-block-gets-nan", "special", "quantize", "*recipe=mx,*zeros", quantize_mx, ZERO_BLOCK_NAN},
    {"e4m3-scale-cut", "rounding scale-rule", "quantize", "*recipe=nvfp4,*66x160*", hardwired, CUTS_E4M3_SCALE},
    {"unmasked-load", "ragged padding", "quantize", "*recipe=mx,*9x131*", quantize_mx, UNMASKED_LOAD},
    {"flushes-inputs", "subnormal", "quantize", "*recipe=mx,*subnormal", quantize_mx, FLUSHES_INPUTS},
    {"stale-scale", "scale-use", "quantize", "*recipe=mx,*66x160*", quantize_mx, STALE_SCALE},
    {"stores-multiplier", "scale-use", "quantize", "*recipe=token,*66x160*", store_multiplier},
    {NULL},
};
// clang-format on
