#include "ops/op.h"

#include "cases/keys.h"

static const op *const ops[] = {
    &cast_op,    &scale_op,     &quantize_op, &dequantize_op, &transcode_op,
    &swizzle_op, &unswizzle_op, &dot_op,      &gemm_op,       &grouped_gemm_op,
};

const op *op_at(size_t index) {
    return index < COUNT_OF(ops) ? ops[index] : NULL;
}

const op *op_find(const char *name, qc_error *error) {
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (strcasecmp(ops[i]->name, name) == 0)
            return ops[i];
    strings known = {0};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        strings_add(&known, ops[i]->name);
    fail_unknown(error, "op", name, &known);
    strings_free(&known);
    return NULL;
}

bool op_has_key(const op *o, const char *name) {
    size_t length = strlen(name);
    for (const char *word = o->keys; *word; word = strchr(word, ' ') + 1)
        if (strncmp(word, name, length) == 0 && word[length] == ' ')
            return true;
    return false;
}

const key *op_key(const op *o, const char *name, qc_error *error) {
    const key *k = key_find(name);
    if (k && op_has_key(o, k->name))
        return k;
    if (k) {
        set_error(error, "%s does not take the key '%s'", o->name, k->name);
        return NULL;
    }
    strings known = {0};
    for (size_t i = 0; key_at(i); i++)
        if (op_has_key(o, key_at(i)->name))
            strings_add(&known, key_at(i)->name);
    fail_unknown(error, "key", name, &known);
    strings_free(&known);
    return NULL;
}

const stored_tensor *required_tensor(const tensor_file *file, const char *name, qc_error *error) {
    const stored_tensor *tensor = tensor_file_find(file, name);
    if (!tensor)
        set_error(error, "the tensor '%s' is missing", name);
    return tensor;
}

bool adopt_type(test_case *c, const char *key_name, const stored_tensor *tensor, qc_error *error) {
    if (case_has(c, key_name) || (tensor->format && case_set(c, key_name, tensor->format->name, error)))
        return true;
    return FAIL(error, "'%s' is stored as %s, which does not say what %s can read from it; add %s=TYPE to the case",
                tensor->name, tensor->dtype, c->op->name, key_name);
}

void adopt_shape(test_case *c, const stored_tensor *tensor) {
    if (!case_has(c, "shape"))
        c->shape = stored_shape(tensor);
}

bool adopt_shape_and_input(test_case *c, const tensor_file *file, const char *name, qc_error *error) {
    const stored_tensor *tensor = required_tensor(file, name, error);
    if (!tensor)
        return false;
    adopt_shape(c, tensor);
    return adopt_type(c, "input", tensor, error);
}

bool adopt_global(test_case *c, const tensor_file *file, qc_error *error) {
    if (case_has(c, "global"))
        return true;
    if (tensor_file_find(file, "in.global_divisor"))
        return case_set(c, "global", "divisor", error);
    return !tensor_file_find(file, "in.global_scale") || case_set(c, "global", "given", error);
}
