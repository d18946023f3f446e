/* Formulas on the fast path against the scalar code, on each instruction set that this processor has. */
#include <omp.h>

#include "formulas.h"
#include "variants.h"

static const char *const types[] = {"f32", "bf16", "f16"};

static void expect_fast(const char *text, int rows, int cols, int threads, int trial) {
    qc_recipe *recipe = formula_recipe(text);
    recipe->seed = random_bits();
    recipe->layout = sometimes() ? random_layout() : NULL;
    int64_t gap = sometimes() ? 12 : 0;
    qc_tensor *x = randomized(new_strided(PICK(types), rows, cols, gap), (spread)(trial % (ANY_CODE + 1)));
    qc_call call = formula_call(recipe, x, gap);
    if (rows % 12 == 0 && rows > 0 && sometimes()) {
        qc_tensor *counts = new_tensor("i32", 1, 2);
        for (int expert = 0; expert < 2; expert++)
            set_code(counts, 0, expert, (uint32_t)random_below(rows / 2 + 1));
        call.in_counts = counts;
        call.in_counts = qc_check_call(&call, NULL) == QC_OK ? counts : NULL;
    }
    run(call);
    omp_set_num_threads(threads);
    for (qc_isa isa = QC_ISA_PORTABLE; isa <= qc_best_isa(); isa++)
        expect_same_formula_outputs(
            run_fast(with_new_formula_outputs(call), isa), call,
            printed("trial %d, %s %dx%d, %s", trial, x->type, rows, cols, qc_isa_name(isa)));
}

START_TEST(each_built_in_formula_matches) {
    static const int shapes[][2] = {{0, 8}, {3, 0}, {12, 8}, {5, 264}, {2, 1096}, {12, 128}, {1, 2600}, {24, 40}};
    for (size_t i = 0; qc_formula_at(i); i++)
        for (int trial = 0; trial < LENGTH(shapes); trial++)
            expect_fast(qc_formula_at(i)->text, shapes[trial][0], shapes[trial][1], 1, trial + (int)i);
}
END_TEST

START_TEST(threads_change_nothing) {
    static const char *const texts[] = {
        "block=tensor; out.scale = amax_nan(in.x) / 6; out.q = e2m1(in.x / out.scale, stochastic)",
        "block=16x16; out.scale = highest(in.x) - lowest(in.x, column); out.q = int8(in.x / out.scale)"};
    for (int i = 0; i < LENGTH(texts); i++)
        expect_fast(texts[i], 132, 255, 3, ANY_FINITE);
}
END_TEST

static const char *random_format(void) {
    size_t count = 0;
    while (qc_format_at(count))
        count++;
    return qc_format_at((size_t)random_below((int)count))->name;
}

static const char *random_extent(void) {
    static const char *const extents[] = {"tensor", "row",  "column", "element", "1x4",
                                          "1x16",   "2x24", "3x1",    "1x100"};
    return PICK(extents);
}

static const char *random_conversion(const char *value, bool of_matrix) {
    static const char *const modes[] = {", nearest-away", ", nearest-zero", ", toward-zero",
                                        ", up",           ", down",         ", stochastic"};
    const char *format = random_below(5) ? random_format() : "T";
    bool has_nan = !qc_format_find(format) || qc_format_has_nan(qc_format_find(format));
    return printed("%s(%s%s%s)", format, value, random_below(2) ? modes[random_below(5 + of_matrix)] : "",
                   !sometimes()                 ? ""
                   : has_nan && random_below(2) ? ", nonfinite"
                                                : ", saturate");
}

/* Any function that keeps the number of columns, on the values v0 up to v`known`. */
static const char *random_value(int known, bool is_halved) {
    static const char *const numbers[] = {"0",   "-0",  "1",    "448",  "0.1",     "1e-40",
                                          "inf", "nan", "cols", "3e38", "in.scale"};
    const char *v[4];
    for (int i = 0; i < 4; i++)
        v[i] = i && sometimes() ? PICK(numbers) : printed("v%d", i ? random_below(known + 1) : known);
    qc_function function = (qc_function)(QC_FN_NEGATE + random_below(QC_FN_ROW_SUM - QC_FN_NEGATE));
    const qc_function_traits *traits = qc_function_traits_of(function);
    if (function == QC_FN_CONVERT || function == QC_FN_WHERE)
        return random_conversion(v[0], known == 0);
    if (function == QC_FN_POW2_ROUND)
        return printed("pow2_round(%s, %d)", v[0], random_below(23));
    if (traits->kind == QC_KIND_COMPARISON)
        return printed("where(%s %s %s, %s, %s)", v[0], traits->name, v[1], v[2], v[3]);
    /* A value for a whole row has no columns of its own, and reducing it again would give it those of in.x. */
    if (traits->kind == QC_KIND_REDUCTION && is_halved)
        return printed("%s(max(%s, v0), %s)", traits->name, v[0], random_extent());
    if (traits->kind == QC_KIND_REDUCTION)
        return printed("%s(%s, %s)", traits->name, v[0], random_extent());
    if (traits->kind == QC_KIND_OPERATOR)
        return printed("%s %s %s", traits->arity == 2 ? v[1] : "", traits->name, v[0]);
    return traits->arity == 1   ? printed("%s(%s)", traits->name, v[0])
           : traits->arity == 2 ? printed("%s(%s, %s)", traits->name, v[1], v[0])
                                : printed("%s(%s, %s, %s)", traits->name, v[1], v[0], v[2]);
}

START_TEST(random_formulas_match) {
    static const char *const starts[] = {"in.x",
                                         "in.x",
                                         "first_half(in.x) - second_half(in.x) * in.weight",
                                         "even_columns(in.x + in.residual) * odd_columns(in.x / amax(in.x))",
                                         "in.x / row_sum(in.x)",
                                         "in.x * in.other"};
    static const int widths[] = {2, 6, 34, 130, 1030};
    for (int trial = 0; trial < 700; trial++) {
        const char *text = printed("block=%s\nin.other: %s %s\nv0 = %s\n", random_extent(), random_extent(),
                                   random_format(), PICK(starts));
        bool is_halved = strstr(text, "first_half") || strstr(text, "even_columns");
        for (int i = 0; i < 4; i++)
            text = printed("%s%s%d = %s\n", text, "v", i + 1, random_value(i, is_halved));
        text = printed("%sout.a = v1\nout.b = v2\nout.c = v3\nout.scale = %s\nout.q = %s\n", text,
                       random_conversion("v4", false), random_conversion("v0 / v3", true));
        int cols = PICK(widths);
        expect_fast(text,
                    cols > 1000                     ? 1 + random_below(2)
                    : random_below(2) && cols < 100 ? 12
                                                    : 5,
                    cols, 1, trial);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_built_in_formula_matches);
    tcase_add_test(tests, threads_change_nothing);
    tcase_add_test(tests, random_formulas_match);
}
