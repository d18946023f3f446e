#include "cases/definitions.h"

#include "cases/keys.h"

#define MOST_DEFINITIONS 4096
#define BLANKS " \t\r"

typedef struct section_kind {
    const char *word;       /* before the name in its heading; empty for a recipe */
    const char *naming_key; /* whose values it adds to */
    const char *carrying_key;
    bool (*is_built_in)(const char *name);
    /* Checks the text after the heading, and gives the carrying key's value. */
    char *(*read)(const char *body, int first_line, qc_error *error);
} section_kind;

static bool is_built_in_recipe(const char *name) {
    return qc_recipe_find(name) || qc_formula_find(name) || same(name, UNNAMED_FORMULA);
}

static char *read_formula(const char *body, int first_line, qc_error *error) {
    qc_formula formula;
    return qc_parse_formula(body, first_line, &formula, error) == QC_OK ? formula_in_id(body) : NULL;
}

static const section_kind kinds[] = {
    {"", "recipe", "formula", is_built_in_recipe, read_formula},
};

static const section_kind *find_kind(const char *word) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same(kinds[i].word, word))
            return &kinds[i];
    return NULL;
}

bool is_plain_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    return length > 0 && length < MAX_RECIPE_NAME && !name[length] && !strstr(name, "..");
}

static bool check_heading(const definitions *known, const section_kind *kind, const char *name, qc_error *error) {
    if (!kind || !is_plain_name(name))
        return FAIL(error, "a heading is a name in brackets, of at most %d letters, digits, '-', '_' and '.'",
                    MAX_RECIPE_NAME - 1);
    char *lower = lower_case(must_copy(name));
    bool is_built_in = kind->is_built_in(lower);
    free(lower);
    if (is_built_in)
        return FAIL(error, "'%s' is built in, and cannot be redefined; choose another name", name);
    for (size_t i = 0; i < known->names.count; i++)
        if (same(known->kinds.items[i], kind->word) && strcasecmp(known->names.items[i], name) == 0)
            return FAIL(error, "'%s' is defined twice", name);
    return known->names.count < MOST_DEFINITIONS || FAIL(error, "there may be %d definitions", MOST_DEFINITIONS);
}

/* `section` starts with the line of its heading. That becomes blanks, so that columns stay as they are. */
static bool add_section(definitions *to, char *section, int line, qc_error *error) {
    char *heading = strchr(section, '[');
    size_t length = strcspn(heading, "]\n");
    char *inside =
        format_string("%.*s", heading[length] == ']' ? (int)min_i64((int64_t)length - 1, 200) : 0, heading + 1);
    char *space = strchr(inside, ' ');
    const char *name = space ? space + 1 : inside;
    if (space)
        *space = '\0';
    const section_kind *kind = find_kind(space ? inside : "");
    char *value = NULL;
    if (check_heading(to, kind, name, error))
        value = kind->read(memset(section, ' ', (size_t)(heading - section) + length + 1), line, error);
    else
        add_context(error, "line %d, column %d", line, (int)(heading - section) + 1);
    if (value) {
        strings_add(&to->kinds, kind->word);
        strings_add(&to->names, name);
        strings_take(&to->values, value);
    }
    free(inside);
    return value != NULL;
}

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool is_blank_or_comment(const char *line) {
    return strchr("#\n", line[strspn(line, BLANKS)]) != NULL;
}

static bool is_heading(const char *line) {
    return line[strspn(line, BLANKS)] == '[';
}

bool read_definitions(const char *path, const char *contents, definitions *to, qc_error *error) {
    size_t before = to->names.count;
    int line = 1;
    for (const char *at = contents + (starts_with(contents, "\xEF\xBB\xBF") ? 3 : 0); *at;) {
        const char *end = next_line(at);
        int lines = 1;
        if (!is_blank_or_comment(at) && !is_heading(at))
            return FAIL(error,
                        "%s: line %d, column %d: a definition starts with its name, as in `[mine] block=row`", path,
                        line, (int)strspn(at, BLANKS) + 1);
        if (is_heading(at)) {
            /* The comments before the next heading belong to that one. */
            int count = 2;
            for (const char *next = end; *next && !is_heading(next); next = next_line(next), count++)
                if (!is_blank_or_comment(next)) {
                    end = next_line(next);
                    lines = count;
                }
            char *section = format_string("%.*s", (int)(end - at), at);
            bool added = add_section(to, section, line, error);
            free(section);
            if (!added)
                return FAIL_WITHIN(error, "%s", path);
        }
        at = end;
        line += lines;
    }
    return to->names.count > before || FAIL(error, "%s: it defines nothing", path);
}

void free_definitions(definitions *known) {
    strings_free(&known->kinds);
    strings_free(&known->names);
    strings_free(&known->values);
}

bool takes_definitions(const struct op *o, const char *key_name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same(kinds[i].naming_key, key_name))
            return op_has_key(o, kinds[i].carrying_key);
    return false;
}

void add_defined_names(const definitions *known, const char *key_name, strings *names) {
    for (size_t i = 0; known && i < known->names.count; i++)
        if (same(find_kind(known->kinds.items[i])->naming_key, key_name))
            strings_add(names, known->names.items[i]);
}

char *value_in_id(const char *id, const char *key_name) {
    strings pairs = split(strchr(id, ':') ? strchr(id, ':') + 1 : "", ',');
    char *value = NULL;
    for (size_t i = 0; i < pairs.count && !value; i++) {
        strings sides = split(pairs.items[i], '=');
        if (sides.count == 2 && strcasecmp(sides.items[0], key_name) == 0)
            value = must_copy(sides.items[1]);
        strings_free(&sides);
    }
    strings_free(&pairs);
    return value;
}

char *with_definitions(const definitions *known, const char *id) {
    text whole = {0};
    char *bare = id_of_bare_formula(id);
    text_add(&whole, bare ? bare : id);
    free(bare);
    for (size_t k = 0; known && known->names.count && k < COUNT_OF(kinds); k++) {
        char *name = value_in_id(text_chars(&whole), kinds[k].naming_key);
        char *carried = value_in_id(text_chars(&whole), kinds[k].carrying_key);
        for (size_t i = 0; name && !carried && i < known->names.count; i++)
            if (same(known->kinds.items[i], kinds[k].word) && strcasecmp(known->names.items[i], name) == 0)
                text_printf(&whole, ",%s=%s", kinds[k].carrying_key, known->values.items[i]);
        free(name);
        free(carried);
    }
    return text_release(&whole);
}
