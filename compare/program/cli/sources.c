#include "cli/sources.h"

#include "files/loose.h"
#include "files/source.h"
#include "system/paths.h"

static bool is_loose(const options *given) {
    for (size_t i = 0; i < given->arguments.count; i++) {
        const char *word = given->arguments.items[i];
        if (names_a_tensor(word) && strchr(word, '=') && !path_exists(word))
            return true;
    }
    return false;
}

static json_t *add_source(json_t *sources, const options *given, const char *path) {
    const definitions *known = &given->cases.known;
    char *id = with_definitions(known, given->case_id ? given->case_id : "");
    char *whole =
        given->shape ? format_string("%s%sshape=%s", id, strchr(id, ':') ? "," : ":", given->shape) : must_copy(id);
    json_t *source = json_object();
    put_path(source, "file", path);
    put_string(source, "case", whole);
    for (size_t i = 0; i < known->names.count; i++)
        json_array_append_new(
            member_array(source, "definitions"),
            json_pack("[sss]", known->kinds.items[i], known->names.items[i], known->values.items[i]));
    json_array_append_new(sources, source);
    free(id);
    free(whole);
    return source;
}

json_t *list_sources(const options *given, const char *command_name, qc_error *error) {
    bool loose = is_loose(given);
    bool found =
        (given->arguments.count > 0 || FAIL(error, "%s needs a vector file, or a folder of them", command_name)) &&
        (given->case_id || !(loose || given->shape) ||
         FAIL(error, "loose files and --shape need --case, such as --case quantize:recipe=mx"));
    strings files = {0};
    for (size_t i = 0; found && !loose && i < given->arguments.count; i++)
        found = find_tensor_files(given->arguments.items[i], (const char *const[]){".safetensors", CASE_FILE, NULL},
                                  &files, error);
    json_t *sources = found ? json_array() : NULL;
    for (size_t i = 0; found && i < files.count; i++)
        add_source(sources, given, files.items[i]);
    json_t *source = found && loose ? add_source(sources, given, "the loose files") : NULL;
    for (size_t i = 0; source && i < given->arguments.count; i++) {
        json_t *pair = json_object();
        put_path(pair, "pair", given->arguments.items[i]);
        json_array_append_new(member_array(source, "loose"), pair);
    }
    strings_free(&files);
    return sources;
}
