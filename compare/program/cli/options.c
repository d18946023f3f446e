#include "cli/options.h"

#include <getopt.h>
#include <math.h>

#include "system/quoting.h"
#include "system/reading.h"

#define FIRST_CODE 256
#define MAX_DEFINITIONS_BYTES (16 << 20)

typedef enum value_kind {
    FLAG,
    STRING,
    ONE_STRING, /* a second would silently drop the cases or the excuses of the first */
    STRINGS,
    COUNT,
    SEED,
    SECONDS,
    PERCENT,
    SHARD
} value_kind;

typedef struct option_row {
    const char *name, *value, *help;
    value_kind kind;
    size_t offset;
} option_row;

#define FIELD(member) offsetof(options, member)

// clang-format off
static const option_row rows[] = {
    {"level", "LEVEL", "smoke (the default), full, exhaustive or huge", STRING, FIELD(cases.level)},
    {"sweep", "FILE", "take the cases from a sweep file", ONE_STRING, FIELD(cases.sweep_file)},
    {"recipes", "FILE", "take formulas, formats and layouts of your own from a file; may be repeated", STRINGS,
     FIELD(definition_files)},
    {"shapes", "LIST", "use these shapes, such as 1x1,31..33x64/2880", ONE_STRING, FIELD(cases.shapes)},
    {"input", "FILE", "use the tensors of a safetensors or .npy file as inputs", ONE_STRING, FIELD(cases.input_file)},
    {"filter", "GLOB", "keep the ids that match, or that hold a plain word; may be repeated", STRINGS, FIELD(cases.filters)},
    {"seed", "N", "add N to the seeds of the inputs", SEED, FIELD(cases.seed)},
    {"shard", "I/N", "run the Ith of N equal parts, counting from 1", SHARD, FIELD(cases)},
    {"backend", "NAME|PATH", "what to test; `quantcheck list backends` shows the names", STRING, FIELD(backend)},
    {"peer", "NAME|PATH", "also check and time each case on this backend", STRING, FIELD(peer)},
    {"step", "LIBRARY", "the block step of model=own, as a C function", STRING, FIELD(step)},
    {"device", "N", "which GPU to use (default 0)", COUNT, FIELD(device)},
    {"threads", "N", "how many CPU threads to use (default: all)", COUNT, FIELD(threads)},
    {"jobs", "N", "how many cases to run at once (default: up to 16, and 1 for a plug-in)", COUNT, FIELD(jobs)},
    {"timeout", "SECONDS", "how long one call of the backend may take (default 60)", SECONDS, FIELD(timeout)},
    {"repeat", "N", "run each case N times (default and least: 2)", COUNT, FIELD(repeat)},
    {"duration", "SECONDS", "go on repeating the cases for this long in all", SECONDS, FIELD(duration)},
    {"case", "ID", "the case of loose files, or one to use in place of a file's own", STRING, FIELD(case_id)},
    {"shape", "SHAPE", "the shape of that case, such as 64x128", STRING, FIELD(shape)},
    {"coverage", NULL, "report which corners the inputs reach", FLAG, FIELD(coverage)},
    {"inputs-only", NULL, "leave out the expected outputs", FLAG, FIELD(inputs_only)},
    {"hex", NULL, "write text for Verilog's $readmemh", FLAG, FIELD(hex)},
    {"tensor", "NAME", "which tensor of the file is the input", STRING, FIELD(tensor)},
    {"recipe", "RECIPE", "measure this, such as mxfp4 or mx,element=e2m3,rule=*; may be repeated", STRINGS,
     FIELD(recipes)},
    {"original", "FILE|DIR", "the weights that a quantized checkpoint was made from; may be repeated", STRINGS,
     FIELD(originals)},
    {"type", "FORMAT", "what the integers or raw bytes of .npy files hold, such as bf16 or e4m3", STRING, FIELD(type)},
    {"activations", "FILE|DIR", "the layers' inputs (default: synthetic); may be repeated", STRINGS,
     FIELD(activations)},
    {"accumulator", "MODEL", "what sums a layer's products (default exact), or none to skip layers", STRING,
     FIELD(accumulator)},
    {"resume", NULL, "keep the results that --out already holds, and run the rest", FLAG, FIELD(resume)},
    {"known-failures", "FILE", "cases that may fail: a case id or a glob on each line, then the reason", ONE_STRING,
     FIELD(known_failures)},
    {"slowdown", "PERCENT", "ignore changes of speed up to this, even beyond the noise", PERCENT, FIELD(slowdown)},
    {"markdown", NULL, "print Markdown, for a pull request", FLAG, FIELD(markdown)},
    {"out", "PATH", "where to write", STRING, FIELD(out)},
    {"verbose", NULL, "print every case", FLAG, FIELD(verbose)},
    {"help", NULL, "print this help", FLAG, FIELD(help)},
};
// clang-format on

static bool takes(const command *cmd, const option_row *row) {
    char *word = format_string(" %s ", row->name);
    char *names = format_string(" %shelp ", cmd->option_names);
    bool taken = strstr(names, word) != NULL;
    free(word);
    free(names);
    return taken;
}

static bool parse_shard(const char *value, selection *cases) {
    strings parts = split(value, '/');
    bool parsed = parts.count == 2 && parse_integer(parts.items[1], 1, INT32_MAX, &cases->shards) &&
                  parse_integer(parts.items[0], 1, cases->shards, &cases->shard);
    strings_free(&parts);
    return parsed;
}

static bool parse_number(const char *value, double *number) {
    char *end;
    *number = strtod(value, &end);
    return end > value && !*end && *number >= 0 && isfinite(*number);
}

static bool store(const option_row *row, const char *value, options *to, qc_error *error) {
    void *field = (char *)to + row->offset;
    if (row->kind == ONE_STRING && *(const char **)field)
        return FAIL(error, "--%s is given twice, and takes one value", row->name);
    switch (row->kind) {
    case FLAG:
        *(bool *)field = true;
        return true;
    case STRINGS:
        strings_add(field, value);
        return true;
    case COUNT:
        return parse_integer(value, 0, LARGEST_COUNT, field) ||
               FAIL(error, "--%s needs a whole number up to %d, not '%.100s'", row->name, LARGEST_COUNT, value);
    case SEED:
        to->has_seed = true;
        return parse_unsigned(value, field) ||
               FAIL(error, "--%s needs a whole number, not '%.100s'", row->name, value);
    case SECONDS:
        return (parse_number(value, field) && *(double *)field > 0) ||
               FAIL(error, "--%s needs a positive number of seconds, not '%.100s'", row->name, value);
    case PERCENT:
        return parse_number(value, field) ||
               FAIL(error, "--%s needs a number such as 2.5, not '%.100s'", row->name, value);
    case SHARD:
        return parse_shard(value, field) ||
               FAIL(error, "--shard needs I/N with I from 1 to N, not '%.100s'", value);
    default:
        *(const char **)field = value;
        return *value || FAIL(error, "--%s needs a value", row->name);
    }
}

static bool refuse_option(const command *cmd, const char *argument, qc_error *error) {
    strings known = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (takes(cmd, &rows[i]))
            strings_take(&known, format_string("--%s", rows[i].name));
    char *name = format_string("%.*s", (int)strcspn(argument, "="), argument);
    fail_unknown(error, "option", name, &known);
    free(name);
    strings_free(&known);
    return FAIL_WITHIN(error, "%s", cmd->name);
}

static char *quote_command_line(int argc, char **argv) {
    text words = {0};
    text_add(&words, "quantcheck");
    for (int i = 1; i < argc; i++) {
        text_add(&words, " ");
        text_add_shell_word(&words, argv[i]);
    }
    return text_release(&words);
}

/* `code` is getopt's for `word`. */
static bool take_option(const command *cmd, int code, const char *word, options *parsed, qc_error *error) {
    if (code == 1)
        strings_add(&parsed->arguments, optarg);
    else if (code == 'h')
        parsed->help = true;
    else if (code == ':')
        return FAIL(error, "%s needs a value", word);
    else if (code == '?' && optopt >= FIRST_CODE)
        return FAIL(error, "--%s takes no value", rows[optopt - FIRST_CODE].name);
    else if (code == '?')
        return refuse_option(cmd, word, error);
    else
        return store(&rows[code - FIRST_CODE], optarg, parsed, error);
    return true;
}

static bool read_definition_files(options *parsed, qc_error *error) {
    bool read = true;
    for (size_t i = 0; read && i < parsed->definition_files.count; i++) {
        const char *path = parsed->definition_files.items[i];
        text contents = {0};
        read = read_text_file(path, MAX_DEFINITIONS_BYTES, &contents, error) &&
               read_definitions(path, text_chars(&contents), &parsed->cases.known, error);
        text_free(&contents);
    }
    return read;
}

bool parse_options(const command *cmd, int argc, char **argv, options *parsed, qc_error *error) {
    *parsed = (options){quote_command_line(argc, argv), argv[0]};
    struct option known[COUNT_OF(rows) + 1] = {{0}};
    for (size_t i = 0, count = 0; i < COUNT_OF(rows); i++)
        if (takes(cmd, &rows[i]))
            known[count++] = (struct option){rows[i].name, rows[i].value ? required_argument : no_argument, NULL,
                                             FIRST_CODE + (int)i};

    argc--, argv++;
    opterr = 0;
    bool sound = true;
    /* The leading '-' keeps arguments in their place, so `argv[before]` is the word being read. */
    for (int code, before = 1; (code = getopt_long(argc, argv, "-:h", known, NULL)) != -1; before = optind)
        sound &= take_option(cmd, code, argv[before], parsed, sound ? error : &(qc_error){0});
    for (; optind < argc; optind++)
        strings_add(&parsed->arguments, argv[optind]);
    return sound && (!parsed->cases.level || check_level(parsed->cases.level, error)) &&
           read_definition_files(parsed, error);
}

bool settle_selection(options *given, strings lines, const char *default_level, qc_error *error) {
    selection *cases = &given->cases;
    if (cases->level && (lines.count > 0 || cases->sweep_file || cases->input_file))
        return FAIL(error, "--level chooses the cases, so it does not go with case ids, --sweep or --input");
    if (cases->shapes && cases->input_file)
        return FAIL(error, "--input gives the shapes, so it does not go with --shapes");
    cases->lines = lines;
    cases->level = cases->level ? cases->level : default_level;
    return true;
}

void free_options(options *parsed) {
    free(parsed->command_line);
    strings_free(&parsed->arguments);
    strings_free(&parsed->cases.filters);
    strings_free(&parsed->definition_files);
    free_definitions(&parsed->cases.known);
    strings_free(&parsed->recipes);
    strings_free(&parsed->originals);
    strings_free(&parsed->activations);
}

void print_command_help(const command *cmd) {
    printf("usage: quantcheck %s %s\n\n%s.\n\nOptions:\n", cmd->name, cmd->usage, cmd->summary);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (takes(cmd, &rows[i]))
            printf("  --%s %-*s %s\n", rows[i].name, 19 - (int)strlen(rows[i].name),
                   rows[i].value ? rows[i].value : "", rows[i].help);
    printf("\n%s", cmd->details);
}

int complain(const qc_error *error) {
    fflush(stdout);
    text message = {0};
    text_add_printable(&message, error->message);
    fprintf(stderr, "quantcheck: %s\n", text_chars(&message));
    text_free(&message);
    return EXIT_BAD_USAGE;
}
