/* safetensors: an 8-byte length, a JSON header of that length, then the data. */
#include "base/paths.h"
#include "files/tensor_file.h"

#define LENGTH_BYTES 8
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
            file->metadata = json_incref(entry);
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
    json_error_t why;
    json_t *header = json_loadb(characters, length, JSON_REJECT_DUPLICATES, &why);
    free(characters);
    bool parsed = json_is_object(header) ? parse_entries(file, header, LENGTH_BYTES + (int64_t)length, error)
                                         : FAIL(error, "its header is not a JSON object%s%s", header ? "" : ": ",
                                                header ? "" : why.text);
    json_decref(header);
    return parsed;
}

static text make_header(const json_t *metadata, const named_tensor *tensors, size_t count) {
    json_t *header = json_object();
    put_string(member_object(header, "__metadata__"), "generator", OWNER_MARK);
    json_object_update(member_object(header, "__metadata__"), (json_t *)metadata);
    int64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        json_t *entry = member_object(header, tensors[i].name);
        put_string(entry, "dtype", tensors[i].dtype);
        for (int d = 0; d < tensors[i].shape.rank; d++)
            json_array_append_new(member_array(entry, "shape"), json_integer(tensors[i].shape.dims[d]));
        json_array_append_new(member_array(entry, "data_offsets"), json_integer(offset));
        json_array_append_new(member_array(entry, "data_offsets"), json_integer(offset += tensors[i].bytes));
    }
    char *line = json_line(header);
    text padded = {0};
    text_add_bytes(&padded, line, strlen(line) - 1);
    while (padded.length % 8)
        text_add(&padded, " ");
    free(line);
    json_decref(header);
    return padded;
}

bool write_safetensors(const char *path, const json_t *metadata, const named_tensor *tensors, size_t count,
                       qc_error *error) {
    output_file file;
    if (!output_open(&file, path, error))
        return false;
    text header = make_header(metadata, tensors, count);
    uint64_t length = header.length;
    fwrite(&length, sizeof length, 1, file.stream);
    fwrite(header.chars, 1, header.length, file.stream);
    text_free(&header);
    for (size_t i = 0; i < count; i++)
        fwrite(tensors[i].data, 1, (size_t)tensors[i].bytes, file.stream);
    return output_finish(&file, error);
}
