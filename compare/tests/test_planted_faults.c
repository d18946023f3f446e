/* The harness catches what faulty_backend.c plants, and says enough to act on. */
#include <sys/resource.h>

#include "support.h"

#define BACKEND "--backend '" FAULTY_BACKEND "' "
#define RUN "quantcheck run " BACKEND "--out out "
#define ONES "quantize:recipe=mx,pattern=ones"

static void plant(const char *fault) {
    ck_assert_int_eq(setenv("FAULT", fault, 1), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), 0);
}

static const struct {
    const char *fault, *keys, *verdict, *detail;
    bool in_outputs;
} faults[] = {
    {"bit", "", "wrong",
     "out.q: 1 of 192 elements differ\n    [1,2]  input 0x3F80 (1)  wanted 0x78 (256)  got 0x79 (288)\n", true},
    {"unwritten", "", "wrong", "[1,2]  input 0x3F80 (1)  wanted 0x78 (256)  got 0xA5", true},
    {"padding", ",layout=128x4", "wrong", "add padding=any", true},
    {"overrun", "", "wrong", "guard after the last row"},
    {"underrun", "", "wrong", "guard before out.q"},
    {"gap", ",out_stride=+16", "wrong", "gap after row 0 of out.q"},
    {"input", "", "wrong", "in.x was changed"},
    {"error", "", "error", "the device is on fire"},
    {"crash", "", "crash", "Segmentation fault"},
    {"hang", "", "timeout", "1 s"},
};

START_TEST(a_fault_fails_its_own_case_and_no_other) {
    plant(faults[_i].fault);
    const char *timeout = same(faults[_i].fault, "hang") ? " --timeout 1" : "";
    outcome ran = expect_exit(1, printed(RUN "'" ONES "%s,shape=2..4x64'%s", faults[_i].keys, timeout));
    expect_last_line(ran, "2 passed, 1 failed, 0 skipped");
    expect_text(ran.out, faults[_i].detail);
    ck_assert_str_eq(result_field("out", 2, "verdict"), faults[_i].verdict);
    bool wrong = same(faults[_i].verdict, "wrong");
    expect_text(read_file("out/junit.xml").bytes,
                wrong ? "failures=\"1\" errors=\"0\"" : "failures=\"0\" errors=\"1\"");
    expect_text(read_file("out/index.html").bytes, result_field("out", 2, "case"));

    const char *rerun = printed("%s%s", line_after(ran.out, "rerun: "), timeout);
    outcome again = expect_exit(1, rerun);
    expect_last_line(again, "0 passed, 1 failed, 0 skipped");
    expect_text(again.out, faults[_i].detail);
    if (wrong) {
        const char *saved = line_after(ran.out, "saved: ");
        if (faults[_i].in_outputs)
            expect_text(expect_exit(1, printed("quantcheck check %s", saved)).out, faults[_i].detail);
        else
            expect_text(expect_exit(1, printed("quantcheck check " BACKEND "%s", saved)).out, faults[_i].detail);
    }
    plant("none");
    expect_last_line(expect_exit(0, rerun), "1 passed, 0 failed, 0 skipped");
}
END_TEST

/* Large operands travel apart from their guards. */
static const struct {
    const char *fault, *detail;
} bulky_faults[] = {
    {"unwritten", "[1,2]  input 0x3F80 (1)  wanted 0x78 (256)  got 0xA5"},
    {"overrun", "guard after the last row"},
    {"underrun", "guard before out.q"},
    {"input", "in.x was changed"},
};

START_TEST(a_fault_in_a_large_tensor_is_caught) {
    plant(bulky_faults[_i].fault);
    outcome ran = expect_exit(1, RUN "'" ONES ",shape=2..3x524288'");
    expect_last_line(ran, "1 passed, 1 failed, 0 skipped");
    expect_text(ran.out, bulky_faults[_i].detail);
}
END_TEST

START_TEST(an_unwritten_output_is_caught_even_where_the_poison_is_right) {
    /* -0.203125 has the code 0xA5, which is the first poison. */
    float x[12] = {[6] = -0.203125F};
    write_raw_npy("x.npy", 1, "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }", x, sizeof x);
    plant("unwritten");
    outcome ran = expect_exit(1, RUN "cast:element=e4m3 --input x.npy");
    expect_text(ran.out, "wanted 0xA5");
    expect_text(expect_exit(1, line_after(ran.out, "rerun: ")).out, "wanted 0xA5");
}
END_TEST

START_TEST(declared_padding_may_hold_anything) {
    plant("padding");
    expect_last_line(expect_exit(0, RUN ONES ",layout=128x4,padding=any,shape=3x64"),
                     "1 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(unsupported_cases_are_skipped_and_alone_are_no_pass) {
    plant("unsupported");
    expect_last_line(expect_exit(0, RUN "'" ONES ",shape=2..3x64'"), "1 passed, 0 failed, 1 skipped");
    ck_assert_str_eq(result_field("out", 2, "verdict"), "unsupported");
    ck_assert_str_eq(result_field("out", 2, "reason"), "three rows are too many");
    expect_usage_error(RUN ONES ",shape=3x64", "nothing ran");
}
END_TEST

/* The fault needs a chunk that starts with 0xC000, which is 16 x 3 x 1024. */
START_TEST(one_wrong_chunk_fails_an_exhaustive_case) {
    plant("rare-bit");
    outcome ran = expect_exit(1, RUN "cast:element=e4m3,input=bf16,shape=3x1024,pattern=every-value");
    expect_text(ran.out, "1 of 22 chunks");
    expect_text(line_after(ran.out, "rerun: "), "chunk=16");
    expect_text(expect_exit(1, line_after(ran.out, "rerun: ")).out, "[1,2]  input 0xC402");
    expect_text(expect_exit(1, printed("quantcheck check %s", line_after(ran.out, "saved: "))).out, "input 0xC402");
}
END_TEST

START_TEST(bench_checks_before_it_times) {
    plant("bit");
    expect_last_line(expect_exit(1, "quantcheck bench " BACKEND "--out out " ONES ",shape=3x64"),
                     "0 passed, 1 failed, 0 skipped");
    ck_assert_int_eq(count_of(read_file("out/results.jsonl").bytes, "\"seconds\""), 0);
}
END_TEST

START_TEST(only_a_peer_that_is_right_is_timed) {
    plant("bit");
    expect_exit(0, "quantcheck bench --backend cpu --peer '" FAULTY_BACKEND "' --out out " ONES ",shape=2/3x64");
    ck_assert_int_eq(count_of(read_file("out/results.jsonl").bytes, "\"seconds\""), 2);
    ck_assert_int_eq(count_of(read_file("out/results.jsonl").bytes, "\"peer_seconds\""), 1);
}
END_TEST

START_TEST(a_new_run_removes_old_failures_and_keeps_foreign_files) {
    plant("bit");
    const char *saved = line_after(expect_exit(1, RUN ONES ",shape=3x64").out, "saved: ");
    write_string("out/failures/mine.safetensors", "mine");
    ck_assert(path_exists(saved));
    expect_exit(0, RUN ONES ",shape=2x64");
    ck_assert(!path_exists(saved) && path_exists("out/failures/mine.safetensors"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_fault_fails_its_own_case_and_no_other, faults);
    add_table_test(tests, a_fault_in_a_large_tensor_is_caught, bulky_faults);
    tcase_add_test(tests, an_unwritten_output_is_caught_even_where_the_poison_is_right);
    tcase_add_test(tests, declared_padding_may_hold_anything);
    tcase_add_test(tests, unsupported_cases_are_skipped_and_alone_are_no_pass);
    tcase_add_test(tests, one_wrong_chunk_fails_an_exhaustive_case);
    tcase_add_test(tests, bench_checks_before_it_times);
    tcase_add_test(tests, only_a_peer_that_is_right_is_timed);
    tcase_add_test(tests, a_new_run_removes_old_failures_and_keeps_foreign_files);
}
