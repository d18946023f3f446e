/* An accumulator's keys. The inputs never depend on earlier answers, so they can also travel as files. Every
 * candidate is tried on short sums, and those that are left on long ones. */
#include "inputs/tails.h"
#include "product/candidates.h"

#define LONGEST_PROMOTION 2048
#define SHORT_OUTPUTS 256
#define LONG_OUTPUTS 96
#define FEW 8
#define MOST_SAMPLES 32

static const char *const patterns[] = {"bits", "normal", "positive",  "wide",   "subnormal",
                                       "huge", "zeros",  "low-codes", "corners"};
#define USUAL_PATTERNS 4
#define GEMM_PATTERNS 8 /* the last needs a c of its own choosing */

typedef struct sample_row {
    const char *shape;
    size_t pattern_count; /* 0 for tails alone */
    bool is_fresh;
} sample_row;

static const sample_row gemm_samples[] = {
    {"16x32x64", GEMM_PATTERNS},          {"160x16x192"}, {"16x32x2304", USUAL_PATTERNS},
    {"16x32x1184", USUAL_PATTERNS, true}, {NULL},
};

/* A unit may take only one block of 32 at a time. */
static const sample_row dot_samples[] = {
    {"256x32", COUNT_OF(patterns)},   {"256x64", USUAL_PATTERNS},        {"1280x32"}, {"1280x192"},
    {"256x32", USUAL_PATTERNS, true}, {"256x288", USUAL_PATTERNS, true}, {NULL},
};

static bool sample_from(const sample_row *row, const test_case *c, size_t index, uint64_t fresh_seed,
                        test_case *sample) {
    for (; row->shape && index >= (row->pattern_count ? row->pattern_count : 1); row++)
        index -= row->pattern_count ? row->pattern_count : 1;
    qc_error unused;
    *sample = *c;
    sample->recipe.seed = row->is_fresh ? fresh_seed + !fresh_seed : 0;
    case_mark(sample, "seed", row->is_fresh);
    return row->shape && case_set(sample, "shape", row->shape, &unused) &&
           case_set(sample, "pattern", row->pattern_count ? patterns[index] : "tails", &unused);
}

static bool gemm_sample_at(const test_case *c, size_t index, uint64_t fresh_seed, test_case *sample) {
    return sample_from(gemm_samples, c, index, fresh_seed, sample);
}

static bool dot_sample_at(const test_case *c, size_t index, uint64_t fresh_seed, test_case *sample) {
    return sample_from(dot_samples, c, index, fresh_seed, sample);
}

/* The named models come first, so that one of them is the answer where it fits. */
static candidates list_nvidia_blocks(const test_case *c) {
    candidates list = {0};
    for (int64_t promote = 0; promote < (op_has_key(c->op, "promote") ? SHORT_K : 1); promote += PROMOTION_STEP) {
        for (size_t i = 0; qc_model_at(i); i++)
            add_candidate(&list, (qc_arithmetic){sizeof(qc_arithmetic), qc_model_at(i)->name, .promote = promote});
        for (int i = 0; i < TAIL_LENGTHS; i++)
            for (int32_t f = LEAST_BITS; f <= MOST_FRACTION_BITS; f++)
                for (int32_t p = 23; p >= LEAST_BITS; p--)
                    add_candidate(&list, (qc_arithmetic){sizeof(qc_arithmetic), "hopper", tail_length(i), f, p,
                                                         .promote = promote});
    }
    return list;
}

static void keep_long_fits(candidates *list, samples from) {
    eliminate(list, from, LONG_SUMS, LONG_OUTPUTS);
    eliminate(list, from, TAILS, list->count > FEW ? SHORT_OUTPUTS : INT32_MAX);
}

/* Short sums cannot tell a long interval from none. */
static candidates fit_long_sums(const candidates *blocks, samples from) {
    candidates list = {0};
    for (size_t i = 0; i < blocks->count; i++) {
        qc_arithmetic order = blocks->items[i];
        add_candidate(&list, order);
        bool is_open = order.promote == 0 && op_has_key(from.items[0].c.op, "promote");
        for (order.promote = SHORT_K; is_open && order.promote <= LONGEST_PROMOTION;
             order.promote += PROMOTION_STEP)
            add_candidate(&list, order);
    }
    keep_long_fits(&list, from);
    return list;
}

/* Those of a named model, with its own block, that give the short sums. */
static candidates pick_model(const candidates *list, const qc_model *model, samples from) {
    candidates picked = {0};
    for (const qc_arithmetic *order = list->items; order < list->items + list->count; order++)
        if (!order->block_length && same(order->model, model->name))
            add_candidate(&picked, *order);
    eliminate(&picked, from, SHORT_PLAIN | SHORT_EDGES, SHORT_OUTPUTS);
    return picked;
}

/* The other named models that fit with the best one's interval. The caller frees it. */
static char *name_twins(const candidates *left, samples from) {
    candidates twins = {0};
    for (const qc_arithmetic *other = left->items + 1; other < left->items + left->count; other++)
        if (!other->block_length && other->promote == left->items[0].promote)
            add_candidate(&twins, *other);
    keep_long_fits(&twins, from);
    text names = {0};
    for (size_t i = 0; i < twins.count; i++)
        text_printf(&names, "%s%s", i ? ", " : "", twins.items[i].model);
    free(twins.items);
    return text_release(&names);
}

static void report(const candidates *left, samples from, qc_result *finding) {
    const test_case *c = &from.items[0].c;
    const qc_arithmetic *best = &left->items[0];
    finding->identified = keys_of(*best, c);
    qc_fused_block block = resolve_block(c, best);
    size_t others = 0;
    size_t intervals = 0;
    for (const qc_arithmetic *other = best + 1; other < best + left->count; other++) {
        bool has_same_path = memcmp(&other->datapath, &best->datapath, sizeof best->datapath) == 0;
        if (other->block_length)
            others += other->block_length != block.length || other->result_bits != block.result_bits ||
                      (other->fraction_bits && other->fraction_bits != block.fraction_bits) || !has_same_path;
        intervals += same(other->model, best->model) && other->block_length == best->block_length &&
                     other->fraction_bits == best->fraction_bits && other->result_bits == best->result_bits &&
                     has_same_path;
    }
    char *twins = name_twins(left, from);
    const char *roughly = left->count > SURELY_TRIED ? "up to " : "";
    if (*twins)
        strings_take(&finding->notes, format_string("these inputs cannot tell it from %s", twins));
    if (others)
        strings_take(&finding->notes, format_string("%s%zu other settings of the block fit too", roughly, others));
    if (intervals)
        strings_take(&finding->notes, format_string("%s%zu other values of promote fit too", roughly, intervals));
    free(twins);
}

static void note_named_fits(const candidates *blocks, samples from, qc_result *finding) {
    text names = {0};
    for (size_t i = 0; qc_model_at(i); i++) {
        candidates picked = pick_model(blocks, qc_model_at(i), from);
        candidates left = fit_long_sums(&picked, from);
        if (left.count)
            text_printf(&names, "%s%s", names.length ? ", " : "", left.items[0].model);
        if (left.count && left.items[0].promote)
            text_printf(&names, " with promote=%" PRId64, left.items[0].promote);
        free(picked.items);
        free(left.items);
    }
    strings_take(&finding->notes, names.length
                                      ? format_string("its short and long sums fit, among others, %s", names.chars)
                                      : must_copy("no named model gives both its short and its long sums"));
    text_free(&names);
}

/* Too many blocks give the short sums for one of them to be the answer. */
static void report_hidden(const candidates *blocks, samples from, qc_result *finding) {
    const test_case *c = &from.items[0].c;
    if (!same(main_output(&from.items[0].set)->format->name, "f32")) {
        give_verdict(finding, UNSUPPORTED, "the output's type hides the accumulator; it needs out=f32");
        return;
    }
    give_verdict(finding, INCONCLUSIVE,
                 op_has_key(c->op, "promote")
                     ? "many accumulators give the same sums of these formats; probe a dot, or a wider format"
                     : "many accumulators give the same sums of these formats; probe a wider format");
    int32_t fraction_bits = MOST_FRACTION_BITS;
    int32_t result_bits = INT32_MAX;
    for (const qc_arithmetic *order = blocks->items; order < blocks->items + blocks->count; order++)
        if (order->block_length) {
            fraction_bits = (int32_t)min_i64(fraction_bits, order->fraction_bits);
            result_bits = (int32_t)min_i64(result_bits, order->result_bits);
        }
    if (fraction_bits > LEAST_BITS || result_bits > LEAST_BITS)
        strings_take(&finding->notes,
                     format_string("its short sums need at least F=%d and P=%d", fraction_bits, result_bits));
    note_named_fits(blocks, from, finding);
}

static void confirm(const candidates *blocks, const candidates *left, samples from, qc_result *finding) {
    const test_case *c = &from.items[0].c;
    candidates best = {0};
    if (left->count)
        add_candidate(&best, left->items[0]);
    int64_t confirmed = eliminate(&best, from, FRESH, INT32_MAX);
    if (best.count) {
        finding->compared = confirmed;
        report(left, from, finding);
        int64_t longest = 0;
        for (size_t i = 0; i < from.count; i++)
            longest = max_i64(longest, case_cols(&from.items[i].c));
        if (longest <= SHORT_K)
            strings_take(&finding->notes, format_string("no sum of more than %" PRId64 " products was answered, so "
                                                        "these keys may not hold for longer ones",
                                                        longest));
    } else {
        give_verdict(finding, WRONG,
                     !blocks->count ? "no keys give its short sums; model=own takes a block step in C"
                     : !left->count ? "no promotion interval gives its long sums; it may split K"
                                    : "the model that fitted failed on fresh inputs");
        char *keys = blocks->count ? keys_of(blocks->items[0], c) : NULL;
        if (keys)
            strings_take(&finding->notes, format_string("sums of 64 products fit %s", keys));
        free(keys);
    }
    free(best.items);
}

static bool have_every_use(samples from) {
    unsigned uses = 0;
    for (size_t i = 0; i < from.count; i++)
        uses |= use_of(&from.items[i]);
    unsigned needed = SHORT_PLAIN | SHORT_EDGES | TAILS | FRESH;
    needed |= from.count && op_has_key(from.items[0].c.op, "promote") ? LONG_SUMS : 0;
    return (uses & needed) == needed;
}

static void analyse(const vector *items, size_t count, qc_result *finding) {
    samples from = {items, count};
    if (!have_every_use(from)) {
        give_verdict(finding, UNSUPPORTED, "too few of the probe's inputs were answered");
        return;
    }
    candidates blocks = list_nvidia_blocks(&items[0].c);
    eliminate(&blocks, from, SHORT_PLAIN | SHORT_EDGES, SHORT_OUTPUTS);
    if (blocks.count > MOST_CANDIDATES) {
        report_hidden(&blocks, from, finding);
        free(blocks.items);
        return;
    }
    candidates left = fit_long_sums(&blocks, from);
    candidates other = left.count ? (candidates){0} : find_datapaths(from, finding);
    if (other.count) {
        free(left.items);
        left = fit_long_sums(&other, from);
    }
    confirm(other.count ? &other : &blocks, &left, from, finding);
    free(blocks.items);
    free(other.items);
    free(left.items);
}

/* A dot runs only under some model, and the probe believes none. */
static bool take_any_sample(trial *t, const tester *by, test_case *sample, qc_result *outcome) {
    if (take_sample(t, by, sample, sample->pattern, sample->recipe.seed, outcome))
        return true;
    if (outcome->verdict != UNSUPPORTED || !sample->op->needs_declaring || case_has(sample, "model") ||
        !case_set(sample, "model", QC_CUSTOM_MODEL, &(qc_error){0}))
        return false;
    end_sample(t);
    free_result(outcome);
    *outcome = blank_result();
    return take_sample(t, by, sample, sample->pattern, sample->recipe.seed, outcome);
}

static void probe_accumulator(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding) {
    trial *trials = must_allocate(MOST_SAMPLES, sizeof *trials);
    vector *items = must_allocate(MOST_SAMPLES, sizeof *items);
    size_t count = 0;
    test_case sample;
    for (size_t i = 0; finding->verdict == PASS && c->op->prober->sample_at(c, i, fresh_seed, &sample); i++) {
        qc_result outcome = blank_result();
        if (take_any_sample(&trials[count], by, &sample, &outcome)) {
            items[count] = (vector){trials[count].c, trials[count].got};
            count++;
        } else {
            end_sample(&trials[count]);
            if (outcome.verdict != UNSUPPORTED || count == 0)
                give_verdict(finding, outcome.verdict, outcome.reason);
        }
        free_result(&outcome);
    }
    if (finding->verdict == PASS)
        analyse(items, count, finding);
    for (size_t i = 0; i < count; i++)
        end_sample(&trials[i]);
    free(trials);
    free(items);
}

static bool is_bare_sum(const test_case *c) {
    const product *p = product_of(c);
    return !qc_scaling_traits_of(p->gemm.scaling)->has_blocks && p->gemm.epilogue == QC_EPILOGUE_NONE &&
           qc_encoding_traits_of(qc_format_find(p->a)->encoding)->is_float;
}

const prober accumulator_prober = {is_bare_sum, "16x32x64", probe_accumulator, gemm_sample_at, analyse};
const prober dot_prober = {is_bare_sum, "256x32", probe_accumulator, dot_sample_at, analyse};
