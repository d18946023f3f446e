#include "cases/op.h"

const op *op_find(const char *name, qc_error *error) {
    for (size_t i = 0; op_at(i); i++)
        if (strcasecmp(op_at(i)->name, name) == 0)
            return op_at(i);
    strings known = {0};
    for (size_t i = 0; op_at(i); i++)
        strings_add(&known, op_at(i)->name);
    fail_unknown(error, "op", name, &known);
    strings_free(&known);
    return NULL;
}

bool make_case_inputs(const test_case *c, input_reader own, operands *set, qc_error *error) {
    bool reads = same(c->pattern, "file");
    if (reads && !own.read)
        return FAIL(error, "the case's inputs are the user's own; name a pattern to have them made");
    return describe_operands(c, set, error) && check_memory(set, error) && allocate_operands(set, false, error) &&
           (!reads || own.read(c, main_input(c, set), own.context, error)) && c->op->generate(c, set, error);
}

const stored_tensor *required_tensor(const tensor_list *given, const char *name, qc_error *error) {
    const stored_tensor *tensor = find_tensor(given, name);
    if (!tensor)
        set_error(error, "the tensor '%s' is missing", name);
    return tensor;
}

bool infer_type(test_case *c, const char *key_name, const stored_tensor *tensor, qc_error *error) {
    if (case_has(c, key_name) || (tensor->format && case_set(c, key_name, tensor->format->name, error)))
        return true;
    return FAIL(error, "'%s' is stored as %s, which does not say what %s can read from it; add %s=TYPE to the case",
                tensor->name, tensor->dtype, c->op->name, key_name);
}

void infer_shape(test_case *c, const stored_tensor *tensor) {
    if (!case_has(c, "shape"))
        c->shape = stored_shape(tensor);
}

bool infer_from_first_input(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *tensor = required_tensor(given, c->op->first_input, error);
    if (!tensor)
        return false;
    infer_shape(c, tensor);
    return infer_type(c, "input", tensor, error);
}
