/* The smoke level catches each fault in faults/, and `explain` never gives one a class that does not fit it.
 * Each runs on a few of the level's cases, or with WHOLE_SMOKE_LEVEL set on all that have its op. */
#include <stdio.h>
#include <sys/resource.h>

#include "faults/faults.h"
#include "files/results.h"
#include "support.h"

static int count_faults(void) {
    size_t count = 0;
    while (fault_at(count))
        count++;
    return (int)count;
}

static bool fits(const fault *planted, const char *word) {
    return strstr(printed(" %s ", planted->fits), printed(" %s ", word)) != NULL;
}

START_TEST(a_fault_is_caught_and_named_rightly) {
    const fault *planted = fault_at((size_t)_i);
    ck_assert_int_eq(setenv("FAULT", planted->name, 1), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), 0);
    bool whole = getenv("WHOLE_SMOKE_LEVEL");
    expect_exit(1, printed("quantcheck run --level smoke --backend '" PLANTED_BACKEND "' --out out --threads 1 "
                           "--timeout %d --filter '%s:%s'",
                           fits(planted, "timeout") ? 1 : 60, planted->op, whole ? "*" : planted->filter));
    results run;
    qc_error error;
    EXPECT(results_load("out", &run, &error), "%s", error.message);
    int failed = 0;
    int named = 0;
    for (size_t i = 0; i < json_array_size(run.lines); i++) {
        const json_t *result = json_array_get(run.lines, i);
        const json_t *found = json_object_get(result, "explanation");
        const json_t *classes = json_object_get(found, "classes");
        failed += is_failure(verdict_of(result));
        named += classes || fits(planted, get_string(result, "verdict"));
        for (size_t n = 0; n < json_array_size(classes); n++)
            EXPECT(fits(planted, json_string_value(json_array_get(classes, n))), "%s is not %s: %s, in %s",
                   planted->name, json_string_value(json_array_get(classes, n)), get_string(found, "cause"),
                   get_string(result, "case"));
    }
    results_free(&run);
    printf("%-28s %4d cases fail, %4d named %s\n", planted->name, failed, named, planted->fits);
    EXPECT(named > 0, "%s is caught, but never named", planted->name);
}
END_TEST

START_TEST(every_class_has_a_fault) {
    strings classes =
        split("scale-use padding scale-rule index-overflow layout ragged special subnormal rounding fnuz race "
              "empty-group overflow operation-order accumulation nibble-order epilogue out-of-bounds crash timeout",
              ' ');
    for (size_t i = 0; i < classes.count; i++) {
        size_t n = 0;
        while (fault_at(n) && !same(fault_at(n)->fits, classes.items[i]))
            n++;
        EXPECT(fault_at(n), "no fault is %s alone", classes.items[i]);
    }
    strings_free(&classes);
    ck_assert_int_ge(count_faults(), 40);
}
END_TEST

START_TEST(with_no_fault_the_backend_passes) {
    expect_exit(0, "quantcheck run --backend '" PLANTED_BACKEND
                   "' --out out --threads 1 --filter '*16x128x272*' --filter '*9x131*'");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_loop_test(tests, a_fault_is_caught_and_named_rightly, 0, count_faults());
    tcase_add_test(tests, every_class_has_a_fault);
    tcase_add_test(tests, with_no_fault_the_backend_passes);
}
