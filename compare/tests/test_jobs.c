/* Several cases at once. The faulty backend spoils shape=3x8 alone. */
#include "support.h"
#include "worker/schedule.h"

#define FAULTY "quantcheck run --backend '" FAULTY_BACKEND "' "
#define RUN FAULTY "'cast:shape=1..9x8' "
#define CROWDED "quantcheck run --backend '" CROWDED_BACKEND "' 'cast:shape=1..9x8' "
#define MIXED                                                                                                      \
    "'quantize:recipe=mx|nvfp4|token,shape=1..9/300x256,pattern=normal|ties' "                                     \
    "'gemm:a=e4m3,scaling=none|block128,shape=1/40x128x256' 'cast:input=bf16,shape=64x256,pattern=every-value' "

static const char *results_in(const char *folder) {
    return expect_exit(0, printed("tail -n +2 %s/results.jsonl | sed -E 's/\"(saved|seconds)\":[^,]*,//'", folder))
        .out;
}

static const char *const job_options[] = {"--jobs 2", "--jobs 7", "--threads 3"};

START_TEST(any_number_of_jobs_gives_the_same_results) {
    expect_exit(0, "quantcheck run --backend cpu --jobs 1 --out one " MIXED);
    expect_exit(0, printed("quantcheck run --backend cpu %s --out many " MIXED, job_options[_i]));
    ck_assert_int_ge(count_of(results_in("one"), "digest"), 64);
    ck_assert_str_eq(results_in("many"), results_in("one"));
}
END_TEST

static const char *const faults[][2] = {
    {"crash", "crash"}, {"hang", "timeout"}, {"error", "error"}, {"bit", "wrong"}, {"overrun", "wrong"}};

START_TEST(a_fault_among_others_costs_its_own_case) {
    for (int jobs = 1; jobs <= 4; jobs += 3)
        expect_last_line(
            expect_exit(1, printed("FAULT=%s " RUN "--timeout 1 --jobs %d --out %d", faults[_i][0], jobs, jobs)),
            "8 passed, 1 failed, 0 skipped");
    ck_assert_str_eq(result_field("4", 3, "verdict"), faults[_i][1]);
    ck_assert_str_eq(results_in("4"), results_in("1"));
}
END_TEST

START_TEST(an_interrupt_keeps_what_ended_behind_a_hang) {
    expect_exit(0, RUN "--out whole");
    /* The ninth case begins only after the eighth has been heard. */
    outcome ran =
        expect_exit(2, "FAULT=hang CALLS=calls " RUN "--jobs 2 --out out & until grep -qs 'rows=9' calls; "
                       "do sleep 0.02; done; kill -INT $!; wait $!");
    expect_text(ran.err, "the run is incomplete");
    expect_exit(0, "for pid in $(cut -d' ' -f1 calls); do test ! -e /proc/$pid || exit 1; done");
    expect_text(results_in("out"), "shape=8x8");
    ck_assert_int_eq(count_of(results_in("out"), "shape=3x8"), 0);
    expect_last_line(expect_exit(0, RUN "--jobs 3 --out out --resume"), "9 passed, 0 failed, 0 skipped");
    expect_exit(0, "quantcheck diff whole out");
}
END_TEST

START_TEST(a_plugin_has_one_process_unless_asked) {
    expect_exit(0, "CALLS=calls " FAULTY "--threads 4 'cast:shape=1..400x8'");
    ck_assert_str_eq(expect_exit(0, "cut -d' ' -f1 calls | sort -u | wc -l").out, "1\n");
    expect_usage_error("quantcheck bench --jobs 2", "--jobs");
}
END_TEST

START_TEST(a_worker_that_cannot_start_costs_no_case) {
    outcome ran = expect_exit(0, "FAULT=exclusive " FAULTY "--jobs 3 'cast:shape=1..9x8' --duration 0.5");
    expect_last_line(ran, "9 passed, 0 failed, 0 skipped");
    ck_assert_int_eq(count_of(ran.err, "did not start: the device is taken"), 1);
}
END_TEST

START_TEST(a_backend_that_never_starts_again_fails_the_rest) {
    expect_exit(1, "FAULT=crash-for-good " RUN "--jobs 1 --out out");
    ck_assert_str_eq(result_field("out", 3, "verdict"), "crash");
    expect_text(result_field("out", 9, "reason"), "did not start again: the device is gone");
}
END_TEST

START_TEST(a_case_that_finds_no_memory_runs_again_alone) {
    expect_last_line(expect_exit(0, CROWDED "--jobs 1"), "8 passed, 0 failed, 1 skipped");
    expect_last_line(expect_exit(0, "rm refused; " CROWDED "--jobs 3"), "9 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(workers_together_keep_to_the_limit_on_saved_failures) {
    expect_exit(1, "FAULT=bit " FAULTY "--jobs 6 'cast:shape=3x8,seed=1..230' --out out");
    ck_assert_str_eq(expect_exit(0, "ls out/failures | wc -l").out, "200\n");
}
END_TEST

static task *start_next(schedule *s, bool is_lead) {
    task *t = schedule_next(s, is_lead);
    if (!t || !schedule_has_room(s, t))
        return NULL;
    schedule_start(s, t);
    return t;
}

START_TEST(large_tasks_go_to_one_worker) {
    ck_assert_int_eq(size_task(1e6, 1e6, 16e9, 16), FOR_ANY_WORKER);
    ck_assert_int_eq(size_task(3e8, 3e8, 16e9, 16), FOR_THE_LEAD);
    ck_assert_int_eq(size_task(1e6, 1e11, 16e9, 16), FOR_THE_LEAD);
    ck_assert_int_eq(size_task(9e9, 9e9, 16e9, 16), FOR_THE_LEAD_ALONE);

    task tasks[] = {{1, FOR_THE_LEAD}, {1, FOR_ANY_WORKER}, {1, FOR_THE_LEAD_ALONE}, {1, FOR_ANY_WORKER}};
    schedule s = schedule_tasks(tasks, COUNT_OF(tasks), 4, 4, true);
    ck_assert_ptr_eq(start_next(&s, false), &tasks[1]);
    ck_assert_ptr_null(start_next(&s, false));
    ck_assert_ptr_eq(start_next(&s, true), &tasks[0]);
    schedule_finish(&s, &tasks[0]);
    ck_assert_ptr_null(start_next(&s, true));
    schedule_finish(&s, &tasks[1]);
    ck_assert_ptr_eq(start_next(&s, true), &tasks[2]);
    ck_assert_int_eq(tasks[2].threads, 4);
    ck_assert_ptr_null(start_next(&s, false));
    schedule_finish(&s, &tasks[2]);
    ck_assert_ptr_eq(start_next(&s, false), &tasks[3]);
}
END_TEST

START_TEST(threads_follow_the_share_of_the_work) {
    task tasks[100] = {{0}};
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i].work = i == 1 ? 1000 : 1;
    schedule s = schedule_tasks(tasks, COUNT_OF(tasks), 8, 8, false);
    ck_assert_int_eq(start_next(&s, true)->threads, 1);
    ck_assert_int_eq(start_next(&s, false)->threads, 8);
    ck_assert_ptr_null(start_next(&s, false));
    schedule_finish(&s, &tasks[1]);
    ck_assert_int_eq(start_next(&s, false)->threads, 1);

    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i] = (task){1};
    s = schedule_tasks(tasks, COUNT_OF(tasks), 8, 5, false);
    for (int i = 0; i < 5; i++)
        ck_assert_ptr_nonnull(start_next(&s, i == 0));
    ck_assert_int_eq(s.busy_threads, 8);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, any_number_of_jobs_gives_the_same_results, job_options);
    add_table_test(tests, a_fault_among_others_costs_its_own_case, faults);
    tcase_add_test(tests, an_interrupt_keeps_what_ended_behind_a_hang);
    tcase_add_test(tests, a_plugin_has_one_process_unless_asked);
    tcase_add_test(tests, a_worker_that_cannot_start_costs_no_case);
    tcase_add_test(tests, a_backend_that_never_starts_again_fails_the_rest);
    tcase_add_test(tests, a_case_that_finds_no_memory_runs_again_alone);
    tcase_add_test(tests, workers_together_keep_to_the_limit_on_saved_failures);
    tcase_add_test(tests, large_tasks_go_to_one_worker);
    tcase_add_test(tests, threads_follow_the_share_of_the_work);
}
