/* A datapath that is not NVIDIA's has too many settings to try them all, so they are found in three steps: how a
 * few neighbouring products are summed, how such sums make up a block, and what happens at the ends of the range.
 */
#include <math.h>

#include "inputs/tails.h"
#include "product/candidates.h"

#define MOST_CARRIED                                                                                               \
    SURELY_TRIED /* from one step to the next. The rest differ from these in nothing that was seen */
#define OUTPUTS 320
#define EDGE_SETTINGS 24
#define TELLING_LENGTH 8 /* shorter tails leave many sums open in any format */

static const int32_t block_lengths[] = {1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 128};

/* The sums that fit the longest tails that any does. */
typedef struct fused_sums {
    candidates list;
    int32_t length;
    bool is_open; /* very many fit long tails, as where the sums of a narrow format are exact */
} fused_sums;

static qc_datapath with_edges(qc_datapath path, int setting) {
    path.flush_inputs = (uint8_t)(setting % 2);
    path.flush_results = (uint8_t)(setting / 2 % 2);
    path.overflow = (uint8_t)(setting / 4 % 3);
    path.signed_zeros = (uint8_t)(setting / 12);
    return path;
}

static int most_result_bits(const qc_datapath *path) {
    return qc_format_find(path->sum_type == QC_SUM_F16 ? "f16" : "f32")->mantissa_bits;
}

static void add_roundings(candidates *list, qc_datapath path, int32_t fraction_bits, int32_t least_result_bits) {
    for (int32_t p = most_result_bits(&path); p >= least_result_bits; p--)
        for (path.sum_rounding = 0; path.sum_rounding <= QC_CUT_ODD; path.sum_rounding++)
            add_candidate(list, (qc_arithmetic){sizeof(qc_arithmetic), QC_CUSTOM_MODEL, SHORT_K, fraction_bits, p,
                                                .datapath = path});
}

static candidates list_sums(qc_datapath path, int32_t least_result_bits) {
    candidates list = {0};
    path.align = QC_CUT_EXACT;
    add_roundings(&list, path, 0, least_result_bits);
    for (path.normalized = 0; path.normalized <= 1; path.normalized++)
        for (path.align = 0; path.align <= QC_CUT_ODD; path.align++)
            for (int32_t f = MOST_FRACTION_BITS; f >= LEAST_BITS; f--)
                add_roundings(&list, path, f, least_result_bits);
    return list;
}

static fused_sums fit_tails(samples from, qc_datapath path, int32_t least_result_bits, int32_t longer_than) {
    fused_sums best = {0};
    /* Longer tails rule out far more at a glance, and what fits them fits the shorter ones. */
    for (int i = TAIL_LENGTHS - 1; i > 0 && tail_length(i) > longer_than && !best.length; i--) {
        candidates left = list_sums(path, least_result_bits);
        for (size_t j = 0; j < left.count; j++)
            left.items[j].block_length = tail_length(i);
        bool fits = eliminate_by_tails(&left, from, tail_length(i)) > 0;
        for (int shorter = 1; fits && shorter < i && left.count; shorter++)
            eliminate_by_tails(&left, from, tail_length(shorter));
        for (size_t j = 0; fits && j < left.count && j < MOST_CARRIED; j++)
            add_candidate(&best.list, left.items[j]);
        best.length = best.list.count ? tail_length(i) : 0;
        best.is_open = fits && tail_length(i) >= TELLING_LENGTH && left.count > MOST_CANDIDATES;
        free(left.items);
    }
    return best;
}

/* What the outputs of the shortest tails show at a glance. */
typedef struct glance {
    int fraction_bits; /* the most that any has */
    bool are_f16;
} glance;

static int fraction_bits_of(float value) {
    return 23 - __builtin_ctz(bits_of(value) | 1U << 23);
}

static glance glance_at_tails(samples from) {
    const qc_format *f16 = qc_format_find("f16");
    glance seen = {0, true};
    for (const vector *sample = from.items; sample < from.items + from.count; sample++) {
        const operand *d = main_output(&sample->set);
        int64_t across = input_with(&sample->set, ROLE_RESIDUAL) ? 1 : d->tensor.cols;
        for (int64_t i = 0; use_of(sample) == TAILS && i < element_count(d); i++) {
            float value = value_of(d, i);
            if (!isfinite(value) || value == 0)
                continue;
            seen.are_f16 &= qc_decode(f16, qc_encode(f16, value, 0, QC_OVERFLOW_NONFINITE, 0)) == value;
            if (tail_length(i / across) <= 2 && !input_with(&sample->set, ROLE_SCALES))
                seen.fraction_bits = (int)max_i64(seen.fraction_bits, fraction_bits_of(value));
        }
    }
    return seen;
}

/* Tails reach subnormal inputs, and the ends of f16's range but not of fp32's. */
static fused_sums find_fused_sums(samples from, glance seen) {
    fused_sums best = {0};
    for (int setting = 0; setting < (seen.are_f16 ? EDGE_SETTINGS / 2 : 2); setting++) {
        qc_datapath path = with_edges((qc_datapath){.sum_type = seen.are_f16 ? QC_SUM_F16 : QC_SUM_F32}, setting);
        fused_sums found = fit_tails(from, path, (int32_t)max_i64(seen.fraction_bits, LEAST_BITS), best.length);
        free(found.length > best.length ? best.list.items : found.list.items);
        best = found.length > best.length ? found : best;
    }
    return best;
}

static bool is_distinct(const qc_datapath *path, int32_t groups) {
    bool has_additions = path->c_at == QC_C_LAST || (groups > 1 && path->join != QC_JOIN_FUSED);
    if (path->joins_like_sums && (!has_additions || path->sum_rounding == QC_CUT_NEAREST_EVEN))
        return false;
    if (groups == 1)
        return path->join == QC_JOIN_TREE && path->c_at != QC_C_FIRST && !path->interleaved;
    return groups > 2 || path->join == QC_JOIN_TREE || path->join == QC_JOIN_FUSED;
}

static void add_joins(candidates *list, qc_arithmetic order, int32_t group_length, int32_t length) {
    qc_datapath *path = &order.datapath;
    order.block_length = length;
    path->group_length = group_length < length ? group_length : 0;
    for (path->joins_like_sums = 0; path->joins_like_sums <= 1; path->joins_like_sums++)
        for (path->join = 0; path->join <= QC_JOIN_FUSED; path->join++)
            for (path->c_at = 0; path->c_at <= QC_C_LAST; path->c_at++)
                if (is_distinct(path, length / group_length))
                    add_candidate(list, order);
}

/* The blocks that groups of this length can make. Only a GEMM has promotion. */
static void add_blocks(candidates *list, const candidates *sums, int32_t group_length, const test_case *c) {
    for (int64_t promote = 0; promote < (op_has_key(c->op, "promote") ? SHORT_K : 1); promote += PROMOTION_STEP)
        for (size_t i = 0; i < sums->count; i++)
            for (size_t j = 0; j < COUNT_OF(block_lengths); j++) {
                qc_arithmetic order = sums->items[i];
                order.promote = promote;
                if (block_lengths[j] % group_length == 0 && (!promote || promote % block_lengths[j] == 0))
                    add_joins(list, order, group_length, block_lengths[j]);
            }
}

/* Tails say little of groups that are dealt in turn, or of single products that are rounded. Those are sought only
 * with exact sums. */
static void add_scattered_blocks(candidates *list, qc_datapath edges, const test_case *c) {
    edges.align = QC_CUT_EXACT;
    edges.normalized = 0;
    for (size_t j = 0; block_lengths[j] <= SHORT_K / 2; j++) {
        candidates sums = {0};
        edges.interleaved = j > 0;
        add_roundings(&sums, edges, 0, most_result_bits(&edges));
        add_blocks(list, &sums, block_lengths[j], c);
        free(sums.items);
    }
}

/* Tails come first, since most candidates are exact on the other samples. */
static void keep_plain_fits(candidates *list, samples from) {
    eliminate(list, from, TAILS, OUTPUTS);
    eliminate(list, from, SHORT_PLAIN, OUTPUTS / 8);
    list->count = (size_t)min_i64((int64_t)list->count, MOST_CARRIED);
}

/* With the first setting of the edges that leaves any. */
static candidates fit_edges(const candidates *blocks, samples from) {
    candidates list = {0};
    for (int setting = 0; setting < EDGE_SETTINGS && !list.count; setting++) {
        for (size_t i = 0; i < blocks->count; i++) {
            qc_arithmetic order = blocks->items[i];
            order.datapath = with_edges(order.datapath, setting);
            add_candidate(&list, order);
        }
        eliminate(&list, from, SHORT_EDGES | SHORT_PLAIN | TAILS, OUTPUTS);
    }
    return list;
}

static int32_t bits_of_plain_sums(samples from) {
    int64_t most = LEAST_BITS;
    for (const vector *sample = from.items; sample < from.items + from.count; sample++) {
        const operand *d = main_output(&sample->set);
        for (int64_t i = 0; use_of(sample) == SHORT_PLAIN && i < element_count(d); i++)
            most = max_i64(most, fraction_bits_of(value_of(d, i)));
    }
    return (int32_t)most;
}

/* Where tails say nothing, only a c or an earlier block shows how terms are cut. The sums are then tried on the
 * plain samples, as blocks of one group. Their P is as many bits as the outputs have, or else it never shows. */
static candidates fit_whole_blocks(samples from, qc_datapath path) {
    int32_t seen_bits = bits_of_plain_sums(from);
    candidates sums = list_sums(path, (int32_t)min_i64(seen_bits, most_result_bits(&path)));
    candidates found = {0};
    for (size_t j = 0; block_lengths[j] <= SHORT_K && !found.count; j++) {
        candidates blocks = {0};
        for (const qc_arithmetic *sum = sums.items; sum < sums.items + sums.count; sum++)
            if (sum->result_bits == seen_bits || sum->result_bits == most_result_bits(&path))
                add_joins(&blocks, *sum, block_lengths[j], block_lengths[j]);
        eliminate(&blocks, from, SHORT_PLAIN, OUTPUTS);
        keep_plain_fits(&blocks, from);
        free(found.items);
        found = fit_edges(&blocks, from);
        free(blocks.items);
    }
    free(sums.items);
    return found;
}

static void note_fit(qc_result *finding, const char *what, qc_arithmetic order, const test_case *c) {
    char *keys = keys_of(order, c);
    strings_take(&finding->notes, format_string("%s %s", what, keys));
    free(keys);
}

static void note_what_fits(const fused_sums *sums, const candidates *blocks, glance seen, const test_case *c,
                           qc_result *finding) {
    if (sums->is_open) {
        strings_add(&finding->notes, "the sums of these formats hide how a block is grouped, so mainly blocks of "
                                     "one group were tried; a wider format shows more");
        return;
    }
    if (blocks->count) {
        note_fit(finding, "it differs only on zeros, subnormals or huge values from", blocks->items[0], c);
    } else if (sums->length) {
        char *what = format_string("sums of up to %d neighbouring products fit", sums->length);
        note_fit(finding, what, sums->list.items[0], c);
        free(what);
    } else {
        strings_add(&finding->notes, "no alignment and rounding give even the sum of two products");
    }
    if (!blocks->count && seen.fraction_bits)
        strings_take(&finding->notes,
                     format_string("the sum of two products has up to %d fraction bits%s", seen.fraction_bits,
                                   seen.are_f16 ? ", and is always an f16" : ""));
}

candidates find_datapaths(samples from, qc_result *finding) {
    const test_case *c = &from.items[0].c;
    glance seen = glance_at_tails(from);
    fused_sums sums = find_fused_sums(from, seen);
    candidates blocks = {0};
    add_blocks(&blocks, &sums.list, sums.length, c);
    keep_plain_fits(&blocks, from);
    if (!blocks.count) {
        qc_datapath plain = {.sum_type = seen.are_f16 ? QC_SUM_F16 : QC_SUM_F32};
        add_scattered_blocks(&blocks, sums.length ? sums.list.items[0].datapath : plain, c);
        keep_plain_fits(&blocks, from);
    }
    candidates found = fit_edges(&blocks, from);
    for (int is_f16 = 0; sums.is_open && is_f16 <= seen.are_f16 && !found.count; is_f16++) {
        free(found.items);
        found = fit_whole_blocks(from, (qc_datapath){.sum_type = is_f16 ? QC_SUM_F16 : QC_SUM_F32});
    }
    if (!found.count)
        note_what_fits(&sums, &blocks, seen, c, finding);
    free(sums.list.items);
    free(blocks.items);
    return found;
}
