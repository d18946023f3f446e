#include "files/source.h"

#include "cases/definitions.h"
#include "cases/near_names.h"
#include "cases/vector.h"
#include "files/loose.h"
#include "files/vector.h"
#include "system/paths.h"
#include "system/reading.h"

#define MAX_CASE_FILE_BYTES (1 << 20)

static bool list_folder(const char *folder, strings *pairs, qc_error *error) {
    strings files = {0};
    bool listed = find_files(folder, (const char *const[]){".hex", ".mem", ".npy", ".bin", NULL}, &files, error);
    for (size_t i = 0; listed && i < files.count; i++) {
        const char *name = base_name(files.items[i]);
        if (names_a_tensor(name))
            strings_take(pairs, format_string("%.*s=%s", (int)strlen(name) - 4, name, files.items[i]));
    }
    strings_free(&files);
    return listed;
}

/* A file such as out.q.txt or out_q.hex would be passed over, and the folder would pass without it. */
static bool check_other_files(const char *folder, const tensor_file *file, qc_error *error) {
    tensor_list given = tensors_in(file);
    vector v;
    strings paths = {0};
    bool sound = true;
    if (describe_tensors(get_string(file->metadata, "case"), &given, OUTPUTS_OPTIONAL, &v, &(qc_error){0}))
        find_files(folder, (const char *const[]){"", NULL}, &paths, &(qc_error){0});
    for (size_t i = 0; sound && i < paths.count; i++) {
        const char *name = base_name(paths.items[i]);
        const operand *meant = operand_meant_by_file(name, &v.set, &given);
        sound = !meant || FAIL(error, "the file '%.100s' would be passed over; name it %s.hex, .mem, .npy or .bin",
                               name, meant->name);
    }
    strings_free(&paths);
    return sound;
}

static bool take_case(const line *next, void *context, qc_error *error) {
    text *id = context;
    if (id->length)
        return FAIL(error, "this file holds one case id, on one line");
    text_add(id, next->chars);
    return true;
}

/* A name must mean the same in the user's definitions, in the case that they give, and in the stored one. */
static bool check_agreement(const definitions *known, const char *id, const char *stored_id, qc_error *error) {
    return check_same_definitions(known, stored_id, error) && check_same_definitions(known, id, error) &&
           check_same_names(id, stored_id, error);
}

static bool open_folder(const char *path, const char *id, const definitions *known, tensor_file *file,
                        qc_error *error) {
    text stored = {0};
    if (!read_lines(path, MAX_CASE_FILE_BYTES, take_case, &stored, error)) {
        text_free(&stored);
        return false;
    }
    char *whole = with_definitions(known, *id ? id : text_chars(&stored));
    char *folder = folder_of(path);
    strings pairs = {0};
    bool opened = (check_agreement(known, id, text_chars(&stored), error) && list_folder(folder, &pairs, error) &&
                   open_loose(whole, &pairs, file, error)) ||
                  FAIL_WITHIN(error, "%s", path);
    if (opened && !check_other_files(folder, file, error)) {
        tensor_file_close(file);
        opened = FAIL_WITHIN(error, "%s", path);
    }
    if (opened) {
        free(file->path);
        file->path = must_copy(path);
    }
    free(whole);
    free(folder);
    strings_free(&pairs);
    text_free(&stored);
    return opened;
}

static bool open_vector_file(const char *path, const char *id, const definitions *known, tensor_file *file,
                             qc_error *error) {
    if (ends_with_any_case(path, CASE_FILE))
        return open_folder(path, id, known, file, error);
    if (!tensor_file_open(path, file, error))
        return false;
    if (file->is_npy) {
        tensor_file_close(file);
        return FAIL(error, "%s: a .npy file holds one tensor, so give --case, and in.x=FILE out.q=FILE and so on",
                    path);
    }
    char *stored = case_of_file(file, NULL);
    bool agrees = check_agreement(known, id, stored, error);
    free(stored);
    if (!agrees) {
        tensor_file_close(file);
        return FAIL_WITHIN(error, "%s", path);
    }
    char *carried = case_of_file(file, *id ? id : NULL);
    char *whole = with_definitions(known, carried);
    if (!file->metadata)
        file->metadata = json_object();
    put_string(file->metadata, "case", whole);
    json_object_del(file->metadata, "formula");
    free(whole);
    free(carried);
    return true;
}

static definitions definitions_of(const json_t *source) {
    definitions known = {0};
    strings *columns[] = {&known.kinds, &known.names, &known.values};
    const json_t *rows = json_object_get(source, "definitions");
    for (size_t i = 0; i < json_array_size(rows); i++)
        for (size_t k = 0; k < COUNT_OF(columns); k++)
            strings_add(columns[k], json_string_value(json_array_get(json_array_get(rows, i), k)));
    return known;
}

bool open_source(const json_t *source, tensor_file *file, qc_error *error) {
    const json_t *loose = json_object_get(source, "loose");
    strings pairs = {0};
    for (size_t i = 0; i < json_array_size(loose); i++)
        strings_take(&pairs, get_path(json_array_get(loose, i), "pair"));
    char *path = get_path(source, "file");
    const char *id = get_string(source, "case");
    definitions known = definitions_of(source);
    bool opened = loose ? check_same_definitions(&known, id, error) && open_loose(id, &pairs, file, error)
                        : open_vector_file(path, id, &known, file, error);
    free_definitions(&known);
    free(path);
    strings_free(&pairs);
    return opened;
}
