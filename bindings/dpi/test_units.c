/* The library behind the SystemVerilog package, and the flags of casts against MPFR's. */
#include <math.h>
#include <mpfr.h>
#include <quantcheck/dpi.h>
#include <quantcheck/flags.h>

#include "testing.h"

typedef uint32_t vector[QC_DPI_BITS / 32];

static const struct {
    const char *name;
    mpfr_rnd_t mode;
} modes[] = {{"nearest-even", MPFR_RNDN}, {"toward-zero", MPFR_RNDZ}, {"up", MPFR_RNDU}, {"down", MPFR_RNDD}};

static unsigned flags_by_mpfr(const qc_format *to, float value, mpfr_rnd_t mode) {
    mpfr_t x;
    mpfr_init2(x, to->mantissa_bits + 1);
    mpfr_set_flt(x, value, mode);
    double unbounded = fabs(mpfr_get_d(x, mode));
    double least_normal = ldexp(1, 1 - to->bias);
    mpfr_clear(x);
    if (unbounded > qc_format_largest(to))
        return QC_FLAG_OVERFLOW | QC_FLAG_INEXACT;
    bool is_tiny = fabsf(value) < least_normal;
    if (is_tiny ? fmod(value, ldexp(least_normal, -to->mantissa_bits)) == 0 : unbounded == fabsf(value))
        return 0;
    return QC_FLAG_INEXACT | (unbounded < least_normal ? QC_FLAG_UNDERFLOW : 0U) |
           (is_tiny ? QC_FLAG_UNDERFLOW_BEFORE : 0U);
}

START_TEST(a_cast_raises_ieees_flags) {
    static const char *const elements[] = {"e4m3", "e5m2", "e4m3fnuz", "e2m1"};
    for (int i = 0; i < LENGTH(elements); i++) {
        void *unit = qc_dpi_open(printed("cast:input=bf16,element=%s,rounding=%s", elements[i], modes[_i].name));
        for (unsigned x = 0, code; x < 65536; x++) {
            float value = qc_decode(qc_format_find("bf16"), x);
            EXPECT(!isfinite(value) || qc_dpi_cast(unit, x, 0, &code) ==
                                           (int)flags_by_mpfr(qc_format_find(elements[i]), value, modes[_i].mode),
                   "%a into %s", value, elements[i]);
        }
        qc_dpi_close(unit);
    }
}
END_TEST

static const struct {
    const char *keys;
    unsigned x, code, flags;
} specials[] = {
    {"element=e4m3", 0x7FC0, 0x7F, 0},
    {"element=e4m3", 0x7F81, 0x7F, QC_FLAG_INVALID},
    {"element=e2m1", 0x7FC0, 0x7, QC_FLAG_INVALID},
    {"element=e4m3", 0xFF80, 0xFE, QC_FLAG_INVALID},
    {"element=e5m2,overflow=nonfinite", 0xFF80, 0xFC, 0},
    {"element=e5m2,overflow=saturate", 0xFF80, 0xFB, QC_FLAG_INVALID},
    {"element=e8m0", 0xBF80, 0xFF, QC_FLAG_INVALID},
    {"element=e8m0", 0x0000, 0x00, QC_FLAG_INEXACT | QC_FLAG_UNDERFLOW | QC_FLAG_UNDERFLOW_BEFORE},
    {"element=int8", 0x3E80, 0x00, QC_FLAG_INEXACT},
    {"element=int8", 0xC300, 0x81, QC_FLAG_OVERFLOW | QC_FLAG_INEXACT},
    {"element=int8,range=full", 0xC300, 0x80, 0},
    {"element=p4:e4m3_p3109_b8,overflow=nonfinite", 0x4380, 0x7F, QC_FLAG_OVERFLOW | QC_FLAG_INEXACT},
    {"element=e4m3_p3109_b8", 0x7FC0, 0x80, 0},
    {"element=e4m3_p3109_b8", 0x8000, 0x00, 0},
};

START_TEST(special_values_have_their_codes_and_flags) {
    void *unit = qc_dpi_open(printed("cast:input=bf16,%s", specials[_i].keys));
    unsigned code;
    ck_assert_int_eq(qc_dpi_cast(unit, specials[_i].x, 0, &code), specials[_i].flags);
    ck_assert_uint_eq(code, specials[_i].code);
    qc_dpi_close(unit);
}
END_TEST

/* 7.5 is E2M3's largest number, and element 5 lies across two words. */
START_TEST(elements_are_packed_at_their_own_width) {
    void *unit = qc_dpi_open("quantize:recipe=mx,element=e2m3,input=f32");
    vector bits = {0x3F800000, [5] = 0xC0F00000};
    ck_assert_int_eq(qc_dpi_set(unit, "in.x", bits) | qc_dpi_run(unit) | qc_dpi_get(unit, "out.q", bits), 0);
    ck_assert(bits[0] == 0xC0000008 && bits[1] == 0xF && bits[5] == 0);
    ck_assert_int_eq(qc_dpi_mismatches(unit, "out.q", bits), 0);
    ck_assert_int_eq(qc_dpi_mismatches(unit, "out.q", (vector){0}), 2);
    ck_assert_int_eq(qc_dpi_mismatches(unit, "out.scale", (vector){127}), 0);
    qc_dpi_close(unit);
}
END_TEST

/* The scales are 2^0 and 2^1 in row 0, and 2^2 and 2^3 in row 1, and 4 is the code 3. */
START_TEST(a_users_format_and_layout_are_spelled_in_the_id) {
    void *unit = qc_dpi_open("quantize:recipe=mx,element=e2m0_finite_b1,block=1x1,layout=mine:r_c,shape=2x2");
    vector bits = {0xC1004080, 0x42004180};
    ck_assert_int_eq(qc_dpi_set(unit, "in.x", bits) | qc_dpi_run(unit), 0);
    ck_assert_int_eq(qc_dpi_mismatches(unit, "out.q", (vector){03373}), 0);
    ck_assert_int_eq(qc_dpi_mismatches(unit, "out.scale", (vector){0x8280817F}), 0);
    qc_dpi_close(unit);
}
END_TEST

static void expect_refusal(int status, const char *reason) {
    EXPECT(status < 0 && strstr(qc_dpi_error(), reason), "'%s' is not in '%s'", reason, qc_dpi_error());
}

START_TEST(misuse_is_refused) {
    expect_refusal(qc_dpi_open("dot:a=e4m3") ? 0 : -1, "needs a model");
    expect_refusal(qc_dpi_open("dot:model=hopper,shape=1x513") ? 0 : -1, "more than 4096 bits");
    expect_refusal(qc_dpi_open("cats") ? 0 : -1, "unknown op");
    void *unit = qc_dpi_open("dot:model=hopper");
    vector bits = {0};
    expect_refusal(qc_dpi_run(unit), "in.a has not been set");
    expect_refusal(qc_dpi_mismatches(unit, "out.d", bits), "before a run");
    expect_refusal(qc_dpi_set(unit, "in.scale_a", bits), "has no input in.scale_a");
    expect_refusal(qc_dpi_cast(unit, 0, 0, bits), "not an open cast");
    expect_refusal(qc_dpi_run(NULL), "not open");
    qc_dpi_close(unit);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, a_cast_raises_ieees_flags, modes);
    add_table_test(tests, special_values_have_their_codes_and_flags, specials);
    tcase_add_test(tests, elements_are_packed_at_their_own_width);
    tcase_add_test(tests, a_users_format_and_layout_are_spelled_in_the_id);
    tcase_add_test(tests, misuse_is_refused);
}
