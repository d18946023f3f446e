#include "cli/recorder.h"

#include "cli/reports.h"
#include "regression/plan.h"
#include "report/describe.h"
#include "system/paths.h"

static bool take_earlier_results(recorder *r, const results *earlier, qc_error *error) {
    if (!plan_agrees(r->run.header, earlier->header, error))
        return false;
    if (get_integer(earlier->header, "shard") != get_integer(r->run.header, "shard"))
        return FAIL(error, "it is another shard");
    for (size_t i = 0; i < json_array_size(earlier->lines); i++) {
        json_t *result = json_array_get(earlier->lines, i);
        if (json_object_del(r->places, get_string(result, "case")) != 0)
            return FAIL(error, "its case '%.300s' is doubled, or not planned", get_string(result, "case"));
        known_mark(&r->known, result);
        json_array_append(r->run.lines, result);
    }
    put_string(r->run.header, "started", get_string(earlier->header, "started"));
    r->counts = tally_results(&r->run);
    printf("resuming after %zu results\n", json_array_size(r->run.lines));
    return true;
}

/* With nothing to resume the run starts afresh, so one command serves a job's first try and its later ones. */
static bool resume(recorder *r, qc_error *error) {
    char *path = join_path(r->given->out, RESULTS_NAME);
    results earlier = {0};
    bool resumed =
        !path_exists(path) ||
        (results_load_even_if_stale(path, &earlier, error) &&
         (take_earlier_results(r, &earlier, error) || FAIL_WITHIN(error, "%s: cannot resume this run", path)));
    results_free(&earlier);
    free(path);
    return resumed;
}

static void keep_pending(const recorder *r, strings *ids) {
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++)
        if (json_object_get(r->places, ids->items[i]))
            ids->items[kept++] = ids->items[i];
        else
            free(ids->items[i]);
    ids->count = kept;
}

bool recorder_open(recorder *r, options *given, qc_error *error) {
    given->out = given->out ? given->out : DEFAULT_OUT;
    *r = (recorder){.given = given};
    return run_folder_open(&r->folder, given->out, given->resume, error);
}

bool recorder_begin(recorder *r, json_t *header, strings *ids, qc_error *error) {
    const options *given = r->given;
    r->run = (results){header, json_array()};
    r->places = json_object();
    r->started = seconds_now();
    const selection *cases = &given->cases;
    size_t total = ids->count;
    plan_stamp(header, ids, cases->shard, cases->shards);
    keep_shard(cases, ids);
    if (ids->count == 0)
        return FAIL(error, "this shard is empty: there are only %zu cases", total);
    for (size_t i = 0; i < ids->count; i++)
        put_integer(r->places, ids->items[i],
                    cases->shards ? (int64_t)i * cases->shards + cases->shard - 1 : (int64_t)i);
    if ((given->known_failures && !known_load(given->known_failures, &r->known, error)) ||
        !run_folder_prepare(&r->folder, &r->run, error) || (given->resume && !resume(r, error)))
        return false;
    keep_pending(r, ids);
    if (!run_folder_begin(&r->folder, &r->run, json_array_size(r->run.lines) > 0, &r->writer, error))
        return false;
    catch_interrupts();
    /* A kill leaves these, which say that the run is incomplete. */
    return write_reports(&r->run, given->out, error);
}

void recorder_add(recorder *r, json_t *result) {
    put_integer(result, "index", get_integer(r->places, get_string(result, "case")));
    known_mark(&r->known, result);
    r->broken = r->broken || !results_append(&r->writer, result, &r->why_broken);
    if (r->broken)
        return;
    tally_add(&r->counts, result);
    json_array_append(r->run.lines, result);
}

bool recorder_stopped(const recorder *r) {
    return r->broken || was_interrupted();
}

bool recorder_finish(recorder *r) {
    plan_sort(&r->run);
    text words = {0};
    known_describe(&r->known, &r->run, &words);
    fputs(text_chars(&words), stdout);
    text_free(&words);

    qc_error error;
    bool sound = !r->broken || !complain(&r->why_broken);
    if (missing_results(&r->run) > 0) {
        set_error(&error, "the run is incomplete: %" PRId64 " cases did not run; add --resume to go on",
                  missing_results(&r->run));
        sound = !complain(&error);
    }
    add_duration(&words, seconds_now() - r->started);
    char *page = join_path(r->given->out, PAGE_NAME);
    if (results_still_ours(&r->writer, &error) && write_reports(&r->run, r->given->out, &error))
        printf("took %s; report: %s\n", words.chars, page);
    else
        sound = !complain(&error);
    free(page);
    text_free(&words);
    return sound;
}

void recorder_free(recorder *r) {
    results_end(&r->writer);
    run_folder_close(&r->folder);
    results_free(&r->run);
    known_free(&r->known);
    json_decref(r->places);
}
