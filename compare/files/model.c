#include "files/model.h"

#include <strings.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "base/paths.h"

#define INDEX_SUFFIX ".safetensors.index.json"
#define MAX_INDEX_BYTES (64 << 20)
#define SAMPLE_BYTES 1024
#define SAMPLES 3

static bool open_file(model *m, const char *path, qc_error *error) {
    for (size_t i = 0; i < m->file_count; i++)
        if (same(m->files[i].path, path))
            return true;
    m->files = must_resize(m->files, m->file_count + 1, sizeof *m->files);
    if (!tensor_file_open(path, &m->files[m->file_count], error))
        return false;
    m->file_count++;
    return true;
}

static bool open_shard(model *m, const char *index, const char *tensor, const char *shard, qc_error *error) {
    if (!shard || !*shard)
        return FAIL(error, "the tensor '%.200s' has no file", tensor);
    char *path = format_string("%.*s%s", (int)(base_name(index) - index), index, shard);
    bool opened = open_file(m, path, error);
    for (size_t i = 0; opened && i < m->file_count; i++)
        if (same(m->files[i].path, path) && !tensor_file_find(&m->files[i], tensor))
            strings_take(&m->notes, format_string("%s lacks '%.200s', which its index names", shard, tensor));
    free(path);
    return opened;
}

static bool open_index(model *m, const char *path, qc_error *error) {
    text contents = {0};
    if (!read_text_file(path, MAX_INDEX_BYTES, &contents, error))
        return false;
    json_t *index =
        json_loads(text_chars(&contents) + (starts_with(text_chars(&contents), "\xEF\xBB\xBF") ? 3 : 0), 0, NULL);
    text_free(&contents);
    json_t *shards = json_object_get(index, "weight_map");
    bool opened = json_object_size(shards) > 0 || FAIL(error, "this is not a model's index: it has no weight_map");
    const char *tensor;
    json_t *shard;
    json_object_foreach(shards, tensor, shard) {
        opened = opened && open_shard(m, path, tensor, json_string_value(shard), error);
    }
    json_decref(index);
    return opened || FAIL_WITHIN(error, "%s", path);
}

static bool in_one_folder(const char *a, const char *b) {
    size_t length = (size_t)(base_name(a) - a);
    return length == (size_t)(base_name(b) - b) && strncmp(a, b, length) == 0;
}

/* Beside an index, a file that it does not name is most often a second copy of the model. */
static bool open_unless_indexed(model *m, const char *path, const strings *indexes, qc_error *error) {
    bool indexed = false;
    for (size_t i = 0; i < indexes->count; i++)
        indexed |= in_one_folder(indexes->items[i], path) && ends_with(path, ".safetensors");
    if (!indexed)
        return open_file(m, path, error);
    for (size_t i = 0; i < m->file_count; i++)
        if (same(m->files[i].path, path))
            return true;
    strings_take(&m->notes, format_string("%s is left out: the model's index does not name it", base_name(path)));
    return true;
}

static int compare_tensors(const void *a, const void *b) {
    const model_tensor *first = a;
    const model_tensor *second = b;
    int order = strverscmp(first->stored->name, second->stored->name);
    return order ? order : (first->file > second->file) - (first->file < second->file);
}

/* The length of the folders that every path starts with. */
static size_t common_folder(const model *m) {
    const char *first = m->file_count ? m->files[0].path : "";
    size_t length = strlen(first);
    for (size_t i = 0; i < m->file_count; i++)
        while (length > 0 && (first[length - 1] != '/' || strncmp(first, m->files[i].path, length) != 0))
            length--;
    return length;
}

static void list_tensors(model *m) {
    size_t count = 0;
    for (size_t i = 0; i < m->file_count; i++)
        count += m->files[i].count;
    m->tensors = must_allocate(count, sizeof *m->tensors);
    for (size_t i = 0; i < m->file_count; i++)
        for (size_t n = 0; n < m->files[i].count; n++)
            m->tensors[m->count++] = (model_tensor){&m->files[i], &m->files[i].tensors[n]};
    qsort(m->tensors, count, sizeof *m->tensors, compare_tensors);
    size_t common = common_folder(m);
    for (size_t i = 0; i < count; i++) {
        model_tensor *tensor = &m->tensors[i];
        const char *name = tensor->stored->name;
        bool shared =
            (i > 0 && same(tensor[-1].stored->name, name)) || (i + 1 < count && same(tensor[1].stored->name, name));
        tensor->label = shared ? format_string("%s:%s", tensor->file->path + common, name) : must_copy(name);
    }
}

/* A folder may hold thousands of .npy files, and each stays open. */
static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool open_path(model *m, const char *path, qc_error *error) {
    strings paths = {0};
    strings indexes = {0};
    bool added = find_files(path, (const char *const[]){".safetensors", ".npy", INDEX_SUFFIX, NULL}, &paths, error);
    for (size_t i = 0; added && i < paths.count; i++)
        if (ends_with(paths.items[i], ".json")) {
            strings_add(&indexes, paths.items[i]);
            added = open_index(m, paths.items[i], error);
        }
    for (size_t i = 0; added && i < paths.count; i++)
        added = ends_with(paths.items[i], ".json") || open_unless_indexed(m, paths.items[i], &indexes, error);
    strings_free(&paths);
    strings_free(&indexes);
    return added;
}

bool model_open(model *m, const char *const *paths, size_t count, qc_error *error) {
    allow_many_files();
    for (size_t i = 0; i < count; i++)
        if (!open_path(m, paths[i], error))
            return false;
    list_tensors(m);
    return true;
}

void model_free(model *m) {
    for (size_t i = 0; i < m->count; i++)
        free(m->tensors[i].label);
    free(m->tensors);
    for (size_t i = 0; i < m->file_count; i++)
        tensor_file_close(&m->files[i]);
    free(m->files);
    strings_free(&m->notes);
    *m = (model){0};
}

static bool holds_numbers(const qc_format *format) {
    return format->encoding != QC_ENCODING_BITS && format->encoding != QC_ENCODING_INTEGER;
}

bool model_assume_type(const model *m, const char *format_name, qc_error *error) {
    const qc_format *format = NULL;
    strings known = {0};
    for (size_t i = 0; qc_format_at(i); i++)
        if (holds_numbers(qc_format_at(i))) {
            strings_add(&known, qc_format_at(i)->name);
            format = strcasecmp(qc_format_at(i)->name, format_name) == 0 ? qc_format_at(i) : format;
        }
    if (!format)
        fail_unknown(error, "type", format_name, &known);
    strings_free(&known);
    for (size_t i = 0; format && i < m->file_count; i++) {
        stored_tensor *tensor = m->files[i].tensors;
        if (m->files[i].is_npy && strchr("UI", tensor->dtype[0]) &&
            tensor->bits == larger(qc_format_storage_bits(format), 8))
            tensor->format = format;
    }
    return format != NULL;
}

const model_tensor *model_find(const model *m, const char *name, const model_tensor *near) {
    size_t first = 0;
    for (size_t end = m->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (strverscmp(m->tensors[middle].stored->name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    const model_tensor *found = NULL;
    size_t count = 0;
    for (; first + count < m->count && same(m->tensors[first + count].stored->name, name); count++) {
        const model_tensor *tensor = &m->tensors[first + count];
        if (near && tensor->file == near->file)
            return tensor;
        if (near && !found && in_one_folder(tensor->file->path, near->file->path))
            found = tensor;
    }
    return count == 1 ? &m->tensors[first] : found;
}

bool model_stamp(const model *m, json_t *header, qc_error *error) {
    uint64_t digest = strtoull(get_string(header, "inputs"), NULL, 16);
    for (size_t i = 0; i < m->count; i++) {
        const stored_tensor *tensor = m->tensors[i].stored;
        const char *type = tensor->format ? tensor->format->name : tensor->dtype;
        digest = XXH64(tensor->name, strlen(tensor->name), XXH64(type, strlen(type), digest));
        digest = XXH64(tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t), digest);
        char sample[SAMPLE_BYTES];
        int64_t bytes = smaller(tensor->bytes, SAMPLE_BYTES);
        for (int n = 0; n < SAMPLES; n++) {
            int64_t offset = tensor->offset + (tensor->bytes - bytes) * n / (SAMPLES - 1);
            if (!read_at(m->tensors[i].file, offset, bytes, sample, error))
                return FAIL_WITHIN(error, "%s", m->tensors[i].file->path);
            digest = XXH64(sample, (size_t)bytes, digest);
        }
    }
    json_object_set_new(header, "inputs", json_sprintf("%016" PRIx64, digest));
    return true;
}
