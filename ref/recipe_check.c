/* Which combinations of a recipe's fields have a meaning. */
#include <quantcheck/recipe.h>
#include <quantcheck/tensor.h>
#include <quantcheck/traits.h>

#include "bits.h"
#include "error.h"
#include "expect.h"

#define MAX_HISTORY (1 << 20)
#define MAX_MARGIN 100

static qc_status check_element(const qc_recipe *recipe, unsigned use, qc_error *error) {
    TRY(CHECK_STRUCT(recipe, "the recipe", error));
    if (recipe->formula || recipe->method == QC_METHOD_FORMULA)
        return REFUSE(error, "a formula serves the ops quantize and dequantize alone");
    if (recipe->packing)
        return REFUSE(error, "a recipe that has a packing and no formula can only be dequantized");
    const qc_format *element = qc_format_find(recipe->element);
    if (!element || !(element->uses & use))
        return REFUSE(error, "'%s' cannot be the element here", recipe->element ? recipe->element : "");
    if (!qc_rounding_traits_of(recipe->rounding) ||
        !IS_ONE_OF(recipe->overflow, QC_OVERFLOW_SATURATE, QC_OVERFLOW_NONFINITE))
        return REFUSE(error, "unknown rounding mode or overflow policy");
    if (recipe->overflow == QC_OVERFLOW_NONFINITE && !qc_format_has_nan(element))
        return REFUSE(error, "overflow=nonfinite needs an Inf or a NaN, and %s has neither", element->name);
    if (recipe->rounding == QC_ROUND_EVEN_CODE && element->encoding != QC_ENCODING_EXPONENT)
        return REFUSE(error, "rounding=even-code is for e8m0; in %s, nearest-even does the same", element->name);
    if (recipe->full_range && element->encoding != QC_ENCODING_INTEGER)
        return REFUSE(error, "range=full is for signed integers, and %s is not one", element->name);
    return QC_OK;
}

qc_status qc_check_cast(const qc_recipe *recipe, qc_error *error) {
    return check_element(recipe, QC_USE_CAST, error);
}

static bool is_order(qc_order order) {
    return IS_ONE_OF(order, QC_ORDER_RECIPROCAL, QC_ORDER_DIVIDE);
}

static bool enums_are_known(const qc_recipe *recipe) {
    return qc_method_traits_of(recipe->method) && qc_rule_traits_of(recipe->rule) &&
           IS_ONE_OF(recipe->nan, QC_NAN_PROPAGATE, QC_NAN_SKIP) && is_order(recipe->scale_order) &&
           is_order(recipe->element_order) &&
           IS_ONE_OF(recipe->global, QC_GLOBAL_NONE, QC_GLOBAL_DYNAMIC, QC_GLOBAL_GIVEN, QC_GLOBAL_DIVISOR);
}

static qc_status check_scale_type(const qc_recipe *recipe, qc_error *error) {
    const qc_method_traits *method = qc_method_traits_of(recipe->method);
    const char *other = method->other_scale_type;
    if (!recipe->scale_type || strcmp(recipe->scale_type, method->scale_type) == 0)
        return QC_OK;
    if (!other || strcmp(recipe->scale_type, other) != 0)
        return REFUSE(error, "this recipe's scales are %s%s%s, and cannot be '%s'", method->scale_type,
                      other ? " or " : "", other ? other : "", recipe->scale_type);
    if (qc_scale_format(recipe)->encoding == QC_ENCODING_EXPONENT && !recipe->pow2)
        return REFUSE(error, "e8m0 holds only powers of two, so scale_type=e8m0 needs pow2=1");
    return QC_OK;
}

static qc_status check_constants(const qc_recipe *recipe, qc_error *error) {
    const struct {
        const char *name;
        float value;
    } constants[] = {{"limit", recipe->limit},
                     {"amax_floor", recipe->amax_floor},
                     {"scale_floor", recipe->scale_floor},
                     {"zero_scale", recipe->zero_scale}};
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (bits_of(constants[i].value) >= F32_INF)
            return REFUSE(error, "%s must be finite and not negative", constants[i].name);
    if (bits_of(recipe->limit) != 0 && (recipe->limit < 1 || recipe->limit > 0x1p20F))
        return REFUSE(error, "limit must lie between 1 and 2^20, or be 0 for the element's largest value");
    return QC_OK;
}

static qc_status check_delayed(const qc_recipe *recipe, qc_error *error) {
    if (recipe->block_rows != QC_WHOLE_AXIS || recipe->block_cols != QC_WHOLE_AXIS || recipe->layout ||
        recipe->direction != QC_ROWWISE)
        return REFUSE(error, "delayed scaling has one scale a step, so it takes no block, layout or direction");
    if (recipe->history < 1 || recipe->history > MAX_HISTORY)
        return REFUSE(error, "history must lie between 1 and %d", MAX_HISTORY);
    if (recipe->steps < 1 || recipe->steps > MAX_HISTORY)
        return REFUSE(error, "steps must lie between 1 and %d", MAX_HISTORY);
    if (recipe->margin < -MAX_MARGIN || recipe->margin > MAX_MARGIN)
        return REFUSE(error, "margin must lie between -%d and %d", MAX_MARGIN, MAX_MARGIN);
    return QC_OK;
}

qc_status qc_check_recipe(const qc_recipe *recipe, qc_error *error) {
    TRY(check_element(recipe, QC_USE_ELEMENT, error));
    TRY(qc_check_layout(recipe, error));
    TRY(check_constants(recipe, error));
    if (!enums_are_known(recipe))
        return REFUSE(error, "unknown method, rule, order, NaN policy or global scale");
    TRY(check_scale_type(recipe, error));
    const qc_rounding_traits *scale_rounding = qc_rounding_traits_of(recipe->scale_rounding);
    if (!scale_rounding || !scale_rounding->suits_scales)
        return REFUSE(error, "scale_rounding must be one of the six deterministic modes");
    if (recipe->block_rows < 0 || recipe->block_cols < 0 || recipe->block_rows > QC_MAX_EXTENT ||
        recipe->block_cols > QC_MAX_EXTENT)
        return REFUSE(error, "the block's size is out of range");
    if (recipe->global != QC_GLOBAL_NONE && !qc_method_traits_of(recipe->method)->two_level)
        return REFUSE(error, "only recipes with E4M3 scales have a global scale");
    if (recipe->global == QC_GLOBAL_DYNAMIC && recipe->method == QC_METHOD_NV_AITER)
        return REFUSE(error, "aiter's NVFP4 has no dynamic global scale");
    if (recipe->hadamard && !qc_method_traits_of(recipe->method)->from_amax)
        return REFUSE(error, "the Hadamard transform needs a recipe that takes its scales from the data");
    if (recipe->method == QC_METHOD_GIVEN && recipe->direction == QC_BOTH_DIRECTIONS)
        return REFUSE(error, "given scales serve one direction");
    return recipe->method == QC_METHOD_DELAYED ? check_delayed(recipe, error) : QC_OK;
}
