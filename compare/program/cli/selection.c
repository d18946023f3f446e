#include "cli/selection.h"

#include <fnmatch.h>
#include <stdio.h>

#include "cases/sweep.h"
#include "files/tensor_file.h"
#include "system/reading.h"

#define MAX_SWEEP_FILE_BYTES (64 << 20)

typedef struct collector {
    const selection *which;
    text sweep_text; /* read once, since a pipe gives it only once */
    strings *ids;
    size_t unfiltered;
    sweep reader;
    const stored_tensor *tensor; /* with an input file: the one whose cases are being made */
} collector;

bool glob_matches(const char *glob, const char *id) {
    return strpbrk(glob, "*?[") ? fnmatch(glob, id, FNM_CASEFOLD) == 0 : strcasestr(id, glob) != NULL;
}

static void adjust_case(test_case *c, void *context) {
    const collector *to = context;
    shift_seed(c, to->which->seed);
    if (!to->tensor)
        return;
    c->shape = stored_shape(to->tensor);
    c->input = to->tensor->format->name;
    c->pattern = "file";
    if (!case_has(c, "tensor"))
        snprintf(c->tensor, sizeof c->tensor, "%s", to->tensor->name);
    case_mark(c, "tensor", true);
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
    if (wanted)
        return collect_id(to->ids, id, error);
    free(id);
    return true;
}

static bool collect(collector *to, qc_error *error) {
    const selection *which = to->which;
    for (size_t i = 0; i < which->lines.count; i++)
        if (!sweep_line(&to->reader, which->lines.items[i], error))
            return false;
    if (which->sweep_file)
        return sweep_text(&to->reader, which->sweep_file, text_chars(&to->sweep_text), error);
    return which->lines.count > 0 || sweep_built_in(&to->reader, to->tensor ? "model" : which->level, error);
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
    collector to = {which, {0}, ids};
    char *shapes = which->input_file ? must_copy("1") : which->shapes ? must_copy(which->shapes) : NULL;
    for (char *comma = shapes; comma && (comma = strchr(comma, ','));)
        *comma = '|';
    to.reader.how = (expansion){
        .shapes = shapes, .adjust = adjust_case, .accept = accept_case, .context = &to, .known = &which->known};
    bool selected =
        sweep_begin(&to.reader, error) &&
        (!which->sweep_file || read_text_file(which->sweep_file, MAX_SWEEP_FILE_BYTES, &to.sweep_text, error)) &&
        (which->input_file ? collect_tensors(&to, error) : collect(&to, error)) && settle_ids(ids, error);
    text_free(&to.sweep_text);
    sweep_end(&to.reader);
    free(shapes);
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
