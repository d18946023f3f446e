/* safetensors: an 8-byte length, a JSON header of that length, then the data. */
#include "files/tensor_file.h"

#define LENGTH_BYTES ((int64_t)sizeof(uint64_t))
#define MAX_HEADER_BYTES 100000000

static bool parse_tensor(const json_t *entry, int64_t data_start, int64_t data_bytes, stored_tensor *tensor,
                         qc_error *error) {
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    if (!json_is_array(shape) || json_array_size(offsets) != 2 || !json_is_integer(json_array_get(offsets, 0)) ||
        !json_is_integer(json_array_get(offsets, 1)))
        return FAIL(error, "it needs a shape and two data_offsets");
    if (!set_dtype(tensor, get_string(entry, "dtype"), error))
        return false;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *size = json_array_get(shape, i);
        if (!add_dimension(tensor, json_is_integer(size) ? json_integer_value(size) : -1, error))
            return false;
    }
    int64_t begin = json_integer_value(json_array_get(offsets, 0));
    int64_t end = json_integer_value(json_array_get(offsets, 1));
    if (begin < 0 || end < begin)
        return FAIL(error, "its data_offsets are negative or reversed");
    if (end > data_bytes)
        return FAIL(error, "it ends %" PRId64 " bytes past the end of the file, which is truncated",
                    end - data_bytes);
    tensor->offset = data_start + begin;
    tensor->bytes = end - begin;
    if (tensor->elements * tensor->bits % 8 != 0 || tensor->elements * tensor->bits / 8 != tensor->bytes)
        return FAIL(error, "its %" PRId64 " %s elements do not fill its %" PRId64 " bytes", tensor->elements,
                    tensor->dtype, tensor->bytes);
    return true;
}

static int compare_offsets(const void *a, const void *b) {
    const stored_tensor *first = a;
    const stored_tensor *second = b;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static bool check_overlaps(tensor_file *file, qc_error *error) {
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_offsets);
    const stored_tensor *last = NULL;
    for (size_t i = 0; i < file->count; i++) {
        const stored_tensor *tensor = &file->tensors[i];
        if (tensor->bytes == 0)
            continue;
        if (last && tensor->offset < last->offset + last->bytes)
            return FAIL(error, "the tensors '%.200s' and '%.200s' overlap", last->name, tensor->name);
        last = tensor;
    }
    return true;
}

static bool parse_entries(tensor_file *file, json_t *header, int64_t data_start, qc_error *error) {
    file->tensors = must_allocate(json_object_size(header), sizeof *file->tensors);
    const char *name;
    json_t *entry;
    json_object_foreach(header, name, entry) {
        if (same(name, "__metadata__")) {
            file->metadata = json_is_object(entry) ? json_incref(entry) : NULL;
            continue;
        }
        stored_tensor *tensor = &file->tensors[file->count++];
        tensor->name = must_copy(name);
        if (!parse_tensor(entry, data_start, file->size - data_start, tensor, error))
            return FAIL_WITHIN(error, "tensor '%.200s'", name);
    }
    return check_overlaps(file, error);
}

bool parse_safetensors(tensor_file *file, qc_error *error) {
    uint64_t length;
    if (!read_at(file, 0, LENGTH_BYTES, &length, error))
        return false;
    if (length > MAX_HEADER_BYTES)
        return FAIL(error, "this is neither .npy nor safetensors, whose header is at most %d bytes",
                    MAX_HEADER_BYTES);
    if ((int64_t)length > file->size - LENGTH_BYTES)
        return FAIL(error, "the file is truncated inside its header");
    char *characters = allocate_data((int64_t)length, error);
    if (!characters || !read_at(file, LENGTH_BYTES, (int64_t)length, characters, error)) {
        free(characters);
        return false;
    }
    json_t *header = parse_json_object(characters, length, error);
    free(characters);
    bool parsed = header ? parse_entries(file, header, LENGTH_BYTES + (int64_t)length, error)
                         : FAIL_WITHIN(error, "its header");
    json_decref(header);
    return parsed;
}
