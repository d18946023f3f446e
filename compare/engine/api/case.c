/* The public functions on a case and its tensors. A change is made on a new case, which replaces the old on
 * success. */
#include "api/entry.h"
#include "cases/op.h"
#include "cases/stored_forms.h"
#include "explain/explain.h"
#include "identify/identify.h"
#include "inputs/pattern.h"
#include "judge/judge.h"
#include "trial/trial.h"

struct qc_case {
    vector v;
    char *id;
    qc_options options;
    qc_array arrays[MAX_OPERANDS];
};

/* Takes the vector, and returns `succeeded`. */
static bool publish(request *r, vector *v, bool succeeded) {
    if (!succeeded) {
        vector_free(v);
        return false;
    }
    r->made = must_allocate(1, sizeof *r->made);
    *r->made = (qc_case){*v, case_id(&v->c), r->options};
    show_operands(&r->made->v.set, r->made->arrays);
    return true;
}

static bool open_case(request *r, qc_error *error) {
    vector v = {0};
    if (r->count == 0)
        return publish(r, &v, case_from_id(r->id, &v.c, error) && describe_operands(&v.c, &v.set, error));
    tensor_list given;
    bool bound = list_arrays(r, &given, error) && bind_tensors(r->id, &given, OUTPUTS_OPTIONAL, &v, error);
    free_list(&given);
    return publish(r, &v, bound);
}

qc_status qc_case_open(const char *id, const qc_array *arrays, size_t count, const qc_options *options,
                       qc_case **opened, qc_error *error) {
    request r = {.id = id, .arrays = arrays, .count = count};
    qc_status status = serve(&r, options, id && opened && (arrays || !count), open_case, error);
    if (opened)
        *opened = status == QC_OK ? r.made : NULL;
    return status;
}

void qc_case_close(qc_case *c) {
    if (!c)
        return;
    vector_free(&c->v);
    free(c->id);
    free(c);
}

const char *qc_case_id(const qc_case *c) {
    return c ? c->id : NULL;
}

const qc_array *qc_case_array(const qc_case *c, size_t index) {
    return c && index < c->v.set.count ? &c->arrays[index] : NULL;
}

static const qc_options *options_of(const qc_case *c) {
    return c && c->options.size ? &c->options : NULL;
}

static bool read_given(request *r, qc_error *error) {
    tensor_list given;
    bool read = list_arrays(r, &given, error);
    const operand *wanted = read ? find_operand(&r->of->v.set, given.items->name) : NULL;
    operand item = wanted ? *wanted : (operand){0};
    item.tensor.data = NULL;
    read = read && (wanted || FAIL(error, "this case has no tensor '%.100s'", given.items->name)) &&
           check_form(given.items, &item, error) && read_form(&given, given.items, &item, error);
    if (read && operand_bytes(&item) > 0)
        memmove(r->bytes, item.tensor.data, (size_t)operand_bytes(&item));
    if (!item.borrowed)
        free(item.tensor.data);
    free_list(&given);
    return read;
}

qc_status qc_read_array(const qc_case *c, const qc_array *given, void *to, qc_error *error) {
    request r = {.of = c, .arrays = given, .count = 1, .bytes = to};
    return serve(&r, options_of(c), c && given && to, read_given, error);
}

qc_status qc_case_call(qc_case *c, qc_call *call, qc_error *error) {
    if (!c || !call)
        return refuse_null(error);
    *call = bind_call(&c->v.c, &c->v.set);
    return QC_OK;
}

static qc_status change_case(qc_case *c, request_handler handle, qc_error *error) {
    request r = {.of = c};
    qc_status status = serve(&r, options_of(c), c != NULL, handle, error);
    if (status != QC_OK)
        return status;
    /* What the new case shares with the old changes its owner. */
    for (size_t i = 0; i < c->v.set.count; i++) {
        operand *old = &c->v.set.items[i];
        if (old->tensor.data == r.made->v.set.items[i].tensor.data) {
            r.made->v.set.items[i].borrowed = old->borrowed;
            old->borrowed = true;
        }
    }
    qc_case replaced = *c;
    *c = *r.made;
    *r.made = replaced;
    show_operands(&c->v.set, c->arrays);
    qc_case_close(r.made);
    return QC_OK;
}

static bool make_inputs(request *r, qc_error *error) {
    vector v = {r->of->v.c};
    if (case_chunks(&v.c) > 1)
        return FAIL(error, "an exhaustive pattern is made by parts; add chunk=N");
    return publish(r, &v, make_case_inputs(&v.c, (input_reader){0}, &v.set, error));
}

qc_status qc_make_inputs(qc_case *c, qc_error *error) {
    return change_case(c, make_inputs, error);
}

static bool has_inputs(const qc_case *c, qc_error *error) {
    return main_input(&c->v.c, &c->v.set)->tensor.data || FAIL(error, "the case has no inputs yet");
}

static bool make_outputs(request *r, qc_error *error) {
    if (!has_inputs(r->of, error))
        return false;
    vector v = {r->of->v.c};
    bool made = fork_outputs(&r->of->v.set, &v.set, error);
    for (size_t i = 0; i < v.set.count; i++)
        v.set.items[i].borrowed = !v.set.items[i].is_output;
    oracle quickest = quickest_oracle(&v.set);
    qc_call call = bind_call(&v.c, &v.set);
    backend own = {.api = {QC_BACKEND_SIZES}, .built_in = &quickest};
    qc_result declared = blank_result();
    made = made && (!v.c.op->declare || v.c.op->declare(&own, &call, &v.c, &declared, error) == QC_OK) &&
           consult_oracle(quickest, &v.c, &v.set, error);
    free_result(&declared);
    return publish(r, &v, made);
}

qc_status qc_make_outputs(qc_case *c, qc_error *error) {
    return change_case(c, make_outputs, error);
}

static bool judge_case(request *r, bool explains, qc_error *error) {
    const operands *set = &r->of->v.set;
    bool has_output = false;
    for (size_t i = 0; i < set->count; i++)
        has_output |= set->items[i].is_output && set->items[i].tensor.data;
    if (!has_inputs(r->of, error) ||
        !(has_output || FAIL(error, "the case has no outputs, so there is nothing to judge")))
        return false;
    test_case c = r->of->v.c;
    qc_result found = blank_result();
    found.id = case_id(&c);
    bool judged = judge_stored_outputs(&c, set, NULL, &found, error);
    if (judged && explains && found.verdict == WRONG)
        explain_outputs(&c, set, LENIENT, &(observations){0}, true, &found);
    return hand_over(r, &found, judged);
}

static bool judge_alone(request *r, qc_error *error) {
    return judge_case(r, false, error);
}

static bool judge_and_explain(request *r, qc_error *error) {
    return judge_case(r, true, error);
}

qc_status qc_judge(const qc_case *c, qc_result **result, qc_error *error) {
    return serve_result(&(request){.of = c}, options_of(c), c != NULL, judge_alone, result, error);
}

qc_status qc_explain(const qc_case *c, qc_result **result, qc_error *error) {
    return serve_result(&(request){.of = c}, options_of(c), c != NULL, judge_and_explain, result, error);
}

static bool identify(request *r, qc_error *error) {
    tensor_list given;
    qc_result found = blank_result();
    bool searched = list_arrays(r, &given, error) && identify_outputs(r->id, &given, &found, error);
    free_list(&given);
    return hand_over(r, &found, searched);
}

qc_status qc_identify(const char *id, const qc_array *arrays, size_t count, const qc_options *options,
                      qc_result **result, qc_error *error) {
    return serve_result(&(request){.id = id, .arrays = arrays, .count = count}, options, id && arrays, identify,
                        result, error);
}
