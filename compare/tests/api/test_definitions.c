/* A user's formats and layouts through the public functions, and what a backend learns of them. */
#include <pthread.h>
#include <quantcheck/engine.h>
#include <stdio.h>

#include "testing.h"

#define DEFINITIONS "[format mine] exponent=3 mantissa=4 specials=ieee\n[layout tile] order = c%2, r%16, c/2, r/16"

/* Each thread gives the same name another bias, under which 1 has another code. */
static void *cast_with_bias(void *bias) {
    char text[100];
    snprintf(text, sizeof text, "[format mine] exponent=3 mantissa=4 specials=finite bias=%d", *(int *)bias);
    const qc_options options = {sizeof options, .definitions = text};
    const qc_array one = {"in.x", "f32", {1, {1}}, &(float){1}};
    bool is_right = true;
    for (int i = 0; is_right && i < 200; i++) {
        qc_case *c = NULL;
        is_right = qc_case_open("cast:element=mine", &one, 1, &options, &c, NULL) == QC_OK &&
                   qc_make_outputs(c, NULL) == QC_OK && *(uint8_t *)qc_case_array(c, 1)->data == *(int *)bias << 4;
        qc_case_close(c);
    }
    return is_right ? bias : NULL;
}

START_TEST(threads_may_define_one_name_differently) {
    int biases[] = {1, 3, 4, 6};
    pthread_t threads[LENGTH(biases)];
    for (int i = 0; i < LENGTH(biases); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, cast_with_bias, &biases[i]), 0);
    for (int i = 0; i < LENGTH(biases); i++) {
        void *answer;
        ck_assert(pthread_join(threads[i], &answer) == 0 && answer);
    }
}
END_TEST

START_TEST(ids_are_spelled_out_and_swept) {
    qc_options options = {sizeof options, .definitions = DEFINITIONS};
    qc_lines lines;
    qc_error error;
    ck_assert_int_eq(qc_spell_out("gemm:a=mine,b=e4m3,layout=tile", &options, &lines, NULL), QC_OK);
    ck_assert_str_eq(lines.items[0], "gemm:a=mine:e3m4_ieee_b3,b=e4m3,layout=tile:c%2_r%16_c/2_r/16");
    qc_lines_free(&lines);
    ck_assert_int_eq(qc_sweep("cast:element=*,shape=1", &options, &lines, NULL), QC_OK);
    ck_assert_ptr_nonnull(strstr(lines.items[lines.count - 1], "element=mine:e3m4_ieee_b3,"));
    qc_lines_free(&lines);
    ck_assert_int_eq(qc_spell_out("cast:element=mine:int6", &options, &lines, &error), QC_INVALID);
    options.definitions = "[format mine]";
    ck_assert_int_eq(qc_sweep("cast", &options, &lines, &error), QC_INVALID);
    ck_assert_ptr_nonnull(strstr(error.message, "the definitions: line 1: exponent is missing"));
}
END_TEST

static qc_status tell_what_it_sees(void *state, const qc_call *call, qc_error *reason) {
    (void)state;
    const qc_own_name *own = call->recipe->own_names;
    snprintf(reason->message, sizeof reason->message, "%s %s; %s=%s:%s %s=%s:%s%s", call->out_q->type,
             call->recipe->layout, own[0].key, own[0].name, own[0].definition, own[1].key, own[1].name,
             own[1].definition, own[2].key ? " and more" : "");
    return QC_UNSUPPORTED;
}

static qc_status run_reference(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    return qc_run(call, error);
}

static void expect_verdict(qc_backend backend, qc_verdict verdict, const char *message) {
    const qc_options options = {sizeof options, .definitions = DEFINITIONS};
    qc_tester *tester;
    qc_result *result;
    ck_assert_int_eq(qc_tester_open(&backend, 0, NULL, NULL, &tester, NULL), QC_OK);
    ck_assert_int_eq(
        qc_try(tester, "quantize:recipe=mx,element=mine,layout=tile,shape=3x64", &options, &result, NULL), QC_OK);
    ck_assert_int_eq(result->verdict, verdict);
    EXPECT(!message || strstr(result->reason, message), "%s", result->reason);
    qc_result_free(result);
    qc_tester_close(tester);
}

START_TEST(a_backend_gets_the_names_and_the_definitions) {
    qc_backend backend = {QC_BACKEND_SIZES, .name = "mine", .supports = tell_what_it_sees, .run = run_reference};
    expect_verdict(backend, QC_VERDICT_UNSUPPORTED,
                   "e3m4_ieee_b3 tile; element=mine:e3m4_ieee_b3 layout=tile:c%2_r%16_c/2_r/16");
    backend.supports = NULL;
    expect_verdict(backend, QC_VERDICT_PASS, NULL);
    backend.recipe_size = offsetof(qc_recipe, own_layout);
    expect_verdict(backend, QC_VERDICT_UNSUPPORTED, "newer than the header");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, threads_may_define_one_name_differently);
    tcase_add_test(tests, ids_are_spelled_out_and_swept);
    tcase_add_test(tests, a_backend_gets_the_names_and_the_definitions);
}
