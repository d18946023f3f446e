#include "files/tensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/paths.h"

static bool read_from(int descriptor, int64_t offset, int64_t bytes, void *to, qc_error *error) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pread(descriptor, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (count <= 0)
            return FAIL(error, "%s", count < 0 ? strerror(errno) : "the file is truncated");
        done += count;
    }
    return true;
}

bool read_at(const tensor_file *file, int64_t offset, int64_t bytes, void *to, qc_error *error) {
    if (!file->is_parked)
        return read_from(file->descriptor, offset, bytes, to, error);
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FAIL(error, "%s", strerror(errno));
    bool read = read_from(descriptor, offset, bytes, to, error);
    close(descriptor);
    return read;
}

bool find_tensor_files(const char *path, const char *const *suffixes, strings *found, qc_error *error) {
    size_t before = found->count;
    return find_files(path, suffixes, found, error) ||
           (found->count == before && find_files(path, (const char *const[]){".npz", NULL}, found, &(qc_error){0}));
}

void tensor_file_park(tensor_file *file) {
    if (file->is_in_memory || file->is_parked)
        return;
    close(file->descriptor);
    file->descriptor = -1;
    file->is_parked = true;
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
    file->is_npz = memcmp(magic, "PK\3\4", 4) == 0;
    file->is_npy = memcmp(magic, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
    return (file->is_npz ? parse_npz : file->is_npy ? parse_npy : parse_safetensors)(file, error);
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

static bool read_listed(const tensor_list *list, const stored_tensor *tensor, void *to, qc_error *error) {
    return tensor_file_read(list->origin, tensor, to, error);
}

tensor_list tensors_in(const tensor_file *file) {
    return (tensor_list){file->tensors, file->count, read_listed, file};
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
