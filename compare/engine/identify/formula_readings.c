/* What the tensors' shapes and types leave open: the block, the formats, and whether SiLU comes first. */
#include "identify/formula_search.h"

#define MAX_SIDES 4

typedef struct lister {
    const given_tensor *scales; /* whose count gives the blocks; NULL if there is one block */
    reading *readings;
    size_t count;
} lister;

static int64_t count_of_values(const given_tensor *item) {
    return item->tensor.rows * item->tensor.cols;
}

/* The sides of a block that cut `extent` into this many, the usual ones first. */
static size_t list_sides(int64_t extent, int64_t pieces, int64_t *sides) {
    if (pieces == 1 || pieces == extent) {
        sides[0] = extent / pieces;
        return 1;
    }
    size_t count = 0;
    for (int pass = 0; pass < 3; pass++)
        for (int64_t side = ceil_div(extent, pieces); ceil_div(extent, side) == pieces && count < MAX_SIDES;
             side++) {
            int rank = (side & (side - 1)) == 0 ? 0 : extent % side == 0 ? 1 : side % 16 == 0 || side < 16 ? 2 : 3;
            if (rank == pass)
                sides[count++] = side;
        }
    return count;
}

static void add_grid(lister *l, reading as, int64_t down, int64_t across) {
    int64_t heights[MAX_SIDES];
    int64_t widths[MAX_SIDES];
    if (down > as.shape.rows || across > as.shape.cols)
        return;
    size_t width_count = list_sides(as.shape.cols, across, widths);
    for (size_t i = 0, count = list_sides(as.shape.rows, down, heights); i < count; i++)
        for (size_t j = 0; j < width_count && l->count < MAX_READINGS; j++) {
            as.shape.height = heights[i];
            as.shape.width = widths[j];
            l->readings[l->count++] = as;
        }
}

static void add_blocks(lister *l, reading as) {
    const qc_tensor *scales = l->scales ? &l->scales->tensor : &(qc_tensor){.rows = 1, .cols = 1};
    int64_t count = scales->rows * scales->cols;
    /* A line of scales has lost its shape. */
    if (scales->rows == 1 && count > 1 && count % as.shape.rows == 0 && as.shape.rows > 1)
        add_grid(l, as, as.shape.rows, count / as.shape.rows);
    add_grid(l, as, scales->rows, scales->cols);
}

static bool is_bytes(const given_tensor *item) {
    return item && same(item->format->name, "u8");
}

static void add_elements(lister *l, reading as, const given_tensor *x, const given_tensor *q, const char *element) {
    as.formats[STAGE_ELEMENTS] = qc_format_find(element);
    int64_t values = count_of_values(q) * (is_bytes(q) ? 8 / qc_format_storage_bits(qc_format_find(element)) : 1);
    bool is_fused = 2 * values == count_of_values(x) && x->tensor.cols % 2 == 0;
    if (values != count_of_values(x) && !is_fused)
        return;
    as.shape = (block_shape){x->tensor.rows, x->tensor.cols / (1 + is_fused)};
    for (as.pairing = is_fused; as.pairing < (is_fused ? PAIRINGS : 1); as.pairing++)
        add_blocks(l, as);
}

static bool check_tensors(const tensor_set *set, lister *l, qc_error *why) {
    const given_tensor *x = find_given(set, "in.x");
    if (!x || !find_given(set, "out.q"))
        return FAIL(why, "a quantizer's tensors include in.x and out.q");
    if (!(x->format->uses & QC_USE_INPUT) || count_of_values(x) == 0)
        return FAIL(why, "in.x must hold f32, bf16 or f16 values");
    const given_tensor *scales = find_given(set, "out.scale");
    l->scales = scales ? scales : find_given(set, "in.scale");
    for (const given_tensor *item = set->items; item < set->items + set->count; item++) {
        bool is_known = item == x || same(item->name, "out.q") || item == scales;
        if (same(item->name, "in.counts"))
            is_known = same(item->format->name, "i32") && count_of_values(item) > 0 &&
                       x->tensor.rows % count_of_values(item) == 0;
        else if (same(item->name, "out.global_scale") && count_of_values(item) == x->tensor.rows)
            is_known = same(item->format->name, "f32");
        else if (same(item->name, "out.zero_point"))
            is_known = scales && count_of_values(item) == count_of_values(scales);
        else if (!is_known && (starts_with(item->name, "in.") || same(item->name, "out.global_scale")))
            is_known = same(item->format->name, "f32") && (count_of_values(item) == 1 || item == l->scales);
        if (!is_known || count_of_values(item) == 0)
            return FAIL(why, "the search has no formulas with a tensor such as '%.100s'", item->name);
    }
    return true;
}

size_t list_readings(const tensor_set *set, reading *readings, qc_error *why) {
    static const char *const elements[] = {"e2m1", "e4m3", "e5m2",     "u8",      "int8",
                                           "e2m3", "e3m2", "e4m3fnuz", "e5m2fnuz"};
    static const char *const scale_types[] = {"e8m0", "e4m3"};
    lister l = {.readings = readings};
    if (!check_tensors(set, &l, why))
        return 0;
    reading as = {0};
    for (stage which = 0; which != STAGE_COUNT; which++)
        as.formats[which] =
            find_given(set, stage_names[which]) ? find_given(set, stage_names[which])->format : NULL;
    const given_tensor *q = find_given(set, "out.q");
    bool scale_is_open = is_bytes(find_given(set, "out.scale"));
    for (size_t i = 0; i < (is_bytes(q) ? COUNT_OF(elements) : 1); i++)
        for (size_t n = 0; n < (scale_is_open ? COUNT_OF(scale_types) : 1); n++) {
            as.formats[STAGE_SCALE] = scale_is_open ? qc_format_find(scale_types[n]) : as.formats[STAGE_SCALE];
            add_elements(&l, as, find_given(set, "in.x"), q, is_bytes(q) ? elements[i] : q->format->name);
        }
    if (l.count == 0)
        set_error(why, "no block size gives these shapes: out.q has as many values as in.x, or after SiLU half as "
                       "many, and the scales lie row by row");
    return l.count;
}
