#include "product/findings.h"

#include <stdio.h>

#define AGREEING_INPUTS "`run` and `export --inputs-only` add inputs that need no keys"

named_keys keys_named_in(const test_case *c) {
    bool all = order_is_known(c);
    return (named_keys){.model = product_of(c)->arithmetic.model != NULL,
                        .scale_at = all || case_has(c, "scale_at"),
                        .promote = all || case_has(c, "promote"),
                        .split = all || case_has(c, "split"),
                        .lanes = all || case_has(c, "lanes"),
                        .reduce = all || case_has(c, "reduce"),
                        .chain_scale = all || case_has(c, "chain_scale"),
                        .partials = all || case_has(c, "partials"),
                        .alpha = all || case_has(c, "alpha"),
                        .addends = all || case_has(c, "addends"),
                        .fused = all || case_has(c, "fused")};
}

bool may_have_narrow_partials(const test_case *c) {
    return !keys_named_in(c).partials && case_takes(c, "out") && !has_integer_factors(c) &&
           qc_format_bits(qc_format_find(c->out)) == 16;
}

test_case pinned_case(const test_case *c, const qc_arithmetic *order) {
    test_case pinned = *c;
    edit_product(&pinned)->arithmetic = *order;
    case_mark(&pinned, "order", false);
    text unread = {0};
    pinned.given |= spell_arithmetic(&pinned, &unread);
    text_free(&unread);
    return pinned;
}

void report_match(const test_case *c, const product_match *match, qc_result *result) {
    test_case pinned = pinned_case(c, &match->arithmetic);
    replace_string(&result->identified, case_id(&pinned));
    strings_free(&result->alternatives);
    for (size_t i = 0; i < match->alternative_count; i++) {
        text keys = {0};
        pinned = pinned_case(c, &match->alternatives[i]);
        spell_arithmetic(&pinned, &keys);
        strings_take(&result->alternatives, text_release(&keys));
    }
}

bool report_impossible(const operands *got, const inspection *seen, qc_result *result) {
    qc_wrong_output output = {
        .mismatches = seen->impossible, .elements = count_compared(got), .bounded = 1, .shown = seen->stray_count};
    snprintf(output.name, sizeof output.name, "%s", find_operand(got, "out.d") ? "out.d" : "out.q and out.scale");
    for (int i = 0; i < seen->stray_count; i++) {
        const stray_output *stray = &seen->strays[i];
        qc_mismatch *shown = &output.first[i];
        *shown = (qc_mismatch){stray->row, stray->col};
        snprintf(shown->want, sizeof shown->want, "%s to %s%s", show_number(stray->allowed.low, 9).chars,
                 show_number(stray->allowed.high, 9).chars, stray->is_scale ? " in out.scale" : "");
        show_code(shown->got, sizeof shown->got, stray->format, stray->code);
    }
    add_wrong_output(result, &output);
    return seen->impossible > 0;
}

static void explain_doubt(const test_case *c, const product_finding *found, text *reason) {
    if (!found->seen.can_fail) {
        text_add(reason, "every right output is zero or not finite, so a wrong kernel could give them too; other "
                         "inputs would settle it");
        return;
    }
    if (order_is_known(c))
        text_add(reason, "the activation is approximate");
    else if (found->distinct_outputs < LEAST_DISTINCT_OUTPUTS)
        text_printf(reason, "fewer than %d distinct outputs cannot identify an arithmetic", LEAST_DISTINCT_OUTPUTS);
    else
        text_add(reason, "no known arithmetic gives these bits");
    if (found->seen.legitimate_share >= LOOSEST_BOUND)
        text_printf(reason, ", and the bound that holds them is %s%% of the outputs' RMS",
                    show_number(100 * found->seen.legitimate_share, 3).chars);
    else
        text_printf(reason, ", and %" PRId64 " outputs lie beyond the bound that earns a pass",
                    found->seen.doubtful);
    if (order_is_known(c)) {
        text_add(reason, "; activation=exact, or inputs with larger outputs, would settle it");
        return;
    }
    text_printf(reason, "; naming the kernel's model and order would settle it%s, and " AGREEING_INPUTS,
                may_have_narrow_partials(c)
                    ? ", as would partials=out if split-K's sums are held in the output's type"
                    : "");
}

void report_bound(const judgement *j, const product_finding *found) {
    j->result->judged = QC_JUDGED_BOUNDED;
    if (report_impossible(j->got, &found->seen, j->result))
        return;
    if (earns_pass(&found->seen)) {
        j->result->bound_share = found->seen.largest_share;
        return;
    }
    text reason = {0};
    explain_doubt(j->c, found, &reason);
    j->result->bound_share = found->seen.legitimate_share;
    give_verdict(j->result, INCONCLUSIVE, text_chars(&reason));
    text_free(&reason);
}
