#include "files/tensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* A format's own dtype comes before any other that reads as it. */
static const struct {
    const char *name;
    int bits;
    const char *format;
} dtypes[] = {
    {"F32", 32, "f32"},
    {"BF16", 16, "bf16"},
    {"F16", 16, "f16"},
    {"F8_E4M3", 8, "e4m3"},
    {"F8_E5M2", 8, "e5m2"},
    {"F8_E4M3FNUZ", 8, "e4m3fnuz"},
    {"F8_E5M2FNUZ", 8, "e5m2fnuz"},
    {"F8_E8M0", 8, "e8m0"},
    {"F4", 4, "e2m1"},
    {"I8", 8, "int8"},
    {"U8", 8, "u8"},
    {"F64", 64, "f32"},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"BOOL", 8},
    {"I16", 16},
    {"U16", 16},
    {"I32", 32, "i32"},
    {"U32", 32},
    {"I64", 64},
    {"U64", 64},
    {"C64", 64},
};

bool set_dtype(stored_tensor *tensor, const char *dtype, qc_error *error) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (same(dtypes[i].name, dtype)) {
            tensor->dtype = dtypes[i].name;
            tensor->bits = dtypes[i].bits;
            tensor->format = qc_format_find(dtypes[i].format);
            tensor->elements = 1;
            return true;
        }
    return FAIL(error, "unknown dtype '%.40s'", dtype);
}

const char *dtype_of(const qc_format *format) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (same(dtypes[i].format, format->name))
            return dtypes[i].name;
    return "U8";
}

bool add_dimension(stored_tensor *tensor, int64_t size, qc_error *error) {
    qc_shape *shape = &tensor->shape;
    if (shape->rank == QC_MAX_RANK)
        return FAIL(error, "it has more than %d dimensions", QC_MAX_RANK);
    shape->dims[shape->rank++] = size;
    int64_t bound = 1;
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0 || __builtin_mul_overflow(bound, max_i64(shape->dims[i], 1), &bound) ||
            bound > QC_MAX_EXTENT)
            return FAIL(error, "its shape is negative, or has more than 2^48 elements");
    tensor->elements *= size;
    return true;
}

bool read_at(const tensor_file *file, int64_t offset, int64_t bytes, void *to, qc_error *error) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pread(file->descriptor, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (count <= 0)
            return FAIL(error, "%s", count < 0 ? strerror(errno) : "the file is truncated");
        done += count;
    }
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const stored_tensor *)a)->name, ((const stored_tensor *)b)->name);
}

void sort_tensors(tensor_file *file) {
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_names);
}

static bool parse_header(tensor_file *file, qc_error *error) {
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return FAIL(error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "this is %s, not a file of tensors",
                    S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    file->size = status.st_size;
    char magic[8];
    if (file->size < (int64_t)sizeof magic)
        return FAIL(error, "the file is too short to be safetensors or .npy");
    if (!read_at(file, 0, sizeof magic, magic, error))
        return false;
    if (memcmp(magic, "version ", sizeof magic) == 0)
        return FAIL(error, "this is a Git LFS pointer, not the tensors; run `git lfs pull`");
    if (memcmp(magic, "PK\3\4", 4) == 0)
        return FAIL(error, "this is a zip archive (.npz or PyTorch), not safetensors or .npy");
    file->is_npy = memcmp(magic, "\x93NUMPY", 6) == 0;
    return file->is_npy ? parse_npy(file, error) : parse_safetensors(file, error);
}

bool tensor_file_open_any(const char *path, tensor_file *file, qc_error *error) {
    *file = (tensor_file){.path = must_copy(path)};
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (!parse_header(file, error)) {
        tensor_file_close(file);
        return FAIL_WITHIN(error, "%s", path);
    }
    sort_tensors(file);
    return true;
}

bool tensor_file_open(const char *path, tensor_file *file, qc_error *error) {
    if (!tensor_file_open_any(path, file, error))
        return false;
    const char *why = file->is_npy ? file->tensors[0].unreadable : NULL;
    if (why)
        tensor_file_close(file);
    return !why || FAIL(error, "%s: %s", path, why);
}

void tensor_file_close(tensor_file *file) {
    for (size_t i = 0; i < file->count; i++)
        free(file->tensors[i].name);
    free(file->tensors);
    free(file->path);
    json_decref(file->metadata);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (tensor_file){.descriptor = -1};
}

const stored_tensor *tensor_file_find(const tensor_file *file, const char *name) {
    return bsearch(&(stored_tensor){.name = (char *)name}, file->tensors, file->count, sizeof *file->tensors,
                   compare_names);
}

qc_shape stored_shape(const stored_tensor *tensor) {
    return tensor->shape.rank ? tensor->shape : (qc_shape){1, {1}};
}

/* Where the element with this row-major index lies in a column-major tensor. */
static int64_t column_major_index(const stored_tensor *tensor, int64_t index) {
    int64_t stored = 0;
    for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
        stored = stored * tensor->shape.dims[axis] + index % tensor->shape.dims[axis];
        index /= tensor->shape.dims[axis];
    }
    return stored;
}

bool tensor_file_read(const tensor_file *file, const stored_tensor *tensor, void *to, qc_error *error) {
    bool is_f64 = same(tensor->dtype, "F64");
    if (!is_f64 && !tensor->column_major)
        return read_at(file, tensor->offset, tensor->bytes, to, error);
    char *stored = allocate_data(tensor->bytes, error);
    bool read = stored && read_at(file, tensor->offset, tensor->bytes, stored, error);
    int64_t width = tensor->bits / 8;
    for (int64_t i = 0; read && i < tensor->elements; i++) {
        const char *from = stored + (tensor->column_major ? column_major_index(tensor, i) : i) * width;
        if (is_f64)
            ((float *)to)[i] = (float)*(const double *)from;
        else
            memcpy((char *)to + i * width, from, (size_t)width);
    }
    free(stored);
    return read;
}
