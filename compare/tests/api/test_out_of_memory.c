/* Whichever allocation fails, the call gives QC_FAILED and holds nothing afterwards. */
#include <errno.h>
#include <malloc.h>
#include <quantcheck/engine.h>
#include <stdatomic.h>

#include "testing.h"

#define EARLY_ALLOCATIONS 64 /* each of these fails in turn, and then ever fewer */
#define ALLOWED_GROWTH (256 << 10)

static atomic_long until_failure = -1;

/* The engine allocates through these two, and finds this program's first. */
QC_API void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    return until_failure-- == 0 ? NULL : realloc(ptr, nmemb * size);
}

QC_API int posix_memalign(void **memptr, size_t alignment, size_t size) {
    void *memory = until_failure-- == 0 ? NULL : memalign(alignment, size);
    if (memory)
        *memptr = memory;
    return memory ? 0 : ENOMEM;
}

static int held_blocks;

static qc_status allocate(void *state, size_t bytes, void **memory, qc_error *error) {
    (void)state, (void)error;
    held_blocks++;
    return (*memory = malloc(bytes)) ? QC_OK : QC_FAILED;
}

static void release(void *state, void *memory) {
    (void)state;
    held_blocks--;
    free(memory);
}

static qc_status copy(void *state, void *to, const void *from, size_t bytes, qc_error *error) {
    (void)state, (void)error;
    memcpy(to, from, bytes);
    return QC_OK;
}

static qc_status run_with_other_rounding(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    qc_recipe recipe = *call->recipe;
    recipe.rounding = QC_ROUND_UP;
    qc_call changed = *call;
    changed.recipe = &recipe;
    return qc_run(&changed, error);
}

static qc_status try_a_faulty_backend(void) {
    const qc_backend api = {QC_BACKEND_SIZES,     .name = "mine",     .run = run_with_other_rounding,
                            .allocate = allocate, .release = release, .upload = copy,
                            .download = copy};
    qc_tester *tester;
    qc_result *result;
    EXPECT(qc_tester_open(&api, 0, NULL, NULL, &tester, NULL) == QC_OK, "it does not open");
    qc_status status = qc_try(tester, "quantize:recipe=mx,layout=8x4,shape=8x64", NULL, &result, NULL);
    EXPECT(status != QC_OK || result->explanation->classes.count == 1, "a finding was lost");
    EXPECT(held_blocks == 0, "the backend's memory was kept");
    qc_result_free(result);
    qc_tester_close(tester);
    return status;
}

static qc_status make_and_judge_a_gemm(void) {
    qc_case *c;
    qc_result *result = NULL;
    qc_status status = qc_case_open("gemm:scaling=row,shape=16x16x512", NULL, 0, NULL, &c, NULL);
    status = status == QC_OK ? qc_make_inputs(c, NULL) : status;
    status = status == QC_OK ? qc_make_outputs(c, NULL) : status;
    status = status == QC_OK ? qc_judge(c, &result, NULL) : status;
    EXPECT(status != QC_OK || result->verdict == QC_VERDICT_PASS, "a right result failed");
    qc_result_free(result);
    qc_case_close(c);
    return status;
}

static qc_status expand_a_sweep(void) {
    qc_lines ids;
    qc_status status = qc_sweep("cast:element=*,shape=1/2x3", NULL, &ids, NULL);
    qc_lines_free(&ids);
    return status;
}

static qc_status (*const uses[])(void) = {try_a_faulty_backend, make_and_judge_a_gemm, expand_a_sweep};

START_TEST(each_failed_allocation_is_a_status_and_leaks_nothing) {
    ck_assert_int_eq(uses[_i](), QC_OK);
    size_t before = mallinfo2().uordblks;
    long failures = 0;
    for (long n = 0;; n += 1 + n / EARLY_ALLOCATIONS, failures++) {
        until_failure = n;
        qc_status status = uses[_i]();
        bool one_failed = atomic_exchange(&until_failure, -1) < 0;
        EXPECT(status == (one_failed ? QC_FAILED : QC_OK), "allocation %ld gives the status %d", n, status);
        if (!one_failed)
            break;
    }
    ck_assert_int_gt(failures, EARLY_ALLOCATIONS);
    ck_assert_uint_lt(mallinfo2().uordblks, before + ALLOWED_GROWTH);
}
END_TEST

START_TEST(a_case_beyond_the_callers_limit_is_refused) {
    qc_case *c;
    qc_error error;
    const qc_options options = {sizeof options, .memory_limit = 1 << 20};
    ck_assert_int_eq(qc_case_open("cast:shape=1024x1024", NULL, 0, &options, &c, NULL), QC_OK);
    ck_assert_int_eq(qc_make_inputs(c, &error), QC_INVALID);
    ck_assert_ptr_nonnull(strstr(error.message, "memory"));
    qc_case_close(c);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, each_failed_allocation_is_a_status_and_leaks_nothing, uses);
    tcase_add_test(tests, a_case_beyond_the_callers_limit_is_refused);
}
