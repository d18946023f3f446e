/* Guesses about a quantizer that no key spells: how it takes an amax, and what it does to an element. */
#include <math.h>

#include "quantizer/quantizer.h"

enum amax_variant {
    AMAX_BF16,
    AMAX_BF16_CUT,
    AMAX_F16,
    AMAX_LOG2,
    AMAX_SIGNED,
    AMAX_OVERRUN,
    AMAX_WHOLE_BLOCKS
};

enum element_variant {
    AS_STORED,
    THROUGH_BF16,
    THROUGH_F16,
    UNSCALED,
    MULTIPLIED,
    WITHOUT_GLOBAL,
    PREVIOUS_SCALE,
    NEXT_SCALE
};

static float global_scale(const operands *set) {
    const operand *scale = find_operand(set, "out.global_scale");
    const operand *divisor = find_operand(set, "in.global_divisor");
    scale = scale ? scale : find_operand(set, "in.global_scale");
    return scale ? value_of(scale, 0) : divisor ? 1 / value_of(divisor, 0) : 1;
}

static uint32_t encode_element(const qc_recipe *recipe, const qc_format *element, float x, float divisor,
                               int variant, int64_t index) {
    float value = variant == UNSCALED                        ? x
                  : variant == MULTIPLIED                    ? x * divisor
                  : recipe->element_order == QC_ORDER_DIVIDE ? x / divisor
                                                             : x * (1 / divisor);
    if (variant == THROUGH_BF16 || variant == THROUGH_F16)
        value = rounded_to(qc_format_find(variant == THROUGH_BF16 ? "bf16" : "f16"), value);
    return qc_encode(element, value, recipe->rounding, recipe->overflow, qc_noise(recipe->seed, (uint64_t)index));
}

/* Makes the codes again from the scales that the replay holds. A zero scale is each recipe's own special case. */
static void encode_elements(const replay *r, int variant) {
    block_grid grid = grid_of(&r->c, &r->set, false);
    block_grid right = grid_of(&r->c, &r->about->want, false);
    const operand *codes = find_operand(&r->set, "out.q");
    qc_format element = qc_element_format(&r->c.recipe);
    float global = variant == WITHOUT_GLOBAL ? 1 : global_scale(&r->set);
    bool same_global = bits_of(global) == bits_of(global_scale(&r->about->want));
    for (int64_t i = 0; i < element_count(codes); i++) {
        int64_t col = i % grid.cols;
        int64_t from = variant == PREVIOUS_SCALE && col >= grid.width ? i - grid.width
                       : variant == NEXT_SCALE ? i - col + min_i64(col + grid.width, grid.cols - 1)
                                               : i;
        int64_t at = scale_at(&grid, from);
        float divisor = value_of(grid.scales, at) * global;
        if (divisor != 0 &&
            (variant != AS_STORED || !same_global || code_of(grid.scales, at) != code_of(right.scales, at)))
            put_code_at(codes, i,
                        encode_element(&r->c.recipe, &element, value_of(main_input(&r->c, &r->set), i), divisor,
                                       variant, i));
    }
}

static bool vary_elements(replay *r, const guess *g) {
    encode_elements(r, g->variant);
    return true;
}

/* An amax for which the rule gives what a float logarithm would. */
static float by_logarithm(const qc_recipe *recipe, float amax) {
    qc_format element = qc_element_format(recipe);
    float limit = recipe->limit != 0 ? recipe->limit : qc_format_largest(&element);
    if (amax == 0 || !isfinite(amax))
        return amax;
    if (recipe->rule == QC_RULE_FLOOR || recipe->rule == QC_RULE_CEIL)
        return fminf(exp2f(recipe->rule == QC_RULE_FLOOR ? floorf(log2f(amax)) : ceilf(log2f(amax))),
                     0x1.FFFFFEp127F);
    bool up = recipe->rule == QC_RULE_RCEIL || recipe->rule == QC_RULE_UP;
    return up ? 0.75F * limit * exp2f(ceilf(log2f(amax / limit))) : amax;
}

static float alter_amax(const qc_recipe *recipe, float amax, int variant) {
    if (variant == AMAX_BF16 || variant == AMAX_F16)
        return rounded_to(qc_format_find(variant == AMAX_BF16 ? "bf16" : "f16"), amax);
    if (variant == AMAX_BF16_CUT)
        return float_of(bits_of(amax) & 0xFFFF0000);
    return variant == AMAX_LOG2 ? by_logarithm(recipe, amax) : amax;
}

static bool alter_given_amaxes(replay *r, const guess *g) {
    const operand *amaxes = main_input(&r->c, &r->set);
    for (int64_t i = 0; i < element_count(amaxes); i++)
        put_code_at(amaxes, i,
                    nearest_code(amaxes->format, alter_amax(&r->c.recipe, fabsf(value_of(amaxes, i)), g->variant)));
    return true;
}

static void find_amaxes(const replay *r, const block_grid *grid, int variant, float *amaxes) {
    const operand *x = main_input(&r->c, &r->set);
    int64_t whole = grid->cols / grid->width * grid->width;
    int64_t reach = variant == AMAX_OVERRUN ? grid->across * grid->width : grid->cols;
    for (int64_t row = 0; row < grid->rows; row++)
        for (int64_t col = 0; col < reach && row * grid->cols + col < element_count(x); col++) {
            float value = value_of(x, row * grid->cols + col);
            float *amax = &amaxes[row / grid->height * grid->across + col / grid->width];
            if (variant == AMAX_WHOLE_BLOCKS && col >= whole)
                continue;
            if (isnan(value) ? r->c.recipe.nan == QC_NAN_PROPAGATE
                             : (variant == AMAX_SIGNED ? value : fabsf(value)) > *amax)
                *amax = fabsf(value);
        }
    for (int64_t i = 0; i < grid->down * grid->across; i++)
        amaxes[i] = alter_amax(&r->c.recipe, amaxes[i], variant);
}

static bool vary_amaxes(replay *r, const guess *g) {
    block_grid grid = grid_of(&r->c, &r->set, false);
    int64_t count = grid.down * grid.across;
    float *amaxes = allocate_data(count * 8, &(qc_error){0});
    if (!amaxes)
        return false;
    memset(amaxes, 0, (size_t)count * 8);
    find_amaxes(r, &grid, g->variant, amaxes);
    qc_tensor in = qc_dense_tensor(qc_format_find("f32"), amaxes, 1, count);
    operand out = {.format = grid.scales->format,
                   .tensor = qc_dense_tensor(grid.scales->format, amaxes + count, 1, count)};
    qc_call whole = bind_call(&r->c, &r->set);
    qc_call call = {sizeof call,
                    "scale",
                    &r->c.recipe,
                    .in_amax = &in,
                    .out_scale = &out.tensor,
                    .in_global_scale = whole.in_global_scale,
                    .in_global_divisor = whole.in_global_divisor,
                    .out_global_scale = whole.out_global_scale};
    bool scaled = qc_scale(&call, NULL) == QC_OK;
    for (int64_t i = 0; scaled && i < grid.rows * grid.cols; i++)
        if (grid.repeated || i % grid.cols % grid.width == 0)
            put_code_at(grid.scales, scale_at(&grid, i), code_of(&out, block_at(&grid, i)));
    free(amaxes);
    if (scaled)
        encode_elements(r, AS_STORED);
    return scaled;
}

static bool narrow_input(replay *r, const guess *g) {
    const operand *x = main_input(&r->c, &r->set);
    const qc_format *between = qc_format_find(g->name);
    for (int64_t i = 0; i < element_count(x); i++)
        put_code_at(x, i, nearest_code(x->format, rounded_to(between, value_of(x, i))));
    return between->mantissa_bits < x->format->mantissa_bits;
}

static bool zero_nans(replay *r, const guess *g) {
    (void)g;
    const operand *x = main_input(&r->c, &r->set);
    bool found = false;
    for (int64_t i = 0; i < element_count(x); i++)
        if (isnan(value_of(x, i))) {
            put_code_at(x, i, 0);
            found = true;
        }
    return found;
}

static bool has_one_grid(const inquiry *q) {
    return q->c->recipe.direction != QC_BOTH_DIRECTIONS && grid_of(q->c, &q->want, false).scales;
}

static bool take_stored_scales(replay *r, const guess *g) {
    (void)g;
    for (size_t i = 0; i < r->set.count; i++) {
        const operand *given = &r->about->got->items[i];
        if (given->is_output && given->tensor.data && !given->is_data)
            memcpy(r->set.items[i].tensor.data, given->tensor.data, (size_t)operand_bytes(given));
    }
    encode_elements(r, AS_STORED);
    return true;
}

bool codes_suit_stored_scales(const inquiry *q) {
    return has_one_grid(q) && replay_misses(q, &(guess){.compute = take_stored_scales}, NULL) == 0;
}

typedef struct variant_row {
    int variant;
    const char *class_name, *words;
} variant_row;

static const variant_row amax_rows[] = {
    {AMAX_BF16, "scale-rule", "the amax was rounded to bf16 before it became a scale"},
    {AMAX_BF16_CUT, "scale-rule", "the amax was cut to bf16 before it became a scale"},
    {AMAX_F16, "scale-rule", "the amax was rounded to f16 before it became a scale"},
    {AMAX_LOG2, "scale-rule", "the scale's exponent comes from a float log2, which is wrong beside a power of two"},
    {AMAX_SIGNED, "scale-rule", "the scale comes from the largest value, not the largest magnitude"},
    {AMAX_OVERRUN, "ragged", "the amax of a row's last block takes in the start of the next row"},
    {AMAX_WHOLE_BLOCKS, "ragged", "the amax of a row's last, partial block is taken as zero"},
};

static const variant_row element_rows[] = {
    {THROUGH_BF16, "rounding", "each scaled element was rounded twice, first to bf16"},
    {THROUGH_F16, "rounding", "each scaled element was rounded twice, first to f16"},
    {UNSCALED, "scale-use", "the elements were cast without their scale"},
    {MULTIPLIED, "scale-use", "the elements were multiplied by their scale, not divided"},
    {WITHOUT_GLOBAL, "scale-use", "the elements were cast without the global scale"},
    {PREVIOUS_SCALE, "scale-use", "the elements were cast with the scale of the block before"},
    {NEXT_SCALE, "scale-use", "the elements were cast with the scale of the next block"},
};

static guess *add_variant(guesses *list, const variant_row *row) {
    guess *g = add_guess(list, row->class_name, "%s", row->words);
    g->variant = row->variant;
    return g;
}

static bool may_apply(const qc_recipe *recipe, int amax_variant) {
    return recipe->method != QC_METHOD_GIVEN && (amax_variant != AMAX_LOG2 || recipe->method == QC_METHOD_RULE);
}

void guess_amax_faults(const inquiry *q, guesses *list) {
    for (size_t i = 0; i < COUNT_OF(amax_rows); i++)
        if (may_apply(&q->c->recipe, amax_rows[i].variant) && amax_rows[i].variant <= AMAX_LOG2)
            add_variant(list, &amax_rows[i])->before = alter_given_amaxes;
}

void guess_quantizer_faults(const inquiry *q, guesses *list) {
    for (size_t i = 0; i < COUNT_OF(amax_rows) && has_one_grid(q); i++)
        if (may_apply(&q->c->recipe, amax_rows[i].variant))
            add_variant(list, &amax_rows[i])->compute = vary_amaxes;
    for (size_t i = 0; i < COUNT_OF(element_rows) && has_one_grid(q); i++) {
        guess *g = add_variant(list, &element_rows[i]);
        g->compute = vary_elements;
        /* An earlier rounding puts a product back on the tie that a true division would have hit. */
        g->mimics = g->variant == THROUGH_BF16 || g->variant == THROUGH_F16;
    }
    guess_input_faults(q, list);
}

void guess_input_faults(const inquiry *q, guesses *list) {
    (void)q;
    for (int half = 0; half < 2; half++) {
        const char *between = half ? "f16" : "bf16";
        guess *g = add_guess(list, "rounding", "the input was rounded twice, first to %s", between);
        g->before = narrow_input;
        g->name = between;
    }
    add_guess(list, "special", "a NaN in the input is taken as zero")->before = zero_nans;
}
