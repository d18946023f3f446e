#include "probe/probe.h"

#include "ops/op.h"

bool take_sample(trial *t, const worker *by, const test_case *c, const char *pattern, uint64_t seed,
                 json_t *finding) {
    test_case sampled = *c;
    sampled.pattern = pattern;
    sampled.recipe.seed = seed;
    qc_error error;
    bool taken = trial_begin(t, by, &sampled) && trial_make_inputs(t) &&
                 accept_status(t->result,
                               allocate_operands(&t->want, true, &error) && fork_outputs(&t->want, &t->got, &error)
                                   ? QC_OK
                                   : QC_FAILED,
                               &error) &&
                 trial_execute(t, poisons[0]);
    if (!taken)
        set_verdict(finding, verdict_of(t->result), get_string(t->result, "reason"));
    return taken;
}

void add_finding_note(json_t *finding, const char *start, const char *words) {
    char *note = format_string("%s%s", start, words);
    json_array_append_new(member_array(finding, "notes"), string_value(note));
    free(note);
}

void serve_probe(worker *w, const json_t *request) {
    json_t *finding = json_object();
    set_verdict(finding, PASS, NULL);
    test_case c;
    qc_error error;
    if (accept_status(finding, case_from_id(get_string(request, "case"), &c, &error) ? QC_OK : QC_UNSUPPORTED,
                      &error))
        (c.op == &cast_op   ? probe_cast
         : c.op == &gemm_op ? probe_accumulator
                            : probe_rule)(w, &c, (uint64_t)get_integer(request, "seed"), finding);
    send_message(finding);
}
