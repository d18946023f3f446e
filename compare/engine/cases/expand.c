#include "cases/expand.h"

#include <xxhash.h>

#include "cases/op.h"

#define MAX_CASES 2000000
#define BYTES_A_CASE 4096
#define BYTES_A_VALUE 64
#define MAX_AXES (8 * sizeof(key_set))
#define DEEPEST_LIST 8

typedef struct axis {
    const key *key;
    strings values;
    bool picks_one;
} axis;

typedef struct grid {
    const op *op;
    axis axes[MAX_AXES];
    size_t count;
    const definitions *known;
    bool has_wildcard;
    int64_t room; /* in bytes, since lists and ranges multiply */
} grid;

int64_t most_cases(void) {
    return min_i64(MAX_CASES, memory_limit() / BYTES_A_CASE);
}

static bool too_many(const char *what, qc_error *error) {
    return FAIL(error, "%s makes more than %" PRId64 " cases%s", what, most_cases(),
                most_cases() < MAX_CASES ? ", which is all that memory holds" : "");
}

static bool charge(grid *g, const char *value, qc_error *error) {
    return (g->room -= (int64_t)strlen(value) + BYTES_A_VALUE) >= 0 || too_many("this", error);
}

static bool add_value(grid *g, strings *to, char *value, qc_error *error) {
    strings_take(to, value);
    return charge(g, value, error);
}

static bool add_range(grid *g, const char *value, const char *prefix, strings *to, qc_error *error) {
    const char *dots = strstr(value, "..");
    if (!dots)
        return add_value(g, to, format_string("%s%s", prefix, value), error);
    char *start = format_string("%.*s", (int)(dots - value), value);
    strings rest = split(dots + 2, ':');
    int64_t first = 0;
    int64_t last = 0;
    int64_t step = 1;
    bool parsed = rest.count <= 2 && parse_integer(start, 0, QC_MAX_EXTENT, &first) &&
                  parse_integer(rest.items[0], first, QC_MAX_EXTENT, &last) &&
                  (rest.count == 1 || parse_integer(rest.items[1], 1, QC_MAX_EXTENT, &step));
    free(start);
    strings_free(&rest);
    if (!parsed)
        return FAIL(error, "'%.100s' is not a range; write FIRST..LAST or FIRST..LAST:STEP, rising", value);
    if ((last - first) / step + (int64_t)to->count >= most_cases())
        return too_many("a range", error);
    for (int64_t n = first; n <= last; n += step)
        if (!add_value(g, to, format_string("%s%" PRId64, prefix, n), error))
            return false;
    return true;
}

static bool add_shapes(grid *g, const char *value, strings *to, qc_error *error) {
    strings dimensions = split_dimensions(value);
    strings shapes = {0};
    strings_add(&shapes, "");
    bool added = dimensions.count <= QC_MAX_RANK || FAIL(error, "a shape has at most %d dimensions", QC_MAX_RANK);
    for (size_t d = 0; added && d < dimensions.count; d++) {
        strings sizes = split(dimensions.items[d], '/');
        strings longer = {0};
        if ((int64_t)(sizes.count * shapes.count) > most_cases())
            added = too_many("a shape", error);
        for (size_t i = 0; added && i < shapes.count; i++) {
            char *prefix = format_string("%s%s", shapes.items[i], d ? "x" : "");
            for (size_t s = 0; added && s < sizes.count; s++)
                added = add_range(g, sizes.items[s], prefix, &longer, error);
            free(prefix);
        }
        strings_free(&sizes);
        strings_free(&shapes);
        shapes = longer;
    }
    for (size_t i = 0; added && i < shapes.count; i++)
        strings_add(to, shapes.items[i]);
    strings_free(&shapes);
    strings_free(&dimensions);
    return added;
}

static bool add_wildcard(grid *g, axis *a, qc_error *error) {
    strings values = key_values(a->key, g->op);
    size_t built_in = values.count;
    add_defined_names(g->known, g->op, a->key, &values);
    bool listed = values.count > 0 || FAIL(error, "%s has no list of values for '*'", a->key->name);
    for (size_t i = 0; listed && i < values.count; i++)
        if (i >= built_in || !a->key->in_wildcard || a->key->in_wildcard(values.items[i]))
            listed = add_value(g, &a->values, must_copy(values.items[i]), error);
    strings_free(&values);
    g->has_wildcard = true;
    return listed;
}

static const char *find_list(const named_lists *lists, const char *name) {
    for (size_t i = 0; lists && i < lists->names.count; i++)
        if (strcasecmp(lists->names.items[i], name) == 0)
            return lists->alternatives.items[i];
    return NULL;
}

static bool add_values(grid *g, axis *a, const char *alternatives, const named_lists *lists, int depth,
                       qc_error *error) {
    strings values = split(alternatives, '|');
    bool added = charge(g, alternatives, error);
    for (size_t i = 0; added && i < values.count; i++) {
        const char *value = values.items[i];
        const char *list = *value == '@' ? find_list(lists, value + 1) : NULL;
        if (a->key->kind == &tensor_name_kind)
            added = add_value(g, &a->values, must_copy(value), error);
        else if (same(value, "*"))
            added = add_wildcard(g, a, error);
        else if (*value == '@' && (!list || depth > DEEPEST_LIST))
            added = FAIL(error, "the list '%.100s' is not defined, or includes itself", value);
        else if (list)
            added = add_values(g, a, list, lists, depth + 1, error);
        else
            added = a->key->kind == &shape_kind ? add_shapes(g, value, &a->values, error)
                                                : add_range(g, value, "", &a->values, error);
    }
    strings_free(&values);
    return added;
}

static bool add_axis(grid *g, const char *name, const char *alternatives, const named_lists *lists,
                     qc_error *error) {
    const key *k = op_key(g->op, name, error);
    if (!k)
        return false;
    for (size_t i = 0; i < g->count; i++)
        if (g->axes[i].key == k)
            return FAIL(error, "the key '%s' is given twice", k->name);
    axis *a = &g->axes[g->count++];
    *a = (axis){k, {0}, *alternatives == '~'};
    return add_values(g, a, alternatives + a->picks_one, lists, 0, error);
}

static bool build_grid(const char *line, const expansion *how, grid *g, qc_error *error) {
    char *op_name;
    strings pairs;
    if (!split_case_id(line, &op_name, &pairs, error))
        return false;
    g->op = op_find(op_name, error);
    bool built = g->op != NULL;
    bool has_shape = false;
    for (size_t i = 0; built && i < pairs.count; i++) {
        strings sides = split(pairs.items[i], '=');
        bool is_shape = strcasecmp(sides.items[0], "shape") == 0;
        has_shape |= is_shape;
        if (sides.count != 2)
            built = FAIL(error, "'%.100s' has more than one '='; keys are separated by commas", pairs.items[i]);
        else if (!is_shape || !how->shapes)
            built = add_axis(g, sides.items[0], sides.items[1], how->lists, error);
        strings_free(&sides);
    }
    if (built && (how->shapes || !has_shape))
        built = add_axis(g, "shape", how->shapes ? how->shapes : g->op->default_shapes, how->lists, error);
    free(op_name);
    strings_free(&pairs);
    return built;
}

/* An empty value leaves its key out. */
static void add_pair(text *id, const axis *a, size_t index) {
    if (*a->values.items[index] || a->values.count == 1)
        text_printf(id, "%s%s=%s", ends_with(id->chars, ":") ? "" : ",", a->key->name, a->values.items[index]);
}

static char *id_at(const grid *g, size_t number) {
    size_t indices[MAX_AXES] = {0};
    for (size_t i = g->count; i-- > 0;)
        if (!g->axes[i].picks_one && g->axes[i].values.count > 0) {
            indices[i] = number % g->axes[i].values.count;
            number /= g->axes[i].values.count;
        }
    text id = {0};
    text_printf(&id, "%s:", g->op->name);
    for (size_t i = 0; i < g->count; i++)
        if (!g->axes[i].picks_one)
            add_pair(&id, &g->axes[i], indices[i]);
    for (size_t i = 0; i < g->count; i++)
        if (g->axes[i].picks_one && g->axes[i].values.count > 0 && id.chars)
            add_pair(&id, &g->axes[i], XXH64(id.chars, id.length, i) % g->axes[i].values.count);
    char *whole = with_definitions(g->known, text_chars(&id));
    text_free(&id);
    return whole;
}

static bool walk_grid(const grid *g, const expansion *how, qc_error *error) {
    size_t total = 1;
    for (size_t i = 0; i < g->count; i++)
        if (!g->axes[i].picks_one && (int64_t)(total *= g->axes[i].values.count) > most_cases())
            return too_many("this", error);
    bool any_valid = false;
    for (size_t number = 0; number < total; number++) {
        char *id = id_at(g, number);
        test_case c;
        bool parsed = check_same_definitions(g->known, id, error) && case_parse(id, &c, error);
        free(id);
        if (!parsed)
            return false;
        if (how->adjust)
            how->adjust(&c, how->context);
        bool valid = case_finish(&c, error);
        if (valid ? !how->accept(&c, how->context, error) : !g->has_wildcard && !how->lenient)
            return false;
        any_valid |= valid;
    }
    return any_valid || how->lenient;
}

bool expand_line(const char *line, const expansion *how, qc_error *error) {
    grid g = {.known = how->known, .room = most_cases() * 2 * BYTES_A_VALUE};
    bool expanded = build_grid(line, how, &g, error) && walk_grid(&g, how, error);
    for (size_t i = 0; i < g.count; i++)
        strings_free(&g.axes[i].values);
    return expanded || FAIL_WITHIN(error, "%.300s", line);
}
