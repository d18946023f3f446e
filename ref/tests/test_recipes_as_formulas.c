/* Each recipe against its own formula, with its fields overridden at random. */
#include "formulas.h"
#include "variants.h"

#define TRIALS 40

static void expect_same_bits(const qc_recipe *recipe, const char *text, int trial) {
    static const char *const types[] = {"f32", "bf16", "f16"};
    qc_tensor *x = new_tensor(types[trial % 3], 1 + random_below(20), 1 + random_below(140));
    qc_call by_fields = quantize_call(recipe, randomized(x, (spread)(trial % (ANY_CODE + 1))));
    qc_recipe *restated = formula_recipe(text);
    restated->layout = recipe->layout;
    restated->seed = recipe->seed;
    qc_call by_formula = formula_call(restated, x, 0);
    const char *const names[] = {"in.scale", "in.global_scale", "in.global_divisor"};
    const qc_tensor **fields[] = {&by_fields.in_scale, &by_fields.in_global_scale, &by_fields.in_global_divisor};
    for (int i = 0; i < LENGTH(names); i++)
        if (qc_call_operand(&by_formula, names[i]))
            *fields[i] = qc_call_operand(&by_formula, names[i]);
    expect_same_formula_outputs(run(by_formula), run(by_fields), printed("%s, trial %d", recipe->name, trial));
    for (int i = 0; i < 3; i++) {
        const char *name = (const char *[]){"out.scale", "out.global_scale", "out.q_columnwise"}[i];
        EXPECT(!qc_call_operand(&by_fields, name) || qc_call_operand(&by_formula, name), "%s lacks %s", text, name);
    }
}

START_TEST(a_recipe_and_its_formula_give_the_same_bits) {
    char text[QC_FORMULA_MAX_TEXT + 1];
    bool keeps_history = recipe_number(_i)->method == QC_METHOD_DELAYED;
    int compared = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const qc_recipe *recipe = trial < 4 ? recipe_number(_i) : random_variant(_i);
        qc_status status = qc_recipe_formula(recipe, text, NULL);
        if (trial < 4)
            ck_assert_int_eq(status, keeps_history ? QC_UNSUPPORTED : QC_OK);
        if (status == QC_OK) {
            expect_same_bits(recipe, text, trial);
            compared++;
        }
    }
    ck_assert(keeps_history ? compared == 0 : compared > TRIALS / 2);
}
END_TEST

START_TEST(the_plain_recipes_read_plainly) {
    char text[QC_FORMULA_MAX_TEXT + 1];
    ck_assert_int_eq(qc_recipe_formula(recipe_named("deepgemm-fp8"), text, NULL), QC_OK);
    ck_assert_str_eq(text, "block=1x128\n"
                           "a = max_nan(amax_nan(in.x), 1e-4)\n"
                           "out.scale = a / 448\n"
                           "out.q = e4m3(in.x * (1 / out.scale))\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_recipe_and_its_formula_give_the_same_bits, 0, recipe_count());
    tcase_add_test(tests, the_plain_recipes_read_plainly);
}
