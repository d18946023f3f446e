/* Settling a product's arithmetic before it runs. Keys that the case names bind, and the rest are written into it.
 */
#include "product/product.h"

/* The CPU code can be any accumulator, and is this one unless the case says otherwise. */
#define DEFAULT_MODEL "hopper"

/* A declaration may leave L, F and P to its model, where the case spells them out. */
static test_case spelled_like(const test_case *asked, const test_case *declared) {
    test_case spelled = *declared;
    const qc_arithmetic *wanted = &product_of(asked)->arithmetic;
    qc_arithmetic *offered = &edit_product(&spelled)->arithmetic;
    qc_fused_block block = resolve_block(declared, &product_of(declared)->arithmetic);
    if (wanted->block_length && !offered->block_length)
        offered->block_length = block.length;
    if (wanted->fraction_bits && !offered->fraction_bits)
        offered->fraction_bits = block.fraction_bits;
    if (wanted->result_bits && !offered->result_bits)
        offered->result_bits = block.result_bits;
    return spelled;
}

static qc_status find_contradiction(const test_case *asked, const test_case *declared, qc_error *error) {
    if (declared->backend_needs_zero_padding && asked->padding == PADDING_ANY && case_has(asked, "padding")) {
        set_error(error, "the case asks for padding=any, and the backend needs zeros");
        return QC_UNSUPPORTED;
    }
    test_case spelled = spelled_like(asked, declared);
    qc_status status = QC_OK;
    for (key_walk w = {asked->op}; status == QC_OK && next_key(&w);) {
        if (!w.key->is_arithmetic || !(asked->given & w.bit))
            continue;
        char *wanted = case_value(asked, w.key->name);
        char *offered = case_value(&spelled, w.key->name);
        if (!same(wanted, offered)) {
            set_error(error, "the case asks for %s=%s, and the backend's is %s", w.key->name, wanted,
                      *offered ? offered : "unknown");
            status = QC_UNSUPPORTED;
        }
        free(wanted);
        free(offered);
    }
    return status;
}

static key_set spell_keys(const test_case *c, key_set left_out, text *shown) {
    test_case blank = *c;
    edit_product(&blank)->arithmetic = (qc_arithmetic){0};
    key_set named = 0;
    for (key_walk w = {c->op}; next_key(&w);) {
        const key *k = w.key;
        if (!k->is_arithmetic || w.bit & left_out || (k->applies && !k->applies(c)))
            continue;
        char *value = case_value(c, k->name);
        char *nothing = case_value(&blank, k->name);
        if (!same(value, nothing) || k->applies || (same(k->name, "promote") && product_of(c)->arithmetic.model)) {
            named |= w.bit;
            text_printf(shown, "%s%s=%s", shown->length ? "," : "", k->name, value);
        }
        free(value);
        free(nothing);
    }
    return named;
}

key_set spell_arithmetic(const test_case *c, text *shown) {
    return spell_keys(c, 0, shown);
}

/* The defaults of these keys belong to a model. Without one they say nothing, and must not bind a search. */
static key_set idle_defaults(const test_case *asked, const test_case *declared) {
    const qc_arithmetic *before = &product_of(asked)->arithmetic;
    const qc_arithmetic *after = &product_of(declared)->arithmetic;
    key_set idle = (before->promote == after->promote ? find_key(asked->op, "promote").bit : 0) |
                   (before->scale_at == after->scale_at ? find_key(asked->op, "scale_at").bit : 0);
    return after->model ? 0 : idle & ~asked->given;
}

static bool check_declared(test_case *declared, qc_error *error) {
    qc_arithmetic *order = &edit_product(declared)->arithmetic;
    const qc_model *model = qc_model_find(order->model);
    order->size = sizeof *order;
    order->fused = order->fused != 0;
    order->approximate = order->approximate != 0;
    order->unexplained = order->unexplained != 0;
    order->narrow_partials = order->narrow_partials != 0;
    operands set;
    if (!describe_operands(declared, &set, error) || !check_operands(declared, &set, error))
        return FAIL_WITHIN(error, "the backend's declaration is not valid");
    order->model = model ? model->name : NULL;
    return true;
}

static qc_status ask_backend(const backend *b, const qc_call *call, test_case *c, qc_result *result,
                             qc_error *error) {
    test_case declared = *c;
    qc_declaration declaration = {sizeof declaration, &edit_product(&declared)->arithmetic};
    enter_backend(b);
    qc_status status = b->api.declare(b->state, call, &declaration, error);
    leave_backend(b);
    if (status != QC_OK)
        return status;
    if (!check_declared(&declared, error))
        return QC_FAILED;
    declaration.kernel[sizeof declaration.kernel - 1] = '\0';
    if (*declaration.kernel)
        result->kernel = must_copy(declaration.kernel);
    result->emulated = declaration.emulated != 0;
    declared.backend_needs_zero_padding = declaration.needs_zero_padding != 0;
    status = find_contradiction(c, &declared, error);
    *c = declared;
    return status;
}

qc_status take_declaration(const backend *b, const qc_call *call, test_case *c, qc_result *result,
                           qc_error *error) {
    qc_arithmetic *order = &edit_product(c)->arithmetic;
    test_case asked = *c;
    bool built_in = b && b->built_in;
    if (b && b->api.call_size <= offsetof(qc_call, in_scale_d) && is_serving_form(c)) {
        set_error(error, "this form of GEMM is newer than the header that the backend was built with");
        return QC_UNSUPPORTED;
    }
    qc_status status = QC_OK;
    if (b && b->api.declare)
        status = ask_backend(b, call, c, result, error);
    else if (built_in && !order->model)
        status = case_set(c, "model", DEFAULT_MODEL, error) && case_finish(c, error) ? QC_OK : QC_UNSUPPORTED;
    else if (!built_in && !case_has(c, "activation"))
        order->approximate = has_activation(c);
    if (status != QC_OK)
        return status;
    text shown = {0};
    key_set named = spell_keys(c, idle_defaults(&asked, c), &shown);
    replace_string(&result->arithmetic, must_copy(shown.length ? shown.chars : "unknown"));
    text_free(&shown);
    /* So that a saved vector file is judged as this run was. */
    c->given |= b ? named : 0;
    return QC_OK;
}
