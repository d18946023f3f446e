/* Which files make up a model: those that are named, those that an index names, and those in a folder. */
#include <ctype.h>

#include "files/model.h"
#include "system/paths.h"
#include "system/reading.h"

#define INDEX_SUFFIX ".safetensors.index.json"
#define MOST_OPEN_FILES 16
#define MAX_INDEX_BYTES (256 << 20)

typedef struct finder {
    model *m;
    json_t *places; /* from each open file's path to its index */
} finder;

static const tensor_file *find_open(const finder *f, const char *path) {
    const json_t *place = json_object_get(f->places, path);
    return place ? &f->m->files[json_integer_value(place)] : NULL;
}

/* A folder of dumps also holds labels and the like, which are skipped later. A file named alone has to be of use.
 */
static bool open_file(finder *f, const char *path, bool among_others, qc_error *error) {
    model *m = f->m;
    if (find_open(f, path))
        return true;
    m->files = must_resize(m->files, m->file_count + 1, sizeof *m->files);
    if (!(among_others ? tensor_file_open_any : tensor_file_open)(path, &m->files[m->file_count], error))
        return false;
    if (m->file_count >= MOST_OPEN_FILES)
        tensor_file_park(&m->files[m->file_count]);
    json_object_set_new_nocheck(f->places, path, json_integer((json_int_t)m->file_count++));
    return true;
}

static bool open_shard(finder *f, const char *index, const char *tensor, const char *shard, qc_error *error) {
    if (!shard || !*shard)
        return FAIL(error, "the tensor '%.200s' has no file", tensor);
    char *path = format_string("%.*s%s", (int)(base_name(index) - index), index, shard);
    bool opened = open_file(f, path, false, error);
    if (opened && !tensor_file_find(find_open(f, path), tensor))
        strings_take(&f->m->notes, format_string("%s lacks '%.200s', which its index names", shard, tensor));
    free(path);
    return opened;
}

static bool open_index(finder *f, const char *path, qc_error *error) {
    text contents = {0};
    if (!read_text_file(path, MAX_INDEX_BYTES, &contents, error))
        return false;
    json_t *index = parse_json_object(text_chars(&contents), contents.length, error);
    text_free(&contents);
    json_t *shards = json_object_get(index, "weight_map");
    bool opened =
        index && (json_object_size(shards) > 0 || FAIL(error, "this is not a model's index: it has no weight_map"));
    const char *tensor;
    json_t *shard;
    json_object_foreach(shards, tensor, shard) {
        opened = opened && open_shard(f, path, tensor, json_string_value(shard), error);
    }
    json_decref(index);
    return opened || FAIL_WITHIN(error, "%s", path);
}

/* Beside an index, a file that it does not name is most often a second copy of the model. */
static bool is_left_out(const finder *f, const char *path, const strings *indexes) {
    bool indexed = false;
    for (size_t i = 0; i < indexes->count; i++)
        indexed |= in_one_folder(indexes->items[i], path) && ends_with_any_case(path, ".safetensors");
    return indexed && !find_open(f, path);
}

static bool is_index(const char *path) {
    return ends_with_any_case(path, ".json");
}

static bool open_path(finder *f, const char *path, bool among_others, qc_error *error) {
    strings paths = {0};
    strings indexes = {0};
    bool added =
        find_tensor_files(path, (const char *const[]){".safetensors", ".npy", INDEX_SUFFIX, NULL}, &paths, error);
    for (size_t i = 0; added && i < paths.count; i++)
        if (is_index(paths.items[i])) {
            strings_add(&indexes, paths.items[i]);
            added = open_index(f, paths.items[i], error);
        }
    for (size_t i = 0; added && i < paths.count; i++)
        if (is_left_out(f, paths.items[i], &indexes))
            strings_take(&f->m->notes, format_string("%s is left out: the model's index does not name it",
                                                     base_name(paths.items[i])));
        else if (!is_index(paths.items[i]))
            added = open_file(f, paths.items[i], among_others || paths.count > 1, error);
    strings_free(&paths);
    strings_free(&indexes);
    return added;
}

/* The count in a name such as model-00001-of-00002.safetensors, with `*stem` the length before the numbers. */
static int64_t count_of_shards(const char *path, int *stem) {
    const char *of = strstr(base_name(path), "-of-");
    const char *number = of;
    while (number && number > path && isdigit((unsigned char)number[-1]))
        number--;
    *stem = number ? (int)(number - path) : 0;
    return number != of ? strtoll(of + strlen("-of-"), NULL, 10) : 0;
}

static void note_missing_shards(model *m) {
    json_t *present = json_object();
    size_t other_notes = m->notes.count;
    for (int noting = 0; noting <= 1; noting++)
        for (size_t i = 0; i < m->file_count; i++) {
            int stem;
            int64_t shards = count_of_shards(m->files[i].path, &stem);
            char *set = format_string("%.*s/%" PRId64, stem, m->files[i].path, shards);
            int64_t count = get_integer(present, set);
            if (noting && count > 0 && count < shards)
                strings_take(&m->notes, format_string("%s is one of %" PRId64 " shards, and only %" PRId64
                                                      " of them %s read: the figures are for a part of the model",
                                                      base_name(m->files[i].path), shards, count,
                                                      count == 1 ? "was" : "were"));
            if (!m->missing_shards && m->notes.count > other_notes)
                m->missing_shards = m->notes.items[other_notes];
            json_object_set_new_nocheck(present, set, json_integer(noting ? 0 : count + 1));
            free(set);
        }
    json_decref(present);
}

bool open_model_files(model *m, const char *const *paths, size_t count, qc_error *error) {
    finder f = {m, json_object()};
    bool opened = true;
    for (size_t i = 0; opened && i < count; i++)
        opened = open_path(&f, paths[i], count > 1, error);
    json_decref(f.places);
    note_missing_shards(m);
    return opened;
}
