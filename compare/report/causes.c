#include "report/causes.h"

#include "report/describe.h"
#include "report/html.h"

#define MOST_CAUSES 12
#define MOST_MAP_CELLS 128
#define CELL_PIXELS 9

static const json_t *explanation_part(const json_t *result, const char *key) {
    return json_object_get(json_object_get(result, "explanation"), key);
}

static const char *string_at(const json_t *array, size_t index) {
    const char *value = json_string_value(json_array_get(array, index));
    return value ? value : "";
}

static void add_classes(const json_t *result, text *to) {
    const json_t *classes = explanation_part(result, "classes");
    for (size_t i = 0; i < json_array_size(classes); i++) {
        text_add(to, i ? " and " : "");
        text_add_printable(to, string_at(classes, i));
    }
}

static void add_lines(const json_t *lines, const char *indent, text *to) {
    for (size_t i = 0; i < json_array_size(lines); i++) {
        text_printf(to, "%s  ", indent);
        text_add_printable(to, string_at(lines, i));
        text_add(to, "\n");
    }
}

void describe_explanation(const json_t *result, const char *indent, bool whole, text *to) {
    const json_t *found = json_object_get(result, "explanation");
    if (!found)
        return;
    bool has_class = explanation_part(result, "classes");
    text_add(to, indent);
    add_classes(result, to);
    text_add(to, has_class ? ": " : "");
    text_add_printable(to, get_string(found, "cause"));
    if (!*get_string(found, "cause")) {
        text_add(to, "no known cause gives these bytes; unexplained values: ");
        add_count(to, get_integer(found, "unexplained"));
    }
    text_add(to, "\n");
    add_lines(json_object_get(found, "notes"), indent, to);
    if (whole)
        add_lines(json_object_get(found, "counts"), indent, to);
    if (whole || !has_class)
        add_lines(json_object_get(found, "where"), indent, to);
}

static char *map_caption(const json_t *map) {
    return format_string("map of %.40s, at %" PRId64 "x%" PRId64 " elements a cell", get_string(map, "tensor"),
                         get_integer(map, "cell_rows"), get_integer(map, "cell_cols"));
}

void describe_map(const json_t *result, const char *indent, text *to) {
    const json_t *map = explanation_part(result, "map");
    if (!map)
        return;
    char *caption = map_caption(map);
    text_printf(to, "%s%s (. right, + some wrong, # most wrong):\n", indent, caption);
    add_lines(json_object_get(map, "lines"), indent, to);
    free(caption);
}

void render_map(const json_t *result, text *html) {
    const json_t *map = explanation_part(result, "map");
    const json_t *lines = json_object_get(map, "lines");
    size_t rows = (size_t)smaller((int64_t)json_array_size(lines), MOST_MAP_CELLS);
    size_t cols = strnlen(string_at(lines, 0), MOST_MAP_CELLS);
    if (rows * cols == 0)
        return;
    text_printf(html, "<svg role=img width=%zu height=%zu viewBox=\"0 0 %zu %zu\" style=\"background:#dff3e3\">",
                cols * CELL_PIXELS, rows * CELL_PIXELS, cols, rows);
    for (size_t row = 0; row < rows; row++) {
        const char *line = string_at(lines, row);
        for (size_t col = 0, run; col < cols && line[col]; col += run) {
            run = strspn(line + col, (char[]){line[col], '\0'});
            if (line[col] != '.')
                text_printf(html, "<rect x=%zu y=%zu width=%zu height=1 fill=\"%s\"/>", col, row, run,
                            line[col] == '#' ? "#b3261e" : "#e8804a");
        }
    }
    char *caption = map_caption(map);
    text_add(html, "</svg>");
    add_elementf(html, "p class=note", "The %s. Orange cells hold some wrong elements, and red ones mostly those.",
                 caption);
    free(caption);
}

char *cause_of(const json_t *result) {
    const char *words = get_string(json_object_get(result, "explanation"), "cause");
    text cause = {0};
    add_classes(result, &cause);
    if (cause.length == 0)
        text_add_printable(&cause, verdict_of(result) != WRONG ? get_string(result, "verdict")
                                   : *words                    ? words
                                                               : "unexplained");
    return text_release(&cause);
}

/* Its `cause`, `count`, `pattern`, commonest `detail`, and an `example`. */
static json_t *summarise_group(const char *cause, const json_t *failures, const results *run) {
    json_t *details = json_object();
    const char *commonest = "";
    const char *example = "";
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *result = json_array_get(failures, i);
        const char *detail = verdict_of(result) == WRONG
                                 ? get_string(json_object_get(result, "explanation"), "cause")
                                 : get_string(result, "reason");
        put_integer(details, detail, get_integer(details, detail) + 1);
        commonest = get_integer(details, detail) > get_integer(details, commonest) ? detail : commonest;
        example = *example ? example : get_string(result, "smallest");
    }
    text pattern = {0};
    describe_pattern(failures, run, &pattern);
    char *detail = same(commonest, cause) ? must_copy("")
                   : json_object_size(details) == 1
                       ? must_copy(commonest)
                       : format_string("%s (%" PRId64 " of them)", commonest, get_integer(details, commonest));
    json_t *group = json_object();
    put_string(group, "cause", cause);
    put_integer(group, "count", (int64_t)json_array_size(failures));
    put_string(group, "detail", detail);
    put_string(group, "pattern", text_chars(&pattern));
    put_string(group, "example", *example ? example : get_string(json_array_get(failures, 0), "case"));
    free(detail);
    text_free(&pattern);
    json_decref(details);
    return group;
}

/* The largest groups, in order. */
static json_t *group_failures(const results *run) {
    json_t *by_cause = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        char *cause = fails_the_run(result) ? cause_of(result) : NULL;
        if (cause)
            json_array_append(member_array(by_cause, cause), result);
        free(cause);
    }
    json_t *groups = json_array();
    while (json_object_size(by_cause) > 0 && json_array_size(groups) < MOST_CAUSES) {
        void *largest = json_object_iter(by_cause);
        for (void *entry = largest; entry; entry = json_object_iter_next(by_cause, entry))
            if (json_array_size(json_object_iter_value(entry)) > json_array_size(json_object_iter_value(largest)))
                largest = entry;
        json_t *group = summarise_group(json_object_iter_key(largest), json_object_iter_value(largest), run);
        json_array_append_new(groups, group);
        json_object_del(by_cause, json_object_iter_key(largest));
    }
    json_decref(by_cause);
    return groups;
}

void describe_causes(const results *run, text *to) {
    static const char *const fields[][2] = {{"detail", ""}, {"pattern", ""}, {"example", "such as "}};
    json_t *groups = tally_results(run).failed > 1 ? group_failures(run) : NULL;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        text_printf(to, "%s%7" PRId64 "  %s\n", i ? "" : "failures by cause:\n", get_integer(group, "count"),
                    get_string(group, "cause"));
        for (size_t n = 0; n < COUNT_OF(fields); n++)
            if (*get_string(group, fields[n][0])) {
                text_printf(to, "%11s%s", "", fields[n][1]);
                text_add_printable(to, get_string(group, fields[n][0]));
                text_add(to, "\n");
            }
    }
    json_decref(groups);
}

void render_causes(const results *run, text *html) {
    json_t *groups = group_failures(run);
    if (json_array_size(groups) > 0) {
        text_add(html, "<h2>Causes</h2>");
        begin_table(html, "cases|cause|evidence|pattern|example");
        for (size_t i = 0; i < json_array_size(groups); i++) {
            const json_t *group = json_array_get(groups, i);
            text_printf(html, "<tr><td class=number>%" PRId64 "</td>", get_integer(group, "count"));
            add_element(html, "td class=bad", get_string(group, "cause"));
            add_element(html, "td", get_string(group, "detail"));
            add_element(html, "td", get_string(group, "pattern"));
            add_element(html, "td class=case", get_string(group, "example"));
            text_add(html, "</tr>\n");
        }
        end_table(html);
    }
    json_decref(groups);
}
