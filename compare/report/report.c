#include "report/report.h"

#include <unistd.h>

#include "accuracy/report.h"
#include "base/paths.h"

#define MAX_PEER_BYTES (64 << 20)

/* Every run writes the first COMMON_FILES, and an accuracy run the rest. */
static const char *const file_names[] = {PAGE_NAME, JUNIT_NAME, ERRORS_CSV_NAME, CHECKPOINT_CSV_NAME,
                                         MAIN_PLOT_NAME};
#define COMMON_FILES 2

static bool is_accuracy_run(const results *run) {
    return same(get_string(run->header, "kind"), "accuracy");
}

bool may_write_reports(const results *run, const char *folder, qc_error *error) {
    bool allowed = true;
    for (size_t i = 0; allowed && i < (is_accuracy_run(run) ? COUNT_OF(file_names) : COMMON_FILES); i++) {
        char *path = join_path(folder, file_names[i]);
        allowed = may_replace(path, error);
        free(path);
    }
    return allowed;
}

void remove_reports(const char *folder, bool saved_failures_too) {
    strings stale = {0};
    char *failures = join_path(folder, "failures");
    if (saved_failures_too)
        find_files(failures, (const char *const[]){".safetensors", NULL}, &stale, &(qc_error){0});
    strings_take(&stale, join_path(folder, PEER_NAME));
    for (size_t i = 0; i < COUNT_OF(file_names); i++)
        strings_take(&stale, join_path(folder, file_names[i]));
    for (size_t i = 0; i < stale.count; i++)
        if (is_our_file(stale.items[i]))
            unlink(stale.items[i]);
    strings_free(&stale);
    free(failures);
}

bool write_into(const char *folder, const char *name, const text *contents, qc_error *error) {
    char *path = join_path(folder, name);
    bool written = write_text_file(path, contents, error);
    free(path);
    return written;
}

bool write_page(const char *folder, const char *title, const text *body, qc_error *error) {
    const char *frame = embedded_file("reports/page.html");
    const char *title_at = strstr(frame, "{{title}}");
    const char *body_at = strstr(frame, "{{body}}");
    text page = {0};
    text_add_bytes(&page, frame, (size_t)(title_at - frame));
    text_add_markup(&page, title);
    title_at += strlen("{{title}}");
    text_add_bytes(&page, title_at, (size_t)(body_at - title_at));
    text_add(&page, text_chars(body));
    text_add(&page, body_at + strlen("{{body}}"));
    bool written = write_into(folder, PAGE_NAME, &page, error);
    text_free(&page);
    return written;
}

static bool write_run_page(const results *run, const char *folder, qc_error *error) {
    text body = {0};
    render_run(run, &body);
    char *title = format_string("quantcheck: %s", get_string(run->header, "backend"));
    bool written = write_page(folder, title, &body, error);
    free(title);
    text_free(&body);
    return written;
}

bool write_reports(const results *run, const char *folder, qc_error *error) {
    text xml = {0};
    render_junit(run, &xml);
    bool written = write_into(folder, JUNIT_NAME, &xml, error);
    text_free(&xml);
    return written && (is_accuracy_run(run) ? write_accuracy_reports : write_run_page)(run, folder, error);
}

bool attach_peer_timings(results *run, const char *path, qc_error *error) {
    text contents = {0};
    if (!read_text_file(path, MAX_PEER_BYTES, &contents, error))
        return false;
    strings lines = split_lines(text_chars(&contents));
    json_t *by_case = json_object();
    bool read = true;
    for (size_t i = 0; read && i < lines.count; i++) {
        json_t *timing = json_loads(lines.items[i], 0, NULL);
        if (get_number(timing, "seconds") > 0 && *get_string(timing, "peer"))
            json_object_set(by_case, get_string(timing, "case"), timing);
        else if (*lines.items[i])
            read = FAIL(error, "%s: line %zu needs case, peer and seconds", path, i + 1);
        json_decref(timing);
    }
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        const json_t *timing = json_object_get(by_case, get_string(result, "case"));
        if (timing) {
            put_string(result, "peer", get_string(timing, "peer"));
            put_number(result, "peer_seconds", get_number(timing, "seconds"));
        }
    }
    json_decref(by_case);
    strings_free(&lines);
    text_free(&contents);
    return read;
}
