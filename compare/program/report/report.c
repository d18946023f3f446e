#include "report/report.h"

#include <unistd.h>

#include "accuracy/report.h"
#include "files/vector.h"
#include "report/html.h"
#include "system/output.h"
#include "system/paths.h"
#include "system/quoting.h"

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
        allowed = may_replace(path, has_our_mark, error);
        free(path);
    }
    return allowed;
}

static void remove_report(const char *folder, const char *name) {
    char *path = join_path(folder, name);
    if (is_our_file(path, has_our_mark))
        unlink(path);
    free(path);
}

/* A file that was renamed, edited or moved into a subfolder is one that its user wants to keep. */
static void remove_saved_failures(const char *folder) {
    strings found = {0};
    char *failures = join_path(folder, FAILURES_NAME "/");
    find_files(failures, (const char *const[]){".safetensors", NULL}, &found, &(qc_error){0});
    for (size_t i = 0; i < found.count; i++)
        if (is_vector_file_name(found.items[i] + strlen(failures)) &&
            is_our_file(found.items[i], is_our_safetensors))
            unlink(found.items[i]);
    strings_free(&found);
    free(failures);
}

void remove_reports(const char *folder, bool saved_failures_too) {
    if (saved_failures_too)
        remove_saved_failures(folder);
    remove_report(folder, PEER_NAME);
    for (size_t i = 0; i < COUNT_OF(file_names); i++)
        remove_report(folder, file_names[i]);
}

bool write_into(const char *folder, const char *name, const text *contents, qc_error *error) {
    char *path = join_path(folder, name);
    bool written = write_text_file(path, has_our_mark, contents, error);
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

void write_unstarted_reports(const char *folder, const char *reason) {
    text contents = {0};
    render_unstarted_junit(reason, &contents);
    write_into(folder, JUNIT_NAME, &contents, &(qc_error){0});
    text_free(&contents);
    text_add(&contents, "<header class=unsure><h1>Did not start</h1>");
    add_element(&contents, "p", reason);
    text_add(&contents, "</header>\n");
    write_page(folder, "quantcheck: did not start", &contents, &(qc_error){0});
    text_free(&contents);
}

bool write_reports(const results *run, const char *folder, qc_error *error) {
    text xml = {0};
    render_junit(run, &xml);
    bool written = write_into(folder, JUNIT_NAME, &xml, error);
    text_free(&xml);
    return written && (is_accuracy_run(run) ? write_accuracy_reports : write_run_page)(run, folder, error);
}
