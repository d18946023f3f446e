/* Casts in every deterministic mode, against a search of the format's values and against MPFR. */
#include <mpfr.h>

#include "calls.h"
#include "model.h"

static qc_tensor *every_code(const char *type) {
    qc_tensor *x = new_tensor(type, 1, 65536);
    for (uint32_t code = 0; code < 65536; code++)
        set_code(x, 0, code, code);
    return x;
}

static void add_neighbourhood(qc_tensor *x, double value) {
    for (int step = -2; step <= 2; step++) {
        uint32_t bits = (to_bits((float)value) + (uint32_t)step) & 0x7FFFFFFF;
        ((uint32_t *)x->data)[x->cols++] = bits;
        ((uint32_t *)x->data)[x->cols++] = bits | 0x80000000;
    }
}

/* Every value and midpoint, to one step past the largest, and every binade of fp32 with both its ends. */
static qc_tensor *boundaries(const model *m) {
    qc_tensor *x = new_tensor("f32", 1, INT64_C(20) * (m->largest_code + 300));
    x->cols = 0;
    for (int code = 0; code <= m->largest_code; code++) {
        add_neighbourhood(x, model_magnitude(m, code));
        add_neighbourhood(x, (model_magnitude(m, code) + model_magnitude(m, code + 1)) / 2);
    }
    add_neighbourhood(x, fmin(model_magnitude(m, m->largest_code + 1), FLT_MAX));
    for (int binade = -149; binade <= 127; binade++) {
        add_neighbourhood(x, ldexp(1, binade));
        add_neighbourhood(x, ldexp(1.5, binade));
    }
    add_neighbourhood(x, INFINITY);
    return x;
}

static qc_tensor *inputs(const model *m, int which) {
    return which == 0 ? every_code("bf16") : which == 1 ? every_code("f16") : boundaries(m);
}

/* Also holds the fast path to the answer, on these inputs that a random test would miss. */
static const qc_tensor *cast(const char *element, int rounding, int overflow, const qc_tensor *x) {
    qc_call call = run(cast_call(cast_recipe(element, (qc_rounding)rounding, (qc_overflow)overflow), x));
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
        expect_same_outputs(run_fast(with_new_outputs(call), isa), call,
                            printed("%s, rounding %d, overflow %d", qc_isa_name(isa), rounding, overflow));
    return call.out_q;
}

START_TEST(elements_match_a_search) {
    const model *m = &models[_i / 3];
    const qc_tensor *x = inputs(m, _i % 3);
    for (int overflow = 0; overflow <= (m->overflow_code != NO_CODE); overflow++)
        for (int rounding = 0; rounding < DETERMINISTIC_MODES; rounding++) {
            const qc_tensor *q = cast(m->name, rounding, overflow, x);
            for (int64_t i = 0; i < x->cols; i++) {
                uint32_t want = model_cast(m, value_at(x, 0, i), (qc_rounding)rounding, (qc_overflow)overflow);
                EXPECT(code_at(q, 0, i) == want, "%s of %s %a, rounding %d, overflow %d: 0x%X, not 0x%X", m->name,
                       x->type, value_at(x, 0, i), rounding, overflow, code_at(q, 0, i), want);
            }
        }
}
END_TEST

static double round_with_mpfr(const model *m, float value, mpfr_rnd_t mode) {
    mpfr_t rounded;
    mpfr_init2(rounded, m->mantissa_bits + 1);
    int inexact = mpfr_set_flt(rounded, value, mode);
    mpfr_exp_t emin = mpfr_get_emin();
    mpfr_set_emin(2 - m->bias - m->mantissa_bits);
    mpfr_subnormalize(rounded, mpfr_check_range(rounded, inexact, mode), mode);
    mpfr_set_emin(emin);
    double result = mpfr_get_d(rounded, MPFR_RNDN);
    mpfr_clear(rounded);
    return fmax(fmin(result, m->largest), -m->largest);
}

static void expect_mpfr(const model *m) {
    static const struct {
        qc_rounding ours;
        mpfr_rnd_t theirs;
    } modes[] = {{QC_ROUND_NEAREST_EVEN, MPFR_RNDN},
                 {QC_ROUND_TOWARD_ZERO, MPFR_RNDZ},
                 {QC_ROUND_UP, MPFR_RNDU},
                 {QC_ROUND_DOWN, MPFR_RNDD}};
    const qc_format *format = qc_format_find(m->name);
    const qc_tensor *x = boundaries(m);
    for (int mode = 0; mode < LENGTH(modes); mode++)
        for (int64_t i = 0; i < x->cols; i++) {
            float value = value_at(x, 0, i);
            if (isnan(value))
                continue;
            double got = qc_decode(format, qc_encode(format, value, modes[mode].ours, QC_OVERFLOW_SATURATE, 0));
            double want = round_with_mpfr(m, value, modes[mode].theirs);
            EXPECT(got == want, "%s of %a, rounding %d: %a, not %a", m->name, value, modes[mode].ours, got, want);
        }
    mpfr_free_cache();
}

START_TEST(float_elements_match_mpfr) {
    expect_mpfr(&models[_i]);
}
END_TEST

START_TEST(wide_outputs_match_mpfr) {
    expect_mpfr(&(model){"f16", 16, 10, 15, 65504, 15, 0x7BFF});
    expect_mpfr(&(model){"bf16", 16, 7, 127, 0x1.FEp127, 127, 0x7F7F});
}
END_TEST

static uint32_t e8m0_by_search(double value, int rounding, int overflow) {
    if (isnan(value) || value < 0)
        return 255;
    bool inward = rounding == QC_ROUND_TOWARD_ZERO || rounding == QC_ROUND_DOWN;
    uint32_t code = 0;
    double below = 0x1p-127;
    for (; code < 255 && 2 * below <= value; code++)
        below *= 2;
    if (code < 255 && !inward)
        code += rounding == QC_ROUND_UP             ? value > below
                : rounding == QC_ROUND_NEAREST_ZERO ? value > 1.5 * below
                                                    : value >= 1.5 * below;
    return code == 255 && overflow == QC_OVERFLOW_SATURATE ? 254 : code;
}

START_TEST(e8m0_matches_a_search) {
    const qc_tensor *x = inputs(&models[0], _i);
    for (int overflow = 0; overflow < 2; overflow++)
        for (int rounding = 0; rounding < DETERMINISTIC_MODES; rounding++) {
            const qc_tensor *q = cast("e8m0", rounding, overflow, x);
            for (int64_t i = 0; i < x->cols; i++)
                EXPECT(code_at(q, 0, i) == e8m0_by_search(value_at(x, 0, i), rounding, overflow),
                       "e8m0 of %a, rounding %d, overflow %d is %u", value_at(x, 0, i), rounding, overflow,
                       code_at(q, 0, i));
        }
}
END_TEST

START_TEST(c_cast_truncates_integers_and_marks_what_c_leaves_undefined) {
    const qc_tensor *x = ROW(1.9F, -1.9F, 127.9F, -128.9F, 128, -129, NAN, INFINITY);
    qc_call call = run(cast_call(cast_recipe("int8", QC_ROUND_C_CAST, QC_OVERFLOW_SATURATE), x));
    EXPECT_CODES(call.out_q, 1, 0xFF, 0x7F, 0x80);
    qc_tensor *mask = new_tensor("u8", 1, x->cols);
    ck_assert_int_eq(qc_mark_undefined(&call, false, mask->data, NULL), QC_OK);
    EXPECT_CODES(mask, 0, 0, 0, 0, 1, 1, 1, 1);

    x = every_code("bf16");
    expect_same(cast("e4m3", QC_ROUND_C_CAST, 0, x), cast("e4m3", QC_ROUND_NEAREST_EVEN, 0, x), "c-cast");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, elements_match_a_search, 0, 3 * ELEMENT_COUNT);
    tcase_add_loop_test(tests, float_elements_match_mpfr, 0, FLOAT_ELEMENT_COUNT);
    tcase_add_test(tests, wide_outputs_match_mpfr);
    tcase_add_loop_test(tests, e8m0_matches_a_search, 0, 3);
    tcase_add_test(tests, c_cast_truncates_integers_and_marks_what_c_leaves_undefined);
}
