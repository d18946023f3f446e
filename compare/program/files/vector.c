#include "files/vector.h"

#include <xxhash.h>

#include "ops/op.h"

#define SUFFIX ".safetensors"
#define NAME_DIGITS 12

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

static bool check_operand(const tensor_file *file, const operand *item, qc_error *error) {
    const stored_tensor *tensor = tensor_file_find(file, item->name);
    if (!tensor)
        return item->is_output || item->optional || FAIL(error, "the tensor '%s' is missing", item->name);
    return (type_fits(tensor, item) && shape_fits(tensor, item)) || refuse_tensor(tensor, item, error);
}

static bool read_operand(const tensor_file *file, operand *item, qc_error *error) {
    const stored_tensor *tensor = tensor_file_find(file, item->name);
    if (!tensor && item->is_output)
        return true;
    if (!(item->tensor.data = allocate_data(operand_bytes(item), error)))
        return false;
    for (int64_t i = 0; !tensor && i < item->tensor.cols; i++)
        ((float *)item->tensor.data)[i] = item->fallback;
    return !tensor || tensor_file_read(file, tensor, item->tensor.data, error);
}

/* A tensor that would be passed over must not look as if it had been checked. */
static bool check_names(const tensor_file *file, const operands *set, bool needs_outputs, qc_error *error) {
    bool has_output = false;
    for (size_t i = 0; i < file->count; i++) {
        const char *name = file->tensors[i].name;
        bool is_output = needs_outputs && starts_with(name, "out.");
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
    return has_output || !needs_outputs || FAIL(error, "it has no out.* tensor, so there is nothing to judge");
}

static bool bind_tensors(const tensor_file *file, const char *id, bool needs_outputs, vector *v, qc_error *error) {
    test_case *c = &v->c;
    if (!*id)
        return FAIL(error, "its metadata names no case, so it is not a vector file");
    if (!case_parse(id, c, error))
        return false;
    if (op_has_key(c->op, "recipe") && !c->recipe.name)
        return FAIL(error, "its case names no recipe; `quantcheck explain` lists those that fit");
    if (!case_has(c, "pattern") && !case_set(c, "pattern", "file", error))
        return false;
    if (!c->op->adopt(c, file, error) || !case_finish(c, error) || !describe_operands(c, &v->set, error) ||
        !check_names(file, &v->set, needs_outputs, error))
        return false;
    for (size_t i = 0; i < v->set.count; i++)
        if ((needs_outputs || !v->set.items[i].is_output) && !check_operand(file, &v->set.items[i], error))
            return false;
    if (!check_memory(&v->set, error))
        return false;
    for (size_t i = 0; i < v->set.count; i++)
        if ((needs_outputs || !v->set.items[i].is_output) && !read_operand(file, &v->set.items[i], error))
            return false;
    return true;
}

bool vector_from_tensors(const tensor_file *file, const char *id, bool needs_outputs, vector *loaded,
                         qc_error *error) {
    *loaded = (vector){0};
    if (bind_tensors(file, id ? id : get_string(file->metadata, "case"), needs_outputs, loaded, error))
        return true;
    vector_free(loaded);
    return FAIL_WITHIN(error, "%s", file->path);
}

void vector_free(vector *loaded) {
    free_operands(&loaded->set, false);
    free_operands(&loaded->set, true);
}

named_tensor describe_for_file(const test_case *c, const operand *item) {
    const qc_tensor *tensor = &item->tensor;
    named_tensor named = {
        item->name, dtype_of(item->format), {2, {tensor->rows, tensor->cols}}, tensor->data, operand_bytes(item)};
    if (item->is_data && tensor->rows == case_rows(c) && tensor->cols == case_cols(c))
        named.shape = c->shape;
    else if (item->is_laid_out && tensor->rows == 1)
        named.shape = (qc_shape){1, {tensor->cols}};
    if (qc_format_storage_bits(item->format) == 4 && (tensor->cols % 2 || !same(named.dtype, "F4"))) {
        named.dtype = "U8";
        named.shape.dims[named.shape.rank - 1] = tensor->stride;
    }
    return named;
}

bool vector_save(const char *path, const test_case *c, const operands *set, const char *source, qc_error *error) {
    named_tensor tensors[MAX_OPERANDS];
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].tensor.data)
            tensors[count++] = describe_for_file(c, &set->items[i]);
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
