#include "cases/sweep.h"

#include <fnmatch.h>

#include "base/paths.h"
#include "cases/expand.h"
#include "cases/keys.h"
#include "files/tensor_file.h"
#include "ops/op.h"

#define MAX_SWEEP_FILE_BYTES (64 << 20)

typedef struct collector {
    const selection *which;
    json_t *lists, *seen;
    strings *ids;
    size_t unfiltered;
    const stored_tensor *tensor; /* with an input file: the one whose cases are being made */
} collector;

bool glob_matches(const char *glob, const char *id) {
    return strpbrk(glob, "*?[") ? fnmatch(glob, id, FNM_CASEFOLD) == 0 : strcasestr(id, glob) != NULL;
}

static void adjust_case(test_case *c, void *context) {
    const collector *to = context;
    if (to->which->seed != 0) {
        c->recipe.seed += to->which->seed;
        c->given |= key_bit(key_find("seed"));
    }
    if (!to->tensor)
        return;
    c->shape = stored_shape(to->tensor);
    c->input = to->tensor->format->name;
    c->pattern = "file";
    if (!case_has(c, "tensor"))
        snprintf(c->tensor, sizeof c->tensor, "%s", to->tensor->name);
    c->given |= key_bit(key_find("tensor"));
}

static bool accept_case(const test_case *c, void *context, qc_error *error) {
    collector *to = context;
    if (to->tensor && !same(c->tensor, to->tensor->name))
        return true;
    if (!to->tensor && same(c->pattern, "file"))
        return FAIL(error, "pattern=file takes its data from a file: give --input FILE, or use `check`");
    char *id = case_id(c);
    bool wanted = to->which->filters.count == 0;
    for (size_t i = 0; i < to->which->filters.count; i++)
        wanted |= glob_matches(to->which->filters.items[i], id);
    to->unfiltered++;
    if (wanted && !json_object_get(to->seen, id)) {
        json_object_set_new(to->seen, id, json_true());
        strings_add(to->ids, id);
    }
    free(id);
    return to->ids->count <= MAX_CASES || FAIL(error, "the sweep has more than %d cases", MAX_CASES);
}

static bool collect_built_in(collector *to, const char *name, qc_error *error);

static bool collect_line(collector *to, const char *line, bool built_in, qc_error *error) {
    if (starts_with(line, "include "))
        return collect_built_in(to, line + strlen("include "), error);
    if (*line == '@') {
        strings sides = split(line + 1, '=');
        bool defined = sides.count == 2 || FAIL(error, "'%.100s' must read @name = a|b|c", line);
        if (defined)
            put_string(to->lists, sides.items[0], sides.items[1]);
        strings_free(&sides);
        return defined;
    }
    char *shapes = to->tensor ? must_copy("1") : to->which->shapes ? must_copy(to->which->shapes) : NULL;
    for (char *comma = shapes; comma && (comma = strchr(comma, ','));)
        *comma = '|';
    /* A level's lines are written for their own shapes, and some cannot take the user's. */
    expansion how = {to->lists, shapes, built_in && shapes, adjust_case, accept_case, to};
    bool expanded = expand_line(line, &how, error);
    free(shapes);
    return expanded;
}

static bool collect_text(collector *to, const char *name, const char *contents, bool built_in, qc_error *error) {
    strings lines = split_lines(contents);
    text joined = {0};
    bool collected = true;
    for (size_t i = 0; collected && i < lines.count; i++) {
        text_add(&joined, lines.items[i]);
        bool continues = i + 1 < lines.count && (ends_with(lines.items[i], ",") || ends_with(lines.items[i], "|"));
        if (continues || joined.length == 0)
            continue;
        collected = collect_line(to, joined.chars, built_in, error);
        if (!collected && !built_in)
            add_context(error, "%s:%zu", name, i + 1);
        text_free(&joined);
    }
    text_free(&joined);
    strings_free(&lines);
    return collected;
}

static bool collect_built_in(collector *to, const char *name, qc_error *error) {
    char *path = format_string("fixtures/sweeps/%s.sweep", name);
    const char *contents = embedded_file(path);
    bool collected = contents ? collect_text(to, path, contents, true, error)
                              : FAIL(error, "there is no built-in sweep '%.100s'", name);
    free(path);
    return collected;
}

static bool collect(collector *to, qc_error *error) {
    const selection *which = to->which;
    for (size_t i = 0; i < which->lines.count; i++)
        if (!collect_line(to, which->lines.items[i], false, error))
            return false;
    if (which->sweep_file) {
        text contents = {0};
        bool collected = read_text_file(which->sweep_file, MAX_SWEEP_FILE_BYTES, &contents, error) &&
                         collect_text(to, which->sweep_file, text_chars(&contents), false, error);
        text_free(&contents);
        return collected;
    }
    return which->lines.count > 0 || collect_built_in(to, to->tensor ? "model" : which->level, error);
}

static bool collect_tensors(collector *to, qc_error *error) {
    tensor_file file;
    if (!tensor_file_open(to->which->input_file, &file, error))
        return false;
    bool collected = true;
    size_t usable = 0;
    for (size_t i = 0; collected && i < file.count; i++) {
        to->tensor = &file.tensors[i];
        if (!to->tensor->format || !(to->tensor->format->uses & QC_USE_INPUT))
            continue;
        usable++;
        if (!*to->tensor->name || strlen(to->tensor->name) >= MAX_TENSOR_NAME)
            collected = FAIL(error, "%s: a tensor's name is empty, or longer than %d bytes", file.path,
                             MAX_TENSOR_NAME - 1);
        else
            collected = collect(to, error);
    }
    if (collected && usable == 0)
        collected = FAIL(error, "%s: it holds no f32, bf16 or f16 tensor", file.path);
    if (collected && usable < file.count)
        fprintf(stderr, "note: %zu tensors are not f32, bf16 or f16, and are left out\n", file.count - usable);
    tensor_file_close(&file);
    return collected;
}

bool select_cases(const selection *which, strings *ids, qc_error *error) {
    collector to = {which, json_object(), json_object(), ids};
    bool selected = collect_built_in(&to, "lists", error) &&
                    (which->input_file ? collect_tensors(&to, error) : collect(&to, error));
    json_decref(to.lists);
    json_decref(to.seen);
    if (selected && to.unfiltered == 0)
        selected = FAIL(error, "the selection holds no case");
    else if (selected && ids->count == 0)
        selected =
            FAIL(error, "the filter '%.200s' matches none of the %zu cases; `quantcheck list cases` shows them",
                 which->filters.items[0], to.unfiltered);
    if (!selected)
        strings_free(ids);
    return selected;
}

void keep_shard(const selection *which, strings *ids) {
    if (which->shards == 0)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++)
        if ((int64_t)i % which->shards == which->shard - 1)
            ids->items[kept++] = ids->items[i];
        else
            free(ids->items[i]);
    ids->count = kept;
}

bool check_level(const char *level, qc_error *error) {
    strings levels = split("smoke full exhaustive huge", ' ');
    bool known = false;
    for (size_t i = 0; i < levels.count; i++)
        known |= same(levels.items[i], level);
    if (!known)
        fail_unknown(error, "level", level, &levels);
    strings_free(&levels);
    return known;
}
