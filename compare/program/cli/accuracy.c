#include <malloc.h>

#include "accuracy/report.h"
#include "accuracy/study.h"
#include "cli/judging.h"
#include "cli/progress.h"
#include "cli/recorder.h"
#include "system/quoting.h"

#define LISTED_SKIPS 10
#define KEPT_BYTES (16 << 20)

static bool open_model(model *m, const strings *paths, const char *type, qc_error *error) {
    if (!model_open(m, (const char *const *)paths->items, paths->count, error))
        return false;
    for (size_t i = 0; i < m->notes.count; i++) {
        text note = {0};
        text_add_printable(&note, m->notes.items[i]);
        printf("note: %s\n", note.chars);
        text_free(&note);
    }
    return !type || model_assume_type(m, type, error);
}

static bool open_study(const options *given, study *s, qc_error *error) {
    s->recipes.known = &given->cases.known;
    for (size_t i = 0; i < given->recipes.count; i++)
        if (!schemes_add(&s->recipes, given->recipes.items[i], error))
            return false;
    if ((given->recipes.count == 0 && !schemes_add_defaults(&s->recipes, error)) ||
        !choose_accumulator(&s->layer, given->accumulator, error))
        return false;
    if (given->activations.count && !s->layer.sum.model)
        return FAIL(error, "--activations has no use with --accumulator none");
    s->layer.activations = given->activations.count ? &s->activations : NULL;
    return open_model(&s->weights, &given->arguments, given->type, error) &&
           open_model(&s->originals, &given->originals, given->type, error) &&
           open_model(&s->activations, &given->activations, given->type, error) && study_check(s, error);
}

static void keep_matching(const strings *globs, strings *ids) {
    strings kept = {0};
    for (size_t i = 0; i < ids->count; i++) {
        bool wanted = globs->count == 0;
        for (size_t n = 0; n < globs->count; n++)
            wanted |= glob_matches(globs->items[n], ids->items[i]) ||
                      glob_matches(globs->items[n], strchr(ids->items[i], '=') + 1);
        if (wanted)
            strings_add(&kept, ids->items[i]);
    }
    strings_free(ids);
    *ids = kept;
}

/* Tensors are streamed, but their results stay. Running out of memory hours in would be far worse than this. */
static bool results_fit(const options *given, const study *s, const strings *ids, const json_t *subjects,
                        qc_error *error) {
    double bytes = 0;
    for (size_t i = 0; i < ids->count; i++)
        bytes += (double)study_result_bytes(s, (size_t)get_integer(subjects, ids->items[i]));
    if (fits_in_memory("the results", bytes / (double)max_i64(given->cases.shards, 1), error))
        return true;
    return FAIL(error, "%s: %s; narrow them with --recipe or --filter",
                given->arguments.count ? given->arguments.items[0] : "accuracy", error->message);
}

static bool begin(const options *given, const study *s, strings *ids, const json_t *subjects, recorder *record,
                  qc_error *error) {
    keep_matching(&given->cases.filters, ids);
    if (ids->count == 0)
        return FAIL(error, "the filter matches no tensor");
    if (!results_fit(given, s, ids, subjects, error))
        return false;
    json_t *header = results_header(given->command_line);
    if (study_describe(s, header, error))
        return recorder_begin(record, header, ids, error);
    json_decref(header);
    return false;
}

static void show_result(const recorder *record, const json_t *result, progress *bar) {
    const tally *counts = &record->counts;
    bool skipped = verdict_of(result) == UNSUPPORTED;
    if (!skipped && !fails_the_run(result))
        return;
    progress_clear(bar);
    if (record->given->verbose ||
        (skipped ? counts->of[UNSUPPORTED] <= LISTED_SKIPS : counts->failed <= LISTED_FAILURES)) {
        text line = {0};
        text_add(&line, skipped ? "skipped " : "WRONG ");
        text_add_printable(&line, get_string(result, "tensor"));
        text_add(&line, ": ");
        text_add_printable(&line, get_string(result, "reason"));
        puts(line.chars);
        text_free(&line);
    } else if (skipped ? counts->of[UNSUPPORTED] == LISTED_SKIPS + 1 : counts->failed == LISTED_FAILURES + 1) {
        printf("... more are %s; --verbose lists them\n", skipped ? "skipped" : "wrong");
    }
}

/* At the precision of the file, so that a merged or resumed run gives the same reports. Takes the result. */
static json_t *as_stored(json_t *result) {
    char *line = json_line(result);
    json_decref(result);
    result = json_loads(line, 0, NULL);
    free(line);
    return result;
}

static void run_cases(const study *s, const strings *ids, const json_t *subjects, recorder *record) {
    double work = 0;
    for (size_t i = 0; i < ids->count; i++)
        work += (double)study_size(s, (size_t)get_integer(subjects, ids->items[i]));
    progress bar = progress_start((size_t)get_integer(record->run.header, "planned"), work);
    double done = 0;
    qc_error error;
    bool ran = true;
    for (size_t i = 0; ran && i < ids->count && !recorder_stopped(record); i++) {
        size_t subject = (size_t)get_integer(subjects, ids->items[i]);
        json_t *result = json_pack("{ss}", "case", ids->items[i]);
        ran = study_run(s, subject, result, &error) || FAIL_WITHIN(&error, "%.200s", get_string(result, "tensor"));
        if (ran) {
            result = as_stored(result);
            recorder_add(record, result);
            show_result(record, result, &bar);
            progress_show(&bar, done += (double)study_size(s, subject), &record->counts);
        }
        json_decref(result);
    }
    progress_clear(&bar);
    if (!ran && !was_interrupted())
        complain(&error);
}

static int finish(recorder *record) {
    text words = {0};
    describe_accuracy(&record->run, record->given->verbose, &words);
    fputs(text_chars(&words), stdout);
    text_free(&words);
    bool sound = recorder_finish(record);
    const tally *counts = &record->counts;
    if (sound && !tally_judged(counts))
        sound = !complain(&(qc_error){"nothing ran: every tensor was skipped"});
    return conclude(counts, sound);
}

static int accuracy(options *given) {
    /* Every tensor allocates and frees its tiles, and fresh pages are slow. */
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    study s = {0};
    recorder record = {0};
    strings ids = {0};
    json_t *subjects = NULL;
    qc_error error;
    int status;
    if (recorder_open(&record, given, &error) && open_study(given, &s, &error) &&
        (subjects = study_cases(&s, &ids)) && begin(given, &s, &ids, subjects, &record, &error)) {
        printf("%zu %s%s, %zu recipe%s\n", ids.count, given->arguments.count ? "tensor" : "built-in distribution",
               ids.count == 1 ? "" : "s", s.recipes.count, s.recipes.count == 1 ? "" : "s");
        run_cases(&s, &ids, subjects, &record);
        status = finish(&record);
    } else {
        status = run_folder_give_up(&record.folder, &error);
    }
    json_decref(subjects);
    strings_free(&ids);
    recorder_free(&record);
    study_free(&s);
    return status;
}

const command accuracy_command = {
    "accuracy",
    "[FILE|DIR...] [OPTIONS]",
    "Measure what each recipe loses on your tensors, or check a quantized checkpoint",
    "recipe recipes filter original type activations accumulator threads " RECORD_OPTIONS "verbose ",
    "It reads safetensors, sharded models and .npy. With no file it uses built-in distributions. It writes\n"
    "index.html, " ERRORS_CSV_NAME ", " MAIN_PLOT_NAME " and results.jsonl into --out (default " DEFAULT_OUT ").\n"
    "A quantized weight with a NaN, Inf, missing or misshapen scale fails.\n"
    "Short names of recipes: mxfp4, nvfp4, mxfp6-e2m3, mxfp6-e3m2, mxfp8, mxfp8-e5m2, mxint8, and fp8- or int8-\n"
    "with tensor, token or block.\n\n"
    "Examples:\n"
    "  quantcheck accuracy\n"
    "  quantcheck accuracy path/to/model --filter '*mlp*'\n"
    "  quantcheck accuracy weights.npy --recipe nvfp4 --recipe 'mxfp4,rule=*'\n"
    "  quantcheck accuracy model.safetensors --activations inputs.safetensors --accumulator hopper\n"
    "  quantcheck accuracy path/to/quantized --original path/to/model\n",
    accuracy,
    .fills_a_run_folder = true,
};
