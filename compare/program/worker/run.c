/* The jobs that hand one case to the engine: trying it, and probing with it. */
#include "files/vector.h"
#include "probe/probe.h"
#include "system/paths.h"
#include "worker/worker.h"

#define LARGEST_SAVED_BYTES (INT64_C(256) << 20)
#define MOST_SAVED_FILES 200

bool read_model_tensor(const tester *by, const test_case *c, const operand *into, qc_error *error) {
    const tensor_file *file = &((const worker *)by->context)->input;
    const stored_tensor *tensor = file->path ? tensor_file_find(file, c->tensor) : NULL;
    if (!tensor || tensor->format != into->format || tensor->elements != into->tensor.rows * into->tensor.cols)
        return FAIL(error, "the input file has no such tensor");
    return tensor_file_read(file, tensor, into->tensor.data, error);
}

void save_failure(const trial *t) {
    const worker *w = t->by->context;
    char *folder = get_path(w->settings, "failures");
    strings saved = {0};
    qc_error error;
    find_files(folder, (const char *const[]){".safetensors", NULL}, &saved, &error);
    if (saved.count >= MOST_SAVED_FILES)
        put_string(w->extras, "not_saved", "enough failures have been saved already");
    else if (total_bytes(&t->got, false) + total_bytes(&t->got, true) > LARGEST_SAVED_BYTES)
        put_string(w->extras, "not_saved", "it is larger than 256 MB");
    else if (*folder) {
        char *name = vector_file_name(&t->c);
        char *path = join_path(folder, name);
        char *source =
            format_string("the backend '%s' on %.128s", w->under_test.api.name, w->under_test.device.name);
        bool written = make_folders(folder, &error) && vector_save(path, &t->c, &t->got, source, &error);
        put_string(w->extras, written ? "saved" : "not_saved", written ? path : error.message);
        free(source);
        free(path);
        free(name);
    }
    strings_free(&saved);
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
