/* The command line. One table describes every option, and each command names those that it takes. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdio.h>

#include "cli/selection.h"
#include "system/process.h"
#include "system/quoting.h"

#define DEFAULT_OUT "quantcheck-out"
#define LARGEST_COUNT 1000000

typedef struct options {
    char *command_line; /* as a shell would take it */
    const char *program;
    strings arguments;
    selection cases;
    const char *backend, *peer, *out, *tensor;
    const char *known_failures, *step;
    strings definition_files; /* read into cases.known */
    strings recipes, originals, activations;
    const char *type, *accumulator;
    int64_t device, threads, jobs;
    double timeout, slowdown; /* 0 unless given */
    const char *case_id, *shape;
    int64_t repeat;
    double duration;
    bool has_seed, coverage, hex, inputs_only;
    bool resume, markdown, verbose, help;
} options;

typedef struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *option_names; /* each followed by a space */
    const char *details;      /* with examples */
    int (*run)(options *given);
    bool fills_a_run_folder;
} command;

#define SELECTION_OPTIONS "sweep recipes shapes filter seed "
#define BACKEND_OPTIONS "backend step device threads timeout "
#define RECORD_OPTIONS "shard resume known-failures out "

extern const command run_command, bench_command, check_command, apply_command, list_command, report_command;
extern const command explain_command, identify_command, export_command, probe_command;
extern const command accuracy_command, diff_command, merge_command;

/* `argv[0]` is the program and `argv[1]` the command. It reads on after a mistake, so that --out is known. */
bool parse_options(const command *cmd, int argc, char **argv, options *parsed, qc_error *error);
void free_options(options *parsed);

/* Completes `cases`, which borrows the lines. Fails if one option would override another. */
bool settle_selection(options *given, strings lines, const char *default_level, qc_error *error);

void print_command_help(const command *cmd);

/* Prints the error as one line, and returns EXIT_BAD_USAGE. */
int complain(const qc_error *error);

#endif
