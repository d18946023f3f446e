/* `run` and `bench`: a sweep through a crew of workers, into a folder of results. */
#include "cli/batches.h"
#include "cli/judging.h"
#include "cli/progress.h"
#include "cli/recorder.h"
#include "cli/rerun.h"
#include "cli/shrink.h"
#include "files/model.h"
#include "report/causes.h"
#include "report/coverage.h"
#include "report/describe.h"
#include "report/explanation.h"
#include "system/paths.h"
#include "worker/crew.h"
#include "worker/modules.h"

#define LEAST_RUNS 2

typedef struct sweep_run {
    const options *given;
    bool is_bench;
    supervisor first, peer; /* the crew takes over the first */
    crew workers;
    recorder record;
    progress bar;
    strings causes; /* of the failures so far */
} sweep_run;

/* The place of a result among those of its kind, from 1. 0 for one that only --verbose lists. */
static size_t place_in_list(const tally *counts, const json_t *result) {
    if (fails_the_run(result))
        return counts->failed;
    if (leaves_the_run_open(result))
        return counts->of[INCONCLUSIVE];
    size_t identified = counts->passed_by[BY_IDENTIFYING];
    bool has_keys = verdict_of(result) == PASS && evidence_of(result) == BY_IDENTIFYING;
    return has_keys && identified <= DETAILED_FAILURES ? identified : 0;
}

static void show_result(sweep_run *r, const json_t *result) {
    size_t place = place_in_list(&r->record.counts, result);
    bool listed = r->given->verbose || r->is_bench || (place > 0 && place <= LISTED_FAILURES);
    if (listed)
        progress_clear(&r->bar);
    if (r->is_bench && verdict_of(result) == PASS) {
        text line = {0};
        describe_timing(result, &line);
        text shown = {0};
        text_add_printable(&shown, line.chars);
        puts(shown.chars);
        text_free(&shown);
        text_free(&line);
    } else if (listed) {
        print_result(result, get_string(result, "case"), r->given->verbose || place <= DETAILED_FAILURES);
    }
}

/* Those that are printed in full, and the first of each cause. */
static bool is_worth_shrinking(sweep_run *r, const json_t *batch, const json_t *result) {
    char *cause = cause_of(result);
    size_t known = r->causes.count;
    bool is_new = strings_intern(&r->causes, cause) == known;
    free(cause);
    return same(get_string(batch, "job"), "run") && !recorder_stopped(&r->record) &&
           (is_new || (verdict_of(result) == WRONG && r->record.counts.failed < DETAILED_FAILURES));
}

static void take_peer_message(json_t *message, void *seconds) {
    if (verdict_of(message) == PASS)
        *(double *)seconds = get_number(message, "seconds");
}

static void record_answer(sweep_run *r, const answer *found) {
    double peer_seconds = 0;
    if (r->given->peer && !recorder_stopped(&r->record))
        supervisor_request(&r->peer, found->batch, take_peer_message, &peer_seconds, &(qc_error){0});
    /* Without its peer's time a result is not whole, and a resumed run would not ask again. */
    if (r->given->peer && was_interrupted())
        return;
    for (size_t i = 0; i < json_array_size(found->results); i++) {
        json_t *result = json_array_get(found->results, i);
        if (needs_attention(verdict_of(result)))
            add_rerun(r->given, get_string(r->record.run.header, "backend"), result);
        if (peer_seconds > 0) {
            put_string(result, "peer", get_string(r->peer.hello, "backend"));
            put_number(result, "peer_seconds", peer_seconds);
        }
        if (is_failure(verdict_of(result)) && is_worth_shrinking(r, found->batch, result))
            shrink_failure(crew_lend(&r->workers), result);
        recorder_add(&r->record, result);
        show_result(r, result);
    }
}

/* A benchmark and a soak want the device to themselves, and a user's code may not bear a second process. */
static int64_t wanted_jobs(const sweep_run *r) {
    const options *given = r->given;
    bool runs_users_code = given->step || (given->backend && names_plugin(given->backend));
    return given->jobs == 0 && (r->is_bench || given->duration > 0 || runs_users_code) ? 1 : given->jobs;
}

/* False if a worker did not end cleanly. */
static bool run_batches(sweep_run *r, const strings *ids, qc_error *error) {
    json_t *batches = plan_batches(ids, r->is_bench ? "bench" : "run");
    for (size_t i = 0; i < json_array_size(batches); i++)
        put_integer(json_array_get(batches, i), "repeat", r->given->repeat);
    crew_open(&r->workers, &r->first, batches, (crew_settings){wanted_jobs(r), r->given->duration});
    r->bar = progress_start((size_t)get_integer(r->record.run.header, "planned"), crew_work_left(&r->workers));
    while (crew_advance(&r->workers)) {
        if (recorder_stopped(&r->record))
            crew_cut_short(&r->workers);
        for (const answer *found; (found = crew_take(&r->workers));)
            record_answer(r, found);
        if (!r->is_bench)
            progress_show(&r->bar, r->bar.work - crew_work_left(&r->workers), &r->record.counts);
    }
    strings_free(&r->causes);
    progress_clear(&r->bar);
    bool clean = crew_close(&r->workers, error);
    json_decref(batches);
    return clean;
}

static bool stamp_input(json_t *header, const char *path, qc_error *error) {
    model input = {0};
    bool stamped = model_open(&input, &path, 1, error) && model_stamp(&input, header, error);
    model_free(&input);
    return stamped;
}

/* A pass means more after more runs, so results are joined only if these agree. */
static void stamp_effort(const options *given, json_t *header) {
    if (given->repeat > LEAST_RUNS)
        put_integer(header, "repeat", given->repeat);
    if (given->duration > 0)
        json_object_set_new(header, "duration", json_sprintf("%g s", given->duration));
    if (given->coverage)
        put_integer(header, "coverage", 1);
    if (given->peer)
        put_string(header, "peer", base_name(given->peer));
}

static bool begin_results(sweep_run *r, strings *ids, qc_error *error) {
    const options *given = r->given;
    json_t *header = results_header(given->command_line);
    put_string(header, "kind", r->is_bench ? "bench" : "run");
    json_object_update(header, r->first.hello);
    json_object_del(header, "summary");
    stamp_effort(given, header);
    if (given->cases.input_file && !stamp_input(header, given->cases.input_file, error)) {
        json_decref(header);
        return false;
    }
    if (!recorder_begin(&r->record, header, ids, error))
        return false;

    text line = {0};
    add_count(&line, (int64_t)ids->count);
    text_printf(&line, " case%s for the ", ids->count == 1 ? "" : "s");
    describe_backend(header, &line);
    printf("%s\n%s%s", line.chars, r->is_bench ? timing_heading : "", r->is_bench ? "\n" : "");
    text_free(&line);
    return true;
}

static int run_and_conclude(sweep_run *r, const strings *ids) {
    qc_error error;
    bool clean = run_batches(r, ids, &error);
    const tally *counts = &r->record.counts;
    if (!r->given->verbose && counts->failed > LISTED_FAILURES)
        printf("... and %zu more failures\n", counts->failed - LISTED_FAILURES);
    text causes = {0};
    describe_causes(&r->record.run, &causes);
    describe_skips(&r->record.run, &causes);
    describe_coverage(&r->record.run, &causes);
    fputs(text_chars(&causes), stdout);
    text_free(&causes);
    bool sound = clean || !complain(&error);
    sound &= recorder_finish(&r->record);
    return conclude(counts, sound);
}

static bool choose_cases(const options *given, strings *ids, qc_error *error) {
    return select_cases(&given->cases, ids, error) && check_sizes(&given->cases, ids, error);
}

static bool start_peer(sweep_run *r, qc_error *error) {
    options as_peer = *r->given;
    as_peer.backend = as_peer.peer;
    as_peer.out = NULL;
    return !as_peer.peer || start_backend(&r->peer, &as_peer, NULL, error);
}

/* The default benchmark depends on the backend: its tensors are sized for a GPU, and a CPU gets smaller ones. */
static bool choose_cases_and_start(sweep_run *r, options *given, strings *ids, qc_error *error) {
    if (!r->is_bench || given->cases.sweep_file || given->cases.lines.count > 0)
        return choose_cases(given, ids, error) && start_backend(&r->first, given, NULL, error);
    if (!start_backend(&r->first, given, NULL, error))
        return false;
    if (json_is_true(json_object_get(r->first.hello, "cpu_only")))
        given->cases.level = "bench-cpu";
    return choose_cases(given, ids, error);
}

static int sweep(options *given, bool is_bench) {
    qc_error error;
    strings ids = {0};
    sweep_run r = {.given = given, .is_bench = is_bench};
    int status;
    if (recorder_open(&r.record, given, &error) &&
        settle_selection(given, given->arguments, is_bench ? "bench" : "smoke", &error) &&
        choose_cases_and_start(&r, given, &ids, &error) && start_peer(&r, &error) &&
        begin_results(&r, &ids, &error)) {
        status = run_and_conclude(&r, &ids);
    } else {
        status = run_folder_give_up(&r.record.folder, &error);
        supervisor_stop(&r.first, &error);
    }
    supervisor_stop(&r.peer, &error);
    recorder_free(&r.record);
    strings_free(&ids);
    return status;
}

static int run(options *given) {
    return sweep(given, false);
}

static int bench(options *given) {
    return sweep(given, true);
}

const command run_command = {
    "run",
    "[CASE...] [OPTIONS]",
    "Compare a backend with the reference on every bit, and write a report",
    "level input " SELECTION_OPTIONS BACKEND_OPTIONS RECORD_OPTIONS "jobs repeat duration coverage verbose ",
    "With no --backend it tests cuda, or cpu where there is no GPU. It writes results.jsonl, junit.xml and\n"
    "index.html into --out (default " DEFAULT_OUT "), and each failing case into failures/ there.\n"
    "In a CASE, a|b gives alternatives, * every value of a key, and 1..9 a range.\n\n"
    "Examples:\n"
    "  quantcheck run\n"
    "  quantcheck run --level full --backend cuda\n"
    "  quantcheck run --filter '*recipe=nvfp4*' --shapes 31..33x2880\n"
    "  quantcheck run 'quantize:recipe=mx,element=e2m1,rule=*,shape=128x2880,pattern=ties|steps'\n"
    "  quantcheck run --input model.safetensors\n",
    run,
    .fills_a_run_folder = true,
};

const command bench_command = {
    "bench",
    "[CASE...] [OPTIONS]",
    "Check each case, then time it beside the ceiling",
    SELECTION_OPTIONS BACKEND_OPTIONS RECORD_OPTIONS "peer ",
    "Times are medians on operands that rotate past the cache. The spread runs from the 10th to the 90th\n"
    "percentile. A GPU's ceiling is a kernel that only moves the same bytes, and a CPU's is a copy of the "
    "input.\n\n"
    "Examples:\n"
    "  quantcheck bench --backend cuda\n"
    "  quantcheck bench --backend cpu --threads 1 'quantize:recipe=mx,element=e4m3|e2m1,shape=4096x4096'\n",
    bench,
    .fills_a_run_folder = true,
};
