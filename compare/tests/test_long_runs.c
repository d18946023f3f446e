/* Runs in CI: shards, stopping and resuming, and known failures. The faulty backend spoils shape=3x8 alone. */
#include "support.h"

#define RUN "quantcheck run --backend '" FAULTY_BACKEND "' 'cast:shape=1..5x8' "
#define REBUILD "cp '" FAULTY_BACKEND "' mine.so && echo >>mine.so && "
#define SHARDS "for i in 1 2 3; do " RUN "--shard $i/3 --out $i; done"

static const char *results_in(const char *folder) {
    return expect_exit(0, printed("tail -n +2 %s/results.jsonl | sed 's/,\"saved\":\"[^\"]*\"//'", folder)).out;
}

START_TEST(merged_shards_equal_one_run) {
    expect_exit(1, "export FAULT=bit; " SHARDS "; " RUN "--out whole");
    expect_last_line(expect_exit(1, "quantcheck merge 3 1 2/results.jsonl --out merged"),
                     "4 passed, 1 failed, 0 skipped");
    ck_assert_int_eq(count_of(results_in("whole"), "digest"), 5);
    ck_assert_str_eq(results_in("merged"), results_in("whole"));
}
END_TEST

static const char *const bad_merges[][3] = {
    {":", "1 3", "shard 2/3 is missing"},
    {"cp -r 1 copy", "1 2 3 copy", "doubled"},
    {RUN "--shard 3/3 --seed 1 --out 3", "1 2 3", "its cases differ"},
    {RUN "--shard 3/4 --out 3", "1 2 3", "sharded differently"},
    {RUN "--shard 3/3 --backend reference --out 3", "1 2 3", "its backend is"},
    {"sed -i '1s/\"device\":\"/&other /' 3/results.jsonl", "1 2 3", "its device is"},
    {REBUILD RUN "--shard 3/3 --backend ./mine.so --out 3", "1 2 3", "another plug-in"},
    {RUN "--shard 3/3 --repeat 9 --out 3", "1 2 3", "its --repeat differs"},
    {RUN "--out 3", "1 2 3", "not made with --shard"},
    {"truncate -s -9 2/results.jsonl", "1 2 3", "incomplete"},
    {"sed -i '2p;3d' 2/results.jsonl", "1 2 3", "each case once"},
    {":", "1 2 3 --out 2", "holds a shard"},
};

START_TEST(merge_refuses) {
    expect_exit(0, printed("%s; %s", SHARDS, bad_merges[_i][0]));
    expect_usage_error(printed("quantcheck merge --out merged %s", bad_merges[_i][1]), bad_merges[_i][2]);
    ck_assert(!path_exists("merged"));
}
END_TEST

static void expect_incomplete_then_resumed(void) {
    expect_text(read_file("out/index.html").bytes, "<h1>Incomplete");
    expect_text(read_file("out/junit.xml").bytes, "errors=\"1\"");
    expect_exit(1, "quantcheck diff whole out");
    outcome ran = expect_exit(0, RUN "--out out --resume");
    expect_text(ran.out, "resuming after 2 results\n3 cases");
    expect_last_line(ran, "5 passed, 0 failed, 0 skipped");
    ck_assert_str_eq(results_in("out"), results_in("whole"));
    expect_text(read_file("out/index.html").bytes, "<h1>Passed");
}

static const struct {
    const char *name;
    int status;
} signals[] = {{"INT", 2}, {"TERM", 2}, {"KILL", 128 + 9}};

START_TEST(a_stopped_run_is_incomplete_and_goes_on) {
    expect_exit(0, RUN "--out whole && cp -r whole out && rm out/results.jsonl");
    expect_exit(signals[_i].status,
                printed("FAULT=hang %s --out out & until grep -qs shape=2x8 out/results.jsonl; do "
                        "sleep 0.02; done; kill -%s $!; wait $!",
                        RUN, signals[_i].name));
    expect_incomplete_then_resumed();
}
END_TEST

START_TEST(a_full_disk_is_never_green) {
    const char *many = "quantcheck run --backend reference 'cast:shape=1..90x8' --out out";
    outcome ran = expect_exit(2, printed("ulimit -f 16; %s", many));
    expect_text(ran.err, "results.jsonl: cannot write it");
    expect_text(read_file("out/index.html").bytes, "<h1>Incomplete");
    expect_text(read_file("out/junit.xml").bytes, "errors=\"1\"");
    ran = expect_exit(0, printed("%s --resume", many));
    ck_assert_int_gt(strtol(line_after(ran.out, "resuming after "), NULL, 10), 10);
    expect_last_line(ran, "90 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(resume_keeps_failures_and_refuses_another_run) {
    expect_exit(1, "FAULT=bit " RUN "--out out --resume");
    contents before = read_file("out/results.jsonl");
    expect_usage_error(RUN "--out out --resume --seed 1", "its cases differ");
    ck_assert_str_eq(read_file("out/results.jsonl").bytes, before.bytes);
    expect_last_line(expect_exit(1, RUN "--out out --resume"), "4 passed, 1 failed, 0 skipped");
    expect_exit(0, "ls out/failures/*.safetensors");
}
END_TEST

START_TEST(resume_needs_the_same_plugin_and_effort) {
    expect_exit(0, RUN "--out out");
    expect_usage_error(RUN "--out out --resume --repeat 50", "its --repeat differs");
    expect_usage_error(RUN "--out out --resume --duration 0.1", "its --duration differs");
    expect_usage_error(REBUILD RUN "--out out --resume --backend ./mine.so", "another build");
    outcome moved =
        expect_exit(0, "cp '" FAULTY_BACKEND "' same.so && " RUN "--out out --resume --backend ./same.so");
    expect_text(moved.out, "resuming after 5 results");
}
END_TEST

static const char *const known_files[] = {
    "*shape=3x8,* the third row <b>\n",
    "\xEF\xBB\xBF# ours\r\n\r\n  *SHAPE=3X8,*\t# the third row <b>\r\n",
    "'cast:shape=3x8,element=e4m3' the third row <b>",
};

START_TEST(a_known_failure_is_excused_until_it_passes) {
    write_string("known", known_files[_i]);
    outcome ran = expect_exit(0, "FAULT=bit " RUN "--known-failures known --out out");
    expect_text(ran.out, "still fail, counted as skipped: 1");
    expect_last_line(ran, "4 passed, 0 failed, 1 skipped");
    expect_text(read_file("out/junit.xml").bytes,
                "<skipped message=\"wrong: known failure (the third row &#60;b&#62;)");
    ck_assert_str_eq(result_field("out", 3, "verdict"), "wrong");

    expect_text(expect_exit(0, RUN "--known-failures known --out out").out, "NOW PASSES cast:");
    expect_text(read_file("out/index.html").bytes, "now passes");
}
END_TEST

START_TEST(a_known_failure_needs_a_reason_and_excuses_nothing_else) {
    write_string("known", "\n*shape=3x8*\n");
    expect_usage_error(RUN "--known-failures known --out out", "known: line 2");
    write_string("known", "shape=3 a part of an id\n");
    expect_text(expect_exit(1, "FAULT=bit " RUN "--known-failures known --out out").out, "matches no case");
}
END_TEST

START_TEST(a_known_failure_can_name_its_verdicts) {
    write_string("known", "*shape=3x8* [wrong, Error] the third row\n");
    expect_exit(0, "FAULT=bit " RUN "--known-failures known --out wrong");
    expect_exit(0, "FAULT=error " RUN "--known-failures known --out error");
    expect_text(expect_exit(1, "FAULT=crash " RUN "--known-failures known --out crash").out, "but not in this way");
    write_string("known", "*shape=3x8* [BUG-12] the third row\n");
    expect_text(expect_exit(0, "FAULT=crash " RUN "--known-failures known --out crash").out, "crash or hang: 1");
    expect_text(expect_exit(1, "quantcheck diff wrong crash").out, "(was wrong)");
}
END_TEST

static const struct {
    const char *command;
    int status;
    const char *words;
} forks[] = {
    {"FAULT=fork-crash " RUN "--timeout 20", 1, "killed by signal 11"},
    {"FAULT=fork-hang " RUN "--timeout 0.5", 1, "TIMEOUT"},
    {"FAULT=fork " RUN, 0, "5 passed"},
    {"FAULT=fork-hang " RUN "& until test -e daemon; do sleep 0.02; done; kill -KILL $!; "
     "while test -e /proc/$(cat daemon); do sleep 0.02; done",
     0, "5 cases"},
};

START_TEST(a_backends_own_processes_end_with_it) {
    expect_text(expect_exit(forks[_i].status, forks[_i].command).out, forks[_i].words);
    ck_assert(!path_exists(printed("/proc/%s", read_file("daemon").bytes)));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, merged_shards_equal_one_run);
    add_table_test(tests, merge_refuses, bad_merges);
    add_table_test(tests, a_stopped_run_is_incomplete_and_goes_on, signals);
    tcase_add_test(tests, a_full_disk_is_never_green);
    tcase_add_test(tests, resume_keeps_failures_and_refuses_another_run);
    tcase_add_test(tests, resume_needs_the_same_plugin_and_effort);
    tcase_add_test(tests, a_known_failure_can_name_its_verdicts);
    add_table_test(tests, a_backends_own_processes_end_with_it, forks);
    add_table_test(tests, a_known_failure_is_excused_until_it_passes, known_files);
    tcase_add_test(tests, a_known_failure_needs_a_reason_and_excuses_nothing_else);
}
