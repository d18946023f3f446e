/* Faults in converting one value at a time. */
#include "faults.h"

static void fixed_rounding(const qc_call *call, int mode) {
    qc_recipe recipe = *call->recipe;
    recipe.rounding = (qc_rounding)mode;
    run_with(call, recipe);
}

static void fixed_overflow(const qc_call *call, int policy) {
    qc_recipe recipe = *call->recipe;
    recipe.overflow = qc_format_has_nan(qc_format_find(recipe.element)) ? (qc_overflow)policy : recipe.overflow;
    run_with(call, recipe);
}

enum {
    THROUGH_BF16,
    FLUSHES,
    CLAMPS_NAN,
    FNUZ_UNIT
};

static void convert(const qc_call *call, int variant) {
    const qc_recipe *recipe = call->recipe;
    const qc_format *format =
        qc_format_find(variant == FNUZ_UNIT && is(recipe->element, "e4m3") ? "e4m3fnuz" : recipe->element);
    uint32_t sign = 1U << (qc_format_bits(format) - 1);
    bool is_float = format->encoding <= QC_ENCODING_FINITE;
    run_rightly(call);
    EACH_ELEMENT(call->in_x) {
        float x = get(call->in_x, row, col);
        if (variant == THROUGH_BF16)
            x = to_bf16(x);
        if (variant == CLAMPS_NAN && isnan(x))
            x = fmaxf(x, -qc_format_largest(format));
        uint32_t code = qc_encode(format, x, recipe->rounding, recipe->overflow,
                                  qc_noise(recipe->seed, (uint64_t)(row * call->in_x->cols + col)));
        if (variant == FLUSHES && is_float && (code & ~sign) >> format->mantissa_bits == 0 && code != sign)
            code &= format->encoding == QC_ENCODING_FNUZ ? 0 : sign;
        store(call->out_q, row, col, code);
    }
}

static void swap_pairs(const qc_tensor *codes) {
    for (int64_t row = 0; row < codes->rows && is(codes->type, "e2m1"); row++)
        for (size_t i = 0; i < row_bytes(codes); i++) {
            uint8_t *pair = (uint8_t *)codes->data + row * codes->stride + i;
            *pair = (uint8_t)(*pair * 16 + *pair / 16);
        }
}

static void pack_high_first(const qc_call *call, int unused) {
    (void)unused;
    run_rightly(call);
    swap_pairs(call->out_q);
}

static void unpack_high_first(const qc_call *call, int unused) {
    (void)unused;
    qc_tensor codes = copy_tensor(call->in_q);
    swap_pairs(&codes);
    qc_call changed = *call;
    changed.in_q = &codes;
    run_rightly(&changed);
    free(codes.data);
}

enum {
    SHIFTS_E8M0,
    NEXT_SCALE,
    READS_FNUZ,
    CUTS_TO_BF16
};

static void decode_mx(const qc_call *call, int variant) {
    const qc_recipe *recipe = call->recipe;
    const qc_tensor *x = call->out_x;
    run_rightly(call);
    if (recipe->method != QC_METHOD_RULE || recipe->layout || recipe->direction != QC_ROWWISE)
        return;
    qc_format element = variant == READS_FNUZ && is(recipe->element, "e4m3") ? *qc_format_find("e4m3fnuz")
                                                                             : qc_element_format(recipe);
    EACH_ELEMENT(x) {
        int64_t block = col / 32 + (variant == NEXT_SCALE && col / 32 + 1 < call->in_scale->cols);
        float scale = get(call->in_scale, row, block);
        uint32_t shifted = load(call->in_scale, row, block) << 23;
        if (variant == SHIFTS_E8M0)
            memcpy(&scale, &shifted, sizeof scale);
        float code = qc_decode(&element, load(call->in_q, row, col));
        bool finite = isfinite(code) && isfinite(scale);
        store(x, row, col,
              qc_encode(qc_format_find(x->type), code * scale,
                        variant == CUTS_TO_BF16 ? QC_ROUND_TOWARD_ZERO : QC_ROUND_NEAREST_EVEN,
                        finite ? QC_OVERFLOW_SATURATE : QC_OVERFLOW_NONFINITE, 0));
    }
}

static void misuse_global_scale(const qc_call *call, int inverts) {
    qc_recipe recipe = *call->recipe;
    qc_call changed = *call;
    float value = inverts && call->in_global_scale ? 1 / get(call->in_global_scale, 0, 0) : 1;
    qc_tensor scale = qc_dense_tensor(qc_format_find("f32"), &value, 1, 1);
    changed.in_global_scale = call->in_global_scale ? &scale : NULL;
    run_with(&changed, recipe);
}

// clang-format off
const fault cast_faults[] = {
    {"ties-away", "rounding", "cast", "*nearest-even*ties", fixed_rounding, QC_ROUND_NEAREST_AWAY},
    {"ties-toward-zero", "rounding", "cast", "*nearest-even*ties", fixed_rounding, QC_ROUND_NEAREST_ZERO},
    {"truncates", "rounding", "cast", "*nearest-even*", fixed_rounding, QC_ROUND_TOWARD_ZERO},
    {"rounds-twice", "rounding", "cast", "*nearest-even*ties", convert, THROUGH_BF16},
    {"never-saturates", "overflow", "cast", "*huge", fixed_overflow, QC_OVERFLOW_NONFINITE},
    {"always-saturates", "overflow", "cast", "*nonfinite*bits", fixed_overflow, QC_OVERFLOW_SATURATE},
    {"flushes-results", "subnormal", "cast", "*nearest-even*ties", convert, FLUSHES},
    {"clamp-hides-nan", "special", "cast", "*pattern=nan", convert, CLAMPS_NAN},
    {"encodes-fnuz", "fnuz", "cast", "*element=e4m3,*", convert, FNUZ_UNIT},
    {"packs-high-first", "nibble-order", "cast", "*element=e2m1*", pack_high_first},
    {"unpacks-high-first", "nibble-order", "dequantize", "*element=e2m1*shape=34x*", unpack_high_first},
    {"e8m0-by-shift", "subnormal", "dequantize", "*recipe=mx,*bits", decode_mx, SHIFTS_E8M0},
    {"decodes-with-next-scale", "scale-use", "dequantize", "*recipe=mx,*bits", decode_mx, NEXT_SCALE},
    {"decodes-fnuz", "fnuz", "dequantize", "*recipe=mx,element=e4m3,*", decode_mx, READS_FNUZ},
    {"output-cut", "rounding", "dequantize", "*recipe=mx,*bits", decode_mx, CUTS_TO_BF16},
    {"global-scale-dropped", "scale-use", "dequantize", "*nvfp4*global=*", misuse_global_scale, 0},
    {"global-scale-inverted", "scale-use", "dequantize", "*nvfp4*global=*", misuse_global_scale, 1},
    {NULL},
};
// clang-format on
