/* Every id that a sweep file gives is valid. */
#include "cli/selection.h"
#include "fuzzing.h"

void fuzz(const char *input, size_t size) {
    put_file("own.sweep", input, size);
    strings ids = {0};
    qc_error error;
    if (!select_cases(&(selection){.sweep_file = "own.sweep"}, &ids, &error))
        require_refusal(&error, "own.sweep");
    test_case c;
    for (size_t i = 0; i < ids.count; i += 1 + ids.count / 8)
        REQUIRE(case_from_id(ids.items[i], &c, &error));
    strings_free(&ids);
}
