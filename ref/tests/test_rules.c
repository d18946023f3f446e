/* The seven ways to choose an E8M0 scale. */
#include "calls.h"
#include "model.h"

#define RULE_COUNT (QC_RULE_DOWN + 1)

static const qc_tensor *bytes(const char *name, const char *element, qc_rule rule, const qc_tensor *amax) {
    qc_recipe *recipe = recipe_named(name);
    recipe->element = element;
    recipe->rule = rule;
    qc_call call = run(scale_call(recipe, amax));
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
        expect_same_outputs(run_fast(with_new_outputs(call), isa), call, qc_isa_name(isa));
    return call.out_scale;
}

static int64_t up(float value) {
    return ((int64_t)to_bits(value) + 0x7FFFFF) >> 23;
}

static int64_t formula(const model *m, qc_rule rule, float a) {
    int64_t u = to_bits(a);
    float limit = (float)(m->bias == 0 ? ldexp(m->largest, -m->mantissa_bits) : m->largest);
    float product = a * (1 / limit);
    int64_t aiter = (u + (1 << 21)) >> 23;
    const int64_t by_rule[RULE_COUNT] = {
        [QC_RULE_FLOOR] = (u >> 23) - m->emax,
        [QC_RULE_CEIL] = up(a) - m->emax,
        [QC_RULE_EVEN] = ((u + (1 << (22 - m->mantissa_bits))) >> 23) - m->emax,
        [QC_RULE_RCEIL] = product <= 0x1p-127F ? 0 : up(product),
        [QC_RULE_AITER] = aiter == 255 ? 254 : aiter - m->emax,
        [QC_RULE_UP] = up(a / limit),
        [QC_RULE_DOWN] = to_bits(a / limit) >> 23,
    };
    return by_rule[rule] < 0 ? 0 : by_rule[rule] > 254 ? 254 : by_rule[rule];
}

/* Every step of every rule lies on a bf16 value, or within an ulp of one. */
START_TEST(rules_follow_their_formulas) {
    const model *m = &models[_i];
    qc_tensor *amax = new_tensor("f32", 0x7F80, 4);
    for (uint32_t high = 0; high < 0x7F80; high++) {
        const uint32_t lows[] = {0, 1, 0xFFD4, 0xFFFF};
        for (int i = 0; i < 4; i++)
            set_code(amax, high, i, high << 16 | lows[i]);
    }
    for (qc_rule rule = QC_RULE_FLOOR; rule < RULE_COUNT; rule++) {
        const qc_tensor *got = bytes("mx", m->name, rule, amax);
        for (int64_t i = 0; i < amax->rows * 4; i++) {
            float a = value_at(amax, i / 4, i % 4);
            EXPECT(code_at(got, i / 4, i % 4) == formula(m, rule, a), "%s, rule %d, amax %a: %u, not %d", m->name,
                   rule, a, code_at(got, i / 4, i % 4), (int)formula(m, rule, a));
        }
    }
}
END_TEST

START_TEST(three_mxfp4_amaxes_tell_the_rules_apart) {
    const qc_tensor *amax = ROW(5, 6.5F, 7);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_FLOOR, amax), 127, 127, 127);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_EVEN, amax), 127, 127, 128);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_RCEIL, amax), 127, 128, 128);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_CEIL, amax), 128, 128, 128);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_AITER, amax), 127, 127, 128);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_UP, amax), 127, 128, 128);
    EXPECT_CODES(bytes("mx", "e2m1", QC_RULE_DOWN, amax), 126, 127, 127);
}
END_TEST

START_TEST(aiter_and_rceil_differ_only_at_a_mantissa_of_1_75) {
    qc_tensor *amax = new_tensor("bf16", 1, 1024);
    for (uint32_t i = 0; i < 1024; i++)
        set_code(amax, 0, i, 0x3F80 + i);
    const qc_tensor *aiter = bytes("mx", "e4m3", QC_RULE_AITER, amax);
    const qc_tensor *rceil = bytes("mx", "e4m3", QC_RULE_RCEIL, amax);
    for (int i = 0; i < 1024; i++)
        ck_assert_int_eq(code_at(aiter, 0, i) - code_at(rceil, 0, i), i % 128 == 96);
}
END_TEST

START_TEST(the_top_of_the_range) {
    const qc_tensor *amax = ROW(FLT_MAX, INFINITY, NAN);
    EXPECT_CODES(bytes("torchao-mx", "e4m3", QC_RULE_FLOOR, amax), 246, 255, 255);
    EXPECT_CODES(bytes("torchao-mx", "e4m3", QC_RULE_EVEN, amax), 255, 255, 255);
    EXPECT_CODES(bytes("mx", "e4m3", QC_RULE_EVEN, amax), 247, 255, 255);
    EXPECT_CODES(bytes("aiter-mxfp4", "e2m1", QC_RULE_AITER, amax), 254, 254, 0);
    EXPECT_CODES(bytes("te-mxfp8", "e4m3", QC_RULE_RCEIL, amax), 247, 254, 0);
}
END_TEST

START_TEST(inf_stores_254_where_nan_is_skipped_even_if_a_finite_amax_carries_to_nan) {
    qc_recipe *recipe = recipe_named("torchao-mx");
    recipe->rule = QC_RULE_EVEN;
    recipe->nan = QC_NAN_SKIP;
    qc_call call = scale_call(recipe, ROW(FLT_MAX, INFINITY));
    EXPECT_CODES(run(call).out_scale, 255, 254);
    EXPECT_CODES(run_fast(with_new_outputs(call), qc_best_isa()).out_scale, 255, 254);
}
END_TEST

START_TEST(aiter_mxfp8_keeps_emax_8_for_e5m2) {
    EXPECT_CODES(bytes("aiter-mxfp8", "e5m2", QC_RULE_AITER, ROW(256)), 127);
    EXPECT_CODES(bytes("mx", "e5m2", QC_RULE_AITER, ROW(256)), 120);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, rules_follow_their_formulas, models);
    tcase_add_test(tests, three_mxfp4_amaxes_tell_the_rules_apart);
    tcase_add_test(tests, aiter_and_rceil_differ_only_at_a_mantissa_of_1_75);
    tcase_add_test(tests, the_top_of_the_range);
    tcase_add_test(tests, inf_stores_254_where_nan_is_skipped_even_if_a_finite_amax_carries_to_nan);
    tcase_add_test(tests, aiter_mxfp8_keeps_emax_8_for_e5m2);
}
