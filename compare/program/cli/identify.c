/* `identify`: the arithmetic that made a file's outputs, in a form that the other commands take. */
#include "identify/identify.h"
#include "cli/sources.h"
#include "files/source.h"

static int identify_case(const tensor_file *file, const char *id, qc_error *error) {
    tensor_list given = tensors_in(file);
    qc_result found = blank_result();
    int status = !identify_outputs(id, &given, &found, error) ? EXIT_BAD_USAGE
                 : found.identified                           ? EXIT_PASSED
                                                              : EXIT_CASE_FAILED;
    if (status == EXIT_PASSED)
        printf("%s%s", found.identified, ends_with(found.identified, "\n") ? "" : "\n");
    else if (status == EXIT_CASE_FAILED)
        set_error(error, "%s",
                  found.reason ? found.reason : "the outputs are wrong; `quantcheck explain` may say why");
    if (status != EXIT_PASSED)
        add_context(error, "%s", file->path);
    for (size_t i = 0; i < found.alternatives.count; i++)
        fprintf(stderr, "the same bytes come from %s\n", found.alternatives.items[i]);
    free_result(&found);
    return status;
}

static int identify_source(const json_t *source, qc_error *error) {
    tensor_file file;
    if (!open_source(source, &file, error))
        return EXIT_BAD_USAGE;
    const char *id = get_string(file.metadata, "case");
    int status = EXIT_BAD_USAGE;
    if (*id)
        status = identify_case(&file, id, error);
    else
        set_error(error, "%s names no case; --case gives it one", file.path);
    tensor_file_close(&file);
    return status;
}

static int identify(options *given) {
    qc_error error;
    json_t *sources = list_sources(given, "identify", &error);
    if (!sources)
        return complain(&error);
    int status = EXIT_BAD_USAGE;
    if (json_array_size(sources) == 1)
        status = identify_source(json_array_get(sources, 0), &error);
    else
        set_error(&error, "identify takes one file at a time");
    json_decref(sources);
    if (status != EXIT_PASSED)
        complain(&error);
    return status;
}

const command identify_command = {
    "identify",
    "[OPTIONS] FILE",
    "Print the arithmetic that reproduces a vector file's outputs",
    SOURCE_OPTIONS "threads ",
    "For a quantizer, it searches for the shortest formula that gives every stored byte, and prints it from\n"
    "`block=` on. The case need only be `quantize`: a recipe's name is not read.\n"
    "For a gemm, grouped-gemm or dot, it prints the case id that gives every bit. Keys that the case names are "
    "kept,\n"
    "and other orders that give the same bytes go to stderr. It exits with 1 if it finds nothing.\n\n"
    "Examples:\n"
    "  quantcheck identify fixtures/faulty/token-scale-off.safetensors\n"
    "  quantcheck identify fixtures/unnamed/vllm-triton-block128.safetensors\n"
    "  quantcheck identify --case quantize dump.safetensors\n",
    identify,
};
