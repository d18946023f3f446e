#include "files/results.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/output.h"
#include "system/paths.h"
#include "system/reading.h"

verdict verdict_of(const json_t *result) {
    verdict value = PASS;
    while (value < VERDICT_COUNT && !same(qc_verdict_name(value), get_string(result, "verdict")))
        value++;
    return value;
}

void set_verdict(json_t *result, verdict value, const char *reason) {
    put_string(result, "verdict", qc_verdict_name(value));
    if (reason)
        put_string(result, "reason", reason);
}

bool is_failure(verdict value) {
    return needs_attention(value) && value != INCONCLUSIVE;
}

bool needs_attention(verdict value) {
    return value != PASS && value != UNSUPPORTED;
}

bool is_known(const json_t *result) {
    return *get_string(result, "known");
}

bool fails_the_run(const json_t *result) {
    return is_failure(verdict_of(result)) && !is_known(result);
}

bool leaves_the_run_open(const json_t *result) {
    return verdict_of(result) == INCONCLUSIVE && !is_known(result);
}

const char *const evidence_names[EVIDENCE_COUNT] = {"exact", "identified", "bounded", "sampled"};

evidence evidence_of(const json_t *result) {
    evidence value = BY_EVERY_BIT;
    while (value < EVIDENCE_COUNT && !same(evidence_names[value], get_string(result, "judged")))
        value++;
    return value;
}

static void tally_pass(tally *counts, const json_t *result) {
    bool unanswered = json_is_true(json_object_get(result, "unanswered"));
    evidence by = unanswered ? EVIDENCE_COUNT : evidence_of(result);
    counts->passed++;
    counts->unanswered += unanswered;
    counts->partial += json_array_size(json_object_get(result, "not_compared")) > 0;
    if (by != EVIDENCE_COUNT)
        counts->passed_by[by]++;
    if (by == BY_BOUND)
        counts->widest_bound = fmax(counts->widest_bound, get_number(result, "bound_share"));
}

void tally_add(tally *counts, const json_t *result) {
    verdict value = verdict_of(result);
    if (needs_attention(value) && is_known(result)) {
        counts->known++;
        counts->skipped++;
        return;
    }
    counts->of[value == VERDICT_COUNT ? ERROR : value]++;
    if (value == PASS)
        tally_pass(counts, result);
    counts->failed += is_failure(value);
    counts->skipped += value == UNSUPPORTED || value == INCONCLUSIVE;
}

size_t tally_judged(const tally *counts) {
    return counts->passed + counts->failed + counts->known + counts->of[INCONCLUSIVE];
}

tally tally_results(const results *run) {
    tally counts = {0};
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        tally_add(&counts, json_array_get(run->lines, i));
    return counts;
}

int64_t missing_results(const results *run) {
    return max_i64(get_integer(run->header, "planned"), (int64_t)json_array_size(run->lines)) -
           (int64_t)json_array_size(run->lines);
}

json_t *count_skip_reasons(const results *run) {
    json_t *reasons = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (verdict_of(result) == UNSUPPORTED)
            count_member(reasons, get_string(result, "reason"));
    }
    return reasons;
}

json_t *results_by_case(const results *run) {
    json_t *index = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        json_object_set(index, get_string(json_array_get(run->lines, i), "case"), json_array_get(run->lines, i));
    return index;
}

typedef struct loader {
    results *run;
    double footprint;
} loader;

static bool check_header(const json_t *header, qc_error *error) {
    int64_t format = get_integer(header, "format");
    if (format < 1)
        return FAIL(error, "this is not the header of a results file");
    if (format > RESULTS_FORMAT)
        return FAIL(error, "format %" PRId64 " needs a newer quantcheck", format);
    return !json_object_get(header, "planned") || get_integer(header, "planned") > 0 ||
           FAIL(error, "its `planned` is not a count of cases");
}

static bool take_line(const line *next, void *context, qc_error *error) {
    loader *into = context;
    results *run = into->run;
    into->footprint += json_footprint(next->chars, next->length);
    if (!fits_in_memory("the results up to here", JSON_HEADROOM * into->footprint, error))
        return false;
    json_t *object = parse_json_object(next->chars, next->length, error);
    if (!object)
        return run->header && next->is_cut;
    if (!run->header)
        return check_header(run->header = object, error);
    json_array_append_new(run->lines, object);
    return (*get_string(object, "case") && verdict_of(object) != VERDICT_COUNT) ||
           FAIL(error, "a result needs a case and a known verdict");
}

bool results_load_even_if_stale(const char *path, results *run, qc_error *error) {
    char *file = is_folder(path) ? join_path(path, RESULTS_NAME) : must_copy(path);
    *run = (results){NULL, json_array()};
    bool loaded = read_lines(file, INT64_MAX, take_line, &(loader){run}, error) &&
                  (run->header || FAIL(error, "%s: the file is empty", file));
    free(file);
    if (!loaded)
        results_free(run);
    return loaded;
}

bool results_load(const char *path, results *run, qc_error *error) {
    char *folder = is_folder(path) ? must_copy(path) : folder_of(path);
    char *mark = join_path(folder, STALE_NAME);
    bool stale = (is_folder(path) || same(base_name(path), RESULTS_NAME)) && path_exists(mark);
    if (stale)
        set_error(error, "%s: the last run into this folder did not start, so it has no results; see %s", path,
                  mark);
    free(mark);
    free(folder);
    *run = (results){0};
    return !stale && results_load_even_if_stale(path, run, error);
}

void results_free(results *run) {
    json_decref(run->header);
    json_decref(run->lines);
    *run = (results){0};
}

bool may_write_results(const char *folder, qc_error *error) {
    char *path = join_path(folder, RESULTS_NAME);
    bool allowed = may_replace(path, has_our_mark, error);
    free(path);
    return allowed;
}

bool results_begin(results_writer *writer, const char *folder, const results *run, qc_error *error) {
    *writer = (results_writer){join_path(folder, RESULTS_NAME), -1};
    output_file file;
    if (!output_open(&file, writer->path, has_our_mark, error))
        return false;
    for (size_t i = 0; i <= json_array_size(run->lines); i++) {
        char *json = json_line(i == 0 ? run->header : json_array_get(run->lines, i - 1));
        fputs(json, file.stream);
        free(json);
    }
    bool begun = output_finish(&file, error);
    if (begun && (writer->descriptor = open(writer->path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
        return FAIL(error, "%s: %s", writer->path, strerror(errno));
    return begun;
}

bool results_append(const results_writer *writer, const json_t *result, qc_error *error) {
    char *json = json_line(result);
    bool written = dprintf(writer->descriptor, "%s", json) == (int)strlen(json);
    if (!written)
        set_error(error, "%s: cannot write it: %s", writer->path, strerror(errno));
    free(json);
    return written;
}

bool results_still_ours(const results_writer *writer, qc_error *error) {
    struct stat ours;
    struct stat there;
    return (fstat(writer->descriptor, &ours) == 0 && stat(writer->path, &there) == 0 &&
            ours.st_ino == there.st_ino) ||
           FAIL(error, "%s was removed or replaced during the run, perhaps by another run", writer->path);
}

void results_end(results_writer *writer) {
    if (writer->path && writer->descriptor >= 0)
        close(writer->descriptor);
    free(writer->path);
    *writer = (results_writer){0};
}
