#include "quantizer/weights.h"

#include "inputs/pattern.h"
#include "quantizer/formula.h"
#include "quantizer/quantizer.h"

#define NO_PACKING "none"

const char *packing_name(const op *o, size_t index) {
    (void)o;
    return index == 0 ? NO_PACKING : qc_packing_at(index - 1) ? qc_packing_at(index - 1)->name : NULL;
}

static bool parse_packing(const key_site *site, const char *value) {
    const char **name = site->field;
    bool parsed = name_kind.parse(site, value);
    *name = same(*name, NO_PACKING) ? NULL : *name;
    return parsed;
}

static void print_packing(const key_site *site, text *to) {
    const char *name = *(const char *const *)site->field;
    text_add(to, name ? name : NO_PACKING);
}

const key_kind packing_kind = {NULL, parse_packing, print_packing};

bool may_be_packed(const test_case *c) {
    return has_formula(c) && (same(c->recipe.element, "int4") || same(c->recipe.element, "uint4"));
}

#define ADD_PART(set, side, field, role, plan)                                                                     \
    ADD_OPERAND(set, side, field, role, (plan).field.type, (plan).field.rows, (plan).field.cols)

static void lay_out_scales(const test_case *c, operand *scales) {
    qc_formula formula;
    parse_formula_of(c, &formula);
    const qc_symbol *symbol = qc_formula_symbol(&formula, "out.scale");
    symbol = symbol ? symbol : qc_formula_symbol(&formula, "in.scale");
    qc_tensor x = qc_dense_tensor(qc_format_find(c->out), NULL, case_rows(c), case_cols(c));
    scales->is_laid_out = qc_takes_layout(symbol);
    if (scales->is_laid_out)
        scales->placement = qc_formula_placement(&formula, symbol, &c->recipe, &x);
}

bool describe_parts(const test_case *c, operands *set, qc_error *error) {
    if (has_formula(c) && !formula_only_quantizes(c))
        return FAIL(error, "dequantize takes a formula whose codes stand for in.x itself, and this one is fused");
    qc_recipe recipe = case_recipe(c);
    qc_decoding plan;
    if (qc_plan_decoding(&recipe, c->out, case_rows(c), case_cols(c), &plan, error) != QC_OK)
        return false;
    ADD_PART(set, in, q, ROLE_CODES, plan)->is_data = true;
    if (plan.zero_point.type)
        ADD_PART(set, in, zero_point, ROLE_ZERO_POINTS, plan);
    operand *scales = plan.scale.type ? ADD_PART(set, in, scale, ROLE_SCALES, plan) : NULL;
    if (scales && recipe.layout)
        lay_out_scales(c, scales);
    if (plan.global_scale.type)
        ADD_PART(set, in, global_scale, ROLE_GLOBAL_SCALE, plan);
    operand *x = ADD_PART(set, out, x, ROLE_VALUES, plan);
    x->is_data = true;
    if (recipe.packing && qc_packing_find(recipe.packing)->transposed_output)
        x->shape = (qc_shape){2, {plan.x.rows, plan.x.cols}};
    return true;
}

static bool quantize_by_formula(const test_case *c, const operands *set, qc_error *error) {
    test_case source = *c;
    source.op = op_find("quantize", error);
    source.given = 0;
    source.input = c->out;
    operands made = {0};
    bool quantized = describe_operands(&source, &made, error) && allocate_operands(&made, false, error) &&
                     allocate_operands(&made, true, error) && generate_for_formula(&source, &made, error);
    qc_call call = bind_call(&source, &made);
    quantized = quantized && qc_fast_run(&call, qc_best_isa(), error) == QC_OK;
    for (const operand *item = set->items; quantized && item < set->items + set->count; item++) {
        char *written = format_string("out%s", strchr(item->name, '.'));
        if (!item->is_output)
            copy_operand(&made, find_operand(&made, written) ? written : item->name, set, item->name);
        free(written);
    }
    free_operands(&made, false);
    free_operands(&made, true);
    return quantized;
}

/* Calibration may choose any codes and zero points, so those are random. The pattern gives the scales. */
static void generate_calibrated(const test_case *c, const operands *set) {
    const operand *scales = input_with(set, ROLE_SCALES);
    fill_codes(c, input_with(set, ROLE_CODES), true);
    fill_codes(c, input_with(set, ROLE_ZERO_POINTS), true);
    test_case of_scales = *c;
    of_scales.recipe.element = "int4";
    of_scales.recipe.block_cols = 2;
    fill_values(&of_scales, &scales->tensor);
}

bool generate_parts(const test_case *c, const operands *set, qc_error *error) {
    if (!has_formula(c)) {
        generate_calibrated(c, set);
        return true;
    }
    if (!same(c->pattern, "bits"))
        return quantize_by_formula(c, set, error);
    /* Any code under any scale, which no quantizer would give. */
    for (const operand *item = set->items; item < set->items + set->count; item++)
        if (!item->is_output)
            fill_codes(c, item, true);
    return true;
}

/* The rows and columns of a stored matrix, as they were before any transposing. */
static qc_extent sides_of(const stored_tensor *tensor, bool transposed) {
    qc_shape shape = stored_shape(tensor);
    int64_t last = shape.dims[shape.rank - 1];
    int64_t rest = 1;
    for (int axis = 0; axis + 1 < shape.rank; axis++)
        rest *= shape.dims[axis];
    return transposed ? (qc_extent){last, rest} : (qc_extent){rest, last};
}

static qc_shape shape_from_values(const qc_packing *packing, const stored_tensor *values) {
    qc_extent sides = sides_of(values, true);
    return packing && packing->transposed_output ? (qc_shape){2, {sides.rows, sides.cols}} : stored_shape(values);
}

static qc_shape shape_from_codes(const test_case *c, const stored_tensor *codes) {
    qc_shape shape = stored_shape(codes);
    if (qc_format_storage_bits(qc_format_find(c->recipe.element)) < codes->bits)
        shape.dims[shape.rank - 1] *= 2;
    return shape;
}

/* Without out.x, a row's last word is taken to be full. */
static qc_shape shape_from_words(const qc_packing *packing, const stored_tensor *codes,
                                 const stored_tensor *scales) {
    qc_extent sides = sides_of(codes, packing->codes.transposed);
    *(packing->codes.holds_rows ? &sides.rows : &sides.cols) *= QC_NIBBLES_PER_WORD;
    int64_t scaled_rows = scales ? sides_of(scales, packing->transposed_scales).rows : 0;
    if (packing->codes.holds_rows && round_up(scaled_rows, QC_NIBBLES_PER_WORD) == sides.rows)
        sides.rows = scaled_rows;
    return (qc_shape){2, {sides.rows, sides.cols}};
}

/* GPTQ and AWQ are used with groups of several sizes. */
static bool infer_group(test_case *c, const qc_packing *packing, const stored_tensor *scales, qc_error *error) {
    int64_t groups = sides_of(scales, packing->transposed_scales).cols;
    int64_t cols = case_cols(c);
    if (case_has(c, "block") || groups == 0 || cols <= groups || cols % groups ||
        ceil_div(cols, c->recipe.block_cols) == groups)
        return true;
    char *block = format_string("1x%" PRId64, cols / groups);
    bool set = case_set(c, "block", block, error);
    free(block);
    return set;
}

bool infer_keys_from_parts(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *codes = required_tensor(given, "in.q", error);
    const stored_tensor *values = find_tensor(given, "out.x");
    const stored_tensor *scales = find_tensor(given, "in.scale");
    const qc_packing *packing = qc_packing_find(c->recipe.packing);
    bool has_wide_scales = scales && scales->format && (scales->format->uses & QC_USE_INPUT);
    if (!codes || ((values || has_wide_scales) && !infer_type(c, "out", values ? values : scales, error)))
        return false;
    if (!case_has(c, "shape"))
        c->shape = values    ? shape_from_values(packing, values)
                   : packing ? shape_from_words(packing, codes, scales)
                             : shape_from_codes(c, codes);
    return has_formula(c) || !packing || !scales || infer_group(c, packing, scales, error);
}
