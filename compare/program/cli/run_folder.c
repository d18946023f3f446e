#include "cli/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/reports.h"
#include "system/output.h"
#include "system/paths.h"

static const char *const verdict_files[] = {RESULTS_NAME, JUNIT_NAME, PAGE_NAME};

/* The lock ends with the process, so a kill leaves none behind. A file system without locks is let through. */
static bool take(run_folder *folder, qc_error *error) {
    if (folder->is_held || (folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return true;
    folder->is_held = flock(folder->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!folder->is_held)
        close(folder->descriptor);
    return folder->is_held ||
           FAIL(error, "%s: another run is writing into this folder; wait, or choose another --out", folder->path);
}

static bool holds(const run_folder *folder, const char *name) {
    return faccessat(folder->descriptor, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool holds_ours(const run_folder *folder, const char *name) {
    char *path = join_path(folder->path, name);
    bool ours = is_our_file(path, has_our_mark);
    free(path);
    return ours;
}

static void remove_ours(const run_folder *folder, const char *name) {
    if (holds_ours(folder, name))
        unlinkat(folder->descriptor, name, 0);
}

static void move_ours(const run_folder *folder, const char *from, const char *to) {
    if (holds_ours(folder, from) && (!holds(folder, to) || holds_ours(folder, to)))
        renameat(folder->descriptor, from, folder->descriptor, to);
}

/* Removing a file and making an empty one work on a full disk, and those are the steps that matter. */
static void mark_as_stale(const run_folder *folder, const char *reason) {
    remove_ours(folder, JUNIT_NAME);
    remove_ours(folder, PAGE_NAME);
    remove_ours(folder, STALE_NAME);
    int mark = openat(folder->descriptor, STALE_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (mark >= 0) {
        dprintf(mark,
                "# " OWNER_MARK "\nThe last run into this folder did not start: %s\n"
                "The results of the run before it are in %s. To use them, copy that file elsewhere.\n",
                reason, holds(folder, RESULTS_NAME) ? RESULTS_NAME : PREVIOUS_NAME);
        close(mark);
    }
    write_unstarted_reports(folder->path, reason);
}

bool run_folder_open(run_folder *folder, const char *path, bool keep_results, qc_error *error) {
    *folder = (run_folder){.path = path};
    if (!take(folder, error))
        return false;
    for (size_t i = 0; folder->is_held && i < COUNT_OF(verdict_files); i++) {
        bool ours = holds_ours(folder, verdict_files[i]);
        folder->is_withdrawn |= ours;
        /* The run will be refused for this file, so it moves nothing in a folder that is partly someone else's. */
        keep_results |= !ours && holds(folder, verdict_files[i]);
    }
    folder->is_withdrawn |= folder->is_held && holds(folder, STALE_NAME);
    if (!folder->is_withdrawn)
        return true;
    if (!keep_results)
        move_ours(folder, RESULTS_NAME, PREVIOUS_NAME);
    else if (!holds(folder, RESULTS_NAME))
        move_ours(folder, PREVIOUS_NAME, RESULTS_NAME);
    mark_as_stale(folder, "it was stopped before its first case, or is still starting");
    return true;
}

bool run_folder_prepare(run_folder *folder, const results *run, qc_error *error) {
    return may_write_reports(run, folder->path, error) && may_write_results(folder->path, error) &&
           make_folders(folder->path, error) && take(folder, error);
}

bool run_folder_begin(run_folder *folder, const results *run, bool keep_saved_failures, results_writer *writer,
                      qc_error *error) {
    if (!results_begin(writer, folder->path, run, error))
        return false;
    remove_reports(folder->path, !keep_saved_failures);
    if (folder->is_withdrawn) {
        remove_ours(folder, PREVIOUS_NAME);
        unlinkat(folder->descriptor, STALE_NAME, 0);
    }
    folder->is_withdrawn = false;
    return true;
}

int run_folder_give_up(const run_folder *folder, const qc_error *reason) {
    if (folder->is_withdrawn)
        mark_as_stale(folder, reason->message);
    return complain(reason);
}

void run_folder_close(run_folder *folder) {
    if (folder->is_held)
        close(folder->descriptor);
    *folder = (run_folder){0};
}
