#include "identify/product_search.h"

#include <math.h>

/* Refuted confirmations, each of which has made the witnesses sharper. */
#define MOST_REFUTATIONS 64

/* An alternative summation costs a whole GEMM, so only this many products go into them. */
#define ALTERNATIVE_PRODUCTS 0x1p32

#define LARGEST_BATCH 1024

typedef struct search {
    evidence facts;
    int64_t longest_k;
    int refutations;
    double products_left;
    product_match *match;
} search;

static void count_distinct_in(const qc_tensor *output, float *seen, int *count) {
    const qc_format *format = qc_format_find(output->type);
    for (int64_t row = 0; output->data && row < output->rows; row++)
        for (int64_t col = 0; col < output->cols && *count < LEAST_DISTINCT_OUTPUTS; col++) {
            seen[*count] = fabsf(qc_decode(format, qc_load(output, format, row, col)));
            int first = 0;
            while (first < *count && seen[first] != seen[*count])
                first++;
            *count += first == *count && seen[first] > 0 && isfinite(seen[first]);
        }
}

int count_distinct_outputs(const qc_call *given) {
    float seen[LEAST_DISTINCT_OUTPUTS];
    int count = 0;
    product_parts parts = list_parts(given);
    for (size_t i = 0; i < parts.count; i++)
        count_distinct_in(product_output(&parts.items[i].call), seen, &count);
    if (given->out_scale)
        count_distinct_in(given->out_scale, seen, &count);
    free(parts.items);
    return count;
}

static void record(product_match *match, qc_arithmetic order) {
    if (!match->found)
        match->arithmetic = order;
    else if (match->alternative_count < MOST_ALTERNATIVES)
        match->alternatives[match->alternative_count++] = order;
    match->found = true;
}

static void record_endings(search *s, const qc_arithmetic *summation, ending_set endings) {
    const qc_call *call = &s->facts.parts.items[0].call;
    bool lists_all = !s->match->found;
    for (int i = 0, recorded = 0; i < s->facts.ending_count; i++) {
        const qc_arithmetic *ending = &s->facts.endings[i];
        /* With nothing to add, `fused` only decides the sign of a zero, and is not worth telling of. */
        bool is_news = lists_all && (!ending->fused || call->in_bias || call->in_residual);
        if (endings >> i & 1 && (!recorded++ || is_news))
            record(s->match, with_ending(*summation, ending));
    }
}

static bool is_over(const search *s) {
    if (s->refutations >= MOST_REFUTATIONS)
        return true;
    return s->match->found && (s->facts.find_misfit || s->match->alternative_count == MOST_ALTERNATIVES ||
                               s->products_left < count_part_products(&s->facts.parts));
}

static bool follow_up(search *s, const qc_arithmetic *summation, qc_error *error) {
    /* There may be new witnesses since the batch began. */
    ending_set endings = ask_witnesses(&s->facts, summation);
    if (!endings)
        return true;
    s->products_left -= s->match->found ? count_part_products(&s->facts.parts) : 0;
    if (!confirm_summation(&s->facts, summation, &endings, error))
        return false;
    s->refutations += !endings;
    record_endings(s, summation, endings);
    return true;
}

/* Candidates are followed up in the list's order, so the answer does not depend on the threads. */
static bool try_summations(search *s, const qc_call *given, named_keys named, k_division division,
                           qc_error *error) {
    orders list = list_summations(given, s->longest_k, named, division);
    bool done = true;
    bool promising[LARGEST_BATCH];
    for (int64_t first = 0, batch = 8; done && !is_over(s) && first < (int64_t)list.count; first += batch) {
        batch = min_i64(min_i64(2 * batch, LARGEST_BATCH), (int64_t)list.count - first);
#pragma omp parallel for schedule(dynamic)
        for (int64_t i = 0; i < batch; i++)
            promising[i] = ask_witnesses(&s->facts, &list.items[first + i]) != 0;
        for (int64_t i = 0; done && !is_over(s) && i < batch; i++)
            done = !promising[i] || follow_up(s, &list.items[first + i], error);
    }
    free(list.items);
    return done;
}

/* Splitting K often changes only fp32 roundings, which a 16-bit output hides. */
static bool try_splits_of_match(search *s, const qc_call *given, named_keys named, qc_error *error) {
    qc_arithmetic found = s->match->arithmetic;
    qc_call narrowed = *given;
    narrowed.arithmetic = &found;
    named.model = named.scale_at = named.promote = named.chain_scale = true;
    return try_summations(s, &narrowed, named, K_SPLIT, error);
}

static bool gives_dots(const qc_call *given, const qc_arithmetic *order, float *scratch) {
    qc_tensor output = *given->out_d;
    output.data = scratch;
    qc_call call = *given;
    call.arithmetic = order;
    call.out_d = &output;
    bool gives = qc_dot(&call, NULL) == QC_OK;
    for (int64_t i = 0; gives && i < output.cols; i++) {
        float wanted = ((const float *)given->out_d->data)[i];
        gives = bits_of(wanted) == bits_of(scratch[i]) || (isnan(wanted) && isnan(scratch[i]));
    }
    return gives;
}

static bool search_dots(const qc_call *given, named_keys named, product_match *match, qc_error *error) {
    float *scratch = allocate_data(given->out_d->cols * (int64_t)sizeof *scratch, error);
    orders list = list_summations(given, given->in_a->cols, named, K_WHOLE);
    for (size_t i = 0; scratch && i < list.count; i++)
        if (gives_dots(given, &list.items[i], scratch))
            record(match, list.items[i]);
    bool done = scratch != NULL;
    free(list.items);
    free(scratch);
    return done;
}

bool search_product(const qc_call *given, named_keys named, k_division division, misfit_finder find_misfit,
                    product_match *match, qc_error *error) {
    *match = (product_match){0};
    if (!product_output(given)->data || (given->out_scale && !given->out_scale->data))
        return true;
    if (given->in_c)
        return division != K_WHOLE || search_dots(given, named, match, error);
    search s = {gather_evidence(given, named, find_misfit), .products_left = ALTERNATIVE_PRODUCTS, .match = match};
    for (size_t i = 0; i < s.facts.parts.count; i++)
        s.longest_k = max_i64(s.longest_k, s.facts.parts.items[i].call.in_a->cols);
    bool done = s.facts.parts.count == 0 || try_summations(&s, given, named, division, error);
    if (done && match->found && division == K_WHOLE && match->alternative_count == 0 && !is_over(&s))
        done = try_splits_of_match(&s, given, named, error);
    free(s.facts.parts.items);
    return done;
}
