#include "cli/reports.h"

#include <unistd.h>

#include "accuracy/report.h"
#include "files/vector.h"
#include "quality/quality.h"
#include "system/output.h"
#include "system/paths.h"

/* Every run writes the first COMMON_FILES, and a run that measures accuracy or quality some of the rest. */
static const char *const file_names[] = {PAGE_NAME,           JUNIT_NAME,     ERRORS_CSV_NAME,
                                         CHECKPOINT_CSV_NAME, MAIN_PLOT_NAME, QUALITY_PLOT_NAME};
#define COMMON_FILES 2

static bool is_accuracy_run(const results *run) {
    return same(get_string(run->header, "kind"), "accuracy");
}

bool may_write_reports(const results *run, const char *folder, qc_error *error) {
    bool allowed = true;
    bool measures = is_accuracy_run(run) || is_quality_run(run);
    for (size_t i = 0; allowed && i < (measures ? COUNT_OF(file_names) : COMMON_FILES); i++) {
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

bool write_reports(const results *run, const char *folder, qc_error *error) {
    text xml = {0};
    render_junit(run, &xml);
    bool written = write_into(folder, JUNIT_NAME, &xml, error);
    text_free(&xml);
    if (is_quality_run(run))
        return written && write_quality_reports(run, folder, error);
    return written && (is_accuracy_run(run) ? write_accuracy_reports : write_run_page)(run, folder, error);
}
