#include "trial/declare.h"

#include "cases/keys.h"
#include "ops/product.h"

/* The CPU code can be any accumulator, and is this one unless the case says otherwise. */
#define DEFAULT_MODEL "hopper"

static bool is_models_own(const test_case *c, const key *k) {
    const qc_model *model = qc_model_find(c->arithmetic.model);
    bool narrow = qc_format_bits(qc_format_find(c->a)) <= 8 && c->arithmetic.scale_at != QC_SCALE_INPUTS;
    if (!model)
        return false;
    const qc_fused_block *block = narrow ? &model->narrow : &model->wide;
    return (same(k->name, "L") && c->arithmetic.block_length == block->length) ||
           (same(k->name, "F") && c->arithmetic.fraction_bits == block->fraction_bits) ||
           (same(k->name, "P") && c->arithmetic.result_bits == block->result_bits);
}

static qc_status find_contradiction(const test_case *asked, const test_case *declared, qc_error *error) {
    qc_status status = QC_OK;
    for (size_t i = 0; key_at(i) && status == QC_OK; i++) {
        const key *k = key_at(i);
        if (!k->is_arithmetic || !case_has(asked, k->name))
            continue;
        char *wanted = case_value(asked, k->name);
        char *offered = case_value(declared, k->name);
        if (!same(wanted, offered) && !(same(offered, "0") && is_models_own(asked, k))) {
            set_error(error, "the case asks for %s=%s, and the backend's is %s", k->name, wanted,
                      *offered ? offered : "unknown");
            status = QC_UNSUPPORTED;
        }
        free(wanted);
        free(offered);
    }
    return status;
}

/* Names the keys that say something, so that a saved vector file is judged as this run was. */
static void record_keys(test_case *c, json_t *result) {
    test_case blank = *c;
    blank.arithmetic = (qc_arithmetic){0};
    text shown = {0};
    for (size_t i = 0; key_at(i); i++) {
        const key *k = key_at(i);
        if (!k->is_arithmetic || !op_has_key(c->op, k->name) || (k->applies && !k->applies(c)))
            continue;
        char *value = case_value(c, k->name);
        char *nothing = case_value(&blank, k->name);
        if (!same(value, nothing) || k->applies || (same(k->name, "promote") && c->arithmetic.model)) {
            c->given |= key_bit(k);
            text_printf(&shown, "%s%s=%s", shown.length ? "," : "", k->name, value);
        }
        free(value);
        free(nothing);
    }
    put_string(result, "arithmetic", shown.length ? shown.chars : "unknown");
    text_free(&shown);
}

static bool check_declared(test_case *declared, qc_error *error) {
    qc_arithmetic *order = &declared->arithmetic;
    const qc_model *model = qc_model_find(order->model);
    order->size = sizeof *order;
    order->fused = order->fused != 0;
    order->approximate = order->approximate != 0;
    order->unexplained = order->unexplained != 0;
    operands set;
    if (!describe_operands(declared, &set, error) || !check_operands(declared, &set, error))
        return FAIL_WITHIN(error, "the backend's declaration is not valid");
    order->model = model ? model->name : NULL;
    return true;
}

static qc_status ask_backend(const backend *b, const qc_call *call, test_case *c, json_t *result, qc_error *error) {
    test_case declared = *c;
    qc_declaration declaration = {sizeof declaration, &declared.arithmetic};
    qc_status status = b->api.declare(b->state, call, &declaration, error);
    if (status != QC_OK)
        return status;
    if (!check_declared(&declared, error))
        return QC_FAILED;
    declaration.kernel[sizeof declaration.kernel - 1] = '\0';
    if (*declaration.kernel)
        put_string(result, "kernel", declaration.kernel);
    if (declaration.emulated)
        json_object_set_new(result, "emulated", json_true());
    status = find_contradiction(c, &declared, error);
    *c = declared;
    return status;
}

qc_status take_declaration(const backend *b, const qc_call *call, test_case *c, json_t *result, qc_error *error) {
    qc_status status = QC_OK;
    if (b->api.declare)
        status = ask_backend(b, call, c, result, error);
    else if (b->built_in && !c->arithmetic.model)
        status = case_set(c, "model", DEFAULT_MODEL, error) && case_finish(c, error) ? QC_OK : QC_UNSUPPORTED;
    else if (!b->built_in && !case_has(c, "activation"))
        c->arithmetic.approximate = has_activation(c);
    if (status == QC_OK && c->op == &dot_op && !c->arithmetic.model) {
        set_error(error, "a dot tests an accumulator, and neither the case nor the backend names a model");
        status = QC_UNSUPPORTED;
    }
    if (status == QC_OK)
        record_keys(c, result);
    return status;
}
