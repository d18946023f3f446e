/* What to say about a mistyped name. */
#include <ctype.h>

#include "base/text.h"

#define LONGEST 64

/* Edits between two names, where swapping two neighbours is one edit. */
static int64_t edit_distance(const char *a, const char *b) {
    int64_t table[LONGEST + 1][LONGEST + 1];
    size_t rows = strnlen(a, LONGEST);
    size_t cols = strnlen(b, LONGEST);
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= cols; j++) {
            if (i == 0 || j == 0) {
                table[i][j] = (int64_t)(i + j);
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            table[i][j] = min_i64(table[i - 1][j - 1] + differs, min_i64(table[i - 1][j], table[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                table[i][j] = min_i64(table[i][j], table[i - 2][j - 2] + 1);
        }
    return table[rows][cols];
}

bool fail_unknown(qc_error *error, const char *kind, const char *name, const strings *known) {
    const char *nearest = NULL;
    int64_t distance = 2 + (int64_t)strnlen(name, LONGEST) / 4;
    for (size_t i = 0; i < known->count; i++) {
        int64_t edits = edit_distance(name, known->items[i]);
        if (edits < distance) {
            distance = edits;
            nearest = known->items[i];
        }
    }
    if (nearest)
        return FAIL(error, "unknown %s '%.100s'; did you mean '%s'?", kind, name, nearest);

    text choices = {0};
    for (size_t i = 0; i < known->count; i++)
        text_printf(&choices, "%s%s", i ? ", " : "", known->items[i]);
    set_error(error, "unknown %s '%.100s'; choose from %s", kind, name, text_chars(&choices));
    text_free(&choices);
    return false;
}
