/* Case ids print and parse without loss. */
#include "cli/selection.h"
#include "support.h"

static const char *id_of(const char *id) {
    return keep(case_id(case_of(id)));
}

static const char *full_id_of(const char *id) {
    return keep(case_full_id(case_of(id)));
}

static const char *const levels[] = {"smoke", "exhaustive", "bench"};

START_TEST(every_id_of_a_level_round_trips) {
    strings ids = {0};
    qc_error error;
    EXPECT(select_cases(&(selection){.level = levels[_i]}, &ids, &error), "%s", error.message);
    ck_assert_uint_gt(ids.count, 10);
    for (size_t i = 0; i < ids.count; i++) {
        const char *full = full_id_of(ids.items[i]);
        EXPECT(same(id_of(ids.items[i]), ids.items[i]), "%s prints as %s", ids.items[i], id_of(ids.items[i]));
        EXPECT(same(full_id_of(full), full), "%s prints as %s", full, full_id_of(full));
    }
    strings_free(&ids);
}
END_TEST

START_TEST(keys_come_in_any_order) {
    const char *id = "quantize:recipe=mx,element=e2m1,rule=even,input=bf16,shape=2x3x64,pattern=normal";
    ck_assert_str_eq(id_of("quantize:shape=2x3x64,rule=even,element=e2m1,recipe=mx"), id);
    ck_assert_int_eq(case_rows(case_of(id)), 6);
    ck_assert_int_eq(case_cols(case_of(id)), 64);
}
END_TEST

START_TEST(keys_override_the_recipes_fields_and_survive_printing) {
    const qc_recipe *r =
        &case_of(id_of("quantize:block=128x128,pow2=1,rounding=nearest-zero,overflow=nonfinite,"
                       "nan=skip,limit=224,amax_floor=1.00000012,element_order=divide,layout=hopper,"
                       "warps=4,seed=18446744073709551615,recipe=block,shape=1x1"))
             ->recipe;
    ck_assert(r->block_rows == 128 && r->block_cols == 128 && r->pow2 == 1 && r->warps == 4);
    ck_assert(r->rounding == QC_ROUND_NEAREST_ZERO && r->overflow == QC_OVERFLOW_NONFINITE);
    ck_assert(r->nan == QC_NAN_SKIP && r->element_order == QC_ORDER_DIVIDE && r->seed == UINT64_MAX);
    ck_assert(r->limit == 224 && r->amax_floor == 0x1.000002p0F && same(r->layout, "hopper"));
    ck_assert(r->method == QC_METHOD_QUOTIENT && r->zero_scale == 1);
}
END_TEST

/* Both sides of a comparison read the same enum, so only this would notice a name in the wrong place. */
START_TEST(names_mean_their_values) {
    const char *const rules[] = {
        [QC_RULE_FLOOR] = "floor", [QC_RULE_CEIL] = "ceil", [QC_RULE_EVEN] = "even", [QC_RULE_RCEIL] = "rceil",
        [QC_RULE_AITER] = "aiter", [QC_RULE_UP] = "up",     [QC_RULE_DOWN] = "down"};
    const char *const modes[] = {[QC_ROUND_NEAREST_EVEN] = "nearest-even",
                                 [QC_ROUND_NEAREST_AWAY] = "nearest-away",
                                 [QC_ROUND_NEAREST_ZERO] = "nearest-zero",
                                 [QC_ROUND_TOWARD_ZERO] = "toward-zero",
                                 [QC_ROUND_UP] = "up",
                                 [QC_ROUND_DOWN] = "down",
                                 [QC_ROUND_STOCHASTIC] = "stochastic"};
    for (int i = 0; i < LENGTH(rules); i++)
        ck_assert_int_eq(case_of(printed("quantize:recipe=mx,shape=1,rule=%s", rules[i]))->recipe.rule, i);
    for (int i = 0; i < LENGTH(modes); i++)
        ck_assert_int_eq(case_of(printed("cast:shape=1,rounding=%s", modes[i]))->recipe.rounding, i);
}
END_TEST

START_TEST(a_column_block_means_columnwise) {
    ck_assert_str_eq(full_id_of("quantize:recipe=te-mxfp8,block=32x1,shape=64x64"),
                     full_id_of("quantize:recipe=te-mxfp8,direction=columnwise,shape=64x64"));
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_id_of_a_level_round_trips, levels);
    tcase_add_test(tests, keys_come_in_any_order);
    tcase_add_test(tests, keys_override_the_recipes_fields_and_survive_printing);
    tcase_add_test(tests, names_mean_their_values);
    tcase_add_test(tests, a_column_block_means_columnwise);
}
