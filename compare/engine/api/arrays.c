/* Between users' arrays and the engine's tensors. */
#include "api/entry.h"

#define MOST_ARRAYS 256

static int64_t last_extent(const qc_shape *shape) {
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

static int64_t row_bytes_of(const stored_tensor *tensor) {
    return ceil_div(last_extent(&tensor->shape) * tensor->bits, 8);
}

static bool read_array(const tensor_list *list, const stored_tensor *tensor, void *to, qc_error *error) {
    (void)error;
    const qc_array *array = (const qc_array *)list->origin + (tensor - list->items);
    int64_t row_bytes = row_bytes_of(tensor);
    bool is_f64 = same(tensor->dtype, "F64");
    for (int64_t row = 0; row * row_bytes < tensor->bytes; row++) {
        const char *from = (const char *)array->data + row * (array->stride ? array->stride : row_bytes);
        for (int64_t i = 0; is_f64 && i < row_bytes / 8; i++) {
            double value;
            memcpy(&value, from + 8 * i, sizeof value);
            ((float *)to)[row * (row_bytes / 8) + i] = (float)value;
        }
        if (!is_f64)
            memcpy((char *)to + row * row_bytes, from, (size_t)row_bytes);
    }
    return true;
}

static bool describe_array(const qc_array *array, stored_tensor *tensor, qc_error *error) {
    const qc_format *format = qc_format_find(array->type);
    qc_shape shape = array->shape;
    if (shape.rank < 0 || shape.rank > QC_MAX_RANK)
        return FAIL(error, "its rank must lie between 0 and %d", QC_MAX_RANK);
    const char *dtype = format ? dtype_of(format) : array->type;
    /* As in a file, nibbles that have no dtype, or that leave a spare one in each row, go by their bytes. */
    if (format && qc_format_storage_bits(format) == 4 && shape.rank &&
        (last_extent(&shape) % 2 || !same(dtype, "F4"))) {
        dtype = "U8";
        shape.dims[shape.rank - 1] -= shape.dims[shape.rank - 1] / 2;
    }
    *tensor = (stored_tensor){.name = (char *)array->name};
    if (!set_dtype(tensor, dtype, error))
        return false;
    tensor->format = format ? format : tensor->format;
    for (int i = 0; i < shape.rank; i++)
        if (!add_dimension(tensor, shape.dims[i], error))
            return false;
    int64_t row_bytes = row_bytes_of(tensor);
    tensor->bytes = row_bytes ? tensor->elements / last_extent(&shape) * row_bytes : 0;
    if (array->stride < 0 || array->stride > QC_MAX_EXTENT || (array->stride && array->stride < row_bytes))
        return FAIL(error, "its stride must be 0, or at least a row's %" PRId64 " bytes", row_bytes);
    bool is_dense = array->stride == 0 || array->stride == row_bytes;
    bool is_aligned = (uintptr_t)array->data % (uintptr_t)ceil_div(tensor->bits, 8) == 0;
    tensor->data = is_dense && is_aligned && !same(dtype, "F64") ? array->data : NULL;
    return array->data || tensor->bytes == 0 || FAIL(error, "it has no data");
}

bool list_arrays(const request *r, tensor_list *list, qc_error *error) {
    *list = (tensor_list){.read = read_array, .origin = r->arrays};
    if (r->count > MOST_ARRAYS)
        return FAIL(error, "no case takes %zu arrays", r->count);
    stored_tensor *tensors = must_allocate(r->count, sizeof *tensors);
    list->items = tensors;
    for (const qc_array *array = r->arrays; list->count < r->count; array++, list->count++) {
        if (!array->name || !array->type)
            return FAIL(error, "array %zu has no name, or no type", list->count);
        if (!starts_with(array->name, "in.") && !starts_with(array->name, "out."))
            return FAIL(error, "'%.100s' must start with in. or out.", array->name);
        if (find_tensor(list, array->name))
            return FAIL(error, "'%.100s' is given twice", array->name);
        if (!describe_array(array, &tensors[list->count], error))
            return FAIL_WITHIN(error, "'%.100s'", array->name);
    }
    return true;
}

void free_list(tensor_list *list) {
    free((void *)list->items);
}

void show_operands(const operands *set, qc_array *arrays) {
    for (size_t i = 0; i < set->count; i++) {
        const operand *item = &set->items[i];
        arrays[i] =
            (qc_array){item->name, item->format->name, shape_of(item), item->tensor.data, item->tensor.stride};
    }
}
