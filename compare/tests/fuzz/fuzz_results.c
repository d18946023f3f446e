/* results.jsonl, as `report`, `diff` and `merge` take it. What follows a '~' is the other run, or a peer's timings.
 */
#include "accuracy/report.h"
#include "cli/reports.h"
#include "fuzzing.h"
#include "regression/diff.h"
#include "regression/plan.h"

static bool load(const char *path, const char *input, size_t size, results *run) {
    put_file(path, input, size);
    qc_error error;
    bool loaded = results_load(path, run, &error);
    if (!loaded)
        require_refusal(&error, path);
    return loaded;
}

static void compare_and_merge(const results runs[2]) {
    run_diff found = diff_runs(&runs[0], &runs[1], 0);
    text words = {0};
    diff_as_text(&found, SIZE_MAX, &words);
    diff_as_markdown(&found, SIZE_MAX, &words);
    describe_accuracy(&runs[0], true, &words);
    text_free(&words);
    diff_free(&found);
    results merged = {0};
    plan_merge(runs, &(strings){(char *[]){"first", "second"}, 2}, &merged, &(qc_error){0});
    results_free(&merged);
}

void fuzz(const char *input, size_t size) {
    /* With no gnuplot to be found, the plots' data are made and not drawn. */
    setenv("PATH", ".", 1);
    size_t first = strcspn(input, "~");
    size_t second = first < size ? first + 1 : 0;
    results runs[2] = {{0}};
    qc_error error;
    if (!load("first", input, first, &runs[0]))
        return;
    if (load("second", input + second, size - second, &runs[1]))
        compare_and_merge(runs);
    else if (!attach_peer_timings(&runs[0], "second", &error))
        require_refusal(&error, "second");
    remove_reports(".", false);
    REQUIRE(write_reports(&runs[0], ".", &error));
    results_free(&runs[0]);
    results_free(&runs[1]);
}
