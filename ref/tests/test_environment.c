/* The caller's rounding and flush-to-zero modes change no answer, and survive the call. */
#include <fenv.h>
#include <omp.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "calls.h"

static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

static void flush_to_zero(void) {
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined __aarch64__
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1 << 24));
#endif
}

/* Two results that tell all the modes apart. */
static uint64_t fingerprint(void) {
    volatile float tiny = FLT_MIN;
    volatile float one = 1;
    return (uint64_t)(to_bits(tiny / 2) + to_bits(one / 3)) << 32 | to_bits(-one / 3);
}

static void expect_independence(qc_call call) {
    run(call);
    for (int i = 0; i < LENGTH(modes); i++) {
        qc_call scalar = with_new_outputs(call);
        qc_call fast = with_new_outputs(call);
        /* Threads of the caller's pool keep their own modes. */
#pragma omp parallel
        {
            fesetround(modes[i]);
            flush_to_zero();
        }
        uint64_t before = fingerprint();
        run(scalar);
        run_fast(fast, qc_best_isa());
        uint64_t after = fingerprint();
#pragma omp parallel
        fesetenv(FE_DFL_ENV);
        ck_assert_uint_eq(after, before);
        ck_assert_uint_ne(fingerprint(), before);
        expect_same_outputs(scalar, call, printed("%s, mode %d", call.op, i));
        expect_same_outputs(fast, call, printed("fast %s, mode %d", call.op, i));
    }
}

static void expect_independence_of(const qc_recipe *recipe, int rows) {
    omp_set_num_threads(3);
    const qc_tensor *x = randomized(new_tensor("f32", rows, 256), ANY_FINITE);
    qc_call call = quantize_call(recipe, x);
    if (call.in_scale)
        call.in_scale = ROW(0.3F);
    expect_independence(call);
    expect_independence(dequantize_call(call, "f32"));
    expect_independence(cast_call(cast_recipe("e8m0", QC_ROUND_UP, QC_OVERFLOW_SATURATE), x));
    if (recipe->method == QC_METHOD_GIVEN || recipe->method == QC_METHOD_DELAYED)
        return;
    expect_independence(scale_call(recipe, x));
    expect_independence(transcode_call(recipe, randomized(new_tensor("e4m3fnuz", rows, 256), MODERATE),
                                       randomized(new_tensor("f32", rows, 2), ANY_FINITE)));
}

START_TEST(every_recipe) {
    expect_independence_of(recipe_number(_i), 40);
}
END_TEST

START_TEST(on_several_threads) {
    expect_independence_of(recipe_named(_i ? "mx" : "token"), 1100);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_recipe, 0, recipe_count());
    tcase_add_loop_test(tests, on_several_threads, 0, 2);
}
