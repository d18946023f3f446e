#include "files/loose.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases/op.h"
#include "files/hex.h"
#include "files/vector.h"

#define NPY_COPIES 4

bool names_a_tensor(const char *word) {
    return strncasecmp(word, "in.", strlen("in.")) == 0 || strncasecmp(word, "out.", strlen("out.")) == 0;
}

/* Replaces any tensor of that name. */
static bool append(tensor_file *file, const char *name, stored_tensor tensor, const void *data, qc_error *error) {
    tensor.offset = file->size;
    tensor.column_major = false;
    for (int64_t done = 0; done < tensor.bytes;) {
        ssize_t count = write(file->descriptor, (const char *)data + done, (size_t)(tensor.bytes - done));
        if (count <= 0)
            return FAIL(error, "there is no memory for %s: %s", name, strerror(errno));
        done += count;
    }
    file->size += tensor.bytes;
    const stored_tensor *old = tensor_file_find(file, name);
    tensor.name = old ? old->name : must_copy(name);
    file->tensors[old ? (size_t)(old - file->tensors) : file->count++] = tensor;
    sort_tensors(file);
    return true;
}

static bool add_npy(tensor_file *file, const char *name, const char *path, qc_error *error) {
    tensor_file source;
    if (!tensor_file_open(path, &source, error))
        return false;
    bool added = (source.is_npy || (source.is_npz && source.count == 1 && !source.tensors[0].unreadable)) ||
                 FAIL(error, "%s: this is not a .npy file, nor a .npz of one array", path);
    if (added) {
        stored_tensor tensor = source.tensors[0];
        void *data = fits_in_memory("its array", NPY_COPIES * (double)tensor.bytes, error)
                         ? allocate_data(tensor.bytes, error)
                         : NULL;
        added = (data && tensor_file_read(&source, &tensor, data, error)) || FAIL_WITHIN(error, "%s", path);
        if (same(tensor.dtype, "F64"))
            tensor =
                (stored_tensor){NULL, "F32", tensor.format, 32, tensor.shape, tensor.elements, 0, tensor.bytes / 2};
        added = added && append(file, name, tensor, data, error);
        free(data);
    }
    tensor_file_close(&source);
    return added;
}

static bool read_raw(const char *path, const operand *item, qc_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size != operand_bytes(item))
        return FAIL(
            error, "%s: it is not a file of %" PRId64 " bytes, which %s takes as %s [%" PRId64 ",%" PRId64 "]",
            path, operand_bytes(item), item->name, item->format->name, item->tensor.rows, item->tensor.cols);
    FILE *stream = fopen(path, "rbe");
    bool read = stream && fread(item->tensor.data, 1, (size_t)status.st_size, stream) == (size_t)status.st_size;
    if (!read)
        set_error(error, "%s: %s", path, strerror(errno));
    if (stream)
        fclose(stream);
    return read;
}

static bool is_numpy(const char *path) {
    return ends_with_any_case(path, ".npy") || ends_with_any_case(path, ".npz");
}

static bool is_hex(const char *path) {
    return ends_with_any_case(path, ".hex") || ends_with_any_case(path, ".mem");
}

static bool add_described(tensor_file *file, operand item, const char *path, qc_error *error) {
    if (tensor_file_find(file, item.name))
        return true;
    if (!(item.tensor.data = allocate_data(operand_bytes(&item), error)))
        return false;
    named_tensor named = describe_for_file(&item);
    stored_tensor tensor = {.bytes = named.bytes};
    bool added = (is_hex(path) ? hex_read : read_raw)(path, &item, error) && set_dtype(&tensor, named.dtype, error);
    for (int i = 0; added && i < named.shape.rank; i++)
        added = add_dimension(&tensor, named.shape.dims[i], error);
    added = added && append(file, item.name, tensor, item.tensor.data, error);
    free(item.tensor.data);
    return added;
}

static bool settle_case(const tensor_file *file, const strings *names, test_case *c, qc_error *error) {
    for (size_t i = 0;
         i < names->count && op_has_key(c->op, "global") && !c->recipe.formula && !case_has(c, "global"); i++)
        if (starts_with(names->items[i], "in.global_") &&
            !case_set(c, "global", ends_with(names->items[i], "divisor") ? "divisor" : "given", error))
            return false;
    if (!case_has(c, "pattern") && !case_set(c, "pattern", "file", error))
        return false;
    tensor_list given = tensors_in(file);
    if (find_tensor(&given, c->op->first_input) &&
        (!c->op->also_infers_from || find_tensor(&given, c->op->also_infers_from)))
        return c->op->infer_keys(c, &given, error) && case_finish(c, error);
    if (!case_has(c, "shape"))
        return FAIL(error, "raw and hex files hold no shape, so give --shape, or shape= in the case");
    return case_finish(c, error);
}

static bool gather(const char *id, const strings *names, const strings *paths, tensor_file *file, qc_error *error) {
    test_case c;
    operands set;
    if (!case_parse(id, &c, error))
        return false;
    for (size_t i = 0; i < names->count; i++)
        if (is_numpy(paths->items[i]) && !add_npy(file, names->items[i], paths->items[i], error))
            return false;
    put_string(file->metadata, "case", id);
    if (file->count == names->count && file->count > 0)
        return true;
    if (!settle_case(file, names, &c, error) || !describe_operands(&c, &set, error))
        return false;
    if (!check_memory(&set, error))
        return FAIL_WITHIN(error, "%s", paths->count ? paths->items[0] : file->path);
    for (size_t i = 0; i < names->count; i++) {
        const operand *item = find_operand(&set, names->items[i]);
        if (!item)
            return FAIL(error, "this case has no tensor '%.100s'", names->items[i]);
        if (!add_described(file, *item, paths->items[i], error))
            return false;
    }
    char *settled = case_id(&c);
    put_string(file->metadata, "case", settled);
    free(settled);
    return true;
}

bool open_loose(const char *id, const strings *pairs, tensor_file *file, qc_error *error) {
    *file =
        (tensor_file){must_copy("the loose files"), memfd_create("loose", MFD_CLOEXEC),
                      .tensors = must_allocate(pairs->count + 1, sizeof *file->tensors), .metadata = json_object()};
    strings names = {0};
    strings paths = {0};
    bool opened = file->descriptor >= 0 || FAIL(error, "there is no memory for the files: %s", strerror(errno));
    for (size_t i = 0; opened && i < pairs->count; i++) {
        const char *pair = pairs->items[i];
        const char *sign = strchrnul(pair, '=');
        char *name = format_string("%.*s", (int)(sign - pair), pair);
        if (!strcasestr(id, "formula=")) /* whose names are case-sensitive */
            lower_case(name);
        if (!*sign || !names_a_tensor(name))
            opened = FAIL(error, "'%.200s' must name its tensor, as in in.x=FILE or out.q=FILE", pair);
        else if (strings_intern(&names, name) != i)
            opened = FAIL(error, "the tensor '%.100s' has two files", name);
        strings_add(&paths, sign + (*sign != '\0'));
        free(name);
    }
    opened = opened && gather(id, &names, &paths, file, error);
    strings_free(&names);
    strings_free(&paths);
    if (!opened)
        tensor_file_close(file);
    return opened;
}
