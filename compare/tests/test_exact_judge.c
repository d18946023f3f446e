/* What the exact judge counts as a mismatch, and what it excuses. */
#include "judge/exact.h"
#include "support.h"

static uint8_t *bytes_of(const operands *set, const char *name) {
    return tensor_of(set, name)->data;
}

static const char *const ids[] = {
    "quantize:recipe=nvfp4,direction=both,shape=3x17", "quantize:recipe=mx,element=e2m3,layout=8x4,shape=3x33",
    "quantize:recipe=delayed,history=3,shape=2x5",     "dequantize:recipe=mx,out=bf16,shape=2x5",
    "swizzle:layout=cdna4,shape=2x3x3,pattern=bits",
};

START_TEST(every_bit_of_every_output_counts) {
    const test_case *c = case_of(ids[_i]);
    operands want = solved(c);
    operands got = copy_of(&want);
    ck_assert_int_eq(count_mismatches(c, &want, &got, STRICT, NULL), 0);
    const char *digest = keep(digest_outputs(&want));
    for (size_t i = 0; i < got.count; i++)
        for (int64_t bit = 0; got.items[i].is_output && bit < 8 * operand_bytes(&got.items[i]); bit++) {
            uint8_t *byte = bytes_of(&got, got.items[i].name) + bit / 8;
            *byte ^= (uint8_t)(1 << bit % 8);
            EXPECT(count_mismatches(c, &want, &got, STRICT, NULL) == 1 &&
                       count_mismatches(c, &want, &got, LENIENT, NULL) == 1 &&
                       !same(keep(digest_outputs(&got)), digest),
                   "bit %d of %s goes unseen", (int)bit, got.items[i].name);
            *byte ^= (uint8_t)(1 << bit % 8);
        }
}
END_TEST

START_TEST(the_last_byte_of_a_large_output_counts) {
    const test_case *c = case_of("cast:shape=3x400001");
    operands want = solved(c);
    operands got = copy_of(&want);
    bytes_of(&got, "out.q")[3 * 400001 - 1] ^= 1;
    ck_assert_int_eq(count_mismatches(c, &want, &got, STRICT, NULL), 1);
    ck_assert_int_eq(count_compared(&got), 1200003);
}
END_TEST

static const struct {
    const char *id, *output;
    int at;
    uint8_t want, got;
    int strict, lenient;
} pairs[] = {
    {"cast:element=e4m3,shape=1x1", "out.q", 0, 0x7F, 0xFF, 1, 0},
    {"cast:element=e5m2,shape=1x1", "out.q", 0, 0x7F, 0xFD, 1, 0},
    {"cast:element=e5m2,shape=1x1", "out.q", 0, 0x7F, 0x7C, 1, 1},
    {"cast:element=e4m3,shape=1x1", "out.q", 0, 0x00, 0x80, 1, 1},
    {"cast:element=e4m3fnuz,shape=1x1", "out.q", 0, 0x00, 0x80, 1, 1},
    {"swizzle:layout=8x4,input=e4m3,shape=1x1", "out.scale", 0, 0x7F, 0xFF, 1, 1},
    {"swizzle:layout=8x4,shape=1x1", "out.scale", 1, 0, 0x7F, 1, 1},
    {"swizzle:layout=8x4,padding=any,shape=1x1", "out.scale", 1, 0, 0x7F, 0, 0},
    {"swizzle:layout=8x4,padding=any,shape=1x1", "out.scale", 0, 0, 0x7F, 1, 1},
};

START_TEST(only_nan_codes_and_declared_padding_are_excused) {
    const test_case *c = case_of(pairs[_i].id);
    operands want = solved(c);
    operands got = copy_of(&want);
    bytes_of(&want, pairs[_i].output)[pairs[_i].at] = pairs[_i].want;
    bytes_of(&got, pairs[_i].output)[pairs[_i].at] = pairs[_i].got;
    ck_assert_int_eq(count_mismatches(c, &want, &got, STRICT, NULL), pairs[_i].strict);
    ck_assert_int_eq(count_mismatches(c, &want, &got, LENIENT, NULL), pairs[_i].lenient);
}
END_TEST

/* aiter makes NaN of a zero row, whose int8 code it leaves undefined. The project's own recipe defines it. */
START_TEST(only_undefined_elements_are_exempt) {
    const test_case *c = case_of(
        printed("quantize:recipe=%s,element=int8,input=f32,shape=2x4,pattern=ones", _i ? "token" : "aiter-token"));
    operands want = solved(c);
    memset(bytes_of(&want, "in.x"), 0, 4 * sizeof(float));
    qc_call call = bind_call(c, &want);
    ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
    operands got = copy_of(&want);
    memset(bytes_of(&got, "out.q"), 0x55, 8);
    ck_assert_int_eq(count_mismatches(c, &want, &got, STRICT, NULL), 8);
    ck_assert_int_eq(count_mismatches(c, &want, &got, LENIENT, NULL), _i ? 8 : 4);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_bit_of_every_output_counts, ids);
    tcase_add_test(tests, the_last_byte_of_a_large_output_counts);
    add_table_test(tests, only_nan_codes_and_declared_padding_are_excused, pairs);
    tcase_add_loop_test(tests, only_undefined_elements_are_exempt, 0, 2);
}
