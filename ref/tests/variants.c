#include "variants.h"

#include "model.h"

bool sometimes(void) {
    return random_below(4) == 0;
}

const char *random_layout(void) {
    int count = 0;
    while (qc_layout_at((size_t)count))
        count++;
    return qc_layout_at((size_t)random_below(count))->name;
}

static void override_fields(qc_recipe *recipe) {
    if (sometimes())
        recipe->element = PICK(models).name;
    if (sometimes())
        recipe->rounding = (qc_rounding)random_below(QC_ROUND_C_CAST + 1);
    if (sometimes())
        recipe->layout = random_layout();
    if (sometimes())
        recipe->block_rows = recipe->block_cols;
    else if (random_below(8) == 0)
        recipe->block_cols = 1 + random_below(70);
    if (qc_method_traits_of(recipe->method)->two_level)
        recipe->global = (qc_global)random_below(QC_GLOBAL_DIVISOR + 1);
    if (sometimes())
        recipe->scale_type = qc_method_traits_of(recipe->method)->other_scale_type;
    recipe->full_range ^= sometimes();
    recipe->hold_at_zero ^= sometimes();
    recipe->overflow ^= sometimes();
    recipe->nan ^= sometimes();
    recipe->scale_order ^= sometimes();
    recipe->element_order ^= sometimes();
    recipe->pow2 ^= sometimes();
    recipe->seed = random_bits();
    recipe->rule = (qc_rule)random_below(QC_RULE_DOWN + 1);
    recipe->scale_rounding = (qc_rounding)random_below(DETERMINISTIC_MODES);
    recipe->direction = (qc_direction)random_below(QC_BOTH_DIRECTIONS + 1);
}

qc_recipe *random_variant(int index) {
    for (;;) {
        qc_recipe *recipe = recipe_number(index);
        override_fields(recipe);
        if (qc_check_recipe(recipe, NULL) == QC_OK)
            return recipe;
    }
}
