#include "cli/judging.h"
#include "regression/known.h"
#include "regression/plan.h"
#include "report/report.h"
#include "system/paths.h"

/* A shard may have taken hours, so the merged run never replaces one. */
static bool check_out(const char *out, qc_error *error) {
    results there;
    if (!is_folder(out) || !results_load(out, &there, &(qc_error){0}))
        return true;
    bool is_shard = json_object_get(there.header, "shards") != NULL;
    results_free(&there);
    return !is_shard || FAIL(error, "%s holds a shard; choose another --out", out);
}

static bool save(const results *merged, const char *out, qc_error *error) {
    results_writer writer = {0};
    bool saved = may_write_results(out, error) && check_out(out, error) && make_folders(out, error) &&
                 may_write_reports(merged, out, error) && results_begin(&writer, out, merged, error);
    results_end(&writer);
    if (saved)
        remove_reports(out, true);
    return saved && write_reports(merged, out, error);
}

static int announce(const results *merged, const char *out) {
    for (size_t i = 0, listed = 0; i < json_array_size(merged->lines) && listed < LISTED_FAILURES; i++) {
        const json_t *result = json_array_get(merged->lines, i);
        if (fails_the_run(result))
            print_result(result, get_string(result, "case"), listed++ < DETAILED_FAILURES);
    }
    text words = {0};
    known_describe(&(known_failures){0}, merged, &words);
    char *page = join_path(out, PAGE_NAME);
    printf("%sreport: %s\n", text_chars(&words), page);
    free(page);
    text_free(&words);
    tally counts = tally_results(merged);
    return conclude(&counts, true);
}

static int merge(options *given) {
    const strings *names = &given->arguments;
    if (names->count == 0)
        return complain(&(qc_error){"merge needs the folders of a run's shards"});
    const char *out = given->out ? given->out : DEFAULT_OUT;
    results *shards = must_allocate(names->count, sizeof *shards);
    results merged = {0};
    qc_error error;
    bool sound = true;
    for (size_t i = 0; sound && i < names->count; i++)
        sound = results_load(names->items[i], &shards[i], &error);
    sound = sound && plan_merge(shards, names, &merged, &error) && save(&merged, out, &error);
    int status = sound ? announce(&merged, out) : complain(&error);
    for (size_t i = 0; i < names->count; i++)
        results_free(&shards[i]);
    free(shards);
    results_free(&merged);
    return status;
}

const command merge_command = {
    "merge",
    "DIR|FILE... [--out DIR]",
    "Join the shards of a run into the results and reports of one",
    "out ",
    "It refuses shards that are missing, doubled, incomplete, or from other cases, builds or devices.\n"
    "Its exit status is that of the whole run.\n\n"
    "Examples:\n"
    "  quantcheck run --shard 1/2 --out shard-1\n"
    "  quantcheck run --shard 2/2 --out shard-2\n"
    "  quantcheck merge shard-1 shard-2 --out whole\n",
    merge,
};
