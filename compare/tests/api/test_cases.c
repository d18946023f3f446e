/* The engine's public functions, on a caller's own tensors and backend. */
#include <fenv.h>
#include <pthread.h>
#include <quantcheck/engine.h>

#include "testing.h"

#define MOST_ARRAYS 16

static qc_case *solved_case(const char *id) {
    qc_case *c;
    qc_error error;
    EXPECT(qc_case_open(id, NULL, 0, NULL, &c, &error) == QC_OK && qc_make_inputs(c, &error) == QC_OK &&
               qc_make_outputs(c, &error) == QC_OK,
           "%s", error.message);
    return c;
}

static size_t arrays_of(const qc_case *c, qc_array *arrays) {
    size_t count = 0;
    for (; qc_case_array(c, count); count++)
        arrays[count] = *qc_case_array(c, count);
    return count;
}

static qc_verdict verdict_on(const char *id, const qc_array *arrays, size_t count) {
    qc_case *c;
    qc_result *result;
    qc_error error;
    EXPECT(qc_case_open(id, arrays, count, NULL, &c, &error) == QC_OK && qc_explain(c, &result, &error) == QC_OK,
           "%s", error.message);
    qc_verdict verdict = result->verdict;
    EXPECT((result->explanation != NULL) == (verdict == QC_VERDICT_WRONG), "only a failure is explained");
    qc_result_free(result);
    qc_case_close(c);
    return verdict;
}

static const char *const ids[] = {
    "cast:element=e2m1,shape=3x7",
    "scale:recipe=mx,shape=4x8",
    "quantize:recipe=nvfp4,direction=both,layout=128x4,shape=2x16x48",
    "quantize:recipe=mx,element=e2m3,shape=3x33",
    "dequantize:recipe=mx,element=e2m1,shape=3x33",
    "unswizzle:layout=cdna4,shape=5x3",
    "dot:model=ada,shape=4x32",
    "gemm:scaling=row,epilogue=bias,shape=4x8x64",
    "grouped-gemm:scaling=tensor,group_m=3/0/2,shape=4x16x32",
};

static void judge_right_and_wrong(const char *id) {
    qc_case *made = solved_case(id);
    qc_array arrays[MOST_ARRAYS];
    size_t count = arrays_of(made, arrays);
    EXPECT(verdict_on(qc_case_id(made), arrays, count) == QC_VERDICT_PASS, "%s", id);
    *(uint8_t *)arrays[count - 1].data ^= 1;
    EXPECT(verdict_on(qc_case_id(made), arrays, count) == QC_VERDICT_WRONG, "%s", id);
    qc_case_close(made);
}

START_TEST(the_references_outputs_pass_and_one_wrong_bit_fails) {
    judge_right_and_wrong(ids[_i]);
}
END_TEST

static void *judge_all(void *first) {
    for (int i = 0; i < LENGTH(ids); i++)
        judge_right_and_wrong(ids[(i + *(int *)first) % LENGTH(ids)]);
    return NULL;
}

START_TEST(threads_use_it_at_once) {
    pthread_t threads[3];
    int firsts[3] = {0, 0, 4};
    for (int i = 0; i < LENGTH(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, judge_all, &firsts[i]), 0);
    for (int i = 0; i < LENGTH(threads); i++)
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
}
END_TEST

START_TEST(the_callers_rounding_mode_changes_nothing_and_stays) {
    const char *id = "quantize:recipe=token,input=f32,limit=100.1,shape=8x64,pattern=heavy";
    qc_case *plain = solved_case(id);
    fesetround(FE_DOWNWARD);
    qc_case *rounded = solved_case(id);
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    ck_assert_str_eq(qc_case_id(plain), qc_case_id(rounded));
    ck_assert_mem_eq(qc_case_array(plain, 0)->data, qc_case_array(rounded, 0)->data, sizeof(float[8][64]));
    ck_assert_mem_eq(qc_case_array(plain, 2)->data, qc_case_array(rounded, 2)->data, sizeof(float[8]));
    qc_case_close(plain);
    qc_case_close(rounded);
}
END_TEST

START_TEST(rows_may_lie_apart_and_given_outputs_are_never_written) {
    double values[2][3] = {{1, 2, 1000}, {-1, 0.5, 1000}};
    const uint8_t before[4] = {0x38, 0x40, 0xB8, 0x31};
    uint8_t codes[4];
    memcpy(codes, before, sizeof codes);
    const qc_array arrays[] = {{"in.x", "F64", {2, {2, 2}}, values, sizeof values[0]},
                               {"out.q", "u8", {2, {2, 2}}, codes}};
    ck_assert_int_eq(verdict_on("cast", arrays, 2), QC_VERDICT_WRONG);
    qc_case *c;
    ck_assert(qc_case_open("cast", arrays, 2, NULL, &c, NULL) == QC_OK && qc_make_outputs(c, NULL) == QC_OK);
    ck_assert_mem_eq(qc_case_array(c, 1)->data, "\x38\x40\xB8\x30", 4);
    ck_assert_mem_eq(codes, before, 4);
    qc_case_close(c);
}
END_TEST

static float four[4];

static const struct {
    const char *id;
    qc_array array;
    const char *cause;
} mistakes[] = {
    {"cats", {"in.x", "f32", {1, {4}}, four}, "did you mean 'cast'"},
    {"cast", {"x", "f32", {1, {4}}, four}, "in. or out."},
    {"cast", {NULL, "f32", {1, {4}}, four}, "no name"},
    {"cast", {"in.x", "float", {1, {4}}, four}, "unknown dtype"},
    {"cast", {"in.x", "f32", {9, {4}}, four}, "rank"},
    {"cast", {"in.x", "f32", {1, {-4}}, four}, "negative"},
    {"cast", {"in.x", "f32", {2, {INT64_MAX, 4}}, four}, "2^48"},
    {"cast", {"in.x", "f32", {2, {2, 2}}, four, 4}, "stride"},
    {"cast", {"in.x", "f32", {1, {4}}, NULL}, "no data"},
    {"cast:shape=5", {"in.x", "f32", {1, {4}}, four}, "the case needs"},
    {"gemm", {"in.a", "bf16", {1, {4}}, four}, "'in.b' is missing"},
};

START_TEST(a_mistake_gets_its_cause) {
    qc_case *c;
    qc_error error;
    ck_assert_int_eq(qc_case_open(mistakes[_i].id, &mistakes[_i].array, 1, NULL, &c, &error), QC_INVALID);
    ck_assert_msg(!c && strstr(error.message, mistakes[_i].cause), "%s", error.message);
}
END_TEST

START_TEST(nothing_passes_before_there_are_outputs) {
    qc_case *c;
    qc_result *result;
    ck_assert_int_eq(qc_case_open("cast:shape=4", NULL, 0, NULL, &c, NULL), QC_OK);
    ck_assert(qc_judge(c, &result, NULL) == QC_INVALID && qc_make_outputs(c, NULL) == QC_INVALID);
    ck_assert(qc_make_inputs(c, NULL) == QC_OK && qc_judge(c, &result, NULL) == QC_INVALID && !result);
    ck_assert(qc_judge(NULL, &result, NULL) == QC_INVALID && qc_judge(c, NULL, NULL) == QC_INVALID);
    qc_case_close(c);
}
END_TEST

START_TEST(what_it_identifies_reproduces_the_outputs) {
    qc_case *made = solved_case("quantize:recipe=token,shape=16x128");
    qc_array arrays[MOST_ARRAYS];
    size_t count = arrays_of(made, arrays);
    qc_result *found;
    ck_assert_int_eq(qc_identify("quantize", arrays, count, NULL, &found, NULL), QC_OK);
    ck_assert(found->verdict == QC_VERDICT_PASS && found->identified);
    qc_result_free(found);
    for (int i = 0; i < 16 * 128; i++)
        ((uint8_t *)qc_case_array(made, 1)->data)[i] = (uint8_t)random_bits();
    ck_assert_int_eq(qc_identify("quantize", arrays, count, NULL, &found, NULL), QC_OK);
    ck_assert(found->verdict != QC_VERDICT_PASS && !found->identified);
    qc_result_free(found);
    qc_case_close(made);
}
END_TEST

START_TEST(a_sweep_gives_its_ids_in_order_and_once) {
    qc_lines lines;
    const qc_options options = {sizeof options, .seed = 7, .shapes = "2x2"};
    ck_assert_int_eq(qc_sweep("@e = e5m2|e4m3\ncast:element=@e\ncast:element=e5m2", &options, &lines, NULL), QC_OK);
    ck_assert_uint_eq(lines.count, 2);
    ck_assert_str_eq(lines.items[0], "cast:element=e5m2,input=f32,shape=2x2,pattern=normal,seed=7");
    qc_lines_free(&lines);
    ck_assert_int_eq(qc_sweep("# nothing", NULL, &lines, NULL), QC_INVALID);
}
END_TEST

/* It cuts toward zero, and with more than 4 rows it writes one byte too many. */
static qc_status cast_badly(void *context, const char *id, const qc_array *arrays, size_t count, qc_error *error) {
    (void)context, (void)id, (void)count, (void)error;
    int64_t elements = arrays[0].shape.dims[0] * arrays[0].shape.dims[1];
    for (int64_t i = 0; i < elements; i++)
        ((uint8_t *)arrays[1].data)[i] = (uint8_t)qc_encode(qc_format_find("e4m3"), ((float *)arrays[0].data)[i],
                                                            QC_ROUND_TOWARD_ZERO, QC_OVERFLOW_SATURATE, 0);
    if (arrays[0].shape.dims[0] > 4 && arrays[0].shape.dims[0] < 100)
        ((uint8_t *)arrays[1].data)[elements] = 0;
    return QC_OK;
}

START_TEST(a_callers_own_kernel_is_tried_shrunk_and_probed) {
    qc_tester *tester;
    qc_result *result;
    ck_assert_int_eq(
        qc_tester_open(&(qc_backend){QC_BACKEND_SIZES, .name = "mine"}, 0, cast_badly, NULL, &tester, NULL), QC_OK);
    ck_assert_int_eq(qc_try(tester, "cast:rounding=toward-zero,shape=4x32", NULL, &result, NULL), QC_OK);
    ck_assert(result->verdict == QC_VERDICT_PASS && result->judged == QC_JUDGED_EXACT && result->compared == 128);
    qc_result_free(result);

    const qc_options options = {sizeof options, .shrink = 1};
    ck_assert_int_eq(qc_try(tester, "cast:rounding=toward-zero,shape=40x32", &options, &result, NULL), QC_OK);
    ck_assert_str_eq(result->explanation->classes.items[0], "out-of-bounds");
    ck_assert_ptr_nonnull(strstr(result->smallest_id, "shape=5x1,"));
    qc_result_free(result);

    ck_assert_int_eq(qc_probe(tester, "cast:element=e4m3", NULL, &result, NULL), QC_OK);
    ck_assert_str_eq(result->identified, "rounding=toward-zero,overflow=saturate");
    qc_result_free(result);
    qc_tester_close(tester);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, the_references_outputs_pass_and_one_wrong_bit_fails, ids);
    tcase_add_test(tests, threads_use_it_at_once);
    tcase_add_test(tests, the_callers_rounding_mode_changes_nothing_and_stays);
    tcase_add_test(tests, rows_may_lie_apart_and_given_outputs_are_never_written);
    add_table_test(tests, a_mistake_gets_its_cause, mistakes);
    tcase_add_test(tests, nothing_passes_before_there_are_outputs);
    tcase_add_test(tests, what_it_identifies_reproduces_the_outputs);
    tcase_add_test(tests, a_sweep_gives_its_ids_in_order_and_once);
    tcase_add_test(tests, a_callers_own_kernel_is_tried_shrunk_and_probed);
}
