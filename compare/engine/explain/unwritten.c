/* Outputs that a kernel never wrote, as far as a file alone shows them. They hold one code, or else values that
 * have nothing to do with those that were due. */
#include <math.h>

#include "explain/regions.h"

#define LEAST_BLANK 8
#define LEAST_STALE 16
#define LEAST_TILE 8
#define LARGEST_TILE 256

/* An output as a matrix, whatever layout it lies in. */
typedef struct view {
    const inquiry *q;
    size_t n;
    int64_t rows, cols;
} view;

/* The elements from this row on, from this column on, and from this flat index on. */
typedef struct tail {
    int64_t row, col, flat;
} tail;

typedef struct contents {
    int64_t count, wrong, close, signs, same_signs;
    uint32_t code;
    bool varied;
} contents;

static view view_of(const inquiry *q, size_t n) {
    const operand *item = &q->want.items[n];
    return item->is_laid_out && item->tensor.rows == 1 ? (view){q, n, item->placement.rows, item->placement.cols}
                                                       : (view){q, n, item->tensor.rows, item->tensor.cols};
}

static int64_t index_of(const view *v, int64_t row, int64_t col) {
    const operand *item = &v->q->want.items[v->n];
    return item->is_laid_out && item->tensor.rows == 1 ? qc_offset(&item->placement, row, col)
                                                       : row * v->cols + col;
}

static void take_in(contents *c, const inquiry *q, size_t n, int64_t i) {
    float due = value_of(&q->want.items[n], i);
    float found = value_of(&q->got->items[n], i);
    c->code = c->count++ ? c->code : code_of(&q->got->items[n], i);
    c->varied |= code_of(&q->got->items[n], i) != c->code;
    c->wrong += q->wrong[n][i];
    c->close += fabsf(found - due) <= fabsf(due) / 4;
    c->signs += due != 0;
    c->same_signs += due != 0 && (due < 0) == (found < 0);
}

static bool is_blank(const contents *c, int64_t least) {
    return !c->varied && c->wrong >= least;
}

/* A wrong scale would keep the signs, and wrong arithmetic would come close. */
static bool is_stale(const contents *c, const operand *item) {
    bool signs_agree = !is_scale(item) && llabs(2 * c->same_signs - c->signs) > 3 * c->signs / 5;
    return c->varied && c->wrong >= LEAST_STALE && 4 * c->wrong >= 3 * c->count && 2 * c->close < c->count &&
           !signs_agree;
}

static void add_contents(text *words, const contents *c) {
    if (c->varied)
        text_add(words, "values unrelated to those that were due, as stale memory would");
    else
        text_printf(words, "the one code 0x%02" PRIX32 ", as if nothing was written there", c->code);
}

static contents contents_of_tail(const view *v, tail from) {
    contents c = {0};
    for (int64_t row = 0; row < v->rows; row++)
        for (int64_t col = 0; col < v->cols; col++)
            if (row >= from.row || col >= from.col || row * v->cols + col >= from.flat)
                take_in(&c, v->q, v->n, index_of(v, row, col));
    return c;
}

/* The first and the last of the wrong elements' rows, columns and flat indices. */
static void find_bounds(const view *v, tail *first, tail *last) {
    *first = (tail){v->rows, v->cols, v->rows * v->cols};
    *last = (tail){-1, -1, -1};
    for (int64_t row = 0; row < v->rows; row++)
        for (int64_t col = 0; col < v->cols; col++)
            if (v->q->wrong[v->n][index_of(v, row, col)]) {
                *first = (tail){min_i64(first->row, row), min_i64(first->col, col),
                                min_i64(first->flat, row * v->cols + col)};
                *last = (tail){row, max_i64(last->col, col), row * v->cols + col};
            }
}

static bool fits_tail(const view *v, tail from, text *words) {
    const operand *item = &v->q->want.items[v->n];
    contents c = contents_of_tail(v, from);
    /* A few blank scales count where the elements that they belong to are wrong too. */
    int64_t least = v->q->mismatches > v->q->wrong_count[v->n] && is_scale(item) ? 1 : LEAST_BLANK;
    if (c.wrong != v->q->wrong_count[v->n] || !(is_blank(&c, least) || is_stale(&c, item)))
        return false;
    text_printf(words, "%s%s is right up to ", words->length ? "; " : "", item->name);
    if (from.row < v->rows)
        text_printf(words, "row %" PRId64 "%s", from.row - 1, from.col < v->cols ? " and " : "");
    if (from.col < v->cols)
        text_printf(words, "column %" PRId64, from.col - 1);
    if (from.flat < v->rows * v->cols)
        text_printf(words, "element %" PRId64, from.flat - 1);
    text_add(words, ", and beyond that it holds ");
    add_contents(words, &c);
    return true;
}

/* A kernel that drops its last tile has most of its work done, or stops on a round number. */
static bool is_end_of_tiles(int64_t start, int64_t extent) {
    return start > 0 && start < extent && (2 * start >= extent || start % LEAST_TILE == 0);
}

static bool fits_edge(const inquiry *q, size_t n, text *words) {
    view v = view_of(q, n);
    tail first;
    tail last;
    find_bounds(&v, &first, &last);
    const tail none = {v.rows, v.cols, v.rows * v.cols};
    if ((is_end_of_tiles(first.row, v.rows) && fits_tail(&v, (tail){first.row, none.col, none.flat}, words)) ||
        (is_end_of_tiles(first.col, v.cols) && fits_tail(&v, (tail){none.row, first.col, none.flat}, words)) ||
        (2 * first.flat >= none.flat && fits_tail(&v, (tail){none.row, none.col, first.flat}, words)))
        return true;
    for (int64_t height = LEAST_TILE; height <= min_i64(LARGEST_TILE, v.rows); height *= 2)
        for (int64_t width = LEAST_TILE; width <= min_i64(LARGEST_TILE, v.cols); width *= 2)
            if (v.rows % height && v.cols % width &&
                fits_tail(&v, (tail){v.rows - v.rows % height, v.cols - v.cols % width, none.flat}, words))
                return true;
    return false;
}

static bool fits_region(const inquiry *q, region which, text *words) {
    size_t n = (size_t)(main_output(&q->want) - q->want.items);
    uint8_t *mask = confined_to(q, which) ? region_mask(q, n, which) : NULL;
    contents c = {0};
    for (int64_t i = 0; mask && i < element_count(&q->want.items[n]); i++)
        if (mask[i])
            take_in(&c, q, n, i);
    free(mask);
    /* Nothing is computed for an empty sum, so whatever else it holds was there before. */
    if (which == REGION_EMPTY_SUMS ? c.wrong < 2 : !is_stale(&c, &q->want.items[n]))
        return false;
    text_printf(words, "all else is right, but %s hold ", regions[which].words);
    add_contents(words, &c);
    return true;
}

const char *fit_unwritten(const inquiry *q, text *words) {
    if (fits_region(q, REGION_EMPTY_SUMS, words) || fits_region(q, REGION_AFTER_EMPTY_GROUP, words))
        return "empty-group";
    bool fits = !q->own->group_of;
    for (size_t n = 0; fits && n < q->want.count; n++)
        fits = q->wrong_count[n] == 0 || fits_edge(q, n, words);
    if (!fits)
        text_free(words);
    return fits ? "ragged" : NULL;
}

void describe_unwritten(const inquiry *q, size_t n, strings *notes) {
    view v = view_of(q, n);
    tail first;
    tail last;
    find_bounds(&v, &first, &last);
    contents c = {0};
    for (int64_t row = first.row; row <= last.row; row++)
        for (int64_t col = first.col; col <= last.col; col++)
            take_in(&c, q, n, index_of(&v, row, col));
    if (!is_blank(&c, LEAST_BLANK) && (is_scale(&q->want.items[n]) || !is_stale(&c, &q->want.items[n])))
        return;
    text note = {0};
    text_printf(&note, "%s: rows %" PRId64 "..%" PRId64 " of columns %" PRId64 "..%" PRId64 " hold ",
                q->want.items[n].name, first.row, last.row, first.col, last.col);
    add_contents(&note, &c);
    strings_take(notes, text_release(&note));
}
