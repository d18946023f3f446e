/* `explain`: why a file's outputs differ, or which recipes made them. */
#include "explain/explain.h"
#include "cases/op.h"
#include "cli/judging.h"
#include "cli/sources.h"
#include "files/result_json.h"
#include "files/source.h"
#include "files/vector.h"
#include "judge/judge.h"
#include "report/describe.h"
#include "report/explanation.h"
#include "system/block_step.h"
#include "system/quoting.h"

#define SHOWN_RECIPES 40

static void print_heading(const char *path, const char *words) {
    text line = {0};
    text_add_printable(&line, path);
    printf("%s: %s\n", text_chars(&line), words);
    text_free(&line);
}

static bool explain_case(const tensor_file *file, const char *id, qc_block_step step, tally *counts,
                         qc_error *error) {
    vector v;
    if (!vector_from_tensors(file, id, true, &v, error))
        return false;
    lend_block_step(&v.c, step);
    qc_result found = blank_result();
    bool judged = judge_stored_outputs(&v.c, &v.set, NULL, &found, error) || FAIL_WITHIN(error, "%s", file->path);
    if (judged && found.verdict == WRONG)
        explain_outputs(&v.c, &v.set, LENIENT, &(observations){0}, true, &found);
    json_t *result = result_to_json(&found, NULL);
    if (judged) {
        char *open = format_string("inconclusive: %s", found.reason ? found.reason : "");
        print_heading(file->path, found.verdict == WRONG  ? "wrong"
                                  : found.verdict == PASS ? "the outputs are right, so there is nothing to explain"
                                                          : open);
        free(open);
        text out = {0};
        describe_evidence(result, "    ", &out);
        describe_explanation(result, "  ", true, &out);
        describe_map(result, "  ", &out);
        fputs(text_chars(&out), stdout);
        text_free(&out);
        tally_add(counts, result);
    }
    json_decref(result);
    free_result(&found);
    vector_free(&v);
    return judged;
}

static bool explain_origin(const tensor_file *file, const char *id, tally *counts, qc_error *error) {
    tensor_list given = tensors_in(file);
    recipe_search found = search_recipes(&given, id);
    bool explained = found.nearest || FAIL(error, "%s: no recipe takes these tensors", file->path);
    if (found.matches.count) {
        print_heading(file->path, "its case names no recipe, and these reproduce every byte:");
        for (size_t i = 0; i < found.matches.count && i < SHOWN_RECIPES; i++)
            printf("  %s\n", found.matches.items[i]);
        if (found.matches.count > SHOWN_RECIPES)
            printf("  and %zu more\n", found.matches.count - SHOWN_RECIPES);
        counts->passed++;
    } else if (explained) {
        char *words = format_string("no recipe reproduces these bytes; the nearest is %s", found.nearest);
        print_heading(file->path, words);
        free(words);
        explained = explain_case(file, found.nearest, NULL, counts, error);
    }
    strings_free(&found.matches);
    free(found.nearest);
    return explained;
}

static bool explain_source(const json_t *source, qc_block_step step, tally *counts, qc_error *error) {
    tensor_file file;
    if (!open_source(source, &file, error))
        return false;
    const char *id = get_string(file.metadata, "case");
    test_case c;
    bool nameless = *id && case_parse(id, &c, error) && case_lacks_recipe(&c);
    bool explained =
        nameless ? explain_origin(&file, id, counts, error) : explain_case(&file, id, step, counts, error);
    tensor_file_close(&file);
    return explained;
}

static int explain(options *given) {
    qc_error error;
    qc_block_step step;
    json_t *sources = load_block_step(given->step, &step, &error) ? list_sources(given, "explain", &error) : NULL;
    if (!sources)
        return complain(&error);
    tally counts = {0};
    bool sound = true;
    for (size_t i = 0; i < json_array_size(sources); i++)
        sound &= explain_source(json_array_get(sources, i), step, &counts, &error) || !complain(&error);
    json_decref(sources);
    return counts.passed + counts.failed + counts.skipped == 0 ? EXIT_BAD_USAGE : conclude(&counts, sound);
}

const command explain_command = {
    "explain",
    "[OPTIONS] FILE|DIR...",
    "Say why a vector file's outputs differ, or which recipes made them",
    SOURCE_OPTIONS "step threads ",
    "It replays the case with other rules, modes, orders, layouts, formats and accumulators, and names a cause\n"
    "only if a replay gives the same bytes. Otherwise it says where the mismatches lie. If the case names no\n"
    "recipe, it lists those that reproduce the file. It reads whatever `check` reads.\n\n"
    "Examples:\n"
    "  quantcheck explain fixtures/faulty/token-scale-off.safetensors\n"
    "  quantcheck explain --case quantize dump.safetensors\n",
    explain,
};
