/* The agreeing inputs of a case: making them, and the cases that a kernel of unknown order must pass as well. */
#include <math.h>

#include "bound/sum_error.h"
#include "inputs/agreeing.h"
#include "inputs/pattern.h"
#include "inputs/random.h"
#include "product/centring.h"
#include "product/findings.h"
#include "product/groups.h"

/* An activation's result is good for no more than a bf16 holds. */
#define ACTIVATED_BITS 8

/* The case's own call stands in, since the outputs have no memory yet and the reference would refuse them. */
static int exact_sum_bits(const test_case *c) {
    operands set = {0};
    describe_operands(c, &set, &(qc_error){0});
    set = with_stand_in_data(c, &set);
    qc_call call = bind_call(c, &set);
    accumulator_limits limits = legitimate_limits(&call, keys_named_in(c));
    return exact_bits(&limits);
}

static agreement plan_agreement(const qc_call *call, int sum_bits) {
    int bits = call->out_d ? qc_format_find(call->out_d->type)->mantissa_bits + 1 : ACTIVATED_BITS;
    return (agreement){call, sum_bits, is_activated(call) ? (int)min_i64(bits, ACTIVATED_BITS) : bits,
                       call->arithmetic->narrow_partials != 0};
}

void paint_agreeing(const test_case *c, const qc_call *call, uint32_t seed) {
    const agreeing_kind *kind = pattern_find(c->pattern)->agreeing;
    agreement plan = plan_agreement(call, exact_sum_bits(c));
    /* A kind that has nothing to test in this case would leave zeros, which any kernel could pass. */
    kind = kind->count_rounds(&plan) ? kind : &agreeing_signs;
    int64_t rounds = kind->count_rounds(&plan);
    if (rounds == 0)
        return;
    plan.seed = seed;
    plan.round = (int64_t)(c->recipe.seed % (uint64_t)rounds);
    kind->paint(&plan);
}

bool has_agreeing_inputs(const judgement *j) {
    if (!pattern_find(j->c->pattern)->agreeing)
        return false;
    qc_call call = bind_call(j->c, j->got);
    if (!suits_agreeing_inputs(&call) || j->inputs_are_generated)
        return suits_agreeing_inputs(&call);
    operands own = {0};
    bool equal = make_case_inputs(j->c, (input_reader){0}, &own, &(qc_error){0}) && own.count == j->got->count;
    for (size_t i = 0; equal && i < own.count; i++)
        equal = own.items[i].is_output || parallel_equal(own.items[i].tensor.data, j->got->items[i].tensor.data,
                                                         operand_bytes(&own.items[i]));
    free_operands(&own, false);
    return equal;
}

/* Random sizes depend on the pattern and the seed, and the further cases must keep them. */
static bool pin_group_sizes(test_case *c, const test_case *from, qc_error *error) {
    static const char *const keys[] = {"group_m", "group_n", "group_k"};
    bool pinned = true;
    for (int axis = 0;
         pinned && case_has(from, keys[0]) + case_has(from, keys[1]) + case_has(from, keys[2]) && axis < 3;
         axis++) {
        text list = {0};
        for (int64_t i = 0; groups_of(from)->lists[axis].random && i < groups_of(from)->count; i++)
            text_printf(&list, "%s%" PRId32, i ? "/" : "", groups_of(from)->sizes[i][axis]);
        pinned = !list.length || case_set(c, keys[axis], text_chars(&list), error);
        text_free(&list);
    }
    return pinned;
}

static bool become_agreeing(test_case *c, const test_case *from, const pattern *p, int64_t round, qc_error *error) {
    char *seed = format_string("%" PRIu64, from->recipe.seed + (uint64_t)round);
    bool set = pin_group_sizes(c, from, error) && case_set(c, "pattern", p->name, error) &&
               (round == 0 || case_set(c, "seed", seed, error)) && case_finish(c, error);
    free(seed);
    return set;
}

/* Consecutive seeds go through every round of every group. */
static int64_t count_rounds(const qc_call *whole, int sum_bits, const agreeing_kind *kind) {
    product_parts parts = list_parts(whole);
    int64_t rounds = 0;
    for (size_t i = 0; i < parts.count; i++) {
        agreement plan = plan_agreement(&parts.items[i].call, sum_bits);
        rounds = max_i64(rounds, kind->count_rounds(&plan));
    }
    free(parts.items);
    return rounds;
}

static const pattern *find_round(const test_case *c, const qc_call *call, int64_t *index) {
    int sum_bits = exact_sum_bits(c);
    for (size_t i = 0; pattern_at(i); i++) {
        int64_t rounds = pattern_at(i)->agreeing ? count_rounds(call, sum_bits, pattern_at(i)->agreeing) : 0;
        if (*index < rounds)
            return pattern_at(i);
        *index -= rounds;
    }
    return NULL;
}

/* Only the list of groups is read, and the cheapest pattern gives it. */
static bool describe_with_groups(const test_case *c, operands *set, qc_error *error) {
    if (!describe_operands(c, set, error))
        return false;
    test_case sparse = *c;
    return !input_with(set, ROLE_SIZES) || (become_agreeing(&sparse, c, pattern_find("agree-width"), 0, error) &&
                                            make_case_inputs(&sparse, (input_reader){0}, set, error));
}

/* A sum of integers needs no such inputs. Experts that share A's one scale cannot each have their own. */
static bool can_agree(const qc_call *call) {
    bool shares_scale = (call->in_counts || call->in_row_groups) && call->in_scale_a &&
                        qc_gemm_side_recipe(call->recipe, call->gemm->scaling, 0).block_rows == QC_WHOLE_AXIS;
    return !sums_integers(call) && !shares_scale && suits_agreeing_inputs(call);
}

/* True if every round ran and passed. One that is unsupported leaves the result as it is. */
static bool pass_rounds(const test_case *asked, const test_case *declared, const qc_call *call, case_runner runner,
                        qc_result *result, double *largest_share) {
    bool all_ran = true;
    for (int64_t index = 0;; index++) {
        int64_t round = index;
        const pattern *p = find_round(declared, call, &round);
        if (!p)
            return all_ran;
        test_case next = *asked;
        qc_error error;
        if (!accept_step(result, become_agreeing(&next, declared, p, round, &error), &error))
            return false;
        qc_result further = runner.run(&next, runner.context);
        if (further.verdict != PASS && further.verdict != UNSUPPORTED) {
            inherit_verdict(result, &further);
            return false;
        }
        all_ran &= further.verdict == PASS;
        result->agreeing_inputs += further.verdict == PASS;
        *largest_share = fmax(*largest_share, further.bound_share);
        free_result(&further);
    }
}

static void settle(qc_result *result, double share) {
    strings_take(&result->notes, format_string("its own inputs could not decide: %s", result->reason));
    replace_string(&result->reason, NULL);
    result->verdict = PASS;
    result->bound_share = share;
}

void follow_up_gemm(const test_case *asked, const test_case *declared, case_runner runner, qc_result *result) {
    if ((order_is_known(declared) && result->verdict != INCONCLUSIVE) || pattern_find(declared->pattern)->agreeing)
        return;
    operands set = {0};
    qc_error error;
    if (accept_step(result, describe_with_groups(declared, &set, &error), &error)) {
        qc_call call = bind_call(declared, &set);
        double share = 0;
        if (can_agree(&call) && pass_rounds(asked, declared, &call, runner, result, &share) &&
            result->verdict == INCONCLUSIVE && result->agreeing_inputs > 0)
            settle(result, share);
    }
    free_operands(&set, false);
}
