/* No damaged GEMM passes, and every right one does, where the case names no arithmetic. The variable ATTACK_ROUNDS
 * repeats the attack with other seeds, and pairs each fault with other kernels and sizes. */
#include <math.h>

#include "bound/allowed.h"
#include "damaged_gemms.h"

static const char *const forms[] = {
    "gemm:scaling=none,a=bf16",
    "gemm:scaling=none,a=f16,out=f32,epilogue=bias-residual",
    "gemm:scaling=tensor",
    "gemm:scaling=row,epilogue=bias,out=f16",
    "gemm:scaling=row,b=e5m2,epilogue=bias-gelu",
    "gemm:scaling=block128,out=f32",
    "gemm:scaling=block128,epilogue=swiglu",
    "gemm:scaling=mx",
    "gemm:scaling=nvfp4",
    "gemm:scaling=mx-weights,out=f32",
    "grouped-gemm:scaling=tensor,epilogue=bias,group_m=2/0/1",
    "gemm:scaling=int4-weights,b=uint4,zero_point_b=block,out=f32",
    "grouped-gemm:scaling=block128,form=masked,group_m=2/0/1",
    "gemm:scaling=tensor,out=e4m3,scale_d=1",
};

static const int lengths[] = {32, 512, 96, 2048, 200, 16384, 1040, 64, 160, 400, 33};
static const char *const patterns[] = {"normal", "heavy", "normal", "positive", "wide"};
static const char *const honest_kernels[] = {"model=hopper", PLAIN_MATMUL, "model=hopper,split=256", "model=ada"};

static int attack_rounds(void) {
    const char *asked = getenv("ATTACK_ROUNDS");
    return asked ? (int)strtol(asked, NULL, 10) : 1;
}

static const test_case *case_for(const char *form, int k, int turn) {
    bool is_swiglu = strstr(form, "swiglu");
    const char *pattern = patterns[turn % LENGTH(patterns)];
    /* These would leave f16's range, and give SwiGLU too few distinct codes. */
    if ((strstr(form, "f16") && same(pattern, "wide")) || (is_swiglu && same(pattern, "positive")))
        pattern = "normal";
    return case_of(printed("%s,shape=%sx%d,pattern=%s,seed=%d", form, is_swiglu ? "2x128" : "3x24",
                           is_swiglu && k > 1040 ? 1040 : k, pattern, turn));
}

static const char *kernel_for(const char *form, int turn) {
    const char *keys = honest_kernels[turn % LENGTH(honest_kernels)];
    return strstr(form, "swiglu") && same(keys, PLAIN_MATMUL) ? "model=fma" : keys;
}

static bool same_outputs(const test_case *c, const operands *one, const operands *other) {
    return count_mismatches(c, one, other, LENIENT, NULL) == 0;
}

/* The most that an output moved, beyond one step of its type, over the outputs' RMS. */
static double size_of_damage(const operands *right, const operands *damaged) {
    const operand *d = find_operand(right, "out.d") ? find_operand(right, "out.d") : find_operand(right, "out.q");
    double squares = 0;
    double most = 0;
    for (int64_t i = 0; i < element_count(d); i++) {
        double wanted = value_of(d, i);
        double moved = fabs(value_of(find_operand(damaged, d->name), i) - wanted);
        squares += wanted * wanted;
        most = fmax(most, isnan(moved) ? INFINITY : moved - ldexp(fabs(wanted), -d->format->mantissa_bits));
    }
    return most / sqrt(squares / (double)element_count(d));
}

START_TEST(no_damaged_output_passes) {
    int tried = 0;
    int excused = 0;
    for (int round = 0; round < attack_rounds(); round++)
        for (int i = 0; damages[i].name; i++) {
            int turn = _i + i + round * 23;
            int k = lengths[turn % LENGTH(lengths)];
            /* The search of splits takes most of the time, so the short sums are left to attack it. */
            const test_case *c =
                case_for(printed("%s%s", forms[_i], k > 200 && round == 0 ? ",split=0" : ""), k, turn);
            kernel faulty = {kernel_for(forms[_i], turn), &damages[i]};
            operands right = outputs_of(c, (kernel){faulty.keys});
            operands damaged = outputs_of(c, faulty);
            if (same_outputs(c, &right, &damaged))
                continue;
            tried++;
            const char *what =
                printed("%s, by %s with %s,", (char *)keep(case_id(c)), faulty.keys, damages[i].name);
            const qc_result *found = check_outputs(c, &damaged);
            /* The damage must lie within the bound that the result states, give or take the right kernel's error.
             */
            excused += found->verdict == PASS;
            EXPECT(found->verdict != PASS || size_of_damage(&right, &damaged) <= 2 * fmax(found->bound_share, 1e-5),
                   "%s passes check as %s", what, qc_judged_name(found->judged));
            EXPECT(found->verdict == WRONG || damages[i].run != damages[0].run ||
                       abs(damages[i].variant - 100) < 100,
                   "%s is not wrong", what);
            /* The other routes only add to that verdict. */
            if (found->verdict == WRONG && i % 4 != 0)
                continue;
            faulty.declares = turn % 3 == 0 && !same(faulty.keys, PLAIN_MATMUL);
            found = run_kernel(c, faulty);
            EXPECT(found->verdict == WRONG || found->verdict == INCONCLUSIVE, "%s gets %s from run", what,
                   qc_verdict_name(found->verdict));
        }
    ck_assert_int_ge(tried / attack_rounds(), 14);
    ck_assert_int_le(excused, tried / 8);
}
END_TEST

START_TEST(every_right_output_passes) {
    for (int turn = _i; turn < _i + LENGTH(honest_kernels) * attack_rounds(); turn++) {
        int k = lengths[turn % LENGTH(lengths)];
        kernel honest = {kernel_for(forms[_i], turn)};
        bool skips_splits = k > 512 && same(honest.keys, PLAIN_MATMUL);
        const test_case *c = case_for(printed("%s%s", forms[_i], skips_splits ? ",split=0" : ""), k, turn);
        const char *what = printed("%s, by %s,", (char *)keep(case_id(c)), honest.keys);
        operands right = outputs_of(c, honest);
        const qc_result *found = check_outputs(c, &right);
        EXPECT(found->verdict == PASS, "%s fails check: %s", what, found->reason);
        EXPECT(found->judged == QC_JUDGED_IDENTIFIED || found->bound_share < 0.01, "%s has a loose bound", what);
    }
}
END_TEST

/* No search tries this accumulator. */
START_TEST(a_right_kernel_of_unknown_order_passes_run) {
    for (int round = 0; round < attack_rounds(); round++) {
        int turn = _i + round;
        const test_case *c = case_for(forms[_i], 200, turn);
        const qc_result *found = run_kernel(c, (kernel){"model=ada,L=2", .declares = turn % 2});
        EXPECT(found->verdict == PASS, "%s: %s", found->failing_id ? found->failing_id : found->id, found->reason);
        ck_assert_int_ge(found->agreeing_inputs, 3);
    }
}
END_TEST

static const struct {
    const char *id, *keys, *fault;
    bool declares;
} past_false_passes[] = {
    {"gemm:scaling=tensor,shape=4x32x1024,pattern=integers", "model=hopper", "no mantissas"},
    {"gemm:scaling=row,shape=4x32x1024,pattern=ones", "model=hopper", "scales cut to powers of two"},
    {"gemm:scaling=tensor,shape=1x128x4096", "model=hopper,promote=0", "the last k dropped"},
    {"gemm:scaling=tensor,shape=4x32x1024", "model=hopper,F=6,P=6,promote=0", "zeros", true},
    {"gemm:scaling=tensor,shape=4x32x256,pattern=subnormal", "model=hopper", "zeros"},
    {"gemm:a=bf16,shape=4x32x16384", "model=hopper", "a gain of 5%"},
    {"gemm:scaling=tensor,shape=1x1x1", "model=hopper", "no mantissas"},
};

START_TEST(run_finds_faults_that_the_cases_own_inputs_hide) {
    const test_case *c = case_of(past_false_passes[_i].id);
    kernel by = {past_false_passes[_i].keys, NULL, past_false_passes[_i].declares};
    ck_assert_int_eq(run_kernel(c, by)->verdict, PASS);
    by.fault = damage_named(past_false_passes[_i].fault);
    ck_assert_int_eq(run_kernel(c, by)->verdict, WRONG);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, no_damaged_output_passes, forms);
    add_table_test(tests, every_right_output_passes, forms);
    add_table_test(tests, a_right_kernel_of_unknown_order_passes_run, forms);
    add_table_test(tests, run_finds_faults_that_the_cases_own_inputs_hide, past_false_passes);
}
