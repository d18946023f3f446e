/* An edit's class, and what to say of it. The class follows from what was edited, and from where that mattered. */
#include <float.h>
#include <math.h>

#include "explain/editing.h"

#define SURVEYED 65536
#define TINY 0x1p-110F /* an amax whose scale is at the bottom of f32's range, for any element */

/* What holds at every place that an edit changes. */
typedef struct survey {
    bool zero, nonfinite, tiny, subnormal, last_bits;
} survey;

static bool is_subnormal_scale(editor *e, place at) {
    for (const edited_output *output = e->outputs; output < e->outputs + e->count; output++)
        if (output->g.varies == BY_BLOCK && e->q->want.items[output->operand].role == ROLE_SCALES)
            return fabsf(evaluate(&e->pool, output->due, at)) <
                   fmaxf(ldexpf(1, 1 - output->g.format->bias), FLT_MIN);
    return false;
}

static survey take_survey(editor *e, const goal *g, const repair *r, const edit *change) {
    term_pool *pool = &e->pool;
    survey s = {e->values != NULL, true, true, true, true};
    bool of_scale = !(change->from->varies & BY_ELEMENT);
    term *amax = e->values ? build_term(pool, "amax_nan(A)", e->values, NULL) : NULL;
    for (int64_t i = 0, seen = 0; i < goal_size(pool, g) && seen < SURVEYED; i++) {
        place at = goal_place(pool, g, i);
        if (meets_at(pool, g, r->before, i))
            continue;
        float from = evaluate(pool, change->from, at);
        float to = evaluate(pool, change->to, at);
        if (same_value(from, to))
            continue;
        seen++;
        float reach = amax ? evaluate(pool, amax, at) : from;
        s.zero &= reach == 0;
        s.nonfinite &= !isfinite(reach) || (of_scale ? !isfinite(from) : isnan(from)) || isnan(to);
        s.tiny &= fabsf(reach) < TINY || is_subnormal_scale(e, at);
        s.subnormal &= fabsf(from) <= FLT_MIN && fabsf(to) <= FLT_MIN;
        s.last_bits &= fabsf(to - from) <= fmaxf(fabsf(from) * 0x1p-20F, 0x1p-148F);
    }
    return s;
}

/* 224 and 240 are the limits of the FNUZ twin of E4M3. */
static bool swaps_limit(editor *e, const edit *change) {
    float value = change->constant ? evaluate(&e->pool, change->constant, (place){0}) : 0;
    value = value > 0 && value < 1 ? rintf(1 / value * 64) / 64 : value;
    return starts_with(e->pool.element->name, "e4m3") && (value == 224 || value == 240 || value == 448) &&
           value != qc_format_largest(e->pool.element);
}

const char *class_of_edit(editor *e, const edited_output *output, const repair *r, int step, bool stored_only) {
    const edit *change = &r->steps[step];
    survey s = take_survey(e, &output->g, r, change);
    bool in_scales = !(output->g.varies & BY_ELEMENT);
    bool of_elements = change->from->varies & BY_ELEMENT;
    const char *misuse = in_scales && !stored_only ? "scale-rule" : "scale-use";
    if (e->q->want.items[output->operand].role == ROLE_ZERO_POINTS && !s.last_bits &&
        (change->kind == EDIT_OFFSET || change->kind == EDIT_USE || change->kind == EDIT_FACTOR))
        return "zero-point";
    switch (change->kind) {
    case EDIT_ORDER:
        return "operation-order";
    case EDIT_USE:
        return "scale-use";
    case EDIT_PRECISION:
        return in_scales && !of_elements && !stored_only ? "scale-rule" : "rounding";
    case EDIT_ROUNDING:
        return starts_with(change->from->op ? change->from->op->name : "", "pow2") ? "scale-rule" : "rounding";
    case EDIT_POWER:
    case EDIT_REDUCTION:
        return s.subnormal && !s.zero ? "subnormal" : misuse;
    case EDIT_FACTOR:
        return s.last_bits ? "operation-order" : in_scales && swaps_limit(e, change) ? "fnuz" : misuse;
    case EDIT_LIMIT:
    case EDIT_OFFSET:
        if (s.zero || s.nonfinite)
            return "special";
        if (of_elements)
            return change->kind == EDIT_LIMIT ? "overflow" : NULL;
        /* A floor that is left out was a guard against zero as much as against subnormals. */
        if (s.tiny)
            return holds_term(change->from, change->to) ? NULL : "subnormal";
        return stored_only ? NULL : misuse;
    case EDIT_SPECIAL:
        return s.zero || s.nonfinite || of_elements ? "special"
               : s.tiny                             ? "subnormal"
               : stored_only                        ? NULL
                                                    : misuse;
    case EDIT_OVERFLOW:
        return "overflow";
    case EDIT_SUBNORMAL:
        return "subnormal";
    case EDIT_RAGGED:
        return "ragged";
    case EDIT_NIBBLES:
        return "nibble-order";
    case EDIT_TWIN_FORMAT:
        return "fnuz";
    case EDIT_ACTIVATION:
        return "epilogue";
    }
    return NULL;
}

static void add_quoted(editor *e, text *words, term *t, bool by_name) {
    text_add(words, "`");
    if (by_name && list_has(&e->names.terms, t))
        text_add(words, name_of_term(&e->names, t));
    else
        add_term(words, t, &e->names);
    text_add(words, "`");
}

void describe_edit(editor *e, const edited_output *output, const edit *change, text *words) {
    if (output->g.varies & BY_ELEMENT && e->count > 1)
        text_printf(words, "in %s, ", output->g.name);
    if (!change->words) {
        text_add(words, "these bytes match ");
        add_quoted(e, words, change->to, holds_term(change->from, change->to));
        text_add(words, ", and the recipe says ");
        add_quoted(e, words, change->from, holds_term(change->to, change->from));
        return;
    }
    float constant = change->constant ? evaluate(&e->pool, change->constant, (place){0}) : 0;
    for (const char *at = change->words; *at; at += 1 + (*at == '%'))
        if (*at != '%')
            text_add_bytes(words, at, 1);
        else if (at[1] == 's')
            add_quoted(e, words, change->subject, true);
        else if (at[1] == 'x')
            text_printf(words, "0x%06" PRIX32, (uint32_t)constant);
        else
            text_printf(words, "%" PRId64, (int64_t)fminf(constant, 0x1p40F));
}
