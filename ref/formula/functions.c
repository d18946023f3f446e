/* What each function of the notation means. Every operator here is one IEEE fp32 operation. */
#include "formula/functions.h"

#include <quantcheck/approximate.h>

#include "f32.h"

// clang-format off
static const qc_function_traits functions[] = {
    [QC_FN_NUMBER] = {"a number", QC_KIND_LEAF, 0},
    [QC_FN_INPUT] = {"an input", QC_KIND_LEAF, 0},
    [QC_FN_COLS] = {"cols", QC_KIND_LEAF, 0},
    [QC_FN_NEGATE] = {"-", QC_KIND_OPERATOR, 1, 4},
    [QC_FN_ADD] = {"+", QC_KIND_OPERATOR, 2, 2},
    [QC_FN_SUBTRACT] = {"-", QC_KIND_OPERATOR, 2, 2},
    [QC_FN_MULTIPLY] = {"*", QC_KIND_OPERATOR, 2, 3},
    [QC_FN_DIVIDE] = {"/", QC_KIND_OPERATOR, 2, 3},
    [QC_FN_EQUAL] = {"==", QC_KIND_COMPARISON, 2, 1},
    [QC_FN_UNEQUAL] = {"!=", QC_KIND_COMPARISON, 2, 1},
    [QC_FN_LESS] = {"<", QC_KIND_COMPARISON, 2, 1},
    [QC_FN_AT_MOST] = {"<=", QC_KIND_COMPARISON, 2, 1},
    [QC_FN_GREATER] = {">", QC_KIND_COMPARISON, 2, 1},
    [QC_FN_AT_LEAST] = {">=", QC_KIND_COMPARISON, 2, 1},
    [QC_FN_CONVERT] = {"T", QC_KIND_CONVERSION, 1},
    [QC_FN_WHERE] = {"where", QC_KIND_POINTWISE, 3},
    [QC_FN_MIN] = {"min", QC_KIND_POINTWISE, 2},
    [QC_FN_MAX] = {"max", QC_KIND_POINTWISE, 2},
    [QC_FN_MIN_NAN] = {"min_nan", QC_KIND_POINTWISE, 2},
    [QC_FN_MAX_NAN] = {"max_nan", QC_KIND_POINTWISE, 2},
    [QC_FN_CLAMP] = {"clamp", QC_KIND_POINTWISE, 3},
    [QC_FN_ABS] = {"abs", QC_KIND_POINTWISE, 1},
    [QC_FN_FMA] = {"fma", QC_KIND_POINTWISE, 3},
    [QC_FN_SQRT] = {"sqrt", QC_KIND_POINTWISE, 1},
    [QC_FN_TRUNC] = {"trunc", QC_KIND_POINTWISE, 1},
    [QC_FN_RINT] = {"rint", QC_KIND_POINTWISE, 1},
    [QC_FN_ROUND_AWAY] = {"round_away", QC_KIND_POINTWISE, 1},
    [QC_FN_FLOOR] = {"floor", QC_KIND_POINTWISE, 1},
    [QC_FN_CEIL] = {"ceil", QC_KIND_POINTWISE, 1},
    [QC_FN_POW2_UP] = {"pow2_up", QC_KIND_POINTWISE, 1},
    [QC_FN_POW2_DOWN] = {"pow2_down", QC_KIND_POINTWISE, 1},
    [QC_FN_POW2_ROUND] = {"pow2_round", QC_KIND_POINTWISE, 2},
    [QC_FN_DIV_FULL] = {"div_full", QC_KIND_POINTWISE, 2},
    [QC_FN_DIV_APPROX] = {"div_approx", QC_KIND_POINTWISE, 2},
    [QC_FN_RCP_APPROX] = {"rcp_approx", QC_KIND_POINTWISE, 1},
    [QC_FN_RSQRT_APPROX] = {"rsqrt_approx", QC_KIND_POINTWISE, 1},
    [QC_FN_SQRT_APPROX] = {"sqrt_approx", QC_KIND_POINTWISE, 1},
    [QC_FN_EX2_APPROX] = {"ex2_approx", QC_KIND_POINTWISE, 1},
    [QC_FN_EXPF] = {"expf", QC_KIND_POINTWISE, 1},
    [QC_FN_AMAX] = {"amax", QC_KIND_REDUCTION, 1},
    [QC_FN_AMAX_NAN] = {"amax_nan", QC_KIND_REDUCTION, 1},
    [QC_FN_HIGHEST] = {"highest", QC_KIND_REDUCTION, 1},
    [QC_FN_LOWEST] = {"lowest", QC_KIND_REDUCTION, 1},
    [QC_FN_SUM] = {"sum", QC_KIND_REDUCTION, 1},
    [QC_FN_ROW_SUM] = {"row_sum", QC_KIND_REDUCTION, 1},
    [QC_FN_FIRST_HALF] = {"first_half", QC_KIND_SELECTION, 1},
    [QC_FN_SECOND_HALF] = {"second_half", QC_KIND_SELECTION, 1},
    [QC_FN_EVEN_COLUMNS] = {"even_columns", QC_KIND_SELECTION, 1},
    [QC_FN_ODD_COLUMNS] = {"odd_columns", QC_KIND_SELECTION, 1},
};
// clang-format on

const qc_function_traits *qc_function_traits_of(qc_function function) {
    return (size_t)function < COUNT_OF(functions) ? &functions[function] : NULL;
}

static bool is_below(float a, float b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static float smaller(float a, float b) {
    return isnan(a) || is_below(b, a) ? b : a;
}

static float larger(float a, float b) {
    return isnan(a) || is_below(a, b) ? b : a;
}

static float unless_nan(float a, float b, float value) {
    return isnan(a) || isnan(b) ? NAN : value;
}

/* The power of two that is left when `carry` is added to the bits and the sign and the fraction are cleared. */
static float power_of_two(float value, uint32_t carry) {
    return isfinite(value) ? float_of((bits_of(value) + carry) & F32_INF) : fabsf(value);
}

float qc_reduction_start(qc_function function) {
    return function == QC_FN_HIGHEST || function == QC_FN_LOWEST ? NAN : 0;
}

float qc_apply_node(const qc_node *node, const qc_format *input_type, float a, float b, float c) {
    // clang-format off
    switch (node->function) {
    case QC_FN_NUMBER:       return node->number;
    case QC_FN_NEGATE:       return -a;
    case QC_FN_ADD:          return a + b;
    case QC_FN_SUBTRACT:     return a - b;
    case QC_FN_MULTIPLY:     return a * b;
    case QC_FN_DIVIDE:       return a / b;
    case QC_FN_EQUAL:        return (float)(a == b);
    case QC_FN_UNEQUAL:      return (float)(a != b);
    case QC_FN_LESS:         return (float)(a < b);
    case QC_FN_AT_MOST:      return (float)(a <= b);
    case QC_FN_GREATER:      return (float)(a > b);
    case QC_FN_AT_LEAST:     return (float)(a >= b);
    case QC_FN_CONVERT:      return qc_convert(node, input_type, a, 0);
    case QC_FN_WHERE:        return a != 0 ? b : c;
    case QC_FN_MIN:          return smaller(a, b);
    case QC_FN_MAX:          return larger(a, b);
    case QC_FN_MIN_NAN:      return unless_nan(a, b, smaller(a, b));
    case QC_FN_MAX_NAN:      return unless_nan(a, b, larger(a, b));
    case QC_FN_CLAMP:        return isnan(a) ? a : smaller(larger(a, b), c);
    case QC_FN_ABS:          return fabsf(a);
    case QC_FN_FMA:          return fmaf(a, b, c);
    case QC_FN_SQRT:         return sqrtf(a);
    case QC_FN_TRUNC:        return truncf(a);
    case QC_FN_RINT:         return rintf(a);
    case QC_FN_ROUND_AWAY:   return roundf(a);
    case QC_FN_FLOOR:        return floorf(a);
    case QC_FN_CEIL:         return ceilf(a);
    case QC_FN_POW2_UP:      return power_of_two(a, F32_FRACTION);
    case QC_FN_POW2_DOWN:    return power_of_two(a, 0);
    case QC_FN_POW2_ROUND:   return power_of_two(a, qc_pow2_carry(b));
    case QC_FN_DIV_FULL:     return qc_div_full(a, b);
    case QC_FN_DIV_APPROX:   return qc_div_approx(a, b);
    case QC_FN_RCP_APPROX:   return qc_rcp_approx(a);
    case QC_FN_RSQRT_APPROX: return qc_rsqrt_approx(a);
    case QC_FN_SQRT_APPROX:  return qc_sqrt_approx(a);
    case QC_FN_EX2_APPROX:   return qc_ex2_approx(a);
    case QC_FN_EXPF:         return qc_expf(a);
    case QC_FN_AMAX:         return larger(a, fabsf(b));
    case QC_FN_AMAX_NAN:     return unless_nan(a, b, larger(a, fabsf(b)));
    case QC_FN_HIGHEST:      return larger(a, b);
    case QC_FN_LOWEST:       return smaller(a, b);
    case QC_FN_SUM:
    case QC_FN_ROW_SUM:      return a + b;
    default:                 return a;
    }
    // clang-format on
}
