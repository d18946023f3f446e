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

/* In GNU's OpenMP each thread keeps modes of its own. LLVM's hands the caller's to the team, and undoes any change.
 */
static uint64_t disturb(int rounding) {
#pragma omp parallel
    {
        fesetround(rounding);
        flush_to_zero();
    }
    fesetround(rounding);
    flush_to_zero();
    return fingerprint();
}

static void expect_kept_then_restore(uint64_t disturbed) {
    int changed = 0;
#pragma omp parallel reduction(+ : changed)
    {
        changed += fingerprint() != disturbed;
        fesetenv(FE_DFL_ENV);
    }
    fesetenv(FE_DFL_ENV);
    ck_assert_int_eq(changed, 0);
    ck_assert_uint_ne(fingerprint(), disturbed);
}

static void expect_independence(qc_call call) {
    run(call);
    for (int i = 0; i < LENGTH(modes); i++) {
        qc_call scalar = with_new_outputs(call);
        qc_call fast = with_new_outputs(call);
        uint64_t before = disturb(modes[i]);
        run(scalar);
        run_fast(fast, qc_best_isa());
        expect_kept_then_restore(before);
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

static const struct {
    const char *type;
    qc_scaling scaling;
    qc_epilogue epilogue;
    qc_arithmetic order;
} products[] = {
    {"bf16", QC_SCALING_NONE, QC_EPILOGUE_NONE, {.model = "hopper", .split = 64}},
    {"bf16", QC_SCALING_NONE, QC_EPILOGUE_BIAS, {.model = "fma"}},
    {"f16", QC_SCALING_TENSOR, QC_EPILOGUE_NONE, {.model = "exact"}},
    {"e4m3", QC_SCALING_ROW, QC_EPILOGUE_BIAS_GELU, {.model = "hopper-mma-sync", .fused = 1}},
    {"e4m3", QC_SCALING_BLOCK128, QC_EPILOGUE_SWIGLU, {.model = "hopper", .promote = 128}},
    {"e4m3", QC_SCALING_MX, QC_EPILOGUE_NONE, {.model = "hopper", .scale_at = QC_SCALE_INPUTS}},
    {"e2m1", QC_SCALING_MX, QC_EPILOGUE_NONE, {.model = "blackwell"}},
};

static const qc_tensor *random_scales(const qc_call *call, int side, const qc_tensor *data, spread how) {
    qc_tensor shape = qc_gemm_scale_tensor(call->recipe, call->gemm->scaling, side, data->rows, data->cols);
    return shape.type ? randomized(new_tensor(shape.type, shape.rows, shape.cols), how) : NULL;
}

/* Moderate values show the rounding mode, and values of any size show flushing. */
static qc_call random_product(int index, spread how) {
    qc_call call = gemm_call(randomized(new_tensor(products[index].type, 20, 256), how),
                             randomized(new_tensor(products[index].type, 256, 256), how), "f32");
    qc_gemm *gemm = scratch(sizeof *gemm);
    qc_arithmetic *order = scratch(sizeof *order);
    *gemm = (qc_gemm){sizeof *gemm, products[index].scaling, products[index].epilogue};
    *order = products[index].order;
    order->size = sizeof *order;
    call.gemm = gemm;
    call.arithmetic = order;
    call.in_scale_a = random_scales(&call, 0, call.in_a, how);
    call.in_scale_b = random_scales(&call, 1, call.in_b, how);
    if (gemm->epilogue == QC_EPILOGUE_SWIGLU) {
        call.out_d = NULL;
        call.out_q = new_tensor("e4m3", call.in_a->rows, QC_SWIGLU_BLOCK);
        call.out_scale = new_tensor("f32", call.in_a->rows, 1);
    } else if (gemm->epilogue) {
        call.in_bias = randomized(new_tensor("f32", 1, call.in_b->rows), how);
    }
    return call;
}

START_TEST(products_on_several_threads) {
    omp_set_num_threads(3);
    expect_independence(random_product(_i, MODERATE));
    expect_independence(random_product(_i, ANY_FINITE));
}
END_TEST

/* What the library computes outside its ops. */
static void compute_the_rest(const qc_call *product, qc_enclosure *enclosures, float *activations) {
    ck_assert_int_eq(qc_fast_enclose(product, 0, 1, enclosures, NULL), QC_OK);
    for (int i = 0; i < product->in_b->rows; i++) {
        float z = value_at(product->in_b, i, 0);
        activations[i] = i % 2 ? qc_gelu(z) : qc_silu(z);
    }
}

START_TEST(enclosures_and_activations) {
    omp_set_num_threads(3);
    qc_call product = random_product(0, ANY_FINITE);
    size_t count = (size_t)product.in_b->rows;
    qc_enclosure *enclosures = scratch(2 * count * sizeof *enclosures);
    float *activations = scratch(2 * count * sizeof *activations);
    compute_the_rest(&product, enclosures, activations);
    uint64_t before = disturb(modes[_i]);
    compute_the_rest(&product, enclosures + count, activations + count);
    expect_kept_then_restore(before);
    ck_assert_mem_eq(enclosures, enclosures + count, count * sizeof *enclosures);
    ck_assert_mem_eq(activations, activations + count, count * sizeof *activations);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, products_on_several_threads, products);
    add_table_test(tests, enclosures_and_activations, modes);
    tcase_add_loop_test(tests, every_recipe, 0, recipe_count());
    tcase_add_loop_test(tests, on_several_threads, 0, 2);
}
