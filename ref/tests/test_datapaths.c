/* Accumulators that a qc_datapath describes, against MPFR and against sums worked out from the definitions. */
#include <mpfr.h>

#include "calls.h"

static qc_arithmetic custom(int length, int fraction_bits, int result_bits, qc_datapath path) {
    return (qc_arithmetic){sizeof(qc_arithmetic), "custom", length, fraction_bits, result_bits, .datapath = path};
}

static qc_call dot_call(const qc_arithmetic *order, const qc_tensor *a, const qc_tensor *b, const qc_tensor *c) {
    qc_call call = gemm_call(a, b, "f32");
    call.op = "dot";
    call.arithmetic = order;
    call.in_c = c;
    call.out_d = new_tensor("f32", 1, a->rows);
    return call;
}

#define E24 0x1p24F
#define EXACTLY .align = QC_CUT_EXACT, .sum_rounding = QC_CUT_NEAREST_EVEN

/* The four terms are bf16 numbers, each times 1. */
static const struct {
    int fraction_bits, result_bits;
    qc_datapath path;
    float terms[4], c, sum;
} worked[] = {
    /* The last place is 1. */
    {4, 0, {QC_CUT_TOWARD_ZERO}, {16, 2.5F, -0.5F, -3.75F}, 0, 15},
    {4, 0, {QC_CUT_DOWN}, {16, 2.5F, -0.5F, -3.75F}, 0, 13},
    {4, 0, {QC_CUT_UP}, {16, 2.5F, -0.5F, -3.75F}, 0, 16},
    {4, 0, {QC_CUT_NEAREST_EVEN}, {16, 2.5F, 1.5F, -0.5F}, 0, 20},
    {4, 0, {QC_CUT_NEAREST_AWAY}, {16, 2.5F, 2.5F, -0.5F}, 0, 21},
    {4, 0, {QC_CUT_NEAREST_ZERO}, {16, 2.5F, 1.5F, -0.75F}, 0, 18},
    {4, 0, {QC_CUT_NEAREST_UP}, {16, 2.5F, 1.5F, -1.5F}, 0, 20},
    {4, 0, {QC_CUT_ODD}, {16, 2.5F, 3.75F, -0.25F}, 0, 21},
    {0, 3, {QC_CUT_EXACT, QC_CUT_NEAREST_UP}, {-16, -3}, 0, -18},
    {0, 3, {QC_CUT_EXACT, QC_CUT_ODD}, {16, 0x1p-100F}, 0, 18},
    /* 2^24 + 1 is a tie, which goes back to 2^24. */
    {0, 0, {EXACTLY}, {E24, 1, -E24, 1}, 1, 3},
    {0, 0, {EXACTLY, .group_length = 2}, {E24, 1, -E24, 1}, 1, 3},
    {0, 0, {EXACTLY, .group_length = 2, .c_at = QC_C_FIRST}, {E24, 1, -E24, 1}, 1, 1},
    {0, 0, {EXACTLY, .group_length = 2, .c_at = QC_C_LAST}, {E24, 1, -E24, 1}, 1, 2},
    {0, 0, {EXACTLY, .group_length = 2, .c_at = QC_C_LAST, .interleaved = 1}, {E24, 1, -E24, 1}, 1, 3},
    {0, 0, {EXACTLY, .group_length = 1}, {E24, 1, 1, 1}, 0, E24 + 2},
    {0, 0, {EXACTLY, .group_length = 1, .join = QC_JOIN_SERIAL}, {E24, 1, 1, 1}, 0, E24},
    {0, 0, {EXACTLY, .group_length = 1, .join = QC_JOIN_HALVES}, {E24, 1, -E24, 1}, 0, 2},
    {0, 0, {EXACTLY, .group_length = 1, .join = QC_JOIN_FUSED}, {E24, 1, 1, 2}, 0, E24 + 4},
    {0, 0, {QC_CUT_EXACT, QC_CUT_UP, .joins_like_sums = 1, .c_at = QC_C_LAST}, {E24}, 1, E24 + 2},
    {0, 0, {QC_CUT_EXACT, QC_CUT_UP, .c_at = QC_C_LAST}, {E24}, 1, E24},
    /* The edges of the range. */
    {0, 0, {EXACTLY}, {0x1p-130F, 0x1p-126F}, 0, 0x1.1p-126F},
    {0, 0, {EXACTLY, .flush_inputs = 1}, {0x1p-130F, 0x1p-126F}, 0, 0x1p-126F},
    {0, 0, {EXACTLY, .flush_results = 1}, {0x1p-130F, -0x1p-126F}, 0, 0},
    {0, 0, {EXACTLY, .flush_results = 1, .signed_zeros = 1}, {0x1p-130F, -0x1p-126F}, 0, -0.0F},
    {0, 0, {EXACTLY, .flush_results = 1}, {0x1p-126F}, 0x1p-130F, 0x1p-126F},
    {0, 0, {EXACTLY, .signed_zeros = 1}, {-0.0F, -0.0F, -0.0F, -0.0F}, -0.0F, -0.0F},
    {0, 0, {EXACTLY}, {-0.0F, -0.0F, -0.0F, -0.0F}, -0.0F, 0},
    {0, 0, {QC_CUT_EXACT, QC_CUT_DOWN, .signed_zeros = 1}, {1, -1}, 0, -0.0F},
    {0, 0, {EXACTLY, .sum_type = QC_SUM_F16}, {2048, 3}, 0, 2052},
    {0, 0, {EXACTLY, .sum_type = QC_SUM_F16}, {0x3p-25F}, 0, 0x1p-23F},
    {0, 0, {EXACTLY, .sum_type = QC_SUM_F16}, {-2048}, 2049, 0},
    {0, 0, {EXACTLY, .sum_type = QC_SUM_F16}, {65536, -16}, 0, INFINITY},
    {0, 0, {EXACTLY, .sum_type = QC_SUM_F16, .overflow = QC_SUM_OVERFLOW_SATURATE}, {-65536}, 0, -65504},
    {0,
     0,
     {.sum_rounding = QC_CUT_DOWN, .sum_type = QC_SUM_F16, .overflow = QC_SUM_OVERFLOW_IEEE},
     {65536},
     0,
     65504},
    {0,
     0,
     {.sum_rounding = QC_CUT_UP, .sum_type = QC_SUM_F16, .overflow = QC_SUM_OVERFLOW_IEEE},
     {65536},
     0,
     INFINITY},
    {0, 0, {EXACTLY, .sum_type = QC_SUM_BF16}, {256, 3}, 0, 260},
    /* A subnormal's own exponent is lower than its format's. */
    {2, 0, {0}, {0x1p-130F}, 0, 0},
    {2, 0, {.normalized = 1}, {0x1p-130F}, 0, 0x1p-130F},
};

START_TEST(each_key_does_what_its_definition_says) {
    qc_arithmetic order = custom(4, worked[_i].fraction_bits, worked[_i].result_bits, worked[_i].path);
    qc_tensor *a = new_tensor("bf16", 1, 4);
    qc_tensor *b = new_tensor("bf16", 1, 4);
    for (int k = 0; k < 4; k++) {
        set_value(a, 0, k, worked[_i].terms[k]);
        set_value(b, 0, k, 1);
    }
    float sum = value_at(run(dot_call(&order, a, b, ROW(worked[_i].c))).out_d, 0, 0);
    EXPECT(to_bits(sum) == to_bits(worked[_i].sum), "%a, and not %a", sum, worked[_i].sum);
}
END_TEST

static const struct {
    qc_cut ours;
    mpfr_rnd_t theirs;
} ieee_modes[] = {{QC_CUT_TOWARD_ZERO, MPFR_RNDZ},
                  {QC_CUT_DOWN, MPFR_RNDD},
                  {QC_CUT_UP, MPFR_RNDU},
                  {QC_CUT_NEAREST_EVEN, MPFR_RNDN}};

START_TEST(an_exact_block_is_mpfrs_sum) {
    qc_arithmetic order = custom(8, 0, 0,
                                 (qc_datapath){QC_CUT_EXACT, (uint8_t)ieee_modes[_i].ours, .signed_zeros = 1,
                                               .overflow = QC_SUM_OVERFLOW_IEEE});
    qc_call call = run(dot_call(&order, randomized(new_tensor("bf16", 2000, 8), ANY_FINITE),
                                randomized(new_tensor("bf16", 2000, 8), ANY_FINITE),
                                randomized(new_tensor("f32", 1, 2000), ANY_FINITE)));
    mpfr_t sum;
    mpfr_init2(sum, 700);
    for (int row = 0; row < 2000; row++) {
        mpfr_set_flt(sum, value_at(call.in_c, 0, row), MPFR_RNDN);
        for (int k = 0; k < 8; k++)
            mpfr_add_d(sum, sum, (double)value_at(call.in_a, row, k) * value_at(call.in_b, row, k),
                       ieee_modes[_i].theirs);
        float want = mpfr_get_flt(sum, ieee_modes[_i].theirs);
        EXPECT(code_at(call.out_d, 0, row) == to_bits(want), "row %d is %a, and not %a", row,
               value_at(call.out_d, 0, row), want);
    }
    mpfr_clear(sum);
}
END_TEST

static qc_arithmetic random_datapath(void) {
    qc_datapath path = {.align = (uint8_t)random_below(QC_CUT_EXACT + 1)};
    path.sum_rounding = (uint8_t)random_below(QC_CUT_ODD + 1);
    path.normalized = (uint8_t)random_below(2);
    path.join = (uint8_t)random_below(3);
    path.c_at = (uint8_t)random_below(3);
    path.interleaved = (uint8_t)random_below(2);
    path.sum_type = (uint8_t)(random_below(2) ? 0 : random_below(3));
    path.flush_inputs = (uint8_t)random_below(2);
    path.flush_results = (uint8_t)random_below(2);
    path.group_length = (int32_t[]){0, 0, 1, 4, 8}[random_below(5)];
    int fraction_bits = path.align == QC_CUT_EXACT ? 0 : 4 + random_below(37);
    return custom(8 * (1 + random_below(4)), fraction_bits, path.sum_type ? 0 : 12 + random_below(12), path);
}

START_TEST(the_fast_path_has_the_scalar_bits) {
    int covered = 0;
    for (int i = 0; i < 240; i++) {
        qc_arithmetic order = i % 6 ? random_datapath() : (qc_arithmetic){sizeof order, "cdna3"};
        order.promote = (int64_t)random_below(2) * 32;
        const char *type = (const char *[]){"e4m3fnuz", "e4m3fnuz", "e5m2fnuz", "f16", "bf16"}[random_below(5)];
        spread how = (spread)random_below(ANY_CODE + 1);
        qc_call call =
            gemm_call(randomized(new_tensor(type, 3, 75), how), randomized(new_tensor(type, 40, 75), how), "f32");
        call.arithmetic = &order;
        covered += qc_fast_covers(&call);
        run(call);
        for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
            expect_same_outputs(run_fast(with_new_outputs(call), isa), call, printed("setting %d", i));
    }
    ck_assert_int_gt(covered, 200);
}
END_TEST

static float add_last_first(const qc_factor *a, const qc_factor *b, int count, float c) {
    while (count-- > 0)
        c += (float)(a[count].value * b[count].value);
    return c;
}

START_TEST(a_block_step_runs_in_every_chain) {
    qc_tensor *a = randomized(new_tensor("e5m2", 2, 22), ANY_FINITE);
    qc_arithmetic order = {sizeof order, "own", 4, .promote = 8};
    qc_call call = gemm_call(a, a, "f32");
    call.arithmetic = &order;
    ck_assert_int_eq(qc_run(&call, NULL), QC_INVALID);
    order.datapath.step = add_last_first;
    float total = 0;
    float chain = 0;
    for (int at = 0; at < 24; at++) {
        int k = at ^ 3;
        chain += k < 22 ? value_at(a, 0, k) * value_at(a, 1, k) : 0;
        total += at % 8 == 7 ? chain : 0;
        chain = at % 8 == 7 ? 0 : chain;
    }
    ck_assert_float_eq(value_at(run_fast(call, qc_best_isa()).out_d, 0, 1), total);
    ck_assert(!qc_fast_covers(&call));
}
END_TEST

static const struct {
    const char *type;
    qc_arithmetic order;
    bool is_valid, is_covered;
} settings[] = {
    {"e4m3", {0, "custom", .datapath = {EXACTLY, .group_length = 8}}, true, true},
    {"e4m3fnuz", {0, "cdna3"}, true, true},
    {"bf16", {0, "custom", .datapath = {EXACTLY}}, true},
    {"e4m3", {0, "custom", .datapath = {.join = QC_JOIN_FUSED}}, true},
    {"e4m3", {0, "custom", .datapath.signed_zeros = 1}, true},
    {"f16", {0, "cdna2"}, true},
    {"e4m3", {0, "cdna2"}},
    {"e4m3", {0, "cdna3"}},
    {"f16", {0, "cdna3", .fraction_bits = 20}},
    {"f16", {0, "cdna3", .datapath.flush_inputs = 1}},
    {"e4m3", {0, NULL, .datapath.align = QC_CUT_DOWN}},
    {"e4m3", {0, "fma", .datapath.align = QC_CUT_DOWN}},
    {"int8", {0, "custom", .datapath.align = QC_CUT_DOWN}},
    {"e4m3", {0, "hopper", .datapath.step = add_last_first}},
    {"e4m3", {0, "custom", .unexplained = 1, .datapath.align = QC_CUT_DOWN}},
    {"e4m3", {0, "custom", .datapath.group_length = 5}},
    {"e4m3", {0, "custom", .datapath.group_length = -8}},
    {"e4m3", {0, "custom", .datapath.sum_rounding = QC_CUT_EXACT}},
    {"e4m3", {0, "custom", .datapath.sum_type = 3}},
    {"e4m3", {0, "custom", .result_bits = 11, .datapath.sum_type = QC_SUM_F16}},
    {"e4m3", {0, "custom", .fraction_bits = 20, .datapath = {EXACTLY}}},
};

START_TEST(a_setting_is_covered_scalar_or_refused) {
    qc_tensor *a = randomized(new_tensor(settings[_i].type, 2, 64), ANY_CODE);
    qc_arithmetic order = settings[_i].order;
    order.size = sizeof order;
    qc_call call = gemm_call(a, a, "f32");
    call.arithmetic = &order;
    ck_assert_int_eq(qc_check_call(&call, NULL), settings[_i].is_valid ? QC_OK : QC_INVALID);
    ck_assert(!settings[_i].is_valid || qc_fast_covers(&call) == settings[_i].is_covered);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, each_key_does_what_its_definition_says, worked);
    add_table_test(tests, an_exact_block_is_mpfrs_sum, ieee_modes);
    tcase_add_test(tests, the_fast_path_has_the_scalar_bits);
    tcase_add_test(tests, a_block_step_runs_in_every_chain);
    add_table_test(tests, a_setting_is_covered_scalar_or_refused, settings);
}
