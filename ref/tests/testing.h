/* What every test program uses. main.c runs each test in a child, so only tests may use OpenMP: a child hangs in it
 * once its parent has. CK_FORK=no suits a debugger. */
#ifndef TESTING_H
#define TESTING_H

#include <check.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Each test_*.c defines this. */
void add_tests(TCase *tests);

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Runs the test once for each row of the table, with the row's index in _i. */
#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, LENGTH(table))

/* Check's own assertions write to a file each time they pass, which is too slow for loops. */
#define EXPECT(condition, ...) ((condition) ? (void)0 : (ck_abort_msg(__VA_ARGS__), abort()))

/* Memory that lasts as long as the test. `scratch` zeroes it, and `keep` adopts it from malloc. */
void *scratch(size_t bytes) __attribute__((returns_nonnull));
void *keep(void *memory) __attribute__((returns_nonnull));
char *printed(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Every test starts the same sequence. */
uint32_t random_bits(void);
int random_below(int bound);

#endif
