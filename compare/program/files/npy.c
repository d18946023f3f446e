/* .npy: a magic string, a version, a length, a Python dict of that length, then one array. */
#include <ctype.h>

#include "files/tensor_file.h"
#include "system/paths.h"

#define MAX_HEADER_BYTES 65536

/* ml_dtypes writes bfloat16 as V2 and float8_e5m2 as f1. Its other types are all V1, so the case must name them. */
static const char *const descrs[][2] = {
    {"f4", "F32"}, {"f2", "F16"}, {"f8", "F64"},  {"V2", "BF16"}, {"f1", "F8_E5M2"}, {"V1", "U8"},
    {"u1", "U8"},  {"i1", "I8"},  {"u2", "U16"},  {"i2", "I16"},  {"u4", "U32"},     {"i4", "I32"},
    {"u8", "U64"}, {"i8", "I64"}, {"b1", "BOOL"}, {"c8", "C64"},
};

/* What follows the key's colon, or NULL. */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    const char *colon = found ? strchr(found, ':') : NULL;
    return colon ? colon + 1 + strspn(colon + 1, " ") : NULL;
}

/* Returns why the type cannot be read, or NULL. */
static const char *parse_descr(const char *value, stored_tensor *tensor) {
    *tensor = (stored_tensor){tensor->name, "other", .elements = 1, .offset = tensor->offset};
    bool is_plain =
        strlen(value) >= 5 && strchr("'\"", value[0]) && strchr("<>|=", value[1]) && value[4] == value[0];
    for (size_t i = 0; is_plain && i < COUNT_OF(descrs); i++) {
        if (!starts_with(value + 2, descrs[i][0]))
            continue;
        if (value[1] == '>' && value[3] != '1')
            return "its array is big-endian; save a.astype(a.dtype.newbyteorder('<')) in its place";
        set_dtype(tensor, descrs[i][1], &(qc_error){0});
        return NULL;
    }
    return "its array is not of plain numbers: it holds text, objects, records, dates or numbers wider than 64 "
           "bits";
}

static bool parse_shape(const char *value, stored_tensor *tensor, qc_error *error) {
    if (*value != '(')
        return FAIL(error, "its shape is not a tuple");
    for (value += 1 + strspn(value + 1, " "); isdigit((unsigned char)*value); value += 1 + strspn(value + 1, " ")) {
        char *end;
        if (!add_dimension(tensor, strtoll(value, &end, 10), error))
            return false;
        /* Python 2 wrote an L after each number. */
        value = end + strspn(end, "L ");
        if (*value != ',')
            break;
    }
    return *value == ')' || FAIL(error, "its shape is not a tuple of whole numbers");
}

static bool parse_dict(const char *header, stored_tensor *tensor, qc_error *error) {
    const char *descr = value_of(header, "descr");
    const char *order = value_of(header, "fortran_order");
    const char *shape = value_of(header, "shape");
    if (!descr || !order || !shape)
        return FAIL(error, "its header lacks descr, fortran_order or shape");
    if (!starts_with(order, "True") && !starts_with(order, "False"))
        return FAIL(error, "its fortran_order is neither True nor False");
    tensor->unreadable = parse_descr(descr, tensor);
    if (!parse_shape(shape, tensor, error))
        return false;
    tensor->column_major = starts_with(order, "True") && tensor->shape.rank > 1;
    tensor->bytes = tensor->elements * tensor->bits / 8;
    return true;
}

bool parse_array(const tensor_file *file, int64_t start, int64_t end, stored_tensor *tensor, qc_error *error) {
    uint8_t opening[8];
    uint32_t length = 0;
    if (!read_at(file, start, sizeof opening, opening, error))
        return false;
    if (memcmp(opening, NPY_MAGIC, strlen(NPY_MAGIC)) != 0)
        return FAIL(error, "this is not a .npy file");
    uint8_t version = opening[strlen(NPY_MAGIC)];
    int64_t length_bytes = version == 1 ? 2 : 4;
    if (!read_at(file, start + 8, length_bytes, &length, error))
        return false;
    if (version < 1 || version > 3 || length > MAX_HEADER_BYTES)
        return FAIL(error, "its .npy version is unknown, or its header is longer than %d bytes", MAX_HEADER_BYTES);

    tensor->offset = start + 8 + length_bytes + length;
    char *header = must_allocate((size_t)length + 1, 1);
    bool parsed =
        read_at(file, tensor->offset - length, length, header, error) && parse_dict(header, tensor, error);
    free(header);
    if (parsed && tensor->offset + tensor->bytes > end)
        return FAIL(error, "the file is truncated: its array needs %" PRId64 " bytes", tensor->bytes);
    return parsed;
}

bool parse_npy(tensor_file *file, qc_error *error) {
    file->tensors = must_allocate(1, sizeof *file->tensors);
    stored_tensor *tensor = &file->tensors[file->count++];
    const char *name = base_name(file->path);
    tensor->name = format_string("%.*s", (int)(strlen(name) - (ends_with_any_case(name, ".npy") ? 4 : 0)), name);
    return parse_array(file, 0, file->size, tensor, error);
}
