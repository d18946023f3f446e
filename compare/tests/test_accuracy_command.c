/* `accuracy` on files as users save them. */
#include <math.h>

#include "accuracy/error.h"
#include "files/results.h"
#include "support.h"

#define QUICK "quantcheck accuracy --recipe mxfp4 --out out "
/* Without gnuplot, which most of these tests do not need. */
#define UNPLOTTED "PATH=${PATH%%:*} " QUICK

static const float weights[] = {7, 1, 2.25F, -3, 0.125F, 5.5F, 0.75F, -1.25F, 40, 9, 3, 11};

static void write_npy(const char *path, const char *descr, bool fortran, const char *shape, const void *data,
                      size_t size) {
    write_raw_npy(
        path, 1,
        printed("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", descr, fortran ? "True" : "False", shape),
        data, size);
}

static void write_weight(const char *path, const char *name) {
    write_raw_safetensors(path, printed("{'%s':{'dtype':'F32','shape':[3,4],'data_offsets':[0,48]}}", name),
                          weights, sizeof weights);
}

static const char *errors_in(const char *file, const char *more) {
    expect_exit(0, printed("%s %s %s", UNPLOTTED, file, more));
    return result_field("out", 1, "errors");
}

START_TEST(with_no_file_it_draws_every_plot) {
    outcome ran = expect_exit(0, "quantcheck accuracy --out out --filter '*l*s*' --recipe 'mxfp4,rule=|rceil' "
                                 "--recipe 'nvfp4 scale_rounding=|up' --recipe MXFP8");
    expect_text(ran.out, "At 4 bits the best recipe is nvfp4");
    expect_text(ran.out, "At 8 bits the best recipe is mxfp8");
    expect_text(ran.out, "synthetic activations");
    ck_assert_str_eq(ran.err, "");
    const char *page = read_file("out/index.html").bytes;
    /* The main plot, the heat map, two panels of variants and two histograms. */
    ck_assert_int_eq(count_of(page, "<img"), 6);
    expect_text(page, "%3Efloor%3C");
    expect_text(read_file("out/sqnr.svg").bytes, "mxfp4");
    expect_exit(0, "quantcheck report out --out again && cmp out/index.html again/index.html && "
                   "cmp out/accuracy.csv again/accuracy.csv");
}
END_TEST

START_TEST(every_way_of_saving_gives_the_same_figures) {
    write_weight("w.safetensors", "w");
    const char *wanted = errors_in("w.safetensors", "");
    expect_text(wanted, "sqnr_db");
    double wide[12];
    float by_columns[12];
    uint16_t bf16[12];
    uint16_t f16[12];
    for (int i = 0; i < 12; i++) {
        wide[i] = by_columns[i % 4 * 3 + i / 4] = weights[i];
        bf16[i] = (uint16_t)(bits_of(weights[i]) >> 16);
        f16[i] =
            (uint16_t)qc_encode(qc_format_find("f16"), weights[i], QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0);
    }
    write_npy("wide.npy", "<f8", false, "(3, 4)", wide, sizeof wide);
    write_npy("columns.npy", "<f4", true, "(3, 1, 4)", by_columns, sizeof by_columns);
    write_npy("bf16.npy", "<V2", false, "(3, 4)", bf16, sizeof bf16);
    write_npy("f16.npy", "<f2", false, "(1, 3, 4)", f16, sizeof f16);
    write_npy("view.npy", "<i2", false, "(3, 4)", bf16, sizeof bf16);
    static const char *const files[] = {"wide.npy", "columns.npy", "bf16.npy", "f16.npy", "view.npy --type BF16"};
    for (int i = 0; i < LENGTH(files); i++)
        ck_assert_str_eq(errors_in(files[i], ""), wanted);
    expect_text(expect_exit(2, UNPLOTTED "view.npy").out, "--type");
}
END_TEST

START_TEST(what_is_not_floating_point_is_skipped_aloud) {
    write_raw_safetensors("m.safetensors",
                          "{'empty':{'dtype':'F32','shape':[0,4],'data_offsets':[0,0]},"
                          "'ids':{'dtype':'I64','shape':[2],'data_offsets':[0,16]},"
                          "'scalar':{'dtype':'F32','shape':[],'data_offsets':[17,21]}}",
                          weights, sizeof weights);
    outcome ran = expect_exit(0, UNPLOTTED "m.safetensors");
    expect_text(ran.out, "skipped ids: I64 is not a real floating-point type");
    expect_last_line(ran, "1 passed, 0 failed, 2 skipped");
}
END_TEST

START_TEST(a_sharded_model_follows_its_index) {
    expect_exit(0, "mkdir blobs 'my modèl' && ln -s ../blobs/1 'my modèl/a.safetensors'");
    write_weight("blobs/1", "layers.10.weight");
    write_weight("my modèl/b.safetensors", "layers.9.weight");
    write_weight("my modèl/consolidated.safetensors", "copy");
    write_string(
        "my modèl/model.safetensors.index.json",
        "{\"weight_map\": {\"layers.10.weight\": \"a.safetensors\", \"layers.9.weight\": \"b.safetensors\"}}");
    outcome ran = expect_exit(0, UNPLOTTED "'my modèl'");
    expect_text(ran.out, "consolidated.safetensors is left out");
    expect_last_line(ran, "2 passed, 0 failed, 0 skipped");
    ck_assert_str_eq(result_field("out", 1, "tensor"), "layers.9.weight");
    expect_last_line(expect_exit(0, UNPLOTTED "my*/*.json"), "2 passed, 0 failed, 0 skipped");
    expect_usage_error("rm my*/b.safetensors; " UNPLOTTED "my*", "b.safetensors: No such file");
}
END_TEST

START_TEST(equal_names_are_told_apart_by_their_files) {
    write_weight("a.safetensors", "w");
    write_weight("b.safetensors", "w");
    expect_exit(0, UNPLOTTED "a.safetensors b.safetensors a.safetensors");
    ck_assert_str_eq(result_field("out", 0, "planned"), "2");
    ck_assert_str_eq(result_field("out", 2, "tensor"), "b.safetensors:w");
}
END_TEST

START_TEST(names_stay_text) {
    write_weight("a.safetensors", "=1+1,\\\"<b>`touch ran`\\u0027");
    write_weight("b.safetensors", "\\nEND_OF_DATA\\n!touch ran\\n");
    outcome ran = expect_exit(0, QUICK "a.safetensors b.safetensors");
    ck_assert_str_eq(ran.err, "");
    ck_assert(!path_exists("ran"));
    const char *page = read_file("out/index.html").bytes;
    ck_assert_int_eq(count_of(page, "<img"), 3);
    ck_assert_int_eq(count_of(page, "<b>") + count_of(read_file("out/junit.xml").bytes, "<b>"), 0);
    expect_text(page, "&#60;b&#62;`touch ran`");
    expect_text(read_file("out/accuracy.csv").bytes, "\n\"'=1+1,\"\"<b>`touch ran`'\",mxfp4,");
}
END_TEST

static double layer_figure(const char *recipe, const char *which) {
    results run;
    qc_error error;
    EXPECT(results_load("out", &run, &error), "%s", error.message);
    const json_t *errors = json_object_get(json_object_get(json_array_get(run.lines, 0), "errors"), recipe);
    double sqnr = get_sqnr(json_object_get(errors, which));
    results_free(&run);
    return sqnr;
}

START_TEST(a_layer_quantizes_the_given_activations_too) {
    write_npy("fc.weight.npy", "<f4", false, "(1, 2)", (float[]){7, 1}, 8);
    write_npy("fc.input.npy", "<f4", false, "(1, 2)", (float[]){4, 2.25F}, 8);
    expect_text(expect_exit(0, UNPLOTTED "fc.weight.npy --activations fc.input.npy").out, "the given activations");
    /* 7 * 4 + 2.25 becomes 6 * 4 + 2. */
    ck_assert_double_eq_tol(layer_figure("mxfp4", "layer"), 20 * log10(30.25 / 4.25), 1e-3);
    expect_text(read_file("out/accuracy.csv").bytes, ",given,exact,");
    expect_exit(0, UNPLOTTED "fc.weight.npy --accumulator none");
    ck_assert(isnan(layer_figure("mxfp4", "layer")));
    write_weight("other.safetensors", "fc");
    expect_usage_error(QUICK "fc.weight.npy --activations other.safetensors", "feed no layer");
}
END_TEST

START_TEST(the_accumulator_shows_in_a_long_sum) {
    /* FP8 holds every value and scale, and Hopper cuts each product of 1 that meets 448 * 448. */
    float row[256] = {448};
    for (int k = 1; k < LENGTH(row); k++)
        row[k] = 1;
    write_npy("w.npy", "<f4", false, "(1, 256)", row, sizeof row);
    static const struct {
        const char *accumulator, *recipe;
        int lost;
    } sums[] = {{"hopper,promote=0", "fp8-tensor", 255},
                {"Hopper", "fp8-token", 127},
                {"hopper", "fp8-block", 127},
                {"blackwell", "mxfp8", 0},
                {"hopper", "mxfp8", 0}};
    for (int i = 0; i < LENGTH(sums); i++) {
        expect_exit(0, printed("%s w.npy --activations w.npy --recipe %s --accumulator %s", UNPLOTTED,
                               sums[i].recipe, sums[i].accumulator));
        double wanted = 20 * log10((448 * 448 + 255.0) / sums[i].lost);
        double got = layer_figure(sums[i].recipe, "accumulator");
        EXPECT(got == wanted || fabs(got - wanted) < 0.01, "%s: %g dB, not %g", sums[i].accumulator, got, wanted);
    }
}
END_TEST

START_TEST(every_scaling_reaches_the_gemm_with_its_own_scales) {
    static const char *const recipes[] = {"mxfp4",     "nvfp4",     "nvfp4 block=16x16",      "fp8-tensor",
                                          "fp8-token", "fp8-block", "fp8-block block=128x128"};
    text command = {0};
    for (int i = 0; i < LENGTH(recipes); i++)
        text_printf(&command, " --recipe '%s'", recipes[i]);
    expect_exit(0, printed("%s --filter heavy-tails --recipe int8-token --accumulator blackwell%s", UNPLOTTED,
                           command.chars));
    text_free(&command);
    /* An fp32 sum is good for far more than this, and one misplaced scale for far less. */
    for (int i = 0; i < LENGTH(recipes); i++)
        EXPECT(layer_figure(recipes[i], "accumulator") > 100, "%s", recipes[i]);
    ck_assert(isnan(layer_figure("int8-token", "layer")));
}
END_TEST

START_TEST(threads_and_shards_change_no_digit) {
    const char *start = "PATH=${PATH%%:*} quantcheck accuracy --recipe nvfp4 --filter normal --filter uniform";
    expect_exit(0, printed("%s --threads 1 --out whole", start));
    expect_exit(0, printed("%s --threads 3 --shard 1/2 --out 1 && %s --shard 2/2 --out 2", start, start));
    expect_exit(0, "quantcheck merge 2 1 --out merged && cmp whole/accuracy.csv merged/accuracy.csv");
    expect_exit(0, "quantcheck diff whole merged");
}
END_TEST

START_TEST(other_weights_are_not_resumed_and_diff_sees_them) {
    write_npy("w.npy", "<f4", false, "(2,)", (float[]){6.5F, 1}, 8);
    expect_exit(0, UNPLOTTED "w.npy && cp -r out old");
    write_npy("w.npy", "<f4", false, "(2,)", (float[]){7, 1}, 8);
    expect_usage_error(QUICK "w.npy --resume", "inputs differ");
    expect_text(expect_exit(1, UNPLOTTED "w.npy && quantcheck diff old out").out, "Worse accuracy (1)");
}
END_TEST

static const char *const mistakes[][2] = {
    {"nowhere", "nowhere: No such file"},
    {"w.safetensors cut.safetensors", "cut.safetensors"},
    {"--recipe nvpf4", "nvfp4"},
    {"--recipe static", "needs scales"},
    {"--recipe mx,layout=128x4", "layout"},
    {"--recipe 'block,block=9999x9999'", "line up"},
    {"--accumulator abacus", "accumulator"},
    {"--accumulator hopper,fast", "promote=N"},
    {"w.safetensors --type int9", "type"},
    {"w.safetensors --filter nothing", "filter"},
    {"w.safetensors --original w.safetensors", "quantized"},
    {"w.safetensors", "accuracy.csv exists"},
};

START_TEST(a_mistake_is_one_line_and_loses_nothing) {
    write_weight("w.safetensors", "w");
    expect_exit(0, "head -c -1 w.safetensors > cut.safetensors && mkdir out && echo mine > out/accuracy.csv");
    expect_usage_error(printed(QUICK "%s", mistakes[_i][0]), mistakes[_i][1]);
    ck_assert_str_eq(expect_exit(0, "cat out/*").out, "mine\n");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, with_no_file_it_draws_every_plot);
    tcase_add_test(tests, every_way_of_saving_gives_the_same_figures);
    tcase_add_test(tests, what_is_not_floating_point_is_skipped_aloud);
    tcase_add_test(tests, a_sharded_model_follows_its_index);
    tcase_add_test(tests, equal_names_are_told_apart_by_their_files);
    tcase_add_test(tests, names_stay_text);
    tcase_add_test(tests, a_layer_quantizes_the_given_activations_too);
    tcase_add_test(tests, the_accumulator_shows_in_a_long_sum);
    tcase_add_test(tests, every_scaling_reaches_the_gemm_with_its_own_scales);
    tcase_add_test(tests, threads_and_shards_change_no_digit);
    tcase_add_test(tests, other_weights_are_not_resumed_and_diff_sees_them);
    add_table_test(tests, a_mistake_is_one_line_and_loses_nothing, mistakes);
}
