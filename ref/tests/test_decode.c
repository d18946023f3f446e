/* The value of every code. */
#include "calls.h"
#include "model.h"

static void expect_decodes(const char *type, uint32_t code, double want) {
    uint32_t got = to_bits(qc_decode(qc_format_find(type), code));
    EXPECT(got == (isnan(want) ? 0x7FFFFFFF : to_bits((float)want)), "%s 0x%X is %a, not %a", type, code,
           from_bits(got), want);
}

START_TEST(every_code_of_every_element) {
    const model *m = &models[_i];
    for (uint32_t code = 0; code < 1U << m->bits; code++)
        expect_decodes(m->name, code, model_value(m, code));
    const qc_format *format = qc_format_find(m->name);
    ck_assert_int_eq(qc_format_bits(format), m->bits);
    ck_assert_int_eq(qc_format_storage_bits(format), m->bits == 4 ? 4 : 8);
    ck_assert_int_eq(qc_format_largest_code(format), m->largest_code);
    ck_assert_double_eq(qc_format_largest(format), m->largest);
    ck_assert(qc_format_has_nan(format) == (m->overflow_code != NO_CODE));
}
END_TEST

START_TEST(every_e8m0_code) {
    for (int code = 0; code < 256; code++)
        expect_decodes("e8m0", (uint32_t)code, code == 255 ? NAN : ldexp(1, code - 127));
}
END_TEST

START_TEST(every_16_bit_code) {
    const model half = {"f16", 16, 10, 15};
    for (uint32_t code = 0; code < 65536; code++) {
        expect_decodes("bf16", code, from_bits(code << 16));
        int magnitude = (int)(code & 0x7FFF);
        double size = magnitude < 0x7C00 ? model_magnitude(&half, magnitude) : magnitude == 0x7C00 ? INFINITY : NAN;
        expect_decodes("f16", code, code >> 15 ? -size : size);
    }
}
END_TEST

START_TEST(the_model_knows_every_element) {
    int elements = 0;
    for (size_t i = 0; qc_format_at(i); i++)
        elements += (qc_format_at(i)->uses & QC_USE_ELEMENT) != 0;
    ck_assert_int_eq(elements, ELEMENT_COUNT);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_code_of_every_element, models);
    tcase_add_test(tests, every_e8m0_code);
    tcase_add_test(tests, every_16_bit_code);
    tcase_add_test(tests, the_model_knows_every_element);
}
