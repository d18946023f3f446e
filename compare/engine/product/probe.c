/* An accumulator's L, F, P and promotion interval. Every candidate is tried on short sums, and those that are left
 * on long ones. One wrong output ends a candidate, so thousands take little time. */
#include <math.h>

#include "product/product.h"

#define SHORT_K 64
#define LONG_K 2304
#define LONGEST_PROMOTION 2048
#define PROMOTION_STEP 16
#define LEAST_BITS 6
#define MOST_FRACTION_BITS 40
#define MOST_CANDIDATES 400 /* more survive only where the output's type hides the accumulator */
#define LONG_OUTPUTS 96

typedef struct candidates {
    qc_arithmetic *items;
    size_t count;
} candidates;

static const char *const patterns[] = {"bits", "normal", "positive", "wide"};

static void add_candidate(candidates *list, qc_arithmetic order) {
    if ((list->count & (list->count - 1)) == 0)
        list->items = must_resize(list->items, 2 * list->count + 1, sizeof *list->items);
    list->items[list->count++] = order;
}

/* The named models come first, so that one of them is the answer where it fits. */
static candidates list_blocks(void) {
    static const int32_t lengths[] = {1, 2, 4, 8, 12, 16, 24, 32, 48, 64};
    candidates list = {0};
    for (int64_t promote = 0; promote < SHORT_K; promote += PROMOTION_STEP) {
        for (size_t i = 0; qc_model_at(i); i++)
            add_candidate(&list, (qc_arithmetic){sizeof(qc_arithmetic), qc_model_at(i)->name, .promote = promote});
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            for (int32_t f = LEAST_BITS; f <= MOST_FRACTION_BITS; f++)
                for (int32_t p = 23; p >= LEAST_BITS; p--)
                    add_candidate(&list, (qc_arithmetic){sizeof(qc_arithmetic), "hopper", lengths[i], f, p,
                                                         .promote = promote});
    }
    return list;
}

/* Short sums cannot tell a long interval from none. */
static candidates list_intervals(const candidates *blocks) {
    candidates list = {0};
    for (size_t i = 0; i < blocks->count; i++) {
        qc_arithmetic order = blocks->items[i];
        add_candidate(&list, order);
        for (int64_t promote = SHORT_K; blocks->items[i].promote == 0 && promote <= LONGEST_PROMOTION;
             promote += PROMOTION_STEP) {
            order.promote = promote;
            add_candidate(&list, order);
        }
    }
    return list;
}

static bool fits(const qc_arithmetic *order, const trial *t, int64_t outputs) {
    qc_call call = bind_call(&t->c, &t->want);
    call.arithmetic = order;
    const operand *due = find_operand(&t->want, "out.d");
    const operand *got = find_operand(&t->got, "out.d");
    int64_t count = element_count(due);
    for (int64_t n = 0; n < min_i64(outputs, count); n++) {
        int64_t i = n * (due->tensor.cols + 1) % count;
        if (qc_multiply_part(&call, i / due->tensor.cols, i % due->tensor.cols, 1, NULL) != QC_OK)
            return false;
        float a = value_of(due, i);
        float b = value_of(got, i);
        if (a != b && !(isnan(a) && isnan(b)))
            return false;
    }
    return true;
}

/* Returns how many outputs each candidate that is left has matched. */
static int64_t eliminate(candidates *list, const tester *by, test_case c, int64_t k, int64_t outputs, uint64_t seed,
                         qc_result *finding) {
    c.shape.dims[2] = k;
    int64_t matched = 0;
    for (size_t p = 0; p < COUNT_OF(patterns) && finding->verdict == PASS; p++) {
        trial t;
        size_t kept = 0;
        bool taken = take_sample(&t, by, &c, patterns[p], seed, finding);
        for (size_t i = 0; taken && i < list->count; i++)
            if (fits(&list->items[i], &t, outputs))
                list->items[kept++] = list->items[i];
        list->count = kept;
        matched += min_i64(outputs, c.shape.dims[0] * c.shape.dims[1]);
        end_sample(&t);
    }
    return matched;
}

static qc_arithmetic spelled_out(qc_arithmetic order, const test_case *c) {
    qc_fused_block block = resolve_block(c, &order);
    if (qc_model_find(order.model)->kind != QC_MODEL_TENSOR_CORE || order.block_length)
        return order;
    order.block_length = block.length;
    order.fraction_bits = block.fraction_bits;
    order.result_bits = block.result_bits;
    return order;
}

static char *keys_of(qc_arithmetic order) {
    if (!order.block_length)
        return format_string("model=%s,promote=%" PRId64, order.model, order.promote);
    return format_string("model=%s,L=%d,F=%d,P=%d,promote=%" PRId64, order.model, order.block_length,
                         order.fraction_bits, order.result_bits, order.promote);
}

static void report(const candidates *left, const test_case *c, qc_result *finding) {
    qc_arithmetic best = spelled_out(left->items[0], c);
    finding->identified = keys_of(best);
    text named = {0};
    size_t others = 0;
    for (size_t i = 1; i < left->count; i++) {
        const qc_arithmetic *other = &left->items[i];
        if (!other->block_length && other->promote == best.promote)
            text_printf(&named, "%s%s", named.length ? ", " : "", other->model);
        else if (other->block_length)
            others += other->block_length != best.block_length || other->fraction_bits != best.fraction_bits ||
                      other->result_bits != best.result_bits;
    }
    if (named.length)
        strings_take(&finding->notes, format_string("these inputs cannot tell it from %s", named.chars));
    text_free(&named);
    text_printf(&named, "%zu other choices of L, F and P fit too", others);
    if (others)
        strings_add(&finding->notes, named.chars);
    text_free(&named);
}

static void probe_accumulator(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding) {
    candidates blocks = list_blocks();
    eliminate(&blocks, by, *c, SHORT_K, 256, 0, finding);
    bool hidden = blocks.count > MOST_CANDIDATES;
    blocks.count = hidden ? 0 : blocks.count;
    candidates left = list_intervals(&blocks);
    eliminate(&left, by, *c, LONG_K, LONG_OUTPUTS, 0, finding);
    candidates best = {0};
    if (left.count > 0)
        add_candidate(&best, left.items[0]);
    int64_t confirmed = eliminate(&best, by, *c, LONG_K / 2 + 32, INT32_MAX, fresh_seed, finding);
    if (finding->verdict == PASS && hidden) {
        give_verdict(finding, UNSUPPORTED, "the output's type hides the accumulator; it needs out=f32");
    } else if (finding->verdict == PASS && best.count == 0) {
        give_verdict(finding, WRONG,
                     blocks.count == 0 ? "no L, F and P give its short sums"
                     : left.count == 0 ? "no promotion interval gives its long sums; it may split K"
                                       : "the model that fitted failed on fresh inputs");
        char *keys = blocks.count ? keys_of(spelled_out(blocks.items[0], c)) : NULL;
        if (keys)
            strings_take(&finding->notes, format_string("sums of 64 products fit %s", keys));
        free(keys);
    } else if (finding->verdict == PASS && left.count > 0) {
        finding->compared = confirmed;
        report(&left, c, finding);
    }
    free(blocks.items);
    free(left.items);
    free(best.items);
}

static bool is_bare_sum(const test_case *c) {
    const qc_gemm *gemm = &product_of(c)->gemm;
    return !qc_scaling_traits_of(gemm->scaling)->has_blocks && gemm->epilogue == QC_EPILOGUE_NONE;
}

const prober accumulator_prober = {is_bare_sum, "16x32x64", probe_accumulator};
