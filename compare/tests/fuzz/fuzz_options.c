/* A command line, one word a line, with the recipes and the accumulator that `accuracy` reads from it. */
#include <getopt.h>

#include "accuracy/study.h"
#include "cli/options.h"
#include "fuzzing.h"

static void read_study(const options *given) {
    study s = {0};
    qc_error error;
    bool read = choose_accumulator(&s.layer, given->accumulator, &error);
    for (size_t i = 0; read && i < given->recipes.count; i++)
        read = schemes_add(&s.recipes, given->recipes.items[i], &error);
    if (!read || !study_check(&s, &error))
        require_refusal(&error, "");
    study_free(&s);
}

void fuzz(const char *input, size_t size) {
    (void)size;
    char *whole = format_string("quantcheck\n%s", input);
    strings words = split(whole, '\n');
    const command *cmd = same(words.items[1], "run") ? &run_command : &accuracy_command;
    options given;
    qc_error error;
    optind = 0;
    if (parse_options(cmd, (int)words.count, words.items, &given, &error))
        read_study(&given);
    else
        require_refusal(&error, "");
    free_options(&given);
    strings_free(&words);
    free(whole);
}
