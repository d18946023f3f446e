#include "packing/decoder.h"

#include "error.h"
#include "expect.h"

bool qc_decodes_by_parts(const qc_recipe *recipe) {
    return recipe->formula || recipe->packing;
}

qc_status qc_choose_packing(const qc_recipe *recipe, const qc_format *element, const qc_format *zero_point,
                            const qc_packing **packing, qc_error *error) {
    *packing = qc_packing_find(recipe->packing);
    if (!*packing)
        return recipe->packing ? REFUSE(error, "unknown packing '%s'", recipe->packing) : QC_OK;
    if (!element || !qc_encoding_traits_of(element->encoding)->is_integer || qc_format_bits(element) != 4 ||
        (zero_point && zero_point != element))
        return REFUSE(error, "a packing holds int4 or uint4 codes, and zero points of the same type");
    if (recipe->layout)
        return REFUSE(error, "a packing decides where the scales lie, so it takes no layout");
    if (zero_point && (*packing)->zero_points.less &&
        (recipe->formula || element->encoding != QC_ENCODING_UNSIGNED))
        return REFUSE(error, "the packing %s holds zero points from 1 to 16, and this recipe has others",
                      recipe->packing);
    return QC_OK;
}

static qc_bound_operand part_of(const qc_formula *formula, const char *output, const char *input,
                                const qc_recipe *recipe, const qc_tensor *x) {
    const qc_symbol *symbol = qc_formula_symbol(formula, output);
    symbol = symbol ? symbol : qc_formula_symbol(formula, input);
    return symbol ? qc_describe_operand(formula, symbol, recipe, x) : (qc_bound_operand){0};
}

static qc_status describe_formula(const qc_recipe *recipe, qc_tensor x, qc_decoder *parts, qc_error *error) {
    qc_formula formula;
    TRY(qc_parse_recipe(recipe, &formula, error));
    if (qc_formula_symbol(&formula, "in.global_divisor"))
        return REFUSE(error, "dequantize multiplies by a formula's scales, so it cannot take in.global_divisor");
    const qc_symbol *q = qc_formula_symbol(&formula, "out.q");
    x.cols <<= qc_symbol_halvings(&formula, q);
    parts->q = qc_describe_operand(&formula, q, recipe, &x);
    parts->zero_point = part_of(&formula, "out.zero_point", "in.zero_point", recipe, &x);
    parts->scale = part_of(&formula, "out.scale", "in.scale", recipe, &x);
    parts->global_scale = part_of(&formula, "out.global_scale", "in.global_scale", recipe, &x);
    if (q->extent.rows != 1 || q->extent.cols != 1 || parts->q.format->encoding == QC_ENCODING_BITS)
        return REFUSE(error, "dequantize needs an out.q that holds a number for each element");
    return QC_OK;
}

static qc_status describe_groups(const qc_recipe *recipe, qc_tensor x, qc_decoder *parts, qc_error *error) {
    const qc_format *element = qc_format_find(recipe->element);
    if (recipe->method != QC_METHOD_GIVEN || recipe->global != QC_GLOBAL_NONE || recipe->direction != QC_ROWWISE)
        return REFUSE(error, "a packing goes with a formula, or with given rowwise scales of one level");
    if (recipe->block_rows < 0 || recipe->block_cols < 0 || recipe->block_rows > QC_MAX_EXTENT ||
        recipe->block_cols > QC_MAX_EXTENT)
        return REFUSE(error, "the block's size is out of range");
    qc_grid blocks = qc_grid_of((qc_extent){recipe->block_rows, recipe->block_cols}, x.rows, x.cols);
    parts->q = (qc_bound_operand){.format = element, .grid = qc_grid_of((qc_extent){1, 1}, x.rows, x.cols)};
    parts->zero_point = (qc_bound_operand){.format = element, .grid = blocks};
    parts->scale = (qc_bound_operand){.format = qc_format_find(x.type), .grid = blocks};
    return QC_OK;
}

static qc_status describe(const qc_recipe *recipe, qc_tensor x, qc_decoder *parts, qc_error *error) {
    TRY(qc_check_layout(recipe, error));
    *parts = (qc_decoder){0};
    TRY((recipe->formula ? describe_formula : describe_groups)(recipe, x, parts, error));
    return qc_choose_packing(recipe, parts->q.format, parts->zero_point.format, &parts->packing, error);
}

static qc_tensor stored(const qc_decoder *parts, const qc_bound_operand *part, const char *name) {
    return part->format ? qc_stored_tensor(parts->packing, name, qc_operand_tensor(part)) : (qc_tensor){0};
}

qc_status qc_plan_decoding(const qc_recipe *recipe, const char *type, int64_t rows, int64_t cols,
                           qc_decoding *operands, qc_error *error) {
    const qc_format *format = qc_format_find(type);
    int64_t count;
    if (!format || !(format->uses & QC_USE_INPUT))
        return REFUSE(error, "out.x must be f32, bf16 or f16");
    if (rows < 0 || cols < 0 || __builtin_mul_overflow(max_i64(rows, 1), max_i64(cols, 1), &count) ||
        count > QC_MAX_EXTENT)
        return REFUSE(error, "out.x has a negative size, or more than 2^48 elements");
    qc_decoder parts;
    qc_tensor x = qc_dense_tensor(format, NULL, rows, cols);
    TRY(describe(recipe, x, &parts, error));
    *operands = (qc_decoding){stored(&parts, &parts.q, "in.q"), stored(&parts, &parts.zero_point, "in.zero_point"),
                              stored(&parts, &parts.scale, "in.scale"),
                              stored(&parts, &parts.global_scale, "in.global_scale"),
                              qc_stored_tensor(parts.packing, "out.x", x)};
    return QC_OK;
}

static qc_status bind_part(const qc_decoder *parts, qc_bound_operand *part, const qc_tensor *tensor,
                           const char *name, qc_error *error) {
    if (!part->format)
        return tensor ? REFUSE(error, "%s is given, but this recipe has none", name) : QC_OK;
    part->tensor = tensor;
    return qc_expect(tensor, name, stored(parts, part, name), part == &parts->q ? STRIDED : DENSE, error);
}

/* What T was when the scales were made. */
static const char *type_of_scales(const qc_call *call) {
    bool is_wide = qc_check_tensor(call->in_scale, "in.scale", QC_USE_INPUT, DENSE, NULL) == QC_OK;
    return (is_wide ? call->in_scale : call->out_x)->type;
}

qc_status qc_bind_decoder(const qc_call *call, qc_decoder *parts, qc_error *error) {
    const qc_tensor *x = call->out_x;
    TRY(qc_check_tensor(x, "out.x", QC_USE_INPUT, STRIDED, error));
    if (call->in_global_divisor)
        return REFUSE(error, "in.global_divisor is given, but this recipe has none");
    /* Transposing is its own inverse, so this gives the weight's shape. */
    qc_tensor weight = qc_stored_tensor(qc_packing_find(call->recipe->packing), "out.x", *x);
    weight.type = type_of_scales(call);
    TRY(describe(call->recipe, weight, parts, error));
    parts->x = x;
    TRY(bind_part(parts, &parts->q, call->in_q, "in.q", error));
    TRY(bind_part(parts, &parts->zero_point, call->in_zero_point, "in.zero_point", error));
    TRY(bind_part(parts, &parts->scale, call->in_scale, "in.scale", error));
    return bind_part(parts, &parts->global_scale, call->in_global_scale, "in.global_scale", error);
}
