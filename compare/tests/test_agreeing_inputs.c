/* Every order agrees on the agreeing inputs, no k or bit escapes them, and the smoke level's GEMMs can fail. */
#include <math.h>

#include "cli/selection.h"
#include "damaged_gemms.h"

/* With no line, those of the smoke level. */
static strings ids_of(const char *line) {
    selection which = {.level = line ? NULL : "smoke"};
    strings ids = {0};
    qc_error error;
    if (line)
        strings_add(&which.lines, line);
    EXPECT(select_cases(&which, &ids, &error), "%s", error.message);
    strings_free(&which.lines);
    return ids;
}

static const char *const mixtures[] = {
    "gemm:seed=1..90,model=~*,a=~e4m3|e5m2|bf16|f16|e2m1|e4m3fnuz,scaling=~none|tensor|row,promote=~0|32|128,",
    "gemm:seed=1..60,model=~*,scaling=~block128|mx|nvfp4|mx-weights,scale_at=~|chains,",
};

/* The order is hidden from the judge, and from the inputs. */
START_TEST(every_order_gives_the_same_outputs) {
    strings ids = ids_of(printed(
        "%ssplit=~|128,lanes=~|3,reduce=~*,alpha=~*,chain_scale=~*,fused=~*,addends=~*,epilogue=~@epilogues,"
        "out=~f32|bf16|f16,shape=~2x3x5|5x9x300|9x2x700,"
        "pattern=~agree-signs|agree-elements|agree-scales|agree-addends|agree-width|agree-partials",
        mixtures[_i]));
    ck_assert_uint_ge(ids.count, 20);
    for (size_t i = 0; i < ids.count; i++) {
        test_case c = *case_of(ids.items[i]);
        text keys = {0};
        c.given &= ~spell_arithmetic(&c, &keys);
        edit_product(&c)->arithmetic = (qc_arithmetic){sizeof(qc_arithmetic)};
        ck_assert(case_finish(&c, &(qc_error){0}));
        operands set = outputs_of(&c, (kernel){keep(text_release(&keys))});
        const qc_result *found = check_outputs(&c, &set);
        EXPECT(found->verdict == PASS && (found->bound_share == 0 || has_activation(&c)), "%s", ids.items[i]);
    }
    strings_free(&ids);
}
END_TEST

/* On these inputs every right output is zero, so only the agreeing ones can show a fault. */
static const test_case *blind_case(const char *keys) {
    return case_of(printed("gemm:%s,pattern=subnormal", keys));
}

static void expect_caught(const test_case *c, void (*fault)(const qc_call *, int), int variant, const char *what) {
    const qc_result *found = run_kernel(c, (kernel){"model=hopper", &(damage){what, fault, variant}});
    EXPECT(found->verdict == WRONG && found->failing_id, "%s misses %s %d", found->id, what, variant);
}

static const char *const shapes[] = {"1x1x260", "2x40x70"};

START_TEST(every_k_affects_an_output) {
    const test_case *c = blind_case(printed("scaling=tensor,shape=%s", shapes[_i]));
    for (int k = 0; k < case_cols(c); k++)
        expect_caught(c, drop_k, k, "the loss of k =");
}
END_TEST

static const struct {
    const char *keys;
    int element_bits, scale_bits;
} mantissas[] = {
    {"scaling=tensor,shape=1x1x40", 3, 23},
    {"scaling=row,out=f16,shape=2x50x40", 3, 23},
    {"scaling=block128,out=f32,shape=3x5x200", 3, 23},
    {"a=f16,shape=8x32x8", 10, 0},
    {"scaling=nvfp4,epilogue=none,shape=1x4x64", 1, 3},
};

START_TEST(every_mantissa_bit_affects_an_output) {
    const test_case *c = case_of(printed("gemm:%s,pattern=ones", mantissas[_i].keys));
    for (int bit = 0; bit < mantissas[_i].element_bits; bit++) {
        expect_caught(c, lose_bit_of_a, bit, "A's bit");
        expect_caught(c, lose_bit_of_b, bit, "B's bit");
    }
    for (int bit = 0; bit < mantissas[_i].scale_bits; bit++) {
        expect_caught(c, lose_bit_of_scale_a, bit, "scale_a's bit");
        expect_caught(c, lose_bit_of_scale_b, bit, "scale_b's bit");
    }
}
END_TEST

START_TEST(other_data_under_an_agreeing_id_are_not_held_to_every_bit) {
    const test_case *c = case_of("gemm:scaling=tensor,out=f32,shape=4x32x512");
    operands set = outputs_of(c, (kernel){"model=hopper"});
    test_case renamed = *c;
    ck_assert(case_set(&renamed, "pattern", "agree-signs", &(qc_error){0}));
    ck_assert_int_eq(check_outputs(&renamed, &set)->judged, QC_JUDGED_IDENTIFIED);
}
END_TEST

/* Empty shapes are there to give nothing, or zeros. */
START_TEST(no_gemm_of_the_smoke_level_is_vacuous) {
    strings ids = ids_of(NULL);
    int counted = 0;
    for (size_t i = 0; i < ids.count; i++) {
        test_case c = *case_of(ids.items[i]);
        if (!op_has_key(c.op, "epilogue") || case_products(&c) == 0)
            continue;
        operands set = outputs_of(&c, (kernel){product_of(&c)->arithmetic.model ? "seed=0" : "model=hopper"});
        const operand *d = find_operand(&set, "out.d") ? find_operand(&set, "out.d") : find_operand(&set, "out.q");
        int64_t telling = 0;
        for (int64_t j = 0; j < element_count(d); j++)
            telling += isfinite(value_of(d, j)) && value_of(d, j) != 0;
        EXPECT(telling > 0, "%s has only zeros, Inf and NaN", ids.items[i]);
        counted++;
    }
    ck_assert_int_gt(counted, 100);
    strings_free(&ids);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_order_gives_the_same_outputs, mixtures);
    add_table_test(tests, every_k_affects_an_output, shapes);
    add_table_test(tests, every_mantissa_bit_affects_an_output, mantissas);
    tcase_add_test(tests, other_data_under_an_agreeing_id_are_not_held_to_every_bit);
    tcase_add_test(tests, no_gemm_of_the_smoke_level_is_vacuous);
}
