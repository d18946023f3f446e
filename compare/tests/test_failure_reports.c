/* What a run makes of its failures: soaking, shrinking, grouping and the map. */
#include <sys/resource.h>

#include "support.h"

#define RUN "quantcheck run --threads 1 --out out --backend '" PLANTED_BACKEND "' "

static void plant(const char *fault) {
    ck_assert_int_eq(setenv("FAULT", fault, 1), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), 0);
}

START_TEST(failures_are_grouped_with_their_pattern_and_shrunk) {
    plant("partial-k-step-skipped");
    outcome ran = expect_exit(1, RUN "'gemm:shape=4/9x16x128/144/192/256/320/384'");
    expect_text(ran.out, "      6  ragged\n");
    expect_text(ran.out, "fails whenever K % 128 != 0\n");
    expect_text(line_after(ran.out, "smallest: "), "shape=1x1x1,");
    const char *page = read_file("out/index.html").bytes;
    expect_text(page, "fails whenever K % 128 != 0");
    expect_text(page, "<rect x=0 y=0 width=16");
}
END_TEST

START_TEST(shrinking_stops_at_the_edge_of_the_fault) {
    plant("live-stride");
    outcome ran = expect_exit(1, RUN "quantize:recipe=mx,layout=cdna4,shape=130x2880");
    expect_text(line_after(ran.out, "smallest: "), "shape=33x1,");
    expect_exit(1, printed(RUN "%s", line_after(ran.out, "smallest: ")));
}
END_TEST

START_TEST(a_crash_is_shrunk_too) {
    plant("crashes");
    expect_text(line_after(expect_exit(1, RUN "cast:element=e2m1,shape=30x37").out, "smallest: "), "shape=1x1,");
}
END_TEST

START_TEST(repeating_finds_a_race_that_two_runs_miss) {
    plant("rare-race");
    expect_exit(0, RUN "gemm:shape=4x16x128");
    outcome ran = expect_exit(1, RUN "gemm:shape=4x16x128 --repeat 30");
    expect_text(ran.out, "run 23 failed");
    expect_text(ran.out, "race: ");
    expect_exit(1, line_after(ran.out, "rerun: "));
}
END_TEST

START_TEST(a_duration_is_shared_among_the_cases) {
    double start = seconds_now();
    expect_exit(0, RUN "cast:shape=4x1..2 --duration 1");
    ck_assert(seconds_now() - start >= 1);
    for (int line = 1; line <= 2; line++)
        ck_assert_int_gt(strtol(result_field("out", line, "runs"), NULL, 10), 2);
}
END_TEST

START_TEST(erf_is_caught_even_where_gelu_may_be_approximate) {
    plant("gelu-by-erf");
    outcome ran =
        expect_exit(1, RUN "gemm:scaling=tensor,epilogue=bias-gelu,activation=approximate,shape=16x32x64");
    expect_text(ran.out, "epilogue: GELU is the erf form");
    expect_text(expect_exit(1, "quantcheck check out/failures").out, "epilogue: GELU is the erf form");
}
END_TEST

START_TEST(an_empty_group_changes_no_other) {
    const char *lists[] = {"128/0/128", "0/128/128", "128/128/0"};
    test_case *plain = case_of("grouped-gemm:model=hopper,group_m=128/128,shape=128x16x32,pattern=ones");
    operands want = solved(plain);
    for (int i = 0; i < LENGTH(lists); i++) {
        operands got =
            solved(case_of(printed("grouped-gemm:model=hopper,group_m=%s,shape=128x16x32,pattern=ones", lists[i])));
        ck_assert_int_eq(tensor_of(&got, "out.d")->cols, 4096);
        ck_assert_mem_eq(tensor_of(&got, "out.d")->data, tensor_of(&want, "out.d")->data, 8192);
    }
    expect_exit(0, RUN "grouped-gemm:group_m=0/0/0,shape=128x16x32");
}
END_TEST

/* The groups of a race that was shipped. M and N are cut down here, and the full level has them whole. */
START_TEST(groups_of_mixed_k_give_equal_bits_on_every_run) {
    expect_exit(0, RUN "grouped-gemm:group_k=128/128/256/256/128/256/256/256,shape=48x64x256 --repeat 10");
    ck_assert_str_eq(result_field("out", 1, "runs"), "10");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, failures_are_grouped_with_their_pattern_and_shrunk);
    tcase_add_test(tests, shrinking_stops_at_the_edge_of_the_fault);
    tcase_add_test(tests, erf_is_caught_even_where_gelu_may_be_approximate);
    tcase_add_test(tests, an_empty_group_changes_no_other);
    tcase_add_test(tests, groups_of_mixed_k_give_equal_bits_on_every_run);
    tcase_add_test(tests, a_crash_is_shrunk_too);
    tcase_add_test(tests, repeating_finds_a_race_that_two_runs_miss);
    tcase_add_test(tests, a_duration_is_shared_among_the_cases);
}
