/* The sweeps for signing off a unit: they close its bins, and they catch chips with one fault each. */
#include "support.h"

#define SWEEP(name) " --threads 1 --sweep '" FIXTURES "/../docs/examples/sign-off/" name ".sweep' "
#define RUN_CHIP "quantcheck run --backend '" DATAPATH_BACKEND "' "

static const char *const sweeps[] = {SWEEP("e4m3"), SWEEP("mxfp8")};

START_TEST(a_sweep_closes_its_bins_in_few_transactions) {
    outcome ran =
        expect_exit(0, printed("quantcheck export --coverage --inputs-only --out vectors %s", sweeps[_i]));
    expect_text(ran.out, ", with 0 holes\n");
    long transactions = 0;
    for (const char *at = ran.out; (at = strstr(at, " bins in ")); at++) {
        char *rest;
        transactions += 1000 * (strtol(at + strlen(" bins in "), &rest, 10) + 1);
        ck_assert_int_eq(*rest, ',');
    }
    ck_assert(count_of(ran.out, " bins in ") == 2 && transactions < 100000);
    expect_text(read_file("vectors/index.html").bytes, "alignment shift of c");
}
END_TEST

static const struct {
    const char *chip;
    int sweep;
} faults[] = {{"cut flushes", 0}, {"cut ties-away", 0}, {"cut narrow", 1}, {"cut ignores-nan-scales", 1}};

START_TEST(a_planted_chip_fails_and_earns_no_coverage) {
    ck_assert_int_eq(setenv("CHIP", faults[_i].chip, 1), 0);
    outcome ran = expect_exit(1, printed(RUN_CHIP "--coverage %s", sweeps[faults[_i].sweep]));
    expect_text(ran.out, "0 passed, 1 failed");
    ck_assert_int_eq(count_of(ran.out, "bins"), 0);
}
END_TEST

START_TEST(a_sound_chip_passes_with_its_bins_closed) {
    ck_assert_int_eq(setenv("CHIP", "cut", 1), 0);
    expect_text(expect_exit(0, printed(RUN_CHIP "--coverage %s", sweeps[_i])).out, ", with 0 holes\n");
}
END_TEST

START_TEST(holes_are_named) {
    outcome ran =
        expect_exit(0, "quantcheck run --backend cpu --coverage --out out swizzle:layout=128x4,shape=2x2 "
                       "cast:element=e2m1,shape=2x8,pattern=ones gemm:model=hopper,shape=2x3x32,pattern=ones");
    expect_text(ran.out, "cases that have no bins: 1");
    expect_text(ran.out, "holes in 'codes of out.q': 00, 01, 03, 04, 05, 06 and 9 more");
    expect_text(ran.out, "holes in 'alignment shift of a product': 1, 2,");
    expect_text(ran.out, "holes in 'NaN from': a, b\n");
    expect_text(read_file("out/index.html").bytes, "<td class=unsure>+0, -0, subnormal, NaN, +Inf, -Inf</td>");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_sweep_closes_its_bins_in_few_transactions, sweeps);
    add_table_test(tests, a_planted_chip_fails_and_earns_no_coverage, faults);
    add_table_test(tests, a_sound_chip_passes_with_its_bins_closed, sweeps);
    tcase_add_test(tests, holes_are_named);
}
