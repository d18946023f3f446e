#include "regression/known.h"

#include <fnmatch.h>

#include "cases/case.h"
#include "system/quoting.h"
#include "system/reading.h"

#define MAX_FILE_BYTES (64 << 20)
#define MOST_LINES 1000000
#define MOST_LISTED 50

static bool is_glob(const char *words) {
    return strpbrk(words, "*?[") != NULL;
}

/* People write keys in any order, and results hold them in one. */
static char *canonical(const char *glob) {
    test_case c;
    return !is_glob(glob) && case_from_id(glob, &c, &(qc_error){0}) ? case_id(&c) : must_copy(glob);
}

/* A bit for each verdict that a reason such as "[wrong, error] ..." names. 0 if it starts with no such list. */
static unsigned verdicts_named_by(const char *reason) {
    if (*reason != '[' || !strchr(reason, ']'))
        return 0;
    char *list = lower_case(format_string("%.*s", (int)strcspn(reason + 1, "]"), reason + 1));
    strings names = split(list, ',');
    unsigned named = 0;
    size_t found = 0;
    for (size_t i = 0; i < names.count; i++)
        for (verdict v = PASS; v < VERDICT_COUNT; v++)
            if (needs_attention(v) && same(names.items[i], qc_verdict_name(v))) {
                named |= 1U << v;
                found++;
            }
    named = found == names.count ? named : 0;
    strings_free(&names);
    free(list);
    return named;
}

static bool excuses(const char *reason, verdict outcome) {
    unsigned named = verdicts_named_by(reason);
    return !named || !needs_attention(outcome) || (named >> outcome & 1);
}

static bool add_failure(known_failures *known, const char *words, qc_error *error) {
    size_t length = strcspn(words, " ");
    const char *reason = words + length + strspn(words + length, " #");
    if (!*reason)
        return FAIL(error, "'%.200s' needs a reason after it", words);
    if (strchr(",:=", words[length - 1]) || *reason == '=')
        return FAIL(error, "'%.200s' has a space inside its case id", words);
    if (known->globs.count == MOST_LINES)
        return FAIL(error, "there are more than %d known failures; a glob can stand for many", MOST_LINES);
    bool quoted = length > 2 && strchr("'\"`", words[0]) && words[length - 1] == words[0];
    char *glob = format_string("%.*s", (int)length - 2 * quoted, words + quoted);
    strings_take(&known->globs, canonical(glob));
    strings_add(&known->reasons, reason);
    free(glob);
    return true;
}

static bool take_line(const line *next, void *known, qc_error *error) {
    char *copy = with_plain_spaces(must_copy(next->chars));
    const char *words = copy + strspn(copy, " ");
    bool added = !*words || *words == '#' || add_failure(known, words, error);
    free(copy);
    return added;
}

static json_t *line_of_id(const known_failures *known, const char *id) {
    char *key = lower_case(must_copy(id));
    json_t *index = json_object_get(known->ids, key);
    free(key);
    return index;
}

bool known_load(const char *path, known_failures *known, qc_error *error) {
    if (!read_lines(path, MAX_FILE_BYTES, take_line, known, error))
        return false;
    known->ids = json_object();
    known->patterns = json_array();
    for (size_t i = 0; i < known->globs.count; i++) {
        char *key = lower_case(must_copy(known->globs.items[i]));
        if (is_glob(key))
            json_array_append_new(known->patterns, json_integer((json_int_t)i));
        else if (!json_object_get(known->ids, key))
            put_integer(known->ids, key, (int64_t)i);
        free(key);
    }
    return true;
}

void known_free(known_failures *known) {
    strings_free(&known->globs);
    strings_free(&known->reasons);
    json_decref(known->ids);
    json_decref(known->patterns);
}

/* The whole id, unlike --filter: shape=1x3 must not excuse shape=1x32. */
static bool matches(const char *glob, const json_t *result) {
    return fnmatch(glob, get_string(result, "case"), FNM_CASEFOLD | FNM_NOESCAPE) == 0;
}

void known_mark(const known_failures *known, json_t *result) {
    const json_t *own = line_of_id(known, get_string(result, "case"));
    size_t first = own ? (size_t)json_integer_value(own) : known->globs.count;
    for (size_t n = 0; n < json_array_size(known->patterns); n++) {
        size_t i = (size_t)json_integer_value(json_array_get(known->patterns, n));
        first = i < first && matches(known->globs.items[i], result) ? i : first;
    }
    json_object_del(result, "known");
    json_object_del(result, "known_otherwise");
    if (first < known->globs.count) {
        const char *reason = known->reasons.items[first];
        put_string(result, excuses(reason, verdict_of(result)) ? "known" : "known_otherwise", reason);
    }
}

static void describe_unused(const known_failures *known, const results *run, text *to) {
    bool *ran = must_allocate(known->globs.count, sizeof *ran);
    for (size_t n = 0; n < json_array_size(run->lines); n++) {
        const json_t *own = line_of_id(known, get_string(json_array_get(run->lines, n), "case"));
        if (own)
            ran[json_integer_value(own)] = true;
    }
    for (size_t i = 0, listed = 0; i < known->globs.count && listed < MOST_LISTED; i++) {
        const char *glob = known->globs.items[i];
        const json_t *own = line_of_id(known, glob);
        bool used = own && ran[json_integer_value(own)];
        for (size_t n = 0; !used && is_glob(glob) && n < json_array_size(run->lines); n++)
            used = matches(glob, json_array_get(run->lines, n));
        if (used)
            continue;
        listed++;
        text_add(to, "note: this known failure matches no case of the run: ");
        text_add_printable(to, glob);
        text_add(to, "\n");
    }
    free(ran);
}

static void describe_deaths(const results *run, text *to) {
    size_t deaths = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        deaths += (verdict_of(result) == CRASH || verdict_of(result) == TIMEOUT) && is_known(result) &&
                  !verdicts_named_by(get_string(result, "known"));
    }
    if (deaths)
        text_printf(to,
                    "note: known failures that crash or hang: %zu; a reason that starts with [wrong] excuses only "
                    "wrong outputs\n",
                    deaths);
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
    describe_deaths(run, to);
    size_t failing = tally_results(run).known;
    if (failing)
        text_printf(to, "known failures that still fail, counted as skipped: %zu\n", failing);
}
