/* GELU and SiLU against MPFR. */
#include <math.h>
#include <mpfr.h>
#include <quantcheck/gemm.h>

#include "testing.h"

#define PRECISION 200

/* z / (1 + exp(-t)). For GELU, 1 + tanh(u) is 2 / (1 + exp(-2u)). */
static double true_value(float z, bool gelu) {
    mpfr_t t;
    mpfr_init2(t, PRECISION);
    mpfr_set_flt(t, z, MPFR_RNDN);
    if (gelu) {
        mpfr_sqr(t, t, MPFR_RNDN);
        mpfr_mul_d(t, t, 0.044715, MPFR_RNDN);
        mpfr_add_ui(t, t, 1, MPFR_RNDN);
        mpfr_mul_d(t, t, 2 * 0.79788456, MPFR_RNDN);
        mpfr_mul_d(t, t, z, MPFR_RNDN);
    }
    mpfr_neg(t, t, MPFR_RNDN);
    mpfr_exp(t, t, MPFR_RNDN);
    mpfr_add_ui(t, t, 1, MPFR_RNDN);
    mpfr_d_div(t, z, t, MPFR_RNDN);
    double value = mpfr_get_d(t, MPFR_RNDN);
    mpfr_clear(t);
    mpfr_free_cache();
    return value;
}

static double error_in_ulps(float got, double wanted) {
    return fabs(got - wanted) / ldexp(1, ilogb(wanted) - 23);
}

START_TEST(silu_is_within_3_ulps) {
    for (int i = -20000; i <= 20000; i++) {
        float g = (float)i * 0.004F + 0.00037F;
        ck_assert_double_le(error_in_ulps(qc_silu(g), true_value(g, false)), 3);
    }
}
END_TEST

/* In the negative tail, each rounding of the exponent 2u moves the result by about |2u| ulps. */
START_TEST(gelu_is_within_3_ulps_and_what_its_exponent_loses) {
    for (int i = -20000; i <= 20000; i++) {
        float z = (float)i * 0.00045F + 0.000037F;
        double exponent = z < 0 ? -2 * 0.79788456 * z * (1 + 0.044715 * z * z) : 0;
        ck_assert_double_le(error_in_ulps(qc_gelu(z), true_value(z, true)), 3 + 4 * exponent);
    }
}
END_TEST

START_TEST(gelu_is_the_tanh_form) {
    ck_assert_uint_eq(
        qc_encode(qc_format_find("bf16"), qc_gelu(-3), QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_NONFINITE, 0), 0xBB6E);
}
END_TEST

START_TEST(the_ends_are_right) {
    float (*const functions[])(float) = {qc_gelu, qc_silu};
    float (*function)(float) = functions[_i];
    ck_assert(function(0) == 0 && function(1e30F) == 1e30F && function(INFINITY) == INFINITY);
    ck_assert(function(-200) == 0 && signbit(function(-200)) && function(-1e30F) == 0);
    ck_assert(isnan(function(NAN)));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, silu_is_within_3_ulps);
    tcase_add_test(tests, gelu_is_within_3_ulps_and_what_its_exponent_loses);
    tcase_add_test(tests, gelu_is_the_tanh_form);
    tcase_add_loop_test(tests, the_ends_are_right, 0, 2);
}
