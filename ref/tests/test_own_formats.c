/* Every format that a user can define, against the textbook's formula, and on the fast path. The Python package's
 * tests hold them to gfloat and ml_dtypes. */
#include <quantcheck/flags.h>
#include <quantcheck/formula.h>
#include <stdio.h>

#include "calls.h"

static const struct {
    qc_encoding encoding;
    const char *word;
} kinds[] = {{QC_ENCODING_IEEE, "ieee"},
             {QC_ENCODING_FN, "fn"},
             {QC_ENCODING_FNUZ, "fnuz"},
             {QC_ENCODING_FINITE, "finite"},
             {QC_ENCODING_P3109, "p3109"}};

static double textbook_value(int e, int m, int bias, qc_encoding encoding, int code) {
    int top = (1 << (e + m)) - 1;
    int magnitude = code & top;
    int field = magnitude >> m;
    int fraction = magnitude % (1 << m);
    double sign = code > top ? -1 : 1;
    if (encoding == QC_ENCODING_IEEE && field == (1 << e) - 1)
        return fraction ? NAN : sign * INFINITY;
    if ((encoding == QC_ENCODING_FN && magnitude == top) ||
        ((encoding == QC_ENCODING_FNUZ || encoding == QC_ENCODING_P3109) && code == top + 1))
        return NAN;
    if (encoding == QC_ENCODING_P3109 && magnitude == top)
        return sign * INFINITY;
    return sign * ldexp((field > 0) + ldexp(fraction, -m), (field > 0 ? field : 1) - bias);
}

static void expect_row(const qc_format *format, int e, int m, int bias, int kind) {
    char name[32];
    snprintf(name, sizeof name, "e%dm%d_%s_b%s%d", e, m, kinds[kind].word, bias < 0 ? "n" : "", abs(bias));
    EXPECT(qc_format_find(name) == format && strcmp(format->name, name) == 0, "%s is %s", name, format->name);
    for (int code = 0; code < 2 << (e + m); code++) {
        double want = textbook_value(e, m, bias, kinds[kind].encoding, code);
        float got = qc_decode(format, (uint32_t)code);
        EXPECT(isnan(want) ? isnan(got) : got == want && !signbit(got) == !signbit(want), "%s: %d is %a", name,
               code, got);
        EXPECT(isnan(want) || qc_encode(format, got, QC_ROUND_UP, QC_OVERFLOW_NONFINITE, 0) == (uint32_t)code,
               "%s: %d does not come back", name, code);
    }
}

START_TEST(every_name_spells_its_values) {
    int defined = 0;
    for (int e = 1; e <= 7; e++)
        for (int m = 0; e + m <= 7; m++)
            for (int bias = QC_MIN_BIAS; bias <= QC_MAX_BIAS; bias++) {
                const qc_format *format;
                if (qc_define_format(e, m, bias, kinds[_i].encoding, &format, NULL) != QC_OK)
                    continue;
                expect_row(format, e, m, bias, _i);
                defined++;
            }
    ck_assert(defined >= 21 * (QC_MAX_BIAS - QC_MIN_BIAS + 1));
}
END_TEST

START_TEST(what_spells_no_format_is_refused) {
    static const char *const names[] = {"",
                                        "e",
                                        "e3",
                                        "e3m",
                                        "e3mb",
                                        "e3m4",
                                        "e3m4_ieee_b",
                                        "e3m4_ieee_b03",
                                        "e3m4_ieee_bn0",
                                        "e3m4_ieee_b100",
                                        "e3m4_ieee_bn30",
                                        "e4m4_ieee_b7",
                                        "e0m7_finite_b0",
                                        "e7m0_ieee_b63",
                                        "e1m0_fn_b0",
                                        "e1m0_p3109_b1",
                                        "e7m0_finite_b27",
                                        "e3m4_ieee_b3 ",
                                        "int1",
                                        "int9"};
    for (int i = 0; i < LENGTH(names); i++)
        EXPECT(!qc_format_find(names[i]), "'%s' is found", names[i]);
    const qc_format *format;
    ck_assert_int_eq(qc_define_format(1, INT32_MAX, 0, QC_ENCODING_FN, &format, NULL), QC_INVALID);
    ck_assert_int_eq(qc_define_format(3, 4, 3, QC_ENCODING_EXPONENT, &format, NULL), QC_INVALID);
    ck_assert_int_eq(qc_define_format(3, 4, 3, QC_ENCODING_FN, NULL, NULL), QC_INVALID);
}
END_TEST

START_TEST(with_no_mantissa_a_tie_goes_to_the_even_code) {
    const qc_recipe *recipe = cast_recipe("e3m0_finite_b3", QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE);
    EXPECT_CODES(run(cast_call(recipe, ROW(0.125F, 0.375F, 0.75F, 1.5F, 3, -6))).out_q, 0, 2, 2, 4, 4, 14);
    const qc_format *f32 = qc_format_find("f32");
    const qc_format *to = qc_format_find(recipe->element);
    ck_assert_uint_eq(qc_cast_flags(f32, to_bits(0.2F), to, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0),
                      QC_FLAG_INEXACT | QC_FLAG_UNDERFLOW_BEFORE);
    ck_assert(qc_cast_flags(f32, to_bits(0.18F), to, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0) &
              QC_FLAG_UNDERFLOW);
}
END_TEST

/* Among them: two whose largest value is E2M1's, some below 1, and the widest and narrowest ranges. */
static const char *const samples[] = {"e3m4_ieee_b3",
                                      "e4m3_p3109_b8",
                                      "e7m0_p3109_b64",
                                      "e7m0_finite_b28",
                                      "e1m6_ieee_bn29",
                                      "e2m1_ieee_b0",
                                      "e1m1_finite_bn1",
                                      "e3m0_fn_b3",
                                      "e2m2_fnuz_b9",
                                      "e3m3_finite_b99",
                                      "e1m0_finite_b1",
                                      "e6m1_fn_b31",
                                      "int2",
                                      "int3",
                                      "int6"};

static void expect_fast_path_agrees(qc_call call, const char *element) {
    qc_call want = run(call);
    for (int isa = QC_ISA_PORTABLE; isa <= (int)qc_best_isa(); isa++)
        expect_same_outputs(run_fast(with_new_outputs(call), (qc_isa)isa), want, element);
}

START_TEST(the_fast_path_casts_every_bf16_alike) {
    qc_tensor *x = new_tensor("bf16", 1, 1 << 16);
    for (int code = 0; code < 1 << 16; code++)
        set_code(x, 0, code, (uint32_t)code);
    int policies = 1 + qc_format_has_nan(qc_format_find(samples[_i]));
    for (int mode = 0; mode <= QC_ROUND_C_CAST; mode++)
        for (int policy = 0; policy < policies; policy++)
            expect_fast_path_agrees(cast_call(cast_recipe(samples[_i], (qc_rounding)mode, (qc_overflow)policy), x),
                                    samples[_i]);
}
END_TEST

START_TEST(the_fast_path_and_the_formula_quantize_alike) {
    static const char *const names[] = {"mx", "token", "nvfp4", "te-block"};
    for (int i = 0; i < LENGTH(names) + QC_RULE_DOWN; i++) {
        qc_recipe *recipe = recipe_named(i < LENGTH(names) ? names[i] : "mx");
        recipe->element = samples[_i];
        recipe->rule = i < LENGTH(names) ? recipe->rule : (qc_rule)(i - LENGTH(names) + 1);
        qc_tensor *x = randomized(new_tensor("bf16", 24, 128), ANY_FINITE);
        for (int col = 0; col < 32; col++)
            set_value(x, 0, col, 0);
        qc_call call = quantize_call(recipe, x);
        expect_fast_path_agrees(call, samples[_i]);
        expect_fast_path_agrees(dequantize_call(call, "bf16"), samples[_i]);

        char *text = scratch(QC_FORMULA_MAX_TEXT + 1);
        qc_recipe as_formula;
        if (qc_recipe_formula(recipe, text, NULL) == QC_UNSUPPORTED) {
            qc_format element = qc_element_format(recipe);
            ck_assert(qc_format_largest(&element) < 1);
            continue;
        }
        ck_assert_int_eq(qc_formula_recipe("own", text, &as_formula, NULL), QC_OK);
        qc_call written = with_new_outputs(call);
        written.recipe = &as_formula;
        expect_fast_path_agrees(written, text);
        expect_same_outputs(written, call, text);
    }
}
END_TEST

static qc_call product_by(const char *model, const char *type) {
    qc_tensor *a = randomized(new_tensor(type, 9, 96), ANY_CODE);
    qc_call call = gemm_call(a, a, "f32");
    qc_arithmetic *arithmetic = scratch(sizeof *arithmetic);
    *arithmetic = (qc_arithmetic){sizeof *arithmetic, model};
    call.arithmetic = arithmetic;
    return call;
}

START_TEST(a_model_refuses_what_it_cannot_hold) {
    qc_error error;
    qc_call wide = product_by("hopper-mma-sync", "e6m1_fn_b31");
    ck_assert_int_eq(qc_run(&wide, &error), QC_INVALID);
    ck_assert_ptr_nonnull(strstr(error.message, "f16, which cannot hold e6m1_fn_b31"));
    expect_fast_path_agrees(product_by("hopper-mma-sync", "e3m4_finite_b3"), "what f16 holds");
    expect_fast_path_agrees(product_by("hopper", "e7m0_finite_b64"), "the widest range");
}
END_TEST

START_TEST(a_formula_may_call_a_format_by_an_alias) {
    const qc_format_alias alias = {"Mine", qc_format_find("e3m4_ieee_b3")};
    qc_formula formula;
    const char *text = "block=row\nin.w: column mine\nout.q = MINE(in.x * in.w, up)\n";
    ck_assert_int_eq(qc_parse_formula(text, 1, &formula, NULL), QC_INVALID);
    ck_assert_int_eq(qc_parse_aliased_formula(text, 1, &alias, 1, &formula, NULL), QC_OK);
    char written[200];
    qc_print_formula(&formula, written, sizeof written);
    ck_assert_str_eq(written, "block=row\nin.w: column e3m4_ieee_b3\nout.q = e3m4_ieee_b3(in.x * in.w, up)\n");
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_name_spells_its_values, kinds);
    tcase_add_test(tests, what_spells_no_format_is_refused);
    tcase_add_test(tests, with_no_mantissa_a_tie_goes_to_the_even_code);
    add_table_test(tests, the_fast_path_casts_every_bf16_alike, samples);
    add_table_test(tests, the_fast_path_and_the_formula_quantize_alike, samples);
    tcase_add_test(tests, a_model_refuses_what_it_cannot_hold);
    tcase_add_test(tests, a_formula_may_call_a_format_by_an_alias);
}
