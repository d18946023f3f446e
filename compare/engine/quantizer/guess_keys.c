/* Guesses about a quantizer that a case id can spell. */
#include "quantizer/quantizer.h"

void guess_recipe_keys(const inquiry *q, guesses *list) {
    const test_case *c = q->c;
    /* Under floor and ceil, a limit only shifts the exponent, as another rule would. */
    if (starts_with(c->recipe.element, "e4m3") &&
        (c->recipe.method != QC_METHOD_RULE || qc_rule_traits_of(c->recipe.rule)->of_quotient))
        guess_values(c, list, "fnuz", "limit", "224 240 448");
    guess_values(c, list, "scale-rule", "rule", NULL);
    guess_values(c, list, "scale-rule", "pow2", NULL);
    guess_values(c, list, "rounding", "rounding", NULL);
    guess_values(c, list, "rounding", "scale_rounding", NULL);
    guess_values(c, list, "overflow", "overflow", NULL);
    guess_values(c, list, "special", "nan", NULL);
    guess_values(c, list, "special", "zero_scale", "0 1");
    guess_values(c, list, "operation-order", "scale_order", NULL);
    guess_values(c, list, "operation-order", "element_order", NULL);
    if (case_takes(c, "scale_order") && case_takes(c, "element_order"))
        guess_setting(list, "operation-order",
                      format_string("scale_order=%s,element_order=%s",
                                    c->recipe.scale_order ? "reciprocal" : "divide",
                                    c->recipe.element_order ? "reciprocal" : "divide"));
    if (qc_method_traits_of(c->recipe.method)->two_level)
        guess_values(c, list, "operation-order", "method", "nv-te nv-torchao nv-aiter nv-flashinfer");
    guess_values(c, list, "scale-rule", "amax", NULL);
    guess_values(c, list, "special", "zero_amax", NULL);
    guess_values(c, list, "overflow", "range", NULL);
    if (case_takes(c, "global"))
        guess_values(c, list, "fnuz", "scale_type", "e4m3 e4m3fnuz");
}
