#include "bound/unnamed.h"

/* Up to here the bound is quicker than a search of the splits, and can spare it. Above, it is the other way round.
 */
#define BOUND_FIRST_PRODUCTS 0x1p30

static bool is_settled(const product_finding *found) {
    return found->identified || found->match.found;
}

/* SwiGLU's outputs come in blocks, so the search cannot compare their bits. */
static bool gives_swiglu_bits(const qc_call *given, const qc_arithmetic *order, bool *gives, qc_error *error) {
    qc_tensor q = *given->out_q;
    qc_tensor scale = *given->out_scale;
    q.data = allocate_data(q.rows * q.stride, error);
    scale.data = q.data ? allocate_data(scale.rows * scale.stride, error) : NULL;
    qc_call call = *given;
    call.arithmetic = order;
    call.out_q = &q;
    call.out_scale = &scale;
    bool done = scale.data && qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
    *gives = done && parallel_equal(q.data, given->out_q->data, q.rows * q.stride) &&
             parallel_equal(scale.data, given->out_scale->data, scale.rows * scale.stride);
    free(q.data);
    free(scale.data);
    return done;
}

static bool search_under_activation(const qc_call *given, named_keys named, k_division division,
                                    product_finding *found, qc_error *error) {
    product_match match;
    if (!search_product(given, named, division, find_activation_misfit, &match, error))
        return false;
    if (!match.found)
        return true;
    qc_arithmetic endings[MOST_ENDINGS];
    int count = given->out_d ? 0 : list_endings(given, named, endings);
    for (int i = 0; i < count && !found->identified; i++) {
        found->match = (product_match){.arithmetic = with_ending(match.arithmetic, &endings[i])};
        if (!gives_swiglu_bits(given, &found->match.arithmetic, &found->identified, error))
            return false;
        found->match.found = found->identified;
    }
    if (found->identified)
        return true;
    qc_call known = *given;
    known.arithmetic = &match.arithmetic;
    inspection seen;
    if (!inspect_outputs(&known, named, SUMS_KNOWN, &seen, error))
        return false;
    if (earns_pass(&seen)) {
        found->match = match;
        found->seen = seen;
    }
    return true;
}

static bool search(const qc_call *given, named_keys named, k_division division, product_finding *found,
                   qc_error *error) {
    if (is_settled(found) || found->distinct_outputs < LEAST_DISTINCT_OUTPUTS)
        return true;
    if (given->out_d && !search_product(given, named, division, NULL, &found->match, error))
        return false;
    found->identified = found->match.found;
    bool has_activation = !given->out_d || given->gemm->epilogue == QC_EPILOGUE_BIAS_GELU;
    return is_settled(found) || !has_activation || search_under_activation(given, named, division, found, error);
}

/* Weights that are widened with their scales are rounded, and those that are not stay exact. Either is right. */
static bool bound(const qc_call *given, named_keys named, inspection *seen, qc_error *error) {
    if (!inspect_outputs(given, named, SUMS_BOUNDED, seen, error))
        return false;
    if (earns_pass(seen) || named.scale_at || !qc_scaling_traits_of(given->gemm->scaling)->widens_b)
        return true;
    qc_arithmetic order = *given->arithmetic;
    order.scale_at = order.scale_at == QC_SCALE_INPUTS ? QC_SCALE_CHAINS : QC_SCALE_INPUTS;
    order.promote = qc_gemm_side_recipe(given->recipe, given->gemm->scaling, 1).block_cols;
    qc_call other = *given;
    other.arithmetic = &order;
    inspection second;
    if (!inspect_outputs(&other, named, SUMS_BOUNDED, &second, error))
        return false;
    *seen = earns_pass(&second) || second.impossible < seen->impossible ? second : *seen;
    return true;
}

bool examine_unnamed(const qc_call *given, named_keys named, product_finding *found, qc_error *error) {
    *found = (product_finding){.distinct_outputs = count_distinct_outputs(given)};
    product_parts parts = list_parts(given);
    bool bounds_first = count_part_products(&parts) <= BOUND_FIRST_PRODUCTS;
    free(parts.items);
    if (!search(given, named, K_WHOLE, found, error) ||
        (!bounds_first && !search(given, named, K_SPLIT, found, error)))
        return false;
    if (is_settled(found))
        return true;
    if (!bound(given, named, &found->seen, error))
        return false;
    bool is_coarse = found->seen.exceeds_bound && !given->arithmetic->narrow_partials;
    return !bounds_first || found->seen.impossible > 0 ||
           search(given, named, is_coarse ? K_SPLIT_COARSE : K_SPLIT, found, error);
}
