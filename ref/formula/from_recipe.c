/* A recipe's fields, written as a formula with the same bits. scaling.c and rule.c are what it restates. */
#include <float.h>
#include <math.h>

#include "error.h"
#include "formula/parser.h"

typedef struct number_text {
    char text[24];
} number_text;

/* One direction of a recipe. */
typedef struct translation {
    qc_writer out;
    const qc_recipe *recipe;
    qc_format element;
    const char *scale_type;
    float limit;
    const char *mark;   /* after the names of values in the second direction */
    const char *suffix; /* after those of its outputs */
} translation;

static number_text number(float value) {
    number_text written;
    qc_print_number(value, written.text, sizeof written.text);
    return written;
}

/* Writes text in which @ stands for the direction's mark, and $ for its scale's name. */
static void say(translation *t, const char *text) {
    for (; *text; text++)
        if (*text == '@')
            qc_write(&t->out, "%s", t->mark);
        else if (*text == '$')
            qc_write(&t->out, "out.scale%s", t->suffix);
        else
            qc_write(&t->out, "%c", *text);
}

#define SAY(t, ...)                                                                                                \
    do {                                                                                                           \
        char line[256];                                                                                            \
        qc_writer into_line = qc_writer_into(line, sizeof line);                                                   \
        qc_write(&into_line, __VA_ARGS__);                                                                         \
        say(t, line);                                                                                              \
    } while (0)

static void say_over_limit(translation *t, const char *dividend) {
    SAY(t, t->recipe->scale_order == QC_ORDER_DIVIDE ? "%s / %s" : "%s * (1 / %s)", dividend,
        number(t->limit).text);
}

static void open_floor(translation *t, float floor) {
    say(t, floor != 0 ? "max_nan(" : "");
}

static void close_floor(translation *t, float floor) {
    if (floor != 0)
        SAY(t, ", %s)", number(floor).text);
}

static const char *amax_function(const qc_recipe *recipe) {
    return recipe->nan == QC_NAN_SKIP ? "amax" : "amax_nan";
}

/* The last line. A multiplier and a divisor are written with the operator before them. */
static void say_elements(translation *t, const char *multiplied, const char *divided) {
    const qc_recipe *recipe = t->recipe;
    bool is_integer = t->element.encoding == QC_ENCODING_INTEGER;
    bool is_symmetric = is_integer && !recipe->full_range && recipe->rounding != QC_ROUND_C_CAST;
    float unit = is_integer ? qc_decode(&t->element, 1) : 1;
    SAY(t, "out.q%s = %s(%sin.x %s", t->suffix, recipe->element, is_symmetric ? "max_nan(" : "",
        recipe->element_order == QC_ORDER_DIVIDE ? divided : multiplied);
    if (unit != 1)
        SAY(t, " * %s", number(1 / unit).text);
    if (is_symmetric)
        SAY(t, ", -%s)", number(qc_format_largest(&t->element) / unit).text);
    qc_rounding rounding = recipe->rounding != QC_ROUND_C_CAST ? recipe->rounding
                           : is_integer                        ? QC_ROUND_TOWARD_ZERO
                                                               : QC_ROUND_NEAREST_EVEN;
    if (rounding != QC_ROUND_NEAREST_EVEN)
        SAY(t, ", %s", qc_rounding_words[rounding]);
    say(t, recipe->overflow == QC_OVERFLOW_NONFINITE ? ", nonfinite)\n" : ")\n");
}

static void by_quotient(translation *t) {
    const qc_recipe *recipe = t->recipe;
    bool is_f32 = strcmp(t->scale_type, "f32") == 0;
    SAY(t, "%s = %s", is_f32 ? "$" : "s@", recipe->pow2 ? "max(min(pow2_up(" : "");
    if (recipe->zero_scale != 0)
        SAY(t, "where(a@ == 0, %s, ", number(recipe->zero_scale).text);
    open_floor(t, recipe->scale_floor);
    say_over_limit(t, "a@");
    close_floor(t, recipe->scale_floor);
    SAY(t, "%s%s\n", recipe->zero_scale != 0 ? ")" : "", recipe->pow2 ? "), 0x1p127), 0x1p-126)" : "");
    if (!is_f32)
        SAY(t, "$ = %s(s@)\n", t->scale_type);
    say_elements(t, "* (1 / $)", "/ $");
}

static void by_inverse(translation *t) {
    const qc_recipe *recipe = t->recipe;
    SAY(t, "r@ = where(a@ == 0, 1, where(a@ < inf, %s %s, 1))\n", number(t->limit).text,
        recipe->scale_order == QC_ORDER_DIVIDE ? "/ a@" : "* (1 / a@)");
    SAY(t, "m@ = %swhere(r@ == inf, %s(inf, saturate), r@)%s\n", recipe->pow2 ? "pow2_down(" : "",
        recipe->cap_at_input ? "T" : "f32", recipe->pow2 ? ")" : "");
    if (strcmp(t->scale_type, "f32") == 0)
        say(t, "$ = 1 / m@\n");
    else
        SAY(t, "$ = %s(1 / m@)\n", t->scale_type);
    say_elements(t, "* m@", "/ (1 / m@)");
}

static void by_rule(translation *t) {
    const qc_recipe *recipe = t->recipe;
    number_text limit = number(t->limit);
    float binade = float_of(bits_of(t->limit) & F32_INF);
    number_text power = number(binade);
    number_text carried = number(binade > 1 ? 0x1p127F / (binade / 2) : 0x1p127F); /* the scale of 2^128 */
    int bits = t->element.mantissa_bits;
    switch (recipe->rule) {
    case QC_RULE_FLOOR:
        SAY(t, "s@ = pow2_down(a@) / %s\n", power.text);
        break;
    case QC_RULE_CEIL:
        SAY(t, "s@ = min(pow2_up(a@) / %s, %s)\n", power.text, carried.text);
        break;
    case QC_RULE_EVEN:
        SAY(t, "p@ = pow2_round(a@, %d)\ns@ = where(p@ == inf, %s, p@ / %s)\n", bits,
            recipe->carry_nan ? "nan" : carried.text, power.text);
        break;
    case QC_RULE_RCEIL:
        SAY(t, "t@ = a@ * (1 / %s)\ns@ = where(t@ <= 0x1p-127, 0, pow2_up(t@))\n", limit.text);
        break;
    case QC_RULE_AITER:
        SAY(t, "s@ = pow2_round(a@, 1) / %s\n", power.text);
        break;
    case QC_RULE_UP:
    case QC_RULE_DOWN:
        SAY(t, "s@ = pow2_%s(a@ / %s)\n", recipe->rule == QC_RULE_UP ? "up" : "down", limit.text);
        break;
    }
    SAY(t, "$ = e8m0(where(a@ < inf, s@, %s))\n", recipe->nan == QC_NAN_SKIP ? "inf" : "nan");
    say_elements(t, "* (1 / $)", "/ $");
}

/* G multiplies when encoding, and g when decoding. */
static void say_global_scale(translation *t) {
    const qc_recipe *recipe = t->recipe;
    number_text range = number(qc_format_largest(qc_scale_format(recipe)) * t->limit);
    bool from_decoding = recipe->method == QC_METHOD_NV_TORCHAO;
    if (recipe->global == QC_GLOBAL_DIVISOR)
        say(t, "G = in.global_divisor\ng = 1 / G\n");
    if (recipe->global == QC_GLOBAL_GIVEN)
        say(t, from_decoding ? "g = in.global_scale\nG = 1 / g\n" : "G = 1 / in.global_scale\ng = 1 / G\n");
    if (recipe->global != QC_GLOBAL_DYNAMIC)
        return;
    SAY(t, "A = %s(in.x, tensor)\n", amax_function(recipe));
    if (from_decoding)
        SAY(t, "g = A / %s\nG = 1 / g\n", range.text);
    else
        SAY(t, "G = where(A == 0, 1, where(A == inf, 1, f32(%s / A, saturate)))\ng = 1 / G\n", range.text);
    say(t, "out.global_scale = g\n");
}

static void by_two_levels(translation *t) {
    const qc_recipe *recipe = t->recipe;
    qc_method method = recipe->method;
    bool has_global = recipe->global != QC_GLOBAL_NONE;
    say(t, "t@ = ");
    open_floor(t, recipe->scale_floor);
    bool g_leads = has_global && method == QC_METHOD_NV_FLASHINFER;
    say(t, method == QC_METHOD_NV_TE ? "a@ * (" : g_leads ? "G * (" : "");
    if (method == QC_METHOD_NV_TE && !has_global)
        SAY(t, "1 / %s", number(t->limit).text);
    else
        say_over_limit(t, method == QC_METHOD_NV_TE ? "G" : "a@");
    say(t, method == QC_METHOD_NV_TE || g_leads ? ")" : has_global && method == QC_METHOD_NV_TORCHAO ? " / g" : "");
    close_floor(t, recipe->scale_floor);
    bool is_nearest = recipe->scale_rounding == QC_ROUND_NEAREST_EVEN;
    SAY(t, "\n$ = %s(t@%s%s)\n", t->scale_type, is_nearest ? "" : ", ",
        is_nearest ? "" : qc_rounding_words[recipe->scale_rounding]);
    if (method == QC_METHOD_NV_AITER) {
        say_elements(t, "* (1 / t@)", "/ t@");
    } else if (method == QC_METHOD_NV_TORCHAO) {
        say_elements(t, has_global ? "* (G / $)" : "* (1 / $)", has_global ? "/ ($ * g)" : "/ $");
    } else {
        say(t, has_global ? "d@ = $ * g\n" : "d@ = $\n");
        if (method == QC_METHOD_NV_TE)
            say_elements(t, "* f32(1 / d@, saturate)", "/ where(d@ == 0, 1 / f32(inf, saturate), d@)");
        else
            say_elements(t, "* where(a@ == 0, 0, 1 / d@)", "/ where(a@ == 0, inf, d@)");
    }
}

static qc_extent block_of(const qc_recipe *recipe, bool columnwise) {
    return columnwise ? (qc_extent){recipe->block_cols, recipe->block_rows}
                      : (qc_extent){recipe->block_rows, recipe->block_cols};
}

/* What one stored scale covers: a square block of NVFP4 repeats its scale. */
static qc_extent stored_extent(const qc_recipe *recipe, bool columnwise) {
    qc_extent extent = block_of(recipe, columnwise);
    if (qc_method_traits_of(recipe->method)->two_level && recipe->block_rows > 1)
        *(columnwise ? &extent.cols : &extent.rows) = 1;
    return extent;
}

static void say_direction(translation *t, bool columnwise) {
    const qc_recipe *recipe = t->recipe;
    if (recipe->method == QC_METHOD_GIVEN) {
        bool is_one = recipe->block_rows == QC_WHOLE_AXIS && recipe->block_cols == QC_WHOLE_AXIS && !recipe->layout;
        say(t, is_one ? "" : "in.scale: block f32 positive\n");
        say_elements(t, "* (1 / in.scale)", "/ in.scale");
        return;
    }
    if (!qc_same_extent(stored_extent(recipe, columnwise), block_of(recipe, columnwise))) {
        say(t, "$: ");
        qc_write_extent(&t->out, stored_extent(recipe, columnwise));
        say(t, "\n");
    }
    say(t, "a@ = ");
    open_floor(t, recipe->amax_floor);
    SAY(t, "%s(in.x%s", amax_function(recipe), *t->mark ? ", " : "");
    if (*t->mark)
        qc_write_extent(&t->out, block_of(recipe, columnwise));
    say(t, ")");
    close_floor(t, recipe->amax_floor);
    say(t, "\n");
    (recipe->method == QC_METHOD_QUOTIENT  ? by_quotient
     : recipe->method == QC_METHOD_INVERSE ? by_inverse
     : recipe->method == QC_METHOD_RULE    ? by_rule
                                           : by_two_levels)(t);
}

static bool can_write(qc_extent extent) {
    if (extent.rows == QC_WHOLE_AXIS || extent.cols == QC_WHOLE_AXIS)
        return extent.rows + extent.cols <= 1;
    return extent.rows <= QC_MAX_SIDE && extent.cols <= QC_MAX_SIDE;
}

static const char *beyond_notation(const qc_recipe *recipe, bool columnwise) {
    if (recipe->hadamard && recipe->direction != QC_ROWWISE)
        return "a formula cannot mix the rows of a column, as the Hadamard transform does";
    qc_extent stored = stored_extent(recipe, columnwise);
    if (recipe->method == QC_METHOD_DELAYED)
        return "a formula keeps no history";
    qc_format element = qc_element_format(recipe);
    bool subtracts_emax = recipe->method == QC_METHOD_RULE && !qc_rule_traits_of(recipe->rule)->of_quotient;
    if ((subtracts_emax || recipe->global == QC_GLOBAL_DYNAMIC) && recipe->limit == 0 &&
        qc_format_largest(&element) < 1)
        return "the formula of this recipe holds only for elements that reach 1";
    if (!can_write(block_of(recipe, columnwise)))
        return "a formula has no such block";
    if (recipe->layout && columnwise != (stored.cols == 1 && stored.rows != 1))
        return "a formula lays scales out columnwise if, and only if, each covers one column";
    return NULL;
}

qc_status qc_recipe_formula(const qc_recipe *recipe, char text[QC_FORMULA_MAX_TEXT + 1], qc_error *error) {
    translation t = {qc_writer_into(text, QC_FORMULA_MAX_TEXT + 1), recipe, .mark = "", .suffix = ""};
    if (!recipe)
        return REFUSE(error, "the recipe is missing");
    if (recipe->formula) {
        qc_write(&t.out, "%s", recipe->formula);
        return QC_OK;
    }
    TRY(qc_check_recipe(recipe, error));
    bool columnwise = recipe->direction == QC_COLUMNWISE;
    if (beyond_notation(recipe, columnwise)) {
        qc_describe(error, "%s", beyond_notation(recipe, columnwise));
        return QC_UNSUPPORTED;
    }
    t.element = qc_element_format(recipe);
    t.scale_type = qc_scale_format(recipe)->name;
    t.limit = recipe->limit != 0 ? recipe->limit : qc_format_largest(&t.element);
    say(&t, "block=");
    qc_write_extent(&t.out, block_of(recipe, columnwise));
    say(&t, "\n");
    say_global_scale(&t);
    say_direction(&t, columnwise);
    if (recipe->direction == QC_BOTH_DIRECTIONS) {
        t.mark = "2";
        t.suffix = "_columnwise";
        say_direction(&t, true);
    }
    return QC_OK;
}
