/* The state of reading one formula, which the scanner, the grammar and the checks of shapes share. */
#ifndef QC_FORMULA_PARSER_H
#define QC_FORMULA_PARSER_H

#include "error.h"
#include "formula/functions.h"
#include "formula/writer.h"

typedef enum qc_token_kind {
    TOKEN_END,
    TOKEN_BREAK, /* a line's end, or a semicolon */
    TOKEN_NAME,
    TOKEN_NUMBER, /* whatever starts as a number does, 1x128 too */
    TOKEN_SIGN,
} qc_token_kind;

typedef struct qc_token {
    qc_token_kind kind;
    const char *start;
    int length;
} qc_token;

#define QC_MAX_SIDE (INT64_C(1) << 30)

/* The halvings of a node that does not depend on in.x's columns, until it meets one that does. */
#define ANY_WIDTH (-1)

typedef struct qc_parser {
    const char *text;
    int first_line;
    qc_token token; /* the next one */
    int nesting;
    qc_formula *formula;
    const char *named_at[QC_FORMULA_MAX_SYMBOLS];
    const char *last_line;
    qc_error *error;
    const qc_format_alias *aliases;
    size_t alias_count;
} qc_parser;

/* Writes the line and column of `at`, then the cause. */
void qc_describe_at(const qc_parser *parser, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define MISTAKE(parser, at, ...) (qc_describe_at(parser, at, __VA_ARGS__), (qc_status)QC_INVALID)

/* Refuses the next token, where `wanted` should have been. */
void qc_describe_unexpected(const qc_parser *parser, const char *wanted);
#define UNEXPECTED(parser, wanted) (qc_describe_unexpected(parser, wanted), (qc_status)QC_INVALID)

void qc_advance(qc_parser *parser);
bool qc_token_is(qc_token token, const char *text);
bool qc_token_is_in_any_case(qc_token token, const char *text);
bool qc_accept(qc_parser *parser, const char *text);

/* Accepts a word that may hold hyphens, such as toward-zero. */
bool qc_accept_word(qc_parser *parser, const char *word);

qc_status qc_read_number(qc_parser *parser, float *number);
qc_status qc_read_extent(qc_parser *parser, qc_extent *extent);
qc_status qc_read_expression(qc_parser *parser, int *node);

/* Whether the name means something by itself, as cols does. */
bool qc_is_reserved(qc_token name);
const qc_format *qc_format_named(const qc_parser *parser, qc_token name);

/* The symbol of a name, or NULL. */
qc_symbol *qc_symbol_named(const qc_parser *parser, qc_token name);
qc_symbol_role qc_role_of(qc_token name);
qc_status qc_add_symbol(qc_parser *parser, qc_token name, qc_symbol **symbol);
qc_status qc_add_input_node(qc_parser *parser, const char *at, qc_symbol *input);

/* The node of a name in an expression. */
qc_status qc_use_name(qc_parser *parser, qc_token name, int *node);

/* Appends a node, whose text starts at `at`, and derives its shape. */
qc_status qc_add_node(qc_parser *parser, const char *at, qc_node node, int *index);

/* Gives an output its type and its extent. */
qc_status qc_shape_output(qc_parser *parser, const char *at, qc_symbol *output);

/* The words for rounding modes, overflow and extents. The lists end in NULL. */
extern const char *const qc_rounding_words[];
extern const char *const qc_overflow_words[];
typedef struct qc_extent_word {
    const char *word;
    qc_extent extent;
} qc_extent_word;
extern const qc_extent_word qc_extent_words[];

static inline bool qc_same_extent(qc_extent a, qc_extent b) {
    return a.rows == b.rows && a.cols == b.cols;
}

#endif
