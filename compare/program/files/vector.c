#include "files/vector.h"

#include <xxhash.h>

#include "cases/op.h"

#define SUFFIX ".safetensors"
#define NAME_DIGITS 12

bool vector_from_tensors(const tensor_file *file, const char *id, bool needs_outputs, vector *loaded,
                         qc_error *error) {
    *loaded = (vector){0};
    id = id ? id : get_string(file->metadata, "case");
    tensor_list given = tensors_in(file);
    bool bound = *id ? bind_tensors(id, &given, needs_outputs ? OUTPUTS_NEEDED : OUTPUTS_IGNORED, loaded, error)
                     : FAIL(error, "its metadata names no case, so it is not a vector file");
    return bound || FAIL_WITHIN(error, "%s", file->path);
}

bool vector_save(const char *path, const test_case *c, const operands *set, const char *source, qc_error *error) {
    named_tensor tensors[MAX_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].tensor.data)
            tensors[count++] = describe_for_file(&set->items[i]);
    json_t *metadata = json_object();
    char *id = case_id(c);
    put_string(metadata, "case", id);
    put_string(metadata, "source", source);
    bool saved = write_safetensors(path, metadata, tensors, count, error);
    free(id);
    json_decref(metadata);
    return saved;
}

char *vector_file_name(const test_case *c) {
    char *id = case_id(c);
    char *name = format_string("%s-%s-%0*" PRIx64 SUFFIX, c->op->name, case_family(c), NAME_DIGITS,
                               (uint64_t)XXH64(id, strlen(id), 0) >> 16);
    free(id);
    return name;
}

bool is_vector_file_name(const char *name) {
    const char *hash = strrchr(name, '-');
    if (!hash || strchr(name, '/') || strspn(hash + 1, "0123456789abcdef") != NAME_DIGITS ||
        !same(hash + 1 + NAME_DIGITS, SUFFIX))
        return false;
    for (size_t i = 0; op_at(i); i++)
        if (starts_with(name, op_at(i)->name))
            return true;
    return false;
}
