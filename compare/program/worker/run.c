/* The jobs that hand one case to the engine: trying it, and probing with it. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "files/vector.h"
#include "probe/probe.h"
#include "system/paths.h"
#include "worker/worker.h"

#define LARGEST_SAVED_BYTES (INT64_C(256) << 20)
#define MOST_SAVED_FILES 200

bool read_model_tensor(const test_case *c, const operand *into, void *input, qc_error *error) {
    const tensor_file *file = input;
    const stored_tensor *tensor = file->path ? tensor_file_find(file, c->tensor) : NULL;
    if (!tensor || tensor->format != into->format || tensor->elements != into->tensor.rows * into->tensor.cols)
        return FAIL(error, "the input file has no such tensor");
    return tensor_file_read(file, tensor, into->tensor.data, error);
}

static size_t count_saved(const char *folder) {
    strings saved = {0};
    find_files(folder, (const char *const[]){".safetensors", NULL}, &saved, &(qc_error){0});
    size_t count = saved.count;
    strings_free(&saved);
    return count;
}

static bool write_failure(const trial *t, const char *folder, qc_error *error) {
    const worker *w = t->by->context;
    char *name = vector_file_name(&t->c);
    char *path = join_path(folder, name);
    char *source = format_string("the backend '%s' on %.128s", w->under_test.api.name, w->under_test.device.name);
    bool written = vector_save(path, &t->c, &t->got, source, error);
    if (written)
        put_string(w->extras, "saved", path);
    free(source);
    free(path);
    free(name);
    return written;
}

/* Workers take turns, or together they could pass the limit. A file system without locks risks only that. */
static bool save_in_turn(const trial *t, const char *folder, qc_error *error) {
    int turn = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (turn >= 0)
        flock(turn, LOCK_EX);
    bool saved =
        (count_saved(folder) < MOST_SAVED_FILES || FAIL(error, "enough failures have been saved already")) &&
        write_failure(t, folder, error);
    if (turn >= 0)
        close(turn);
    return saved;
}

void save_failure(const trial *t) {
    const worker *w = t->by->context;
    char *folder = get_path(w->settings, "failures");
    qc_error error;
    if (total_bytes(&t->got, false) + total_bytes(&t->got, true) > LARGEST_SAVED_BYTES)
        put_string(w->extras, "not_saved", "it is larger than 256 MB");
    else if (*folder && !(make_folders(folder, &error) && save_in_turn(t, folder, &error)))
        put_string(w->extras, "not_saved", error.message);
    free(folder);
}

void serve_run(worker *w, const json_t *request) {
    test_case c;
    if (requested_case(w, json_string_value(json_array_get(json_object_get(request, "cases"), 0)), &c))
        send_result(w, try_case(&w->trials, &c));
}

void serve_probe(worker *w, const json_t *request) {
    test_case c;
    if (requested_case(w, get_string(request, "case"), &c))
        send_result(w, probe_case(&w->trials, &c, (uint64_t)get_integer(request, "seed")));
}
