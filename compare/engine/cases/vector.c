#include "cases/vector.h"

#include "cases/op.h"

static bool is_plain_integer(const stored_tensor *tensor) {
    return tensor->dtype[0] == 'U' || tensor->dtype[0] == 'I';
}

/* Users often store codes as plain integers of the same width, and a layout as its bytes. */
static bool type_fits(const stored_tensor *tensor, const operand *item) {
    int bits = (int)max_i64(qc_format_storage_bits(item->format), 8);
    return tensor->format == item->format ||
           (is_plain_integer(tensor) && (tensor->bits == bits || (item->is_laid_out && tensor->bits <= 32)));
}

static bool shape_fits(const stored_tensor *tensor, const operand *item) {
    int64_t bits = same(tensor->dtype, "F64") ? 32 : tensor->bits;
    if (tensor->elements * bits != operand_bytes(item) * 8)
        return false;
    qc_shape shape = stored_shape(tensor);
    bool is_line = item->tensor.rows == 1 || item->tensor.cols == 1;
    return item->is_laid_out || (shape.rank == 1 && is_line) ||
           shape.dims[shape.rank - 1] * bits == item->tensor.stride * 8;
}

static bool refuse_tensor(const stored_tensor *tensor, const operand *item, qc_error *error) {
    text shape = {0};
    for (int i = 0; i < tensor->shape.rank; i++)
        text_printf(&shape, "%s%" PRId64, i ? "," : "", tensor->shape.dims[i]);
    set_error(error, "'%s' is %s [%s], but the case needs %s [%" PRId64 ",%" PRId64 "]%s", tensor->name,
              tensor->dtype, text_chars(&shape), item->format->name, item->tensor.rows, item->tensor.cols,
              starts_with(tensor->dtype, "F6")
                  ? "; packed FP6 has no agreed bit order, so store one code a byte as U8"
              : qc_format_storage_bits(item->format) == 4 ? ", two codes a byte"
                                                          : "");
    text_free(&shape);
    return false;
}

static bool check_operand(const tensor_list *given, const operand *item, qc_error *error) {
    const stored_tensor *tensor = find_tensor(given, item->name);
    if (!tensor)
        return item->is_output || item->optional || FAIL(error, "the tensor '%s' is missing", item->name);
    return (type_fits(tensor, item) && shape_fits(tensor, item)) || refuse_tensor(tensor, item, error);
}

static bool read_operand(const tensor_list *given, operand *item, qc_error *error) {
    const stored_tensor *tensor = find_tensor(given, item->name);
    if (!tensor && item->is_output)
        return true;
    if (tensor && tensor->data) {
        item->tensor.data = tensor->data;
        item->borrowed = true;
        return true;
    }
    if (!(item->tensor.data = allocate_data(operand_bytes(item), error)))
        return false;
    for (int64_t i = 0; !tensor && i < item->tensor.cols; i++)
        ((float *)item->tensor.data)[i] = item->fallback;
    return !tensor || given->read(given, tensor, item->tensor.data, error);
}

/* A tensor that would be passed over must not look as if it had been checked. */
static bool check_names(const tensor_list *given, const operands *set, outputs_are outputs, qc_error *error) {
    bool has_output = false;
    for (size_t i = 0; i < given->count; i++) {
        const char *name = given->items[i].name;
        bool is_output = outputs != OUTPUTS_IGNORED && starts_with(name, "out.");
        has_output |= is_output;
        if ((!is_output && !starts_with(name, "in.")) || find_operand(set, name))
            continue;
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

static bool read_tensors(const tensor_list *given, const char *id, outputs_are outputs, vector *v,
                         qc_error *error) {
    test_case *c = &v->c;
    if (!case_parse(id, c, error))
        return false;
    if (case_lacks_recipe(c))
        return FAIL(error, "its case names no recipe; `quantcheck explain` lists those that fit");
    if (!case_has(c, "pattern") && !case_set(c, "pattern", "file", error))
        return false;
    if (!c->op->infer_keys(c, given, error) || !case_finish(c, error) || !describe_operands(c, &v->set, error) ||
        !check_names(given, &v->set, outputs, error))
        return false;
    for (size_t i = 0; i < v->set.count; i++)
        if ((outputs != OUTPUTS_IGNORED || !v->set.items[i].is_output) &&
            !check_operand(given, &v->set.items[i], error))
            return false;
    if (!check_memory(&v->set, error))
        return false;
    for (size_t i = 0; i < v->set.count; i++)
        if ((outputs != OUTPUTS_IGNORED || !v->set.items[i].is_output) &&
            !read_operand(given, &v->set.items[i], error))
            return false;
    return true;
}

bool bind_tensors(const char *id, const tensor_list *given, outputs_are outputs, vector *bound, qc_error *error) {
    *bound = (vector){0};
    if (read_tensors(given, id, outputs, bound, error))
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
