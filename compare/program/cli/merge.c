#include "cli/judging.h"
#include "cli/reports.h"
#include "cli/run_folder.h"
#include "quality/quality.h"
#include "regression/known.h"
#include "regression/plan.h"
#include "system/paths.h"
#include "system/quoting.h"

/* A shard may have taken hours, so the merged run never replaces one. */
static bool check_out(const char *out, qc_error *error) {
    results there;
    if (!is_folder(out) || !may_write_results(out, &(qc_error){0}) ||
        !results_load_even_if_stale(out, &there, &(qc_error){0}))
        return true;
    bool is_shard = json_object_get(there.header, "shards") != NULL;
    results_free(&there);
    return !is_shard || FAIL(error, "%s holds a shard; choose another --out", out);
}

static bool save(const results *merged, run_folder *folder, qc_error *error) {
    results_writer writer = {0};
    bool saved =
        run_folder_prepare(folder, merged, error) && run_folder_begin(folder, merged, false, &writer, error);
    results_end(&writer);
    return saved && write_reports(merged, folder->path, error);
}

static int announce(const results *merged, const char *out) {
    for (size_t i = 0, listed = 0; i < json_array_size(merged->lines) && listed < LISTED_FAILURES; i++) {
        const json_t *result = json_array_get(merged->lines, i);
        if (fails_the_run(result) || leaves_the_run_open(result))
            print_result(result, get_string(result, "case"), listed++ < DETAILED_FAILURES);
    }
    text words = {0};
    strings advice = is_quality_run(merged) ? recommend_by_quality(merged) : (strings){0};
    for (size_t i = 0; i < advice.count; i++) {
        text_add_printable(&words, advice.items[i]);
        text_add(&words, "\n");
    }
    strings_free(&advice);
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
    const char *out = given->out ? given->out : DEFAULT_OUT;
    results *shards = must_allocate(names->count, sizeof *shards);
    results merged = {0};
    qc_error error;
    run_folder folder = {0};
    bool sound = check_out(out, &error) && run_folder_open(&folder, out, false, &error) &&
                 (names->count > 0 || FAIL(&error, "merge needs the folders of a run's shards"));
    for (size_t i = 0; sound && i < names->count; i++)
        sound = results_load(names->items[i], &shards[i], &error);
    sound = sound && plan_merge(shards, names, &merged, &error) && save(&merged, &folder, &error);
    int status = sound ? announce(&merged, out) : run_folder_give_up(&folder, &error);
    run_folder_close(&folder);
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
    .fills_a_run_folder = true,
};
