#include "files/results.h"

#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/paths.h"
#include "version.h"

#define MAX_RESULTS_BYTES (INT64_C(2) << 30)

const char *const verdict_names[VERDICT_COUNT] = {"pass", "wrong", "error", "crash", "timeout", "unsupported"};

verdict verdict_of(const json_t *result) {
    verdict value = PASS;
    while (value < VERDICT_COUNT && !same(verdict_names[value], get_string(result, "verdict")))
        value++;
    return value;
}

void set_verdict(json_t *result, verdict value, const char *reason) {
    put_string(result, "verdict", verdict_names[value]);
    if (reason)
        put_string(result, "reason", reason);
}

bool is_failure(verdict value) {
    return value != PASS && value != UNSUPPORTED;
}

bool is_known(const json_t *result) {
    return *get_string(result, "known");
}

bool fails_the_run(const json_t *result) {
    return is_failure(verdict_of(result)) && !is_known(result);
}

void tally_add(tally *counts, const json_t *result) {
    verdict value = verdict_of(result);
    if (is_failure(value) && is_known(result)) {
        counts->known++;
        counts->skipped++;
        return;
    }
    counts->of[value == VERDICT_COUNT ? ERROR : value]++;
    counts->passed += value == PASS;
    counts->failed += is_failure(value);
    counts->skipped += value == UNSUPPORTED;
}

tally tally_results(const results *run) {
    tally counts = {0};
    for (size_t i = 0; i < json_array_size(run->lines); i++)
        tally_add(&counts, json_array_get(run->lines, i));
    return counts;
}

int64_t missing_results(const results *run) {
    return larger(get_integer(run->header, "planned"), (int64_t)json_array_size(run->lines)) -
           (int64_t)json_array_size(run->lines);
}

static bool take_line(results *run, json_t *line, qc_error *error) {
    if (run->header) {
        json_array_append_new(run->lines, line);
        if (!*get_string(line, "case") || verdict_of(line) == VERDICT_COUNT)
            return FAIL(error, "a result needs a case and a known verdict");
        return true;
    }
    run->header = line;
    int64_t format = get_integer(line, "format");
    if (format < 1)
        return FAIL(error, "this is not the header of a results file");
    return format <= RESULTS_FORMAT || FAIL(error, "format %" PRId64 " needs a newer quantcheck", format);
}

static bool parse_results(const char *contents, results *run, qc_error *error) {
    strings lines = split_lines(contents);
    bool parsed = true;
    for (size_t i = 0; parsed && i < lines.count; i++) {
        if (!*lines.items[i])
            continue;
        json_error_t why;
        json_t *line = json_loads(lines.items[i], 0, &why);
        bool cut_short = !line && run->header && i + 1 == lines.count;
        parsed = cut_short || (line ? take_line(run, line, error) : FAIL(error, "%s", why.text));
        if (!parsed)
            add_context(error, "line %zu", i + 1);
    }
    strings_free(&lines);
    return parsed && (run->header || FAIL(error, "the file is empty"));
}

bool results_load(const char *path, results *run, qc_error *error) {
    char *file = is_folder(path) ? join_path(path, RESULTS_NAME) : must_copy(path);
    text contents = {0};
    *run = (results){NULL, json_array()};
    bool loaded = read_text_file(file, MAX_RESULTS_BYTES, &contents, error) &&
                  (parse_results(text_chars(&contents), run, error) || FAIL_WITHIN(error, "%s", file));
    text_free(&contents);
    free(file);
    if (!loaded)
        results_free(run);
    return loaded;
}

void results_free(results *run) {
    json_decref(run->header);
    json_decref(run->lines);
    *run = (results){0};
}

static void describe_processor(json_t *header) {
    text info = {0};
    if (!read_text_file("/proc/cpuinfo", 16 << 20, &info, &(qc_error){0}))
        return;
    const char *model = strstr(text_chars(&info), "model name");
    const char *colon = model ? strstr(model, ": ") : NULL;
    if (colon) {
        char *name = format_string("%.*s", (int)strcspn(colon + 2, "\n"), colon + 2);
        put_string(header, "processor", name);
        free(name);
    }
    text_free(&info);
}

json_t *results_header(const char *command) {
    json_t *header = json_object();
    put_integer(header, "format", RESULTS_FORMAT);
    put_string(header, "generator", OWNER_MARK);
    put_string(header, "version", QUANTCHECK_VERSION);
    put_string(header, "commit", QUANTCHECK_COMMIT);
    put_string(header, "command", command);

    char started[32] = "";
    time_t now = time(NULL);
    struct tm utc;
    if (gmtime_r(&now, &utc))
        strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", &utc);
    put_string(header, "started", started);

    struct utsname system;
    char *machine =
        uname(&system) == 0 ? format_string("%s %s", system.sysname, system.machine) : must_copy("unknown");
    put_string(header, "machine", machine);
    free(machine);
    describe_processor(header);
    put_integer(header, "threads", omp_get_max_threads());
    return header;
}

bool results_begin(results_writer *writer, const char *folder, const results *run, qc_error *error) {
    *writer = (results_writer){join_path(folder, RESULTS_NAME), -1};
    output_file file;
    if (!output_open(&file, writer->path, error))
        return false;
    for (size_t i = 0; i <= json_array_size(run->lines); i++) {
        char *line = json_line(i == 0 ? run->header : json_array_get(run->lines, i - 1));
        fputs(line, file.stream);
        free(line);
    }
    bool begun = output_finish(&file, error);
    if (begun && (writer->descriptor = open(writer->path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
        return FAIL(error, "%s: %s", writer->path, strerror(errno));
    return begun;
}

bool results_append(const results_writer *writer, const json_t *result, qc_error *error) {
    char *line = json_line(result);
    bool written = dprintf(writer->descriptor, "%s", line) == (int)strlen(line);
    if (!written)
        set_error(error, "%s: cannot write it: %s", writer->path, strerror(errno));
    free(line);
    return written;
}

void results_end(results_writer *writer) {
    if (writer->path && writer->descriptor >= 0)
        close(writer->descriptor);
    free(writer->path);
    *writer = (results_writer){0};
}
