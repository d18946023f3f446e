/* `probe` through a plug-in that declares Hopper's accumulator, whatever it has. */
#include "support.h"

#define PROBE "quantcheck probe --threads 1 --backend '" PLANTED_BACKEND "' "

static const struct {
    const char *hidden, *target, *keys, *twin;
} accumulators[] = {
    {"volta 0", "a=f16", "model=volta,L=4,F=23,P=23,promote=0"},
    {"ampere 0", "a=bf16", "model=ampere,L=8,F=24,P=23,promote=0", "from ada"},
    {"ada 0", "a=e4m3", "model=ada,L=16,F=13,P=13,promote=0"},
    {"hopper 128", "a=e4m3", "model=hopper,L=32,F=13,P=13,promote=128"},
    {"hopper 0", "a=f16", "model=hopper,L=16,F=25,P=23,promote=0", "from blackwell"},
    {"blackwell 0", "a=e4m3", "model=blackwell,L=32,F=25,P=23,promote=0"},
    {"hopper-mma-sync 0", "a=e4m3", "model=hopper-mma-sync,promote=0", "from blackwell-mma-sync"},
    {"fma 0", "a=e4m3", "model=fma,promote=0"},
    {"exact 0", "a=e4m3", "model=exact,promote=0"},
    {"hopper 192 8 17 15", "a=e4m3", "model=hopper,L=8,F=17,P=15,promote=192"},
    {"ada 32", "a=e5m2", "model=ada,L=16,F=13,P=13,promote=32"},
};

START_TEST(an_accumulator_is_recovered_as_keys_that_a_case_takes) {
    ck_assert_int_eq(setenv("ACCUMULATOR", accumulators[_i].hidden, 1), 0);
    outcome ran = expect_exit(0, printed(PROBE "gemm:%s", accumulators[_i].target));
    expect_text(ran.out, printed(" %s  (confirmed on ", accumulators[_i].keys));
    expect_text(ran.out, accumulators[_i].twin ? accumulators[_i].twin : "fresh outputs)\n1 passed");
    case_of(printed("gemm:%s,%s,shape=1x1x1", accumulators[_i].target, accumulators[_i].keys));
}
END_TEST

static const struct {
    const char *fault, *target, *found;
    int status;
} others[] = {
    {"ties-away", "cast:element=e2m1", "rounding=nearest-away,overflow=saturate"},
    {"truncates", "cast:element=int8", "rounding=toward-zero,"},
    {"never-saturates", "cast:element=e5m2", "rounding=nearest-even,overflow=nonfinite"},
    {"flushes-results", "cast:element=e4m3", "subnormal results are flushed"},
    {"rule-always-rceil", "quantize:recipe=mx", "rule=rceil"},
    {"rounds-twice", "cast:element=e4m3", "unknown: no known setting", 1},
    {"limit-240", "quantize:recipe=token", " / 240"},
    {"divides-elements", "quantize:recipe=tensor", "block=tensor; "},
    {"divides-elements", "quantize:recipe=block", "out.q = e4m3(in.x / out.scale)"},
    {"float-log2", "quantize:recipe=mx", "unknown: ", 1},
    {"tile-reused-too-soon", "gemm", "unknown: ", 1},
};

START_TEST(what_a_kernel_does_is_found_and_what_fits_nothing_fails) {
    ck_assert_int_eq(setenv("FAULT", others[_i].fault, 1), 0);
    expect_text(expect_exit(others[_i].status, printed(PROBE "%s", others[_i].target)).out, others[_i].found);
}
END_TEST

/* Their sums are exact in most accumulators, so few candidates are ruled out. */
static const struct {
    const char *target, *found, *note;
    int status;
} narrow_formats[] = {
    {"gemm:a=e2m3,model=hopper", " model=hopper,L=32,F=13,P=13,promote=128  (confirmed", "outputs)\n1 passed"},
    {"gemm:a=e2m2_finite_b2,model=hopper", "inconclusive: many accumulators", "hopper with promote=", 2},
    {"gemm:a=e3m2,model=exact", "need at least F=16 and P=18", "among others, blackwell, ", 2},
    {"dot:a=e2m3,model=custom,L=32,F=24,sum_rounding=nearest-even",
     " model=custom,L=32,F=24,P=23,sum_rounding=nearest-even  (confirmed", "outputs)\n1 passed"},
    {"dot:a=e2m2_finite_b2,model=hopper", " model=hopper,L=32,F=13,P=13  (confirmed", "outputs)\n1 passed"},
};

START_TEST(a_narrow_format_shows_what_it_can) {
    outcome ran = expect_exit(
        narrow_formats[_i].status,
        printed("quantcheck probe --threads 1 --seed 1 --backend reference %s", narrow_formats[_i].target));
    expect_text(ran.out, narrow_formats[_i].found);
    expect_text(ran.out, narrow_formats[_i].note);
}
END_TEST

START_TEST(targets_that_it_cannot_measure_are_refused) {
    expect_usage_error(PROBE "swizzle:layout=128x4", "probe takes");
    expect_usage_error(PROBE "cast:shape=4", "chooses the shapes");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, an_accumulator_is_recovered_as_keys_that_a_case_takes, accumulators);
    add_table_test(tests, what_a_kernel_does_is_found_and_what_fits_nothing_fails, others);
    add_table_test(tests, a_narrow_format_shows_what_it_can, narrow_formats);
    tcase_add_test(tests, targets_that_it_cannot_measure_are_refused);
}
