/* A formula's tokens, numbers and extents, and the place of a mistake. Nothing here depends on the locale. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "environment.h"
#include "formula/parser.h"

#define MAX_NUMBER_LENGTH 80
#define MAX_EXPONENT 100000
#define MAX_QUOTED 40

const char *const qc_rounding_words[] = {"nearest-even", "nearest-away", "nearest-zero", "toward-zero",
                                         "up",           "down",         "stochastic",   NULL};
const char *const qc_overflow_words[] = {"saturate", "nonfinite", NULL};
const qc_extent_word qc_extent_words[] = {{"tensor", {QC_WHOLE_AXIS, QC_WHOLE_AXIS}},
                                          {"row", {1, QC_WHOLE_AXIS}},
                                          {"column", {QC_WHOLE_AXIS, 1}},
                                          {"element", {1, 1}},
                                          {NULL}};

void qc_describe_at(const qc_parser *parser, const char *at, const char *format, ...) {
    int64_t line = parser->first_line;
    const char *line_start = parser->text;
    for (const char *c = parser->text; c < at; c++)
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    char cause[sizeof(qc_error) / 2];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    qc_describe(parser->error, "line %lld, column %d: %s", (long long)line, (int)(at - line_start) + 1, cause);
}

void qc_describe_unexpected(const qc_parser *parser, const char *wanted) {
    qc_token token = parser->token;
    unsigned char first = (unsigned char)*token.start;
    if (token.kind == TOKEN_END || first == '\n')
        qc_describe_at(parser, token.start, "expected %s, and the line ends", wanted);
    else if (first < ' ' || first > '~')
        qc_describe_at(parser, token.start, "expected %s, and found the byte 0x%02X", wanted, first);
    else
        qc_describe_at(parser, token.start, "expected %s, and found '%.*s'", wanted,
                       (int)min_i64(token.length, MAX_QUOTED), token.start);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static char lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool continues_name(char c) {
    return (lower(c) >= 'a' && lower(c) <= 'z') || is_digit(c) || c == '_' || c == '.';
}

static bool is_hexadecimal(const char *number) {
    return number[0] == '0' && lower(number[1]) == 'x';
}

void qc_advance(qc_parser *parser) {
    const char *start = parser->token.start + parser->token.length;
    start += strspn(start, " \t\r");
    if (*start == '#')
        start += strcspn(start, "\n");
    const char *end = start + 1;
    qc_token_kind kind = TOKEN_SIGN;
    if (!*start) {
        kind = TOKEN_END;
        end = start;
    } else if (*start == '\n' || *start == ';') {
        kind = TOKEN_BREAK;
    } else if (is_digit(*start) || (*start == '.' && is_digit(*end))) {
        kind = TOKEN_NUMBER;
        char exponent_mark = is_hexadecimal(start) ? 'p' : 'e';
        while (continues_name(*end) || ((*end == '-' || *end == '+') && lower(end[-1]) == exponent_mark))
            end++;
    } else if (continues_name(*start) && *start != '.') {
        kind = TOKEN_NAME;
        while (continues_name(*end))
            end++;
    } else if (strchr("=!<>", *start) && *end == '=') {
        end++;
    }
    parser->token = (qc_token){kind, start, (int)(end - start)};
}

bool qc_token_is(qc_token token, const char *text) {
    return strncmp(token.start, text, (size_t)token.length) == 0 && text[token.length] == '\0';
}

bool qc_token_is_in_any_case(qc_token token, const char *text) {
    for (int i = 0; i < token.length; i++)
        if (lower(token.start[i]) != lower(text[i]))
            return false;
    return text[token.length] == '\0';
}

bool qc_accept(qc_parser *parser, const char *text) {
    if (!qc_token_is(parser->token, text))
        return false;
    qc_advance(parser);
    return true;
}

bool qc_accept_word(qc_parser *parser, const char *word) {
    size_t length = strlen(word);
    if (strncmp(parser->token.start, word, length) != 0 || continues_name(parser->token.start[length]))
        return false;
    parser->token.length = (int)length;
    qc_advance(parser);
    return true;
}

/* Digits alone, as a number that stops growing past `limit`. -1 if there are none. */
static int64_t read_digits(const char **at, int64_t limit) {
    int64_t value = is_digit(**at) ? 0 : -1;
    for (; is_digit(**at); ++*at)
        value = min_i64(value * 10 + (**at - '0'), limit + 1);
    return value;
}

/* The same number with no point in it, which strtof then reads alike in every locale. */
static bool remove_point(qc_token token, char *plain, size_t capacity) {
    bool hexadecimal = is_hexadecimal(token.start);
    const char *digits = hexadecimal ? "0123456789abcdefABCDEF" : "0123456789";
    char exponent_mark = hexadecimal ? 'p' : 'e';
    const char *whole = token.start + (hexadecimal ? 2 : 0);
    int whole_count = (int)strspn(whole, digits);
    const char *fraction = whole + whole_count + (whole[whole_count] == '.');
    int fraction_count = (int)strspn(fraction, digits);
    const char *at = fraction + fraction_count;
    int64_t exponent = 0;
    if (lower(*at) == exponent_mark) {
        bool negative = at[1] == '-';
        at += negative || at[1] == '+' ? 2 : 1;
        exponent = read_digits(&at, MAX_EXPONENT);
        if (exponent < 0)
            return false;
        exponent = negative ? -exponent : exponent;
    }
    (void)snprintf(plain, capacity, "%s%.*s%.*s%c%d", hexadecimal ? "0x" : "", whole_count, whole, fraction_count,
                   fraction, exponent_mark, (int)exponent - fraction_count * (hexadecimal ? 4 : 1));
    return at == token.start + token.length && whole_count + fraction_count > 0;
}

qc_status qc_read_number(qc_parser *parser, float *number) {
    qc_token token = parser->token;
    char plain[2 * MAX_NUMBER_LENGTH];
    if (token.length > MAX_NUMBER_LENGTH)
        return MISTAKE(parser, token.start, "a number has at most %d characters", MAX_NUMBER_LENGTH);
    if (!remove_point(token, plain, sizeof plain))
        return MISTAKE(parser, token.start, "'%.*s' is not a number", token.length, token.start);
    fenv_t callers = enter_ieee_mode();
    *number = strtof(plain, NULL);
    leave_ieee_mode(&callers);
    if (isinf(*number))
        return MISTAKE(parser, token.start, "%.*s is too large for fp32; an infinity is written inf", token.length,
                       token.start);
    qc_advance(parser);
    return QC_OK;
}

qc_status qc_read_extent(qc_parser *parser, qc_extent *extent) {
    for (const qc_extent_word *known = qc_extent_words; known->word; known++)
        if (qc_accept(parser, known->word)) {
            *extent = known->extent;
            return QC_OK;
        }
    const char *at = parser->token.start;
    int64_t rows = read_digits(&at, QC_MAX_SIDE);
    int64_t cols = -1;
    if (*at == 'x') {
        at++;
        cols = read_digits(&at, QC_MAX_SIDE);
    }
    if (rows < 0 || cols < 0 || at != parser->token.start + parser->token.length)
        return UNEXPECTED(parser, "tensor, row, column, element or a size such as 1x128");
    if (rows < 1 || cols < 1 || rows > QC_MAX_SIDE || cols > QC_MAX_SIDE)
        return MISTAKE(parser, parser->token.start, "each side of a block lies between 1 and 2^30");
    *extent = (qc_extent){rows, cols};
    qc_advance(parser);
    return QC_OK;
}
