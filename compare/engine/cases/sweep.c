#include "cases/sweep.h"

#include "base/lines.h"

#define IDS_BETWEEN_CHECKS 16384
#define MOST_LISTS 4096

static bool define_list(named_lists *lists, const char *words, qc_error *error) {
    strings sides = split(words + 1, '=');
    bool defined = (sides.count == 2 || FAIL(error, "'%.100s' must read @name = a|b|c", words)) &&
                   (lists->names.count < MOST_LISTS || FAIL(error, "a sweep has at most %d lists", MOST_LISTS));
    size_t index = defined ? strings_intern(&lists->names, lower_case(sides.items[0])) : 0;
    if (defined && index == lists->alternatives.count)
        strings_add(&lists->alternatives, sides.items[1]);
    else if (defined)
        replace_string(&lists->alternatives.items[index], must_copy(sides.items[1]));
    strings_free(&sides);
    return defined;
}

static bool take_words(sweep *s, const char *words, bool built_in, qc_error *error) {
    if (strncasecmp(words, "include ", strlen("include ")) == 0)
        return sweep_built_in(s, words + strlen("include") + strspn(words + strlen("include"), " "), error);
    if (*words == '@')
        return define_list(&s->lists, words, error);
    expansion how = s->how;
    how.lists = &s->lists;
    /* A level's lines are written for their own shapes, and some cannot take the user's. */
    how.lenient = built_in && how.shapes;
    return expand_line(words, &how, error);
}

bool sweep_line(sweep *s, const char *words, qc_error *error) {
    return take_words(s, words, false, error);
}

typedef struct sweep_reader {
    sweep *to;
    bool built_in;
    text joined; /* the lines so far that end in a comma or a bar */
} sweep_reader;

static bool take_line(const line *next, void *context, qc_error *error) {
    sweep_reader *r = context;
    char *copy = with_plain_spaces(must_copy(next->chars));
    const char *start = copy + strspn(copy, " ");
    size_t length = strcspn(start, "#");
    while (length > 0 && start[length - 1] == ' ')
        length--;
    bool goes_on = length == 0 || strchr(",|", start[length - 1]);
    text_add_bytes(&r->joined, start, length);
    free(copy);
    if (r->joined.length > MAX_ID_BYTES)
        return FAIL(error, "a line, with those that it goes on in, is at most %d MB long", MAX_ID_BYTES >> 20);
    if (goes_on)
        return true;
    bool collected = take_words(r->to, r->joined.chars, r->built_in, error);
    text_free(&r->joined);
    return collected;
}

/* Only a built-in sweep has no path. */
bool sweep_text(sweep *to, const char *path, const char *contents, qc_error *error) {
    sweep_reader r = {to, path == NULL};
    bool collected = split_lines(path, contents, take_line, &r, error) &&
                     (r.joined.length == 0 || take_words(to, r.joined.chars, r.built_in, error) ||
                      (path && FAIL_WITHIN(error, "%s: its last line", path)));
    text_free(&r.joined);
    return collected;
}

bool sweep_built_in(sweep *to, const char *name, qc_error *error) {
    char *path = lower_case(format_string("fixtures/sweeps/%s.sweep", name));
    const char *contents = embedded_sweep(path);
    free(path);
    return contents ? sweep_text(to, NULL, contents, error)
                    : FAIL(error, "there is no built-in sweep '%.100s'", name);
}

bool sweep_begin(sweep *s, qc_error *error) {
    return sweep_built_in(s, "lists", error);
}

void sweep_end(sweep *s) {
    strings_free(&s->lists.names);
    strings_free(&s->lists.alternatives);
}

bool settle_ids(strings *ids, qc_error *error) {
    strings_drop_repeats(ids);
    return (int64_t)ids->count <= most_cases() ||
           FAIL(error, "the sweep has more than %" PRId64 " cases", most_cases());
}

bool collect_id(strings *ids, char *id, qc_error *error) {
    strings_take(ids, id);
    /* Repeats do not count. The margin keeps a list at the limit from being sorted for each id. */
    return ids->count % IDS_BETWEEN_CHECKS || (int64_t)ids->count <= most_cases() + IDS_BETWEEN_CHECKS ||
           settle_ids(ids, error);
}

void shift_seed(test_case *c, uint64_t by) {
    c->recipe.seed += by;
    if (by != 0)
        case_mark(c, "seed", true);
}
