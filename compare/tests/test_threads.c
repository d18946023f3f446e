/* What OpenMP is told, as its own report and a container's files show it. */
#include "support.h"
#include "system/threads.h"

#define UNSET "unset OMP_WAIT_POLICY GOMP_SPINCOUNT KMP_BLOCKTIME; export OMP_DISPLAY_ENV=verbose; "
#define RUN "quantcheck run --backend cpu cast:shape=4 2>&1 | grep -E 'GOMP_SPINCOUNT|KMP_BLOCKTIME ?=' | tail -n 1"

START_TEST(threads_spin_briefly_unless_the_user_chooses) {
    const char *ours = expect_exit(0, UNSET RUN).out;
    EXPECT(strstr(ours, "GOMP_SPINCOUNT = '1000'") || strstr(ours, "KMP_BLOCKTIME='0"), "%s", ours);
    expect_text(expect_exit(0, UNSET "GOMP_SPINCOUNT=77 KMP_BLOCKTIME=77 " RUN).out, "'77");
    ck_assert_str_ne(expect_exit(0, UNSET "OMP_WAIT_POLICY=active " RUN).out, ours);
}
END_TEST

START_TEST(a_containers_quota_gives_its_cores) {
    ck_assert_int_eq(cores_of_quota("."), 0);
    write_string("cpu.max", "max 100000\n");
    ck_assert_int_eq(cores_of_quota("."), 0);
    write_string("cpu.max", "250000 100000\n");
    ck_assert_int_eq(cores_of_quota("."), 3);
    expect_exit(0, "rm cpu.max; mkdir cpu; echo 100000 >cpu/cpu.cfs_period_us; echo -1 >cpu/cpu.cfs_quota_us");
    ck_assert_int_eq(cores_of_quota("."), 0);
    write_string("cpu/cpu.cfs_quota_us", "200000\n");
    ck_assert_int_eq(cores_of_quota("."), 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, threads_spin_briefly_unless_the_user_chooses);
    tcase_add_test(tests, a_containers_quota_gives_its_cores);
}
