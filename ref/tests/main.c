#include <stdarg.h>
#include <stdio.h>

#include "testing.h"

/* Only a hang should reach this, even under a sanitizer on a busy machine. */
#define TIMEOUT_SECONDS 300

static void **kept;
static size_t kept_count;
static uint64_t random_state;

void *keep(void *memory) {
    EXPECT(memory, "out of memory");
    if ((kept_count & (kept_count + 1)) == 0) {
        void **grown = realloc((void *)kept, (2 * kept_count + 1) * sizeof *kept);
        EXPECT(grown, "out of memory");
        kept = grown;
    }
    kept[kept_count++] = memory;
    return memory;
}

void *scratch(size_t bytes) {
    return keep(calloc(bytes ? bytes : 1, 1));
}

char *printed(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = scratch(size);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

uint32_t random_bits(void) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(random_state >> 32);
}

int random_below(int bound) {
    return (int)((uint64_t)random_bits() * (uint64_t)bound >> 32);
}

static void begin_test(void) {
    random_state = 1;
}

static void end_test(void) {
    while (kept_count > 0)
        free(kept[--kept_count]);
}

int main(int argc, char **argv) {
    (void)argc;
    const char *slash = strrchr(argv[0], '/');
    Suite *suite = suite_create(slash ? slash + 1 : argv[0]);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tests, begin_test, end_test);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    check_set_max_msg_size(1 << 20);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
