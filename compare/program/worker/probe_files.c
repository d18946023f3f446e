/* The job that finds a black box's keys in the probe's files, once they hold its outputs. */
#include "cases/op.h"
#include "files/source.h"
#include "files/vector.h"
#include "probe/probe.h"
#include "worker/worker.h"

static bool is_same_unit(const test_case *one, const test_case *other) {
    static const char *const keys[] = {"a", "b", "scaling", "out"};
    bool agree = one->op == other->op;
    for (size_t i = 0; agree && i < COUNT_OF(keys); i++) {
        char *ours = case_value(one, keys[i]);
        char *theirs = case_value(other, keys[i]);
        agree = same(ours, theirs);
        free(ours);
        free(theirs);
    }
    return agree;
}

static bool check_sample(const tensor_file *file, const test_case *c, const test_case *first, qc_error *error) {
    const prober *own = c->op->prober;
    if (!own || !own->analyse || !own->takes(c) || case_products(c) == 0)
        return FAIL(error, "%s: probe reads only the files that `probe CASE --out DIR` wrote", file->path);
    return is_same_unit(c, first) ||
           FAIL(error, "%s: its op or its types are not those of the first file", file->path);
}

static bool load_sample(const json_t *source, vector *samples, size_t index, qc_error *error) {
    tensor_file file;
    if (!open_source(source, &file, error))
        return false;
    bool read = vector_from_tensors(&file, NULL, true, &samples[index], error);
    bool suits = read && check_sample(&file, &samples[index].c, &samples[0].c, error);
    if (read && !suits)
        vector_free(&samples[index]);
    tensor_file_close(&file);
    return suits;
}

void serve_probe_files(worker *w, const json_t *request) {
    const json_t *sources = json_object_get(request, "sources");
    size_t wanted = json_array_size(sources);
    vector *samples = must_allocate(wanted + 1, sizeof *samples);
    qc_error error = {"there are no files"};
    size_t count = 0;
    while (count < wanted && load_sample(json_array_get(sources, count), samples, count, &error))
        count++;
    qc_result finding = blank_result();
    if (count > 0 && count == wanted)
        samples[0].c.op->prober->analyse(samples, count, &finding);
    else
        put_string(w->extras, "bad_input", error.message);
    send_result(w, finding);
    for (size_t i = 0; i < count; i++)
        vector_free(&samples[i]);
    free(samples);
}
