#include "report/explanation.h"

#include "report/describe.h"
#include "report/html.h"
#include "system/quoting.h"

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
    size_t rows = (size_t)min_i64((int64_t)json_array_size(lines), MOST_MAP_CELLS);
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
