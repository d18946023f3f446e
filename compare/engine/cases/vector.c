#include "cases/vector.h"

#include "cases/near_names.h"
#include "cases/op.h"
#include "cases/stored_forms.h"

static bool is_wanted(const operand *item, outputs_are outputs) {
    return outputs != OUTPUTS_IGNORED || !item->is_output;
}

static bool check_operand(const tensor_list *given, const operand *item, qc_error *error) {
    const stored_tensor *tensor = find_tensor(given, item->name);
    if (!tensor)
        return item->is_output || item->optional || FAIL(error, "the tensor '%s' is missing", item->name);
    return check_form(tensor, item, error);
}

static bool read_operand(const tensor_list *given, operand *item, qc_error *error) {
    const stored_tensor *tensor = find_tensor(given, item->name);
    if (tensor || item->is_output)
        return !tensor || read_form(given, tensor, item, error);
    if (!(item->tensor.data = allocate_data(operand_bytes(item), error)))
        return false;
    for (int64_t i = 0; i < item->tensor.cols; i++)
        ((float *)item->tensor.data)[i] = item->fallback;
    return true;
}

/* A tensor that would be passed over must not look as if it had been checked. */
static bool check_names(const tensor_list *given, const operands *set, outputs_are outputs, qc_error *error) {
    bool has_output = false;
    for (size_t i = 0; i < given->count; i++) {
        const char *name = given->items[i].name;
        bool is_output = outputs != OUTPUTS_IGNORED && starts_with(name, "out.");
        has_output |= is_output;
        if (find_operand(set, name))
            continue;
        if (!is_output && !starts_with(name, "in.")) {
            const operand *meant = operand_meant_by(name, set, given, outputs != OUTPUTS_IGNORED);
            if (meant)
                return FAIL(error, "the tensor '%.100s' would be passed over; did you mean '%s'?", name,
                            meant->name);
            continue;
        }
        text known = {0};
        for (size_t n = 0; n < set->count; n++)
            text_printf(&known, "%s%s", n ? ", " : "", set->items[n].name);
        set_error(error, "this case has no tensor '%.100s'; it has %s", name, text_chars(&known));
        text_free(&known);
        return false;
    }
    return has_output || outputs != OUTPUTS_NEEDED ||
           FAIL(error, "it has no out.* tensor, so there is nothing to judge");
}

/* The keys are inferred from `seen`, which is `given` or a view of it. */
static bool describe_as(const char *id, const tensor_list *seen, const tensor_list *given, outputs_are outputs,
                        vector *v, qc_error *error) {
    test_case *c = &v->c;
    if (!case_parse(id, c, error))
        return false;
    if (case_lacks_recipe(c))
        return FAIL(error, "its case names no recipe; `quantcheck explain` lists those that fit");
    if (!case_has(c, "pattern") && !case_set(c, "pattern", "file", error))
        return false;
    if (!c->op->infer_keys(c, seen, error) || !case_finish(c, error) || !describe_operands(c, &v->set, error) ||
        !check_names(given, &v->set, outputs, error))
        return false;
    for (size_t i = 0; i < v->set.count; i++)
        if (is_wanted(&v->set.items[i], outputs) && !check_operand(given, &v->set.items[i], error))
            return false;
    return true;
}

/* An input's bytes hold two 4-bit codes each, unless the other tensors fit only if they hold one. */
static bool describe_as_unpacked(const char *id, const tensor_list *given, outputs_are outputs, vector *v) {
    const op *its_op = v->c.op;
    stored_tensor *items = must_allocate(given->count, sizeof *items);
    bool any = false;
    for (size_t i = 0; i < given->count; i++) {
        items[i] = given->items[i];
        bool gives_shape =
            same(items[i].name, its_op->first_input) || same(items[i].name, its_op->also_infers_from);
        if (gives_shape && strchr("UI", items[i].dtype[0])) {
            items[i].bits = 4;
            any = true;
        }
    }
    tensor_list seen = {items, given->count, given->read, given->origin};
    bool described = any && describe_as(id, &seen, given, outputs, v, &(qc_error){0});
    free(items);
    return described;
}

bool describe_tensors(const char *id, const tensor_list *given, outputs_are outputs, vector *v, qc_error *error) {
    *v = (vector){0};
    return describe_as(id, given, given, outputs, v, error) ||
           (v->c.op && describe_as_unpacked(id, given, outputs, v));
}

static bool read_tensors(const tensor_list *given, outputs_are outputs, operands *set, qc_error *error) {
    for (size_t i = 0; i < set->count; i++)
        if (is_wanted(&set->items[i], outputs) && !read_operand(given, &set->items[i], error))
            return false;
    return true;
}

bool bind_tensors(const char *id, const tensor_list *given, outputs_are outputs, vector *bound, qc_error *error) {
    if (describe_tensors(id, given, outputs, bound, error) && check_memory(&bound->set, error) &&
        read_tensors(given, outputs, &bound->set, error))
        return true;
    vector_free(bound);
    return false;
}

void vector_free(vector *loaded) {
    free_operands(&loaded->set, false);
    free_operands(&loaded->set, true);
}

named_tensor describe_for_file(const operand *item) {
    const qc_tensor *tensor = &item->tensor;
    named_tensor named = {item->name, dtype_of(item->format), shape_of(item), tensor->data, operand_bytes(item)};
    if (qc_format_storage_bits(item->format) == 4 && (tensor->cols % 2 || !same(named.dtype, "F4"))) {
        named.dtype = "U8";
        named.shape.dims[named.shape.rank - 1] = tensor->stride;
    }
    return named;
}
