#include "files/model.h"

#include <xxhash.h>

#include "system/paths.h"

#define SAMPLE_BYTES 1024
#define SAMPLES 3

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
    int64_t block[2] = {0};
    for (size_t i = 0; i < m->file_count; i++) {
        if (i == 0 || !in_one_folder(m->files[i].path, m->files[i - 1].path))
            read_stated_block(m->files[i].path, block);
        for (size_t n = 0; n < m->files[i].count; n++)
            m->tensors[m->count++] =
                (model_tensor){&m->files[i], &m->files[i].tensors[n], .block = {block[0], block[1]}};
    }
    qsort(m->tensors, count, sizeof *m->tensors, compare_tensors);
    size_t common = common_folder(m);
    m->last_words = json_object();
    for (size_t i = 0; i < count; i++) {
        model_tensor *tensor = &m->tensors[i];
        const char *name = tensor->stored->name;
        json_object_set_new(m->last_words, strchr(name, '.') ? strrchr(name, '.') + 1 : name, json_true());
        bool shared =
            (i > 0 && same(tensor[-1].stored->name, name)) || (i + 1 < count && same(tensor[1].stored->name, name));
        tensor->label = shared ? format_string("%s:%s", tensor->file->path + common, name) : must_copy(name);
    }
}

bool model_open(model *m, const char *const *paths, size_t count, qc_error *error) {
    if (!open_model_files(m, paths, count, error))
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
    json_decref(m->last_words);
    *m = (model){0};
}

static bool holds_numbers(const qc_format *format) {
    return format->encoding != QC_ENCODING_BITS && !qc_encoding_traits_of(format->encoding)->is_integer;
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
    for (const tensor_file *file = m->files; format && file < m->files + m->file_count; file++)
        for (stored_tensor *tensor = file->tensors; tensor < file->tensors + file->count; tensor++)
            if ((file->is_npy || file->is_npz) && strchr("UI", tensor->dtype[0]) &&
                tensor->bits == max_i64(qc_format_storage_bits(format), 8))
                tensor->format = format;
    return format != NULL;
}

/* The tensors of this name, which lie side by side. */
static const model_tensor *namesakes(const model *m, const char *name, size_t *count) {
    size_t first = 0;
    for (size_t end = m->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (strverscmp(m->tensors[middle].stored->name, name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (*count = 0; first + *count < m->count && same(m->tensors[first + *count].stored->name, name);)
        ++*count;
    return m->tensors + first;
}

static int closeness(const model_tensor *a, const model_tensor *b) {
    return a->file == b->file ? 2 : in_one_folder(a->file->path, b->file->path);
}

/* Where several checkpoints are given at once, one's scale must not be taken for another's. */
static bool has_closer_owner(const model *m, const model_tensor *tensor, const model_tensor *near) {
    size_t count;
    const model_tensor *rivals = namesakes(m, near->stored->name, &count);
    for (size_t i = 0; i < count; i++)
        if (closeness(&rivals[i], tensor) > closeness(near, tensor))
            return true;
    return false;
}

const model_tensor *model_find(const model *m, const char *name, const model_tensor *near) {
    size_t count;
    const model_tensor *tensors = namesakes(m, name, &count);
    const model_tensor *found = count == 1 ? tensors : NULL;
    for (size_t i = 0; near && i < count; i++)
        if (closeness(&tensors[i], near) > (found ? closeness(found, near) : 0))
            found = &tensors[i];
    return found && near && has_closer_owner(m, found, near) ? NULL : found;
}

bool model_has_kind(const model *m, const char *last_word) {
    return json_object_get(m->last_words, last_word) != NULL;
}

bool model_stamp(const model *m, json_t *header, qc_error *error) {
    uint64_t digest = strtoull(get_string(header, "inputs"), NULL, 16);
    for (size_t i = 0; i < m->count; i++) {
        const stored_tensor *tensor = m->tensors[i].stored;
        const char *type = tensor->format ? tensor->format->name : tensor->dtype;
        digest = XXH64(tensor->name, strlen(tensor->name), XXH64(type, strlen(type), digest));
        digest = XXH64(tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t), digest);
        char sample[SAMPLE_BYTES];
        int64_t bytes = min_i64(tensor->bytes, SAMPLE_BYTES);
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
