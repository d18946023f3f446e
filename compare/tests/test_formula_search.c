/* The search for a quantizer's formula, on tensors in memory. With FORMULAS=N it tries N random ones, and prints
 * each that it misses. */
#include <stdio.h>
#include <time.h>

#include "identify/formula.h"
#include "random_formulas.h"
#include "testing.h"

static const qc_tensor *tensor_named(const formula_run *run, const char *name) {
    for (size_t i = 0; i < run->count; i++)
        if (same(run->named[i].name, name))
            return run->named[i].tensor;
    return NULL;
}

/* NULL if none is found. One that is found must give the same bytes. */
static const char *search(const char *formula, const char *input, uint32_t seed, qc_error *why) {
    formula_run first;
    formula_run second;
    run_formula(formula, input, seed, &first);
    char *found = identify_formula(first.named, first.count, why);
    if (found) {
        run_formula(found, input, seed, &second);
        for (size_t i = 0; i < first.count; i++) {
            const qc_tensor *due = &first.tensors[i];
            const qc_tensor *made = tensor_named(&second, first.named[i].name);
            EXPECT(starts_with(first.named[i].name, "in.") ||
                       (made && same(made->type, due->type) &&
                        memcmp(made->data, due->data, (size_t)(due->rows * due->stride)) == 0),
                   "%s differs between\n%s\nand\n%s", first.named[i].name, formula, found);
        }
        free_formula_run(&second);
    }
    free_formula_run(&first);
    const char *kept = found ? printed("%s", found) : NULL;
    free(found);
    return kept;
}

START_TEST(random_formulas_are_found) {
    static const char *const inputs[] = {"bf16", "bf16", "f16", "f32"};
    const char *asked = getenv("FORMULAS");
    uint32_t count = asked ? (uint32_t)strtoul(asked, NULL, 10) : 4;
    const char *from = getenv("FIRST_FORMULA");
    uint32_t first = from ? (uint32_t)strtoul(from, NULL, 10) : 100;
    uint32_t found = 0;
    clock_t slowest = 0;
    for (uint32_t seed = first; seed < first + count; seed++) {
        char *formula = random_formula(seed);
        qc_error why;
        clock_t start = clock();
        if (search(formula, inputs[seed % 4], seed, &why))
            found++;
        else
            printf("%u, from %s: %s\n%s\n", seed, inputs[seed % 4], why.message, formula);
        slowest = clock() - start > slowest ? clock() - start : slowest;
        free(formula);
    }
    printf("%u of %u formulas were found; the slowest search took %.1f s\n", found, count,
           (double)slowest / CLOCKS_PER_SEC);
    ck_assert(asked || found == count);
}
END_TEST

/* Each is already as short as it can be written, and these inputs show every step of it. */
static const char *const recovered[] = {
    "block=1x64\nout.scale = max(amax(in.x), 1e-5) * (1 / 240)\nout.q = e4m3(in.x / out.scale)\n",
    "block=16x128\nout.scale = bf16(amax(in.x) / 57344)\nout.q = e5m2(in.x / out.scale)\n",
    "block=1x32\nout.scale = e8m0(pow2_down(amax(in.x)) / 4)\nout.q = e2m1(in.x / out.scale)\n",
    "block=row\nout.scale = (amax(in.x) + 1e-6) / 119\nout.q = int8(trunc(in.x / out.scale))\n",
    "block=tensor\nout.q = e4m3(clamp(in.x / in.scale, -240, 240))\n",
    "block=row\nin.scale: block f32 positive\nout.q = int8(bf16(in.x / in.scale))\n",
};

START_TEST(a_short_formula_comes_back_as_it_was_written) {
    qc_error why;
    const char *found = search(recovered[_i], "f32", 1, &why);
    EXPECT(found, "%s", why.message);
    ck_assert_str_eq(found, recovered[_i]);
}
END_TEST

static const struct {
    const char *formula;
} harder[] = {
    {"block=1x16; G = 2688 / amax(in.x, tensor); out.global_scale = 1 / G\n"
     "out.scale = e4m3(amax(in.x) * (G * (1 / 6)))\n"
     "out.q = e2m1(in.x * min(1 / (out.scale * out.global_scale), 3e38))"},
    {"block=1x32; g = even_columns(in.x); v = T(g / (1 + expf(-g)) * odd_columns(in.x))\n"
     "out.scale = e8m0(pow2_up(amax(v) / 448)); out.q = e4m3(v / out.scale)"},
    {"block=32x1; out.scale = max(amax(in.x), 1e-9) / 7; out.q = int4(in.x / out.scale)"},
};

START_TEST(global_scales_and_other_shapes_are_found) {
    qc_error why;
    EXPECT(search(harder[_i].formula, "bf16", 2, &why), "%s", why.message);
}
END_TEST

START_TEST(one_wrong_byte_leaves_no_formula) {
    formula_run run;
    run_formula("block=1x128; out.scale = max(amax(in.x), 1e-4) / 448; out.q = e4m3(in.x / out.scale)", "bf16", 3,
                &run);
    ((uint8_t *)tensor_named(&run, "out.q")->data)[4321] ^= 2;
    qc_error why;
    ck_assert_ptr_null(identify_formula(run.named, run.count, &why));
    EXPECT(strstr(why.message, "no formula for out.q, though one gives out.scale"), "%s", why.message);
    free_formula_run(&run);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_set_timeout(tests, getenv("FORMULAS") ? 0 : 300);
    tcase_add_test(tests, random_formulas_are_found);
    add_table_test(tests, a_short_formula_comes_back_as_it_was_written, recovered);
    add_table_test(tests, global_scales_and_other_shapes_are_found, harder);
    tcase_add_test(tests, one_wrong_byte_leaves_no_formula);
}
