/* Where the mismatches lie. These words name no class, since they prove none. */
#include <math.h>

#include "explain/regions.h"

#define MAP_ROWS 16
#define MAP_COLS 64

typedef struct census {
    int64_t first_row, last_row, first_col, last_col;
    int64_t higher, lower, one_step; /* in magnitude */
    uint32_t code, flipped;          /* of the first wrong element */
    bool one_code, one_flip;
} census;

static census take_census(const inquiry *q, size_t n) {
    const operand *want = &q->want.items[n];
    const operand *got = &q->got->items[n];
    census s = {INT64_MAX, 0, INT64_MAX, 0, .one_code = true, .one_flip = true};
    for (int64_t i = 0; i < element_count(want); i++) {
        if (!q->wrong[n][i])
            continue;
        uint32_t due = code_of(want, i);
        uint32_t code = code_of(got, i);
        if (s.first_row == INT64_MAX) {
            s.first_row = i / want->tensor.cols;
            s.code = code;
            s.flipped = code ^ due;
        }
        s.last_row = i / want->tensor.cols;
        s.first_col = min_i64(s.first_col, i % want->tensor.cols);
        s.last_col = max_i64(s.last_col, i % want->tensor.cols);
        s.one_code &= code == s.code;
        s.one_flip &= (code ^ due) == s.flipped;
        s.higher += fabsf(value_of(got, i)) > fabsf(value_of(want, i));
        s.lower += fabsf(value_of(got, i)) < fabsf(value_of(want, i));
        s.one_step += code - due == 1 || due - code == 1;
    }
    return s;
}

static const char *noun_for(const operand *item) {
    return is_scale(item) ? "scales" : item->role == ROLE_CODES ? "elements" : "values";
}

static void note_output(const inquiry *q, size_t n, strings *counts, strings *notes) {
    const operand *item = &q->want.items[n];
    const char *noun = noun_for(item);
    int64_t count = q->wrong_count[n];
    if (count == 0) {
        strings_take(counts, format_string("%s: the %s match", item->name, noun));
        return;
    }
    census s = take_census(q, n);
    strings_take(counts, format_string("%s: %" PRId64 " of %" PRId64 " %s differ, within rows %" PRId64 "..%" PRId64
                                       " and columns %" PRId64 "..%" PRId64,
                                       item->name, count, element_count(item), noun, s.first_row, s.last_row,
                                       s.first_col, s.last_col));
    const char *due = s.higher == count ? ", where less was due" : s.lower == count ? ", where more was due" : "";
    bool is_byte = !qc_encoding_traits_of(item->format->encoding)->is_float &&
                   !qc_encoding_traits_of(item->format->encoding)->is_integer;
    if (s.one_code && count > 1)
        strings_take(notes, format_string("%s: the wrong %s all hold %.9g (0x%02" PRIX32 ")%s", item->name, noun,
                                          is_byte ? (double)s.code : (double)qc_decode(item->format, s.code),
                                          s.code, due));
    else if (s.one_step == count && s.higher + s.lower == count)
        strings_take(notes, format_string("%s: each is off by one code; %" PRId64 " are too large and %" PRId64
                                          " too small",
                                          item->name, s.higher, s.lower));
    else if (s.one_flip && __builtin_popcount(s.flipped) == 1)
        strings_take(notes,
                     format_string("%s: each differs in bit %d alone", item->name, __builtin_ctz(s.flipped)));
    else if (*due)
        strings_take(notes,
                     format_string("%s: each is too %s in magnitude", item->name, s.higher ? "large" : "small"));
}

static void note_mismatches(const inquiry *q, strings *counts, strings *notes) {
    for (size_t n = 0; n < q->want.count; n++) {
        if (q->wrong[n])
            note_output(q, n, counts, notes);
        if (q->wrong_count[n])
            describe_unwritten(q, n, notes);
    }
    for (region which = 0; which < REGION_COUNT; which++)
        if (confined_to(q, which)) {
            strings_take(notes, format_string("all of them lie in %s", regions[which].words));
            break;
        }
}

static void map_mismatches(const inquiry *q, qc_explanation *found) {
    size_t worst = 0;
    for (size_t n = 0; n < q->want.count; n++)
        worst = q->wrong_count[n] > q->wrong_count[worst] ? n : worst;
    if (q->wrong_count[worst] == 0)
        return;
    const qc_tensor *shape = &q->want.items[worst].tensor;
    int64_t height = found->cell_rows = ceil_div(shape->rows, MAP_ROWS);
    int64_t width = found->cell_cols = ceil_div(shape->cols, MAP_COLS);
    found->map_output = must_copy(q->want.items[worst].name);
    for (int64_t top = 0; top < shape->rows; top += height) {
        char line[MAP_COLS + 1] = {0};
        for (int64_t left = 0; left < shape->cols; left += width) {
            int64_t counts[2] = {0};
            for (int64_t row = top; row < min_i64(top + height, shape->rows); row++)
                for (int64_t col = left; col < min_i64(left + width, shape->cols); col++)
                    counts[q->wrong[worst][row * shape->cols + col]]++;
            line[left / width] = ".+#"[(counts[1] > 0) + (counts[1] > counts[0])];
        }
        strings_add(&found->map, line);
    }
}

void locate_mismatches(const inquiry *q, qc_explanation *found) {
    note_mismatches(q, &found->counts, &found->where);
    map_mismatches(q, found);
}
