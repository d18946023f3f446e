#include <signal.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/run_folder.h"
#include "system/threads.h"
#include "version.h"
#include "worker/keeper.h"
#include "worker/worker.h"

#define NEEDS_PACKAGE "quality needs python3 with the package quantcheck and its extra [quality]"

static const command *const commands[] = {
    &run_command,   &bench_command,  &check_command,  &explain_command,  &identify_command,
    &probe_command, &export_command, &apply_command,  &accuracy_command, &diff_command,
    &merge_command, &list_command,   &report_command,
};

static void print_help(FILE *to) {
    fputs("quantcheck checks low-precision arithmetic against a bit-exact reference.\n\n"
          "usage: quantcheck COMMAND [OPTIONS]\n\n",
          to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("  quality   Measure a language model end to end; this one needs the Python package\n", to);
    fputs("\nStart with `quantcheck run`. `quantcheck COMMAND --help` has the options and examples.\n"
          "Exit status: 0 all passed; 1 a case failed; 2 bad usage, bad input, nothing ran, or a case is\n"
          "inconclusive and none failed.\n",
          to);
}

static const command *find_command(const char *name, qc_error *error) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (same(commands[i]->name, name))
            return commands[i];
    strings known = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        strings_add(&known, commands[i]->name);
    fail_unknown(error, "command", name, &known);
    strings_free(&known);
    return NULL;
}

static int refuse_usage(const command *cmd, const options *given, const qc_error *mistake) {
    run_folder folder = {0};
    if (cmd->fills_a_run_folder && !given->help)
        run_folder_open(&folder, given->out ? given->out : DEFAULT_OUT, true, &(qc_error){0});
    int status = run_folder_give_up(&folder, mistake);
    run_folder_close(&folder);
    return status;
}

/* The command `quality` is the Python package's. Only a failure to start Python returns. */
static int hand_over_to_python(char **argv) {
    static char script[] = "import sys\n"
                           "sys.path = [folder for folder in sys.path if folder]\n"
                           "try:\n"
                           "    from quantcheck.quality import main\n"
                           "except ImportError:\n"
                           "    print('quantcheck: " NEEDS_PACKAGE "', file=sys.stderr)\n"
                           "    sys.exit(2)\n"
                           "sys.argv[0] = 'quantcheck'\n"
                           "sys.exit(main(sys.argv[2:]))\n";
    size_t count = 0;
    while (argv[count])
        count++;
    char **words = must_allocate(count + 3, sizeof *words);
    memcpy((void *)words, (char *[]){"python3", "-c", script}, 3 * sizeof *words);
    memcpy((void *)(words + 3), (void *)(argv + 1), (count - 1) * sizeof *words);
    execvp(words[0], words);
    free((void *)words);
    return complain(&(qc_error){NEEDS_PACKAGE});
}

static int dispatch(int argc, char **argv) {
    bool wants_help = same(argv[1], "help") || same(argv[1], "--help") || same(argv[1], "-h");
    if (wants_help && argc == 2) {
        print_help(stdout);
        return EXIT_PASSED;
    }
    qc_error error;
    const command *cmd = find_command(argv[1 + wants_help], &error);
    if (!cmd)
        return complain(&error);
    options given = {0};
    int status = EXIT_PASSED;
    if (!wants_help && !parse_options(cmd, argc, argv, &given, &error)) {
        status = refuse_usage(cmd, &given, &error);
    } else if (wants_help || given.help) {
        print_command_help(cmd);
    } else {
        choose_threads(given.threads);
        status = cmd->run(&given);
    }
    free_options(&given);
    return status;
}

static int run_program(int argc, char **argv) {
    json_use_checked_allocation();
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_USAGE;
    }
    if (same(argv[1], "worker"))
        return keep_worker(serve);
    if (same(argv[1], "--version")) {
        puts("quantcheck " QUANTCHECK_VERSION " (" QUANTCHECK_COMMIT ")");
        return EXIT_PASSED;
    }
    if (same(argv[1], "quality"))
        return hand_over_to_python(argv);
    restart_with_short_spins(argv);
    /* A limit on file size then shows as a failed write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("quantcheck: the output could not be written\n", stderr);
        return EXIT_BAD_USAGE;
    }
    return status;
}

int main(int argc, char **argv) {
    return run_process(run_program, argc, argv);
}
