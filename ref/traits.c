/* A value that has no row here is refused by every op, so a new one cannot take another's behaviour by default. */
#include <quantcheck/traits.h>

#include "bits.h"

#define ROW_OF(table, value) ((size_t)(value) < COUNT_OF(table) ? &(table)[value] : NULL)

const qc_encoding_traits *qc_encoding_traits_of(qc_encoding encoding) {
    static const qc_encoding_traits rows[] = {
        [QC_ENCODING_IEEE] = {.is_float = true, .has_sign = true, .has_nan = true, .has_inf = true},
        [QC_ENCODING_FN] = {.is_float = true, .has_sign = true, .has_nan = true},
        [QC_ENCODING_FNUZ] = {.is_float = true,
                              .has_sign = true,
                              .has_nan = true,
                              .nan_replaces_negative_zero = true},
        [QC_ENCODING_FINITE] = {.is_float = true, .has_sign = true},
        [QC_ENCODING_INTEGER] = {.is_integer = true, .has_sign = true},
        [QC_ENCODING_EXPONENT] = {.has_nan = true},
        [QC_ENCODING_BITS] = {0},
        [QC_ENCODING_UNSIGNED] = {.is_integer = true},
        [QC_ENCODING_P3109] = {.is_float = true,
                               .has_sign = true,
                               .has_nan = true,
                               .has_inf = true,
                               .nan_replaces_negative_zero = true},
    };
    return ROW_OF(rows, encoding);
}

const qc_rounding_traits *qc_rounding_traits_of(qc_rounding rounding) {
    static const qc_rounding_traits rows[] = {
        [QC_ROUND_NEAREST_EVEN] = {.suits_scales = true},
        [QC_ROUND_NEAREST_AWAY] = {.suits_scales = true},
        [QC_ROUND_NEAREST_ZERO] = {.suits_scales = true},
        [QC_ROUND_TOWARD_ZERO] = {.suits_scales = true},
        [QC_ROUND_UP] = {.suits_scales = true},
        [QC_ROUND_DOWN] = {.suits_scales = true},
        [QC_ROUND_STOCHASTIC] = {0},
        [QC_ROUND_C_CAST] = {0},
        [QC_ROUND_EVEN_CODE] = {0},
    };
    return ROW_OF(rows, rounding);
}

const qc_method_traits *qc_method_traits_of(qc_method method) {
    static const qc_method_traits rows[] = {
        [QC_METHOD_GIVEN] = {"f32"},
        [QC_METHOD_QUOTIENT] = {"f32", "e8m0", .from_amax = true},
        [QC_METHOD_INVERSE] = {"f32", "e8m0", .from_amax = true},
        [QC_METHOD_DELAYED] = {"f32"},
        [QC_METHOD_RULE] = {"e8m0", .from_amax = true},
        [QC_METHOD_NV_TE] = {"e4m3", "e4m3fnuz", .from_amax = true, .two_level = true},
        [QC_METHOD_NV_TORCHAO] = {"e4m3", "e4m3fnuz", .from_amax = true, .two_level = true},
        [QC_METHOD_NV_AITER] = {"e4m3", "e4m3fnuz", .from_amax = true, .two_level = true},
        [QC_METHOD_NV_FLASHINFER] = {"e4m3", "e4m3fnuz", .from_amax = true, .two_level = true},
        [QC_METHOD_FORMULA] = {"f32"},
    };
    return ROW_OF(rows, method);
}

const qc_rule_traits *qc_rule_traits_of(qc_rule rule) {
    static const qc_rule_traits rows[] = {
        [QC_RULE_FLOOR] = {0},
        [QC_RULE_CEIL] = {0},
        [QC_RULE_EVEN] = {0},
        [QC_RULE_RCEIL] = {.of_quotient = true},
        [QC_RULE_AITER] = {0},
        [QC_RULE_UP] = {.of_quotient = true},
        [QC_RULE_DOWN] = {.of_quotient = true},
    };
    return ROW_OF(rows, rule);
}

#define BOTH_SIDES .scales_a = true, .scales_b = true
#define MICROSCALED .has_blocks = true, .is_microscaled = true
#define WEIGHTS(element) .scales_b = true, MICROSCALED, .usual_a = "bf16", .usual_b = (element)

const qc_scaling_traits *qc_scaling_traits_of(qc_scaling scaling) {
    static const qc_scaling_traits rows[] = {
        [QC_SCALING_NONE] = {"tensor", .serves_groups = true},
        [QC_SCALING_TENSOR] = {"tensor", BOTH_SIDES, .serves_groups = true},
        [QC_SCALING_ROW] = {"token", BOTH_SIDES},
        [QC_SCALING_BLOCK128] = {"block", BOTH_SIDES, .has_blocks = true, .square_b = true},
        [QC_SCALING_MX] = {"mx", BOTH_SIDES, MICROSCALED, .serves_groups = true},
        [QC_SCALING_NVFP4] = {"nvfp4", BOTH_SIDES, MICROSCALED, .has_alpha = true, .usual_a = "e2m1",
                              .usual_b = "e2m1"},
        [QC_SCALING_MX_WEIGHTS] = {"mx", WEIGHTS("e2m1")},
        [QC_SCALING_BLOCK1X128] = {"block", BOTH_SIDES, .has_blocks = true},
        [QC_SCALING_TENSOR_ROW] = {"token", BOTH_SIDES, .recipe_of_a = "tensor"},
        [QC_SCALING_ROW_TENSOR] = {"tensor", BOTH_SIDES, .recipe_of_a = "token"},
        [QC_SCALING_NVFP4_WEIGHTS] = {"nvfp4", WEIGHTS("e2m1"), .has_alpha = true, .widens_b = true},
        [QC_SCALING_INT4_WEIGHTS] = {"block", WEIGHTS("int4"), .widens_b = true, .integer_weights = true},
    };
    return ROW_OF(rows, scaling);
}

const qc_epilogue_traits *qc_epilogue_traits_of(qc_epilogue epilogue) {
    static const qc_epilogue_traits rows[] = {
        [QC_EPILOGUE_NONE] = {.serves_groups = true},
        [QC_EPILOGUE_BIAS] = {.has_bias = true, .serves_groups = true},
        [QC_EPILOGUE_RESIDUAL] = {.has_residual = true},
        [QC_EPILOGUE_BIAS_RESIDUAL] = {.has_bias = true, .has_residual = true},
        [QC_EPILOGUE_BIAS_GELU] = {.has_bias = true},
        [QC_EPILOGUE_SWIGLU] = {0},
    };
    return ROW_OF(rows, epilogue);
}
