#include "cli/rerun.h"

#include "system/quoting.h"

/* Not the run's own folder, where it would replace the report and the other saved failures. */
#define RERUN_OUT DEFAULT_OUT "/rerun"

static void add_option(text *line, const char *name, const char *value) {
    text_printf(line, " --%s ", name);
    text_add_shell_word(line, value);
}

void add_rerun(const options *given, const char *backend_name, json_t *result) {
    text line = {0};
    text_add_shell_word(&line, given->program);
    text_add(&line, " run");
    add_option(&line, "backend", given->backend ? given->backend : backend_name);
    if (given->device)
        text_printf(&line, " --device %" PRId64, given->device);
    if (get_integer(result, "runs"))
        text_printf(&line, " --repeat %" PRId64, min_i64(2 * get_integer(result, "runs"), LARGEST_COUNT));
    if (given->timeout > 0)
        text_printf(&line, " --timeout %g", given->timeout);
    if (given->cases.input_file)
        add_option(&line, "input", given->cases.input_file);
    text_add(&line, " --out " RERUN_OUT " ");
    text_add_shell_word(&line,
                        get_string(result, json_object_get(result, "failing_case") ? "failing_case" : "case"));
    put_string(result, "rerun", line.chars);
    text_free(&line);
}
