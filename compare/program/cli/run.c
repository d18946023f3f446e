/* `run` and `bench`: a sweep through a worker, into a folder of results. */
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

#define LEAST_RUNS 2

typedef struct sweep_run {
    const options *given;
    bool is_bench;
    supervisor workers, peer;
    double peer_seconds; /* of the current case; 0 if the peer did not pass it */
    recorder record;
    progress bar;
    const json_t *batch;
    size_t answered; /* results that the current batch has given */
    double work_done;
    json_t *held;   /* a failure that waits for the worker to be free, to be shrunk */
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

static void record(sweep_run *r, json_t *result) {
    recorder_add(&r->record, result);
    show_result(r, result);
}

/* Those that are printed in full, and the first of each cause. */
static bool is_worth_shrinking(sweep_run *r, const json_t *result) {
    char *cause = cause_of(result);
    size_t known = r->causes.count;
    bool is_new = strings_intern(&r->causes, cause) == known;
    free(cause);
    return same(get_string(r->batch, "job"), "run") &&
           (is_new || (verdict_of(result) == WRONG && r->record.counts.failed < DETAILED_FAILURES));
}

static void take_message(json_t *message, void *context) {
    sweep_run *r = context;
    if (!json_object_get(message, "verdict")) {
        progress_show(&r->bar, r->work_done + get_number(message, "progress") * get_number(r->batch, "work"),
                      &r->record.counts);
        return;
    }
    r->answered++;
    if (needs_attention(verdict_of(message)))
        add_rerun(r->given, get_string(r->workers.hello, "backend"), message);
    if (r->peer_seconds > 0) {
        put_string(message, "peer", get_string(r->peer.hello, "backend"));
        put_number(message, "peer_seconds", r->peer_seconds);
    }
    if (is_failure(verdict_of(message)) && is_worth_shrinking(r, message))
        r->held = json_incref(message);
    else
        record(r, message);
}

static void take_peer_message(json_t *message, void *context) {
    if (verdict_of(message) == PASS)
        ((sweep_run *)context)->peer_seconds = get_number(message, "seconds");
}

static void run_batch(sweep_run *r, const json_t *batch) {
    qc_error reason = {"the worker gave no result"};
    r->batch = batch;
    r->answered = 0;
    r->peer_seconds = 0;
    if (r->given->peer)
        supervisor_request(&r->peer, batch, take_peer_message, r, &(qc_error){0});
    verdict outcome = supervisor_request(&r->workers, batch, take_message, r, &reason);
    const json_t *ids = json_object_get(batch, "cases");
    while (r->answered < json_array_size(ids) && !was_interrupted()) {
        json_t *result = json_pack("{sOss}", "case", json_array_get(ids, r->answered), "backend",
                                   get_string(r->workers.hello, "backend"));
        set_verdict(result, outcome == PASS ? ERROR : outcome, reason.message);
        take_message(result, r);
        json_decref(result);
    }
    if (r->held) {
        shrink_failure(&r->workers, r->held);
        record(r, r->held);
        json_decref(r->held);
        r->held = NULL;
    }
    r->work_done += get_number(batch, "work");
    if (!r->is_bench)
        progress_show(&r->bar, r->work_done, &r->record.counts);
}

static void run_batches(sweep_run *r, const strings *ids) {
    json_t *batches = plan_batches(ids, r->is_bench ? "bench" : "run");
    double work = 0;
    for (size_t i = 0; i < json_array_size(batches); i++)
        work += get_number(json_array_get(batches, i), "work");
    r->bar = progress_start((size_t)get_integer(r->record.run.header, "planned"), work);
    double end = seconds_now() + r->given->duration;
    for (size_t i = 0; i < json_array_size(batches) && !recorder_stopped(&r->record); i++) {
        json_t *batch = json_array_get(batches, i);
        put_integer(batch, "repeat", r->given->repeat);
        put_number(batch, "soak_seconds", (end - seconds_now()) / (double)(json_array_size(batches) - i));
        run_batch(r, batch);
    }
    strings_free(&r->causes);
    progress_clear(&r->bar);
    json_decref(batches);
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
    json_object_update(header, r->workers.hello);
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

static int finish(sweep_run *r) {
    const tally *counts = &r->record.counts;
    if (!r->given->verbose && counts->failed > LISTED_FAILURES)
        printf("... and %zu more failures\n", counts->failed - LISTED_FAILURES);
    text causes = {0};
    describe_causes(&r->record.run, &causes);
    describe_skips(&r->record.run, &causes);
    describe_coverage(&r->record.run, &causes);
    fputs(text_chars(&causes), stdout);
    text_free(&causes);
    qc_error error;
    bool sound = supervisor_stop(&r->workers, &error) || !complain(&error);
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
        return choose_cases(given, ids, error) && start_backend(&r->workers, given, NULL, error);
    if (!start_backend(&r->workers, given, NULL, error))
        return false;
    if (json_is_true(json_object_get(r->workers.hello, "cpu_only")))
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
        run_batches(&r, &ids);
        status = finish(&r);
    } else {
        status = run_folder_give_up(&r.record.folder, &error);
        supervisor_stop(&r.workers, &error);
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
    "level input " SELECTION_OPTIONS BACKEND_OPTIONS RECORD_OPTIONS "repeat duration coverage verbose ",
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
