#include "regression/known.h"

#include <fnmatch.h>

#include "base/paths.h"
#include "cases/case.h"

#define MAX_FILE_BYTES (16 << 20)
#define MOST_LISTED 50

/* People write keys in any order, and results hold them in one. */
static char *canonical(const char *glob) {
    test_case c;
    return !strpbrk(glob, "*?[") && case_from_id(glob, &c, &(qc_error){0}) ? case_id(&c) : must_copy(glob);
}

static bool parse_line(const char *line, known_failures *known, qc_error *error) {
    size_t length = strcspn(line, " \t");
    const char *reason = line + length + strspn(line + length, " \t#");
    if (!*reason)
        return FAIL(error, "'%.200s' needs a reason after it", line);
    if (line[length - 1] == ',')
        return FAIL(error, "'%.200s' has a space inside its case id", line);
    bool quoted = length > 2 && strchr("'\"", line[0]) && line[length - 1] == line[0];
    char *glob = format_string("%.*s", (int)length - 2 * quoted, line + quoted);
    strings_take(&known->globs, canonical(glob));
    strings_add(&known->reasons, reason);
    free(glob);
    return true;
}

bool known_parse(const char *contents, known_failures *known, qc_error *error) {
    strings lines = split_lines(contents);
    bool parsed = true;
    for (size_t i = 0; parsed && i < lines.count; i++)
        parsed =
            !*lines.items[i] || parse_line(lines.items[i], known, error) || FAIL_WITHIN(error, "line %zu", i + 1);
    strings_free(&lines);
    return parsed;
}

bool known_load(const char *path, known_failures *known, qc_error *error) {
    text contents = {0};
    bool loaded = read_text_file(path, MAX_FILE_BYTES, &contents, error) &&
                  (known_parse(text_chars(&contents), known, error) || FAIL_WITHIN(error, "%s", path));
    text_free(&contents);
    return loaded;
}

void known_free(known_failures *known) {
    strings_free(&known->globs);
    strings_free(&known->reasons);
}

/* The whole id, unlike --filter: shape=1x3 must not excuse shape=1x32. */
static bool matches(const char *glob, const json_t *result) {
    return fnmatch(glob, get_string(result, "case"), FNM_CASEFOLD | FNM_NOESCAPE) == 0;
}

void known_mark(const known_failures *known, json_t *result) {
    json_object_del(result, "known");
    for (size_t i = 0; i < known->globs.count; i++)
        if (matches(known->globs.items[i], result)) {
            put_string(result, "known", known->reasons.items[i]);
            return;
        }
}

static void describe_unused(const known_failures *known, const results *run, text *to) {
    for (size_t i = 0, listed = 0; i < known->globs.count && listed < MOST_LISTED; i++) {
        bool used = false;
        for (size_t n = 0; !used && n < json_array_size(run->lines); n++)
            used = matches(known->globs.items[i], json_array_get(run->lines, n));
        if (used)
            continue;
        listed++;
        text_add(to, "note: this known failure matches no case of the run: ");
        text_add_printable(to, known->globs.items[i]);
        text_add(to, "\n");
    }
}

void known_describe(const known_failures *known, const results *run, text *to) {
    size_t passing = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (!is_known(result) || verdict_of(result) != PASS || passing++ >= MOST_LISTED)
            continue;
        text_add(to, "NOW PASSES ");
        text_add_printable(to, get_string(result, "case"));
        text_add(to, " (");
        text_add_printable(to, get_string(result, "known"));
        text_add(to, ")\n");
    }
    if (passing)
        text_printf(to, "known failures that now pass, and can leave the file: %zu\n", passing);
    if (!json_object_get(run->header, "shards") && missing_results(run) == 0)
        describe_unused(known, run, to);
    size_t failing = tally_results(run).known;
    if (failing)
        text_printf(to, "known failures that still fail, counted as skipped: %zu\n", failing);
}
