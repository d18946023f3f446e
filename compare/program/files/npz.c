/* .npz: a zip archive of .npy files. One from savez is read in place, and one from savez_compressed is unpacked. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "files/zip.h"

#define SUFFIX ".npy"
#define MAX_CASE_BYTES (4 << 20)

typedef struct contents {
    size_t count;
    double bytes;
    bool any_deflated;
} contents;

static bool count_member_bytes(const zip_member *member, void *context, qc_error *error) {
    contents *all = context;
    all->count++;
    all->bytes += (double)member->bytes;
    all->any_deflated |= member->is_deflated;
    return ends_with(member->name, SUFFIX) ||
           FAIL(error, "this is a zip archive, but not of .npy files; save PyTorch's tensors as safetensors");
}

/* NumPy keeps a string in 4 bytes a letter and bytes in 1, and either is padded with zeros. */
static bool read_case(tensor_file *file, const stored_tensor *array, int64_t end, qc_error *error) {
    int64_t bytes = end - array->offset;
    if (array->elements != 1 || bytes > MAX_CASE_BYTES)
        return FAIL(error, "it must be one string, the case id");
    char *letters = must_allocate((size_t)bytes + 1, 1);
    bool read = read_at(file, array->offset, bytes, letters, error);
    size_t length = 0;
    for (int64_t i = 0; i < bytes; i++)
        if (letters[i])
            letters[length++] = letters[i];
    letters[length] = '\0';
    json_decref(file->metadata);
    file->metadata = json_object();
    put_string(file->metadata, "case", letters);
    free(letters);
    return read;
}

typedef struct unpacker {
    const tensor_file *archive;
    tensor_file *file; /* the same file, or one in memory */
    size_t capacity;
} unpacker;

static bool take_array(const zip_member *member, void *context, qc_error *error) {
    const unpacker *u = context;
    tensor_file *file = u->file;
    int64_t start = member->offset;
    if (file->count == u->capacity || !ends_with(member->name, SUFFIX))
        return FAIL(error, "the file changed while it was read");
    if (file->descriptor != u->archive->descriptor) {
        if (!extract_member(u->archive, member, file->descriptor, error))
            return false;
        start = file->size;
        file->size += member->bytes;
    }
    stored_tensor array = {0};
    bool is_case = same(member->name, "case" SUFFIX);
    if (!parse_array(file, start, start + member->bytes, &array, error) ||
        (is_case && array.unreadable && !read_case(file, &array, start + member->bytes, error)))
        return FAIL_WITHIN(error, "%.200s", member->name);
    if (!is_case || !array.unreadable) {
        array.name = format_string("%.*s", (int)(strlen(member->name) - strlen(SUFFIX)), member->name);
        file->tensors[file->count++] = array;
    }
    return true;
}

static bool check_names_differ(tensor_file *file, qc_error *error) {
    sort_tensors(file);
    for (size_t i = 1; i < file->count; i++)
        if (same(file->tensors[i].name, file->tensors[i - 1].name))
            return FAIL(error, "it holds two arrays called '%.200s'", file->tensors[i].name);
    return true;
}

bool parse_npz(tensor_file *file, qc_error *error) {
    tensor_file archive = *file;
    contents all = {0};
    if (!walk_zip(&archive, count_member_bytes, &all, error))
        return false;
    if (all.any_deflated) {
        if (!fits_in_memory("unpacking it", 2 * all.bytes, error))
            return false;
        int unpacked = memfd_create("npz", MFD_CLOEXEC);
        if (unpacked < 0)
            return FAIL(error, "there is no room to unpack it: %s", strerror(errno));
        file->descriptor = unpacked;
        file->size = 0;
        file->is_in_memory = true;
    }
    file->tensors = must_allocate(all.count, sizeof *file->tensors);
    bool parsed = walk_zip(&archive, take_array, &(unpacker){&archive, file, all.count}, error);
    if (all.any_deflated)
        close(archive.descriptor);
    return parsed && check_names_differ(file, error);
}
