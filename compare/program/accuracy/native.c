/* Which GPUs multiply a recipe's codes without widening them first, by their vendors' instruction sets. */
#include "accuracy/schemes.h"
#include "accuracy/summary.h"

#define WITH_FP8 "Ada, Hopper, Blackwell, MI350"
#define WITH_MX "Blackwell, MI350"

/* Float scales are applied to sums, so a block of them has to span whole steps of a kernel's loop over K. */
#define WHOLE_STEPS 128

static const struct {
    const char *element, *scale;
    int64_t block; /* along K. A multiple of it will do, by repeating the scales */
    const char *gpus;
} instructions[] = {
    {"e4m3", "f32", WHOLE_STEPS, WITH_FP8},
    {"e5m2", "f32", WHOLE_STEPS, WITH_FP8},
    {"e4m3", "e8m0", WHOLE_STEPS, WITH_FP8},
    {"e5m2", "e8m0", WHOLE_STEPS, WITH_FP8},
    {"e4m3fnuz", "f32", WHOLE_STEPS, "MI300"},
    {"e5m2fnuz", "f32", WHOLE_STEPS, "MI300"},
    {"int8", "f32", WHOLE_STEPS, "Ampere, Ada, Hopper, Blackwell, MI300, MI350"},
    {"e4m3", "e8m0", 32, WITH_MX},
    {"e5m2", "e8m0", 32, WITH_MX},
    {"e2m3", "e8m0", 32, WITH_MX},
    {"e3m2", "e8m0", 32, WITH_MX},
    {"e2m1", "e8m0", 32, WITH_MX},
    {"e2m1", "e4m3", 16, "Blackwell"},
};

static const char *gpus_for(const qc_recipe *recipe) {
    /* A formula may add zero points, a rotation or a second scale, and no instruction knows of those. */
    if (recipe->method == QC_METHOD_FORMULA)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        if (same(recipe->element, instructions[i].element) &&
            same(qc_scale_format(recipe)->name, instructions[i].scale) &&
            (recipe->block_cols == QC_WHOLE_AXIS || recipe->block_cols % instructions[i].block == 0))
            return instructions[i].gpus;
    return "";
}

const char *native_gpus(const char *recipe_name) {
    schemes parsed = {0};
    bool known = schemes_add(&parsed, recipe_name, &(qc_error){0}) && parsed.count == 1;
    const char *gpus = known ? gpus_for(&parsed.items[0].recipe) : NULL;
    schemes_free(&parsed);
    return gpus;
}

const char *native_in_words(const char *gpus) {
    return !gpus ? "not known" : *gpus ? gpus : "none";
}
