#include "files/vector.h"

#include <xxhash.h>

#include "cases/definitions.h"
#include "cases/op.h"

#define SUFFIX ".safetensors"
#define NAME_DIGITS 12

char *case_of_file(const tensor_file *file, const char *id) {
    const char *own = get_string(file->metadata, "case");
    char *whole = with_definitions(NULL, id ? id : own);
    char *name = value_in_id(whole, "recipe");
    char *own_name = value_in_id(own, "recipe");
    char *carried = id ? value_in_id(whole, "formula") : NULL;
    bool names_it = name && !qc_recipe_find(lower_case(name)) &&
                    (same(name, UNNAMED_FORMULA) || (own_name && strcasecmp(name, own_name) == 0));
    if (names_it && !carried && json_object_get(file->metadata, "formula")) {
        char *value = encode_formula(get_string(file->metadata, "formula"));
        replace_string(&whole, format_string("%s,formula=%s", whole, value));
        free(value);
    }
    free(name);
    free(own_name);
    free(carried);
    return whole;
}

bool vector_from_tensors(const tensor_file *file, const char *id, bool needs_outputs, vector *loaded,
                         qc_error *error) {
    *loaded = (vector){0};
    char *whole = case_of_file(file, id);
    tensor_list given = tensors_in(file);
    bool bound = (*whole || FAIL(error, "its metadata names no case, so it is not a vector file")) &&
                 (!id || check_same_names(id, get_string(file->metadata, "case"), error)) &&
                 bind_tensors(whole, &given, needs_outputs ? OUTPUTS_NEEDED : OUTPUTS_IGNORED, loaded, error);
    free(whole);
    return bound || FAIL_WITHIN(error, "%s", file->path);
}

bool vector_save(const char *path, const test_case *c, const operands *set, const char *source, qc_error *error) {
    named_tensor tensors[MAX_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].tensor.data)
            tensors[count++] = describe_for_file(&set->items[i]);
    json_t *metadata = json_object();
    test_case named = *c;
    case_mark(&named, "formula", false);
    char *id = case_id(&named);
    put_string(metadata, "case", id);
    /* Under a built-in name with another block, the text would read as a new definition. */
    if (c->recipe.formula && !case_has(c, "block"))
        put_string(metadata, "formula", case_recipe(c).formula);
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
