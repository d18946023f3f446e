/* The edits that stay within the notation. */
#include "terms/edit.h"

// clang-format off
static const edit_rule usual_rules[] = {
    {"A / B", "A * (1 / B)", EDIT_ORDER, AT_DATA},
    {"A / B", "div_full(A, B)", EDIT_ORDER, AT_DATA},
    {"A / B", "div_approx(A, B)", EDIT_ORDER, AT_DATA},
    {"A / B", "A * rcp_approx(B)", EDIT_ORDER, AT_DATA},
    {"A / B", "A * div_full(1, B)", EDIT_ORDER, AT_DATA},
    {"A / B", "1 / (B / A)", EDIT_ORDER, AT_SCALES},
    {"A * (1 / B)", "A / B", EDIT_ORDER, AT_DATA},
    {"A * (1 / B)", "div_full(A, B)", EDIT_ORDER, AT_DATA},
    {"A * (1 / B)", "div_approx(A, B)", EDIT_ORDER, AT_DATA},
    {"A * (1 / B)", "1 / (B / A)", EDIT_ORDER, AT_SCALES},
    {"1 / A", "rcp_approx(A)", EDIT_ORDER, AT_DATA},
    {"div_full(A, B)", "A / B", EDIT_ORDER, AT_DATA},
    {"div_full(A, B)", "A * (1 / B)", EDIT_ORDER, AT_DATA},
    {"div_full(A, B)", "div_approx(A, B)", EDIT_ORDER, AT_DATA},
    {"div_approx(A, B)", "A / B", EDIT_ORDER, AT_DATA},
    {"div_approx(A, B)", "div_full(A, B)", EDIT_ORDER, AT_DATA},
    {"rcp_approx(A)", "1 / A", EDIT_ORDER, AT_DATA},
    {"A * rcp_approx(B)", "div_full(A, B)", EDIT_ORDER, AT_DATA},
    {"A * div_full(1, B)", "div_full(A, B)", EDIT_ORDER, AT_DATA},
    {"A * div_full(1, B)", "A / B", EDIT_ORDER, AT_DATA},
    {"1 / (A / B)", "B / A", EDIT_ORDER, AT_DATA},
    {"A * B * C", "A * (B * C)", EDIT_ORDER, AT_DATA},
    {"A * B * C", "A * C * B", EDIT_ORDER, AT_DATA},
    {"A * (B * C)", "A * B * C", EDIT_ORDER, AT_DATA},
    {"A * (B * C)", "A * C * B", EDIT_ORDER, AT_DATA},
    {"A / B * C", "A * C / B", EDIT_ORDER, AT_DATA},
    {"A * B / C", "A / C * B", EDIT_ORDER, AT_DATA},
    {"A * (B / C)", "A * B / C", EDIT_ORDER, AT_DATA},
    {"A * (B / C)", "A / C * B", EDIT_ORDER, AT_DATA},
    {"A / B / C", "A / (B * C)", EDIT_ORDER, AT_DATA},
    {"A / (B * C)", "A / B / C", EDIT_ORDER, AT_DATA},
    {"A * B + C", "fma(A, B, C)", EDIT_ORDER, AT_DATA},
    {"expf(A)", "ex2_approx(A * 1.442695)", EDIT_ORDER, AT_DATA},
    {"ex2_approx(A * 1.442695)", "expf(A)", EDIT_ORDER, AT_DATA},
    {"rsqrt_approx(A)", "1 / sqrt(A)", EDIT_ORDER, AT_DATA},

    {"A / B", "A * B", EDIT_USE, AT_DATA},
    {"A * B", "A / B", EDIT_USE, AT_DATA},
    {"A", "1 / A", EDIT_USE, AT_SCALES},
    {"A", "A * I", EDIT_USE, AT_SCALES | AT_RESULT},
    {"A", "A / I", EDIT_USE, AT_SCALES | AT_RESULT},
    {"A", "A * ?", EDIT_FACTOR, AT_SCALES | AT_RESULT},
    {"A * N", "A / ?", EDIT_FACTOR, AT_SCALES},
    {"A / N", "A * ?", EDIT_FACTOR, AT_SCALES},

    {"A", "T(A)", EDIT_PRECISION, AT_DATA},
    {"A", "bf16(A)", EDIT_PRECISION, AT_DATA | AT_CONSTANTS},
    {"A", "f16(A)", EDIT_PRECISION, AT_DATA | AT_CONSTANTS},
    {"A", "bf16_cut(A)", EDIT_PRECISION, AT_SCALES | AT_RESULT},
    {"A", "trunc(A)", EDIT_ROUNDING, AT_INTEGER},
    {"A", "round_away(A)", EDIT_ROUNDING, AT_INTEGER},
    {"A", "floor(A + 0.5)", EDIT_ROUNDING, AT_INTEGER},
    {"A", "floor(A)", EDIT_ROUNDING, AT_INTEGER},
    {"A", "ceil(A)", EDIT_ROUNDING, AT_INTEGER},
    {"A", "trunc(A + 0.5)", EDIT_ROUNDING, AT_INTEGER},
    {"A", "trunc(A + where(A < 0, -0.5, 0.5))", EDIT_ROUNDING, AT_INTEGER},
    {"A + B", "i32(A) + B", EDIT_ROUNDING, AT_INTEGER},
    {"A + B", "round_away(A) + B", EDIT_ROUNDING, AT_INTEGER},
    {"A + B", "trunc(A) + B", EDIT_ROUNDING, AT_INTEGER},
    {"i32(A)", "rint(A)", EDIT_ROUNDING, AT_DATA},
    {"trunc(A)", "round_away(A)", EDIT_ROUNDING, AT_DATA},
    {"round_away(A)", "trunc(A)", EDIT_ROUNDING, AT_DATA},
    {"round_away(A)", "floor(A + 0.5)", EDIT_ROUNDING, AT_DATA},

    {"A", "pow2_up(A)", EDIT_POWER, AT_SCALES},
    {"A", "pow2_down(A)", EDIT_POWER, AT_SCALES},
    {"A", "pow2_round(A, 0)", EDIT_POWER, AT_SCALES},
    {"pow2_up(A)", "pow2_down(A)", EDIT_POWER, AT_SCALES},
    {"pow2_down(A)", "pow2_up(A)", EDIT_POWER, AT_SCALES},
    {"pow2_up(A)", "pow2_up(A * ?)", EDIT_POWER, AT_SCALES},
    {"pow2_down(A)", "pow2_down(A * ?)", EDIT_POWER, AT_SCALES},

    {"A", "max(A, ?)", EDIT_LIMIT, AT_SCALES},
    {"A", "min(A, ?)", EDIT_LIMIT, AT_SCALES | AT_RESULT},
    {"A", "max_nan(A, ?)", EDIT_LIMIT, AT_SCALES},
    {"A", "min_nan(A, ?)", EDIT_LIMIT, AT_SCALES},
    {"A", "max(A, -?)", EDIT_LIMIT, AT_RESULT},
    {"A", "clamp(A, -?, ?)", EDIT_LIMIT, AT_RESULT},
    {"A", "min(max(A, -?), ?)", EDIT_LIMIT, AT_RESULT},
    {"A", "max(min(A, ?), -?)", EDIT_LIMIT, AT_RESULT},
    {"A", "max(A, 0)", EDIT_LIMIT, AT_SCALES | AT_RESULT},
    {"A", "min(A, 0)", EDIT_LIMIT, AT_SCALES},
    {"A", "min(A, I)", EDIT_LIMIT, AT_SCALES},
    {"A", "max(A, I)", EDIT_LIMIT, AT_SCALES},
    {"A", "A + ?", EDIT_OFFSET, AT_SCALES},
    {"A", "A - ?", EDIT_OFFSET, AT_INTEGER},

    {"A", "min(A, Q)", EDIT_SPECIAL, AT_RESULT},
    {"A", "max(A, -Q)", EDIT_SPECIAL, AT_RESULT},
    {"A", "max(A, -Q - 1)", EDIT_SPECIAL, AT_INTEGER},
    {"A", "where(A == A, A, 0)", EDIT_SPECIAL, AT_DATA},
    {"A", "A + 0", EDIT_SPECIAL, AT_ELEMENTS},
    {"A", "where(R == 0, 0, A)", EDIT_SPECIAL, AT_SCALES | AT_RESULT},
    {"A", "where(R == 0, ?, A)", EDIT_SPECIAL, AT_SCALES},
    {"A", "where(A == 0, ?, A)", EDIT_SPECIAL, AT_SCALES},
    {"A", "where(A < 1 / 0, A, ?)", EDIT_SPECIAL, AT_SCALES},
    {"A", "where(A < 1 / 0, A, 0)", EDIT_SPECIAL, AT_SCALES},
    {"A", "where(R < ?, 1, A)", EDIT_SPECIAL, AT_SCALES},
    {"amax(A)", "amax_nan(A)", EDIT_SPECIAL, AT_SCALES},
    {"amax_nan(A)", "amax(A)", EDIT_SPECIAL, AT_SCALES},
    {"max(A, B)", "max_nan(A, B)", EDIT_SPECIAL, AT_DATA},
    {"max_nan(A, B)", "max(A, B)", EDIT_SPECIAL, AT_DATA},
    {"min(A, B)", "min_nan(A, B)", EDIT_SPECIAL, AT_DATA},
    {"min_nan(A, B)", "min(A, B)", EDIT_SPECIAL, AT_DATA},
    {"max(amax(A), B)", "max_nan(amax_nan(A), B)", EDIT_SPECIAL, AT_SCALES},
    {"max_nan(amax_nan(A), B)", "max(amax(A), B)", EDIT_SPECIAL, AT_SCALES},
};
// clang-format on

void add_rules(term_pool *pool, rule_book *book, const edit_rule *rules, size_t count) {
    book->rules = must_resize(book->rules, book->count + count, sizeof *book->rules);
    for (size_t i = 0; i < count; i++) {
        read_rule read = {&rules[i], read_pattern(pool, rules[i].from), read_pattern(pool, rules[i].to)};
        if (read.from && read.to)
            book->rules[book->count++] = read;
    }
}

void open_rule_book(term_pool *pool, rule_book *book, const term_list *inputs) {
    *book = (rule_book){.inputs = *inputs};
    add_rules(pool, book, usual_rules, COUNT_OF(usual_rules));
}

void close_rule_book(rule_book *book) {
    free(book->rules);
    *book = (rule_book){0};
}
