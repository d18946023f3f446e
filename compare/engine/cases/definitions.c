#include "cases/definitions.h"

#include "base/lines.h"
#include "cases/own_values.h"

#define MOST_DEFINITIONS 4096
#define BLANKS " \t"
#define REMEDY "; leave your definitions out to go by the case's own, or make the case again"

typedef struct section_kind {
    const char *word;         /* before the name in its heading; empty for a recipe */
    const char *naming_keys;  /* whose values it adds to */
    const char *carrying_key; /* NULL where the definition follows the name */
    bool (*is_reserved)(const char *name, const char *definition); /* which is NULL until it has been read */
    /* Checks the text after the heading, and gives the definition as an id holds it. NULL for a formula. */
    char *(*read)(const char *body, int first_line, qc_error *error);
} section_kind;

static bool is_reserved_for_recipe(const char *name, const char *definition) {
    (void)definition;
    return qc_recipe_find(name) || qc_formula_find(name) || same(name, UNNAMED_FORMULA);
}

static const section_kind kinds[] = {
    {"", "recipe", "formula", is_reserved_for_recipe},
    {"format", "element a b input out", NULL, is_reserved_for_format, read_format_section},
    {"layout", "layout", NULL, is_reserved_for_layout, read_layout_section},
};

static const section_kind *find_kind(const char *word) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(kinds[i].word, word) == 0)
            return &kinds[i];
    return NULL;
}

/* What comes back calls each format by the name that spells it. */
static char *read_formula(const definitions *known, const char *body, int first_line, qc_error *error) {
    qc_format_alias *aliases = must_allocate(known->names.count, sizeof *aliases);
    size_t count = 0;
    for (size_t i = 0; i < known->names.count; i++)
        if (is_named_by(known, i, "element"))
            aliases[count++] = (qc_format_alias){known->names.items[i], qc_format_find(known->values.items[i])};
    qc_formula formula;
    bool parsed = qc_parse_aliased_formula(body, first_line, aliases, count, &formula, error) == QC_OK;
    free(aliases);
    if (!parsed)
        return NULL;
    char *tight = written_formula(&formula, true);
    bool fits = strlen(tight) <= QC_FORMULA_MAX_TEXT ||
                FAIL(error, "line %d: with its formats spelled out, the formula has over %d bytes", first_line,
                     QC_FORMULA_MAX_TEXT);
    char *value = fits ? encode_formula(tight) : NULL;
    free(tight);
    return value;
}

bool is_plain_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    return length > 0 && length < MAX_RECIPE_NAME && !name[length] && !strstr(name, "..");
}

static bool check_unreserved(const section_kind *kind, const char *name, const char *definition, qc_error *error) {
    char *lower = lower_case(must_copy(name));
    bool is_reserved = kind->is_reserved(lower, definition);
    free(lower);
    return !is_reserved || FAIL(error, "'%s' is built in, and cannot be redefined; choose another name", name);
}

static bool check_heading(const definitions *known, const section_kind *kind, const char *name, qc_error *error) {
    if (!kind || !is_plain_name(name))
        return FAIL(error,
                    "a heading is a name in brackets, of at most %d letters, digits, '-', '_' and '.'; "
                    "it reads [NAME] for a formula, [format NAME] or [layout NAME]",
                    MAX_RECIPE_NAME - 1);
    if (!check_unreserved(kind, name, NULL, error))
        return false;
    for (size_t i = 0; i < known->names.count; i++)
        if (same(known->kinds.items[i], kind->word) && strcasecmp(known->names.items[i], name) == 0)
            return FAIL(error, "'%s' is defined twice", name);
    return known->names.count < MOST_DEFINITIONS || FAIL(error, "there may be %d definitions", MOST_DEFINITIONS);
}

static bool define(definitions *to, const section_kind *kind, const char *name, const char *body, int line_number,
                   qc_error *error) {
    char *value = kind->read ? kind->read(body, line_number, error) : read_formula(to, body, line_number, error);
    if (!value)
        return false;
    strings_add(&to->kinds, kind->word);
    strings_add(&to->names, name);
    strings_take(&to->values, value);
    return check_unreserved(kind, name, value, error) || FAIL_WITHIN(error, "line %d", line_number);
}

/* `section` starts with the line of its heading. That becomes blanks, so that columns stay as they are. */
static bool add_section(definitions *to, char *section, int line_number, bool takes_formulas, qc_error *error) {
    char *heading = strchr(section, '[');
    size_t length = strcspn(heading, "]\n");
    char *inside = with_plain_spaces(
        format_string("%.*s", heading[length] == ']' ? (int)min_i64((int64_t)length - 1, 200) : 0, heading + 1));
    strings whole = split(inside, '\n');
    char *space = strchr(whole.items[0], ' ');
    const char *name = space ? space + strspn(space, " ") : whole.items[0];
    if (space)
        *space = '\0';
    const section_kind *kind = find_kind(space ? whole.items[0] : "");
    bool added = true;
    if (takes_formulas == !(kind && kind->read))
        added = (check_heading(to, kind, name, error) ||
                 FAIL_WITHIN(error, "line %d, column %d", line_number, (int)(heading - section) + 1)) &&
                define(to, kind, name, memset(section, ' ', (size_t)(heading - section) + length + 1), line_number,
                       error);
    strings_free(&whole);
    free(inside);
    return added;
}

static const char *next_line(const char *start) {
    const char *end = strchrnul(start, '\n');
    return *end ? end + 1 : end;
}

static bool is_blank_or_comment(const char *start) {
    return strchr("#\n", start[strspn(start, BLANKS)]) != NULL;
}

static bool is_heading(const char *start) {
    return start[strspn(start, BLANKS)] == '[';
}

static bool read_sections(const char *path, const char *contents, bool takes_formulas, definitions *to,
                          qc_error *error) {
    int line_number = 1;
    for (const char *at = contents; *at;) {
        const char *end = next_line(at);
        int lines = 1;
        if (!is_blank_or_comment(at) && !is_heading(at))
            return FAIL(error,
                        "%s: line %d, column %d: a definition starts with its name, as in `[mine] block=row`", path,
                        line_number, (int)strspn(at, BLANKS) + 1);
        if (is_heading(at)) {
            /* The comments before the next heading belong to that one. */
            int count = 2;
            for (const char *next = end; *next && !is_heading(next); next = next_line(next), count++)
                if (!is_blank_or_comment(next)) {
                    end = next_line(next);
                    lines = count;
                }
            char *section = format_string("%.*s", (int)(end - at), at);
            bool added = add_section(to, section, line_number, takes_formulas, error);
            free(section);
            if (!added)
                return FAIL_WITHIN(error, "%s", path);
        }
        at = end;
        line_number += lines;
    }
    return true;
}

/* Formulas come second, since they may use a format that the file defines further down. */
bool read_definitions(const char *path, const char *contents, definitions *to, qc_error *error) {
    size_t before = to->names.count;
    char *plain = with_plain_lines(contents);
    bool read = read_sections(path, plain, false, to, error) && read_sections(path, plain, true, to, error);
    free(plain);
    return read && (to->names.count > before || FAIL(error, "%s: it defines nothing", path));
}

void free_definitions(definitions *known) {
    strings_free(&known->kinds);
    strings_free(&known->names);
    strings_free(&known->values);
}

bool takes_definitions(const struct op *o, const char *key_name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_listed(kinds[i].naming_keys, key_name))
            return !kinds[i].carrying_key || op_has_key(o, kinds[i].carrying_key);
    return false;
}

bool names_formats_or_layouts(const char *key_name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_listed(kinds[i].naming_keys, key_name))
            return !kinds[i].carrying_key;
    return false;
}

bool is_named_by(const definitions *known, size_t index, const char *key_name) {
    return key_name && *key_name && is_listed(find_kind(known->kinds.items[index])->naming_keys, key_name);
}

static bool is_in_wildcard(const struct op *o, const key *k, const char *built_in) {
    return k->kind->parse(&(key_site){k, o, &(const char *){NULL}}, built_in) &&
           (!k->in_wildcard || k->in_wildcard(built_in));
}

void add_defined_names(const definitions *known, const struct op *o, const key *k, strings *names) {
    for (size_t i = 0; known && takes_definitions(o, k->name) && i < known->names.count; i++)
        if (is_named_by(known, i, k->name) &&
            (!names_formats_or_layouts(k->name) || is_in_wildcard(o, k, stand_in_for(known->values.items[i]))))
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

/* The index of what a pair's value names, or the number of definitions. `carried` gets what follows the name. */
static size_t definition_in(const definitions *known, const char *pair, char **carried) {
    strings sides = split(pair, '=');
    size_t index = sides.count == 2 ? 0 : known->names.count;
    char *colon = sides.count == 2 ? strchr(sides.items[1], ':') : NULL;
    *carried = colon ? must_copy(colon + 1) : NULL;
    if (colon)
        *colon = '\0';
    lower_case(sides.items[0]);
    while (index < known->names.count && !(is_named_by(known, index, sides.items[0]) &&
                                           strcasecmp(known->names.items[index], sides.items[1]) == 0))
        index++;
    strings_free(&sides);
    return index;
}

/* The user's formats in the value of a key `formula`, as a list. The caller frees it. */
static char *own_formats_in(const char *value) {
    char *written = decode_formula(value);
    qc_formula formula;
    strings names = {0};
    if (written && qc_parse_formula(written, 1, &formula, NULL) == QC_OK)
        for (int i = 0; i < formula.node_count + formula.symbol_count; i++) {
            const qc_format *format =
                i < formula.node_count ? formula.nodes[i].format : formula.symbols[i - formula.node_count].format;
            if (format && is_own_format(format))
                strings_intern(&names, format->name);
        }
    strings_sort(&names);
    text list = {0};
    for (size_t i = 0; i < names.count; i++)
        text_printf(&list, "%s%s", i ? " and " : "", names.items[i]);
    strings_free(&names);
    free(written);
    return text_release(&list);
}

/* A formula that an id carries prevails over a known one of its name. But it holds its formats with no names, so a
 * change in one of those shows only here. */
static bool check_same_formats(const char *name, const char *known_formula, const char *id, qc_error *error) {
    char *carried = value_in_id(id, "formula");
    char *theirs = own_formats_in(carried ? carried : "");
    char *yours = own_formats_in(*theirs ? known_formula : "");
    bool is_same = !*yours || same(theirs, yours) ||
                   FAIL(error, "the case's formula '%s' uses %.200s, and yours %.200s" REMEDY, name, theirs, yours);
    free(carried);
    free(theirs);
    free(yours);
    return is_same;
}

bool check_same_definitions(const definitions *known, const char *id, qc_error *error) {
    if (!known || !known->names.count || !strchr(id, ':'))
        return true;
    strings pairs = split(strchr(id, ':') + 1, ',');
    bool is_same = true;
    for (size_t i = 0; is_same && i < pairs.count; i++) {
        char *carried;
        size_t n = definition_in(known, pairs.items[i], &carried);
        if (n < known->names.count && is_named_by(known, n, "recipe"))
            is_same = check_same_formats(known->names.items[n], known->values.items[n], id, error);
        else if (n < known->names.count && carried && strcasecmp(carried, known->values.items[n]) != 0)
            is_same = FAIL(error, "the case defines '%s' as %.200s, and your definitions as %s" REMEDY,
                           known->names.items[n], carried, known->values.items[n]);
        free(carried);
    }
    strings_free(&pairs);
    return is_same;
}

bool check_same_names(const char *id, const char *stored_id, qc_error *error) {
    definitions carried = {0};
    strings pairs = split(strchr(id, ':') ? strchr(id, ':') + 1 : "", ',');
    for (size_t i = 0; i < pairs.count; i++) {
        strings sides = split(pairs.items[i], '=');
        char *colon = sides.count == 2 ? strchr(sides.items[1], ':') : NULL;
        for (const section_kind *kind = kinds; colon && kind < kinds + COUNT_OF(kinds); kind++)
            if (!kind->carrying_key && is_listed(kind->naming_keys, lower_case(sides.items[0]))) {
                strings_add(&carried.kinds, kind->word);
                strings_take(&carried.names, format_string("%.*s", (int)(colon - sides.items[1]), sides.items[1]));
                strings_add(&carried.values, colon + 1);
            }
        strings_free(&sides);
    }
    bool is_same = check_same_definitions(&carried, stored_id, error);
    strings_free(&pairs);
    free_definitions(&carried);
    return is_same;
}

/* A formula that cannot be read stays as it is, for the case's parser to refuse. */
static char *formula_spelled_out(const definitions *known, const char *pair) {
    char *formula =
        strncasecmp(pair, "formula=", strlen("formula=")) == 0 ? decode_formula(strchr(pair, '=') + 1) : NULL;
    char *value = formula ? read_formula(known, formula, 1, &(qc_error){0}) : NULL;
    free(formula);
    return value;
}

static void add_spelled_out(const definitions *known, const char *id, const char *pair, text *to) {
    char *carried = formula_spelled_out(known, pair);
    text_printf(to, "%s%s", carried ? "formula=" : "", carried ? carried : pair);
    free(carried);
    size_t n = definition_in(known, pair, &carried);
    const char *carrying_key = n < known->names.count ? find_kind(known->kinds.items[n])->carrying_key : NULL;
    if (carrying_key)
        replace_string(&carried, value_in_id(id, carrying_key));
    if (carrying_key && !carried)
        text_printf(to, ",%s=%s", carrying_key, known->values.items[n]);
    else if (n < known->names.count && !carried)
        text_printf(to, ":%s", known->values.items[n]);
    free(carried);
}

char *with_definitions(const definitions *known, const char *id) {
    char *plain = id_of_bare_formula(id);
    plain = plain ? plain : must_copy(id);
    const char *colon = strchr(plain, ':');
    if (!known || !known->names.count || !colon)
        return plain;
    text whole = {0};
    text_add_bytes(&whole, plain, (size_t)(colon + 1 - plain));
    strings pairs = split(colon + 1, ',');
    for (size_t i = 0; i < pairs.count; i++) {
        text_add(&whole, i ? "," : "");
        add_spelled_out(known, plain, pairs.items[i], &whole);
    }
    strings_free(&pairs);
    free(plain);
    return text_release(&whole);
}
