#include "regression/diff.h"

#include "cli/options.h"
#include "system/output.h"

/* Few enough that a comment on a pull request stays within GitHub's limit. */
#define LISTED_CHANGES 20

static int show(const run_diff *found, const options *given) {
    size_t most = given->verbose ? SIZE_MAX : LISTED_CHANGES;
    text words = {0};
    text markdown = {0};
    diff_as_text(found, most, &words);
    diff_as_markdown(found, most, &markdown);
    fputs(given->markdown ? markdown.chars : words.chars, stdout);
    qc_error error;
    bool written = !given->out || write_text_file(given->out, is_our_diff, &markdown, &error);
    text_free(&words);
    text_free(&markdown);
    if (!written)
        return complain(&error);
    return diff_regressions(found) || found->incomplete ? EXIT_CASE_FAILED : EXIT_PASSED;
}

static bool load(const char *path, results *run, qc_error *error) {
    return results_load(path, run, error) &&
           (json_array_size(run->lines) > 0 || FAIL(error, "%s: this run holds no result", path));
}

static int diff(options *given) {
    if (given->arguments.count != 2)
        return complain(&(qc_error){"diff takes two runs: quantcheck diff OLD NEW"});
    results old = {0};
    results new = {0};
    qc_error error;
    int status;
    if (load(given->arguments.items[0], &old, &error) && load(given->arguments.items[1], &new, &error)) {
        run_diff found = diff_runs(&old, &new, given->slowdown / 100);
        status = show(&found, given);
        diff_free(&found);
        if (status == EXIT_PASSED && missing_results(&old) > 0) {
            set_error(&error, "%s: this run is incomplete or truncated, so it cannot rule out a regression",
                      given->arguments.items[0]);
            status = complain(&error);
        }
    } else {
        status = complain(&error);
    }
    results_free(&old);
    results_free(&new);
    return status;
}

const command diff_command = {
    "diff",
    "OLD NEW [OPTIONS]",
    "List what changed between two runs, and exit 1 on a regression",
    "markdown slowdown out verbose ",
    "OLD and NEW are folders that run, bench, accuracy or merge wrote, or their results.jsonl. A regression is a\n"
    "new or worse failure, a case that vanished or became unsupported or inconclusive, a changed digest, worse\n"
    "accuracy, or a benchmark that is slower by more than its noise on the same device.\n"
    "--out FILE saves the Markdown.\n"
    "An incomplete NEW counts as a regression. An incomplete OLD gives exit status 2, unless there is one.\n\n"
    "Examples:\n"
    "  quantcheck diff baseline " DEFAULT_OUT "\n"
    "  quantcheck diff baseline " DEFAULT_OUT " --markdown >> \"$GITHUB_STEP_SUMMARY\"\n",
    diff,
};
