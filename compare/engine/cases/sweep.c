#include "cases/sweep.h"

#include <fnmatch.h>

#include "cases/expand.h"
#include "cases/keys.h"
#include "files/tensor_file.h"
#include "ops/op.h"
#include "system/paths.h"
#include "system/reading.h"

#define MAX_SWEEP_FILE_BYTES (64 << 20)

typedef struct collector {
    const selection *which;
    text sweep_text; /* read once, since a pipe gives it only once */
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
    return (int64_t)to->ids->count <= most_cases() ||
           FAIL(error, "the sweep has more than %" PRId64 " cases", most_cases());
}

static bool collect_built_in(collector *to, const char *name, qc_error *error);

static bool collect_line(collector *to, const char *words, bool built_in, qc_error *error) {
    if (strncasecmp(words, "include ", strlen("include ")) == 0)
        return collect_built_in(to, words + strlen("include") + strspn(words + strlen("include"), " "), error);
    if (*words == '@') {
        strings sides = split(words + 1, '=');
        bool defined = sides.count == 2 || FAIL(error, "'%.100s' must read @name = a|b|c", words);
        if (defined)
            put_string(to->lists, lower_case(sides.items[0]), sides.items[1]);
        strings_free(&sides);
        return defined;
    }
    char *shapes = to->tensor ? must_copy("1") : to->which->shapes ? must_copy(to->which->shapes) : NULL;
    for (char *comma = shapes; comma && (comma = strchr(comma, ','));)
        *comma = '|';
    /* A level's lines are written for their own shapes, and some cannot take the user's. */
    expansion how = {to->lists, shapes, built_in && shapes, adjust_case, accept_case, to};
    bool expanded = expand_line(words, &how, error);
    free(shapes);
    return expanded;
}

typedef struct sweep_reader {
    collector *to;
    bool built_in;
    text joined; /* the lines so far that end in a comma or a bar */
} sweep_reader;

static bool take_line(const line *next, void *context, qc_error *error) {
    sweep_reader *r = context;
    char *copy = with_plain_spaces(must_copy(next->chars));
    const char *start = copy + strspn(copy, " ");
    size_t length = strcspn(start, "#");
    while (length > 0 && start[length - 1] == ' ')
        length--;
    bool goes_on = length == 0 || strchr(",|", start[length - 1]);
    text_add_bytes(&r->joined, start, length);
    free(copy);
    if (r->joined.length > MAX_ID_BYTES)
        return FAIL(error, "a line, with those that it goes on in, is at most %d MB long", MAX_ID_BYTES >> 20);
    if (goes_on)
        return true;
    bool collected = collect_line(r->to, r->joined.chars, r->built_in, error);
    text_free(&r->joined);
    return collected;
}

/* A built-in sweep has no path. */
static bool collect_text(collector *to, const char *path, const char *contents, qc_error *error) {
    sweep_reader r = {to, path == NULL};
    bool collected = split_lines(path, contents, take_line, &r, error) &&
                     (r.joined.length == 0 || collect_line(to, r.joined.chars, r.built_in, error) ||
                      (path && FAIL_WITHIN(error, "%s: its last line", path)));
    text_free(&r.joined);
    return collected;
}

static bool collect_built_in(collector *to, const char *name, qc_error *error) {
    char *path = lower_case(format_string("fixtures/sweeps/%s.sweep", name));
    const char *contents = embedded_file(path);
    free(path);
    return contents ? collect_text(to, NULL, contents, error)
                    : FAIL(error, "there is no built-in sweep '%.100s'", name);
}

static bool collect(collector *to, qc_error *error) {
    const selection *which = to->which;
    for (size_t i = 0; i < which->lines.count; i++)
        if (!collect_line(to, which->lines.items[i], false, error))
            return false;
    if (which->sweep_file)
        return collect_text(to, which->sweep_file, text_chars(&to->sweep_text), error);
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
    collector to = {which, {0}, json_object(), json_object(), ids};
    bool selected =
        collect_built_in(&to, "lists", error) &&
        (!which->sweep_file || read_text_file(which->sweep_file, MAX_SWEEP_FILE_BYTES, &to.sweep_text, error)) &&
        (which->input_file ? collect_tensors(&to, error) : collect(&to, error));
    text_free(&to.sweep_text);
    json_decref(to.lists);
    json_decref(to.seen);
    if (selected && to.unfiltered == 0)
        selected = FAIL(error, "%s holds no case", which->sweep_file ? which->sweep_file : "the selection");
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
        known |= strcasecmp(levels.items[i], level) == 0;
    if (!known)
        fail_unknown(error, "level", level, &levels);
    strings_free(&levels);
    return known;
}
