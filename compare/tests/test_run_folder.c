/* A run's folder never shows an earlier run's green, nor two runs at once. */
#include "support.h"

#define RUN "quantcheck run --backend '" FAULTY_BACKEND "' 'cast:shape=1..5x8' "

static const char *const false_starts[] = {
    RUN "--out out --backend ./absent.so",
    RUN "--out out cast:element=e9m9",
    RUN "--lvl full --out out",
    RUN "--out out --known-failures absent",
    RUN "--out out --resume --seed 1",
    RUN "--out out --shard 9/9",
    "ulimit -f 0; " RUN "--out out",
    "quantcheck bench --backend ./absent.so --out out",
    "quantcheck accuracy absent.safetensors --out out",
    "quantcheck merge baseline --out out",
    "quantcheck merge --out out",
};

START_TEST(a_run_that_cannot_start_leaves_nothing_green_and_loses_nothing) {
    expect_exit(0, RUN "--out out && cp -r out baseline");
    expect_exit(2, false_starts[_i]);
    expect_exit(0, "test ! -e out/junit.xml || grep 'errors=\"1\"' out/junit.xml");
    expect_exit(0, "test ! -e out/index.html || grep '<h1>Did not start' out/index.html");
    expect_usage_error("quantcheck diff baseline out", "did not start");
    expect_usage_error("quantcheck diff baseline out/results.jsonl", "did not start");
    expect_usage_error("quantcheck report out", "did not start");

    expect_text(expect_exit(0, RUN "--out out --resume").out, "resuming after 5 results");
    expect_exit(0, "quantcheck diff baseline out");
    ck_assert_str_eq(expect_exit(0, "ls out").out, "index.html\njunit.xml\nresults.jsonl\n");
}
END_TEST

START_TEST(the_reports_say_why_and_the_earlier_results_step_aside) {
    expect_exit(2, RUN "--out out && cp out/results.jsonl before && " RUN "--out out --backend './<b>.so'");
    expect_text(read_file("out/junit.xml").bytes, "did not start: ./&#60;b&#62;.so");
    expect_exit(0, "test ! -e out/results.jsonl && cmp before out/results.previous.jsonl");
    expect_exit(0, RUN "--out out && test ! -e out/results.previous.jsonl");
}
END_TEST

START_TEST(a_second_run_into_a_busy_folder_is_refused) {
    outcome ran = expect_exit(0, printed("FAULT=hang %s --out out & until grep -qs shape=2x8 out/results.jsonl; do "
                                         "sleep 0.02; done; cp -r out before; %s --out out; status=$?; "
                                         "quantcheck merge before --out out; diff -r before out; changed=$?; "
                                         "kill $!; wait; test $status$changed = 20",
                                         RUN, RUN));
    ck_assert_int_eq(count_of(ran.err, "another run is writing"), 2);
    expect_exit(0, RUN "--out out");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_run_that_cannot_start_leaves_nothing_green_and_loses_nothing, false_starts);
    tcase_add_test(tests, the_reports_say_why_and_the_earlier_results_step_aside);
    tcase_add_test(tests, a_second_run_into_a_busy_folder_is_refused);
}
