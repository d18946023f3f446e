/* Recipes written as formulas. docs/formulas.md defines the notation.
 *
 * To run one, give qc_formula_recipe's result to the op quantize. The rest of this header is for programs that look
 * inside a formula. The notes in reference.h hold here too, except that evaluating a formula allocates one float
 * for each block of each reduction, and gives QC_FAILED without it. */
#ifndef QUANTCHECK_FORMULA_H
#define QUANTCHECK_FORMULA_H

#include <quantcheck/reference.h>

#define QC_FORMULA_MAX_TEXT 4096 /* bytes, with comments */
#define QC_FORMULA_MAX_NESTING 32
#define QC_FORMULA_MAX_NODES 256
#define QC_FORMULA_MAX_SYMBOLS 48
#define QC_FORMULA_MAX_NAME 31
#define QC_FORMULA_MAX_INPUTS 8 /* besides in.counts */
#define QC_FORMULA_MAX_OUTPUTS 6
#define QC_FORMULA_MAX_HALVINGS 3

// clang-format off
typedef enum qc_function {
    QC_FN_NUMBER, QC_FN_INPUT, QC_FN_COLS,
    QC_FN_NEGATE, QC_FN_ADD, QC_FN_SUBTRACT, QC_FN_MULTIPLY, QC_FN_DIVIDE,
    QC_FN_EQUAL, QC_FN_UNEQUAL, QC_FN_LESS, QC_FN_AT_MOST, QC_FN_GREATER, QC_FN_AT_LEAST,
    QC_FN_CONVERT,
    QC_FN_WHERE, QC_FN_MIN, QC_FN_MAX, QC_FN_MIN_NAN, QC_FN_MAX_NAN, QC_FN_CLAMP, QC_FN_ABS, QC_FN_FMA, QC_FN_SQRT,
    QC_FN_TRUNC, QC_FN_RINT, QC_FN_ROUND_AWAY, QC_FN_FLOOR, QC_FN_CEIL,
    QC_FN_POW2_UP, QC_FN_POW2_DOWN, QC_FN_POW2_ROUND,
    QC_FN_DIV_FULL, QC_FN_DIV_APPROX, QC_FN_RCP_APPROX, QC_FN_RSQRT_APPROX, QC_FN_SQRT_APPROX, QC_FN_EX2_APPROX,
    QC_FN_EXPF,
    QC_FN_AMAX, QC_FN_AMAX_NAN, QC_FN_HIGHEST, QC_FN_LOWEST, QC_FN_SUM, QC_FN_ROW_SUM,
    QC_FN_FIRST_HALF, QC_FN_SECOND_HALF, QC_FN_EVEN_COLUMNS, QC_FN_ODD_COLUMNS,
} qc_function;
// clang-format on

typedef enum qc_function_kind {
    QC_KIND_LEAF,
    QC_KIND_OPERATOR,
    QC_KIND_COMPARISON, /* gives 1 or 0, and stands only as the first argument of `where` */
    QC_KIND_CONVERSION, /* written as its format's name, or as T */
    QC_KIND_POINTWISE,
    QC_KIND_REDUCTION,
    QC_KIND_SELECTION, /* takes half of the columns */
} qc_function_kind;

typedef struct qc_function_traits {
    const char *name; /* as it is written */
    qc_function_kind kind;
    int arity;
    int precedence; /* of an operator; the higher binds tighter */
} qc_function_traits;

/* NULL past the last function. */
QC_EXTERN const qc_function_traits *qc_function_traits_of(qc_function function);

/* A rectangle of elements, such as a block. Either side may be QC_WHOLE_AXIS. */
typedef struct qc_extent {
    int64_t rows, cols;
} qc_extent;

typedef struct qc_node {
    qc_function function;
    int arguments[3];        /* indices of earlier nodes */
    float number;            /* of a number */
    int symbol;              /* of an input */
    const qc_format *format; /* of a conversion; NULL for T */
    qc_rounding rounding;
    qc_overflow overflow;
    bool names_extent; /* a reduction that covers its `grain`, whatever the formula's block is */

    /* The parser derives the rest. */
    bool after_row_sum; /* it is the row_sum, or depends on it */
    int halvings;       /* it has in.x's columns, halved this many times */
    qc_extent grain;    /* it has one value for each such rectangle: 1x1 for a matrix */
    uint64_t reserved[2];
} qc_node;

typedef enum qc_symbol_role {
    QC_SYMBOL_INPUT,
    QC_SYMBOL_LOCAL,
    QC_SYMBOL_OUTPUT,
} qc_symbol_role;

/* A name, with its "in." or "out.". */
typedef struct qc_symbol {
    char name[QC_FORMULA_MAX_NAME + 1];
    qc_symbol_role role;
    int node;

    /* For operands. */
    qc_extent extent;        /* it holds a value for each of these */
    const qc_format *format; /* NULL for the type of in.x */
    bool positive;           /* an input that sweeps make positive */
    bool declared;           /* the text has a line that declares it */
    bool follows_block;      /* `extent` is the formula's block, whatever that is */
    uint64_t reserved[2];
} qc_symbol;

/* It points to no text and needs no freeing, so it may be copied. A name stands for its node, which uses share. */
typedef struct qc_formula {
    qc_extent block;
    int node_count, symbol_count;
    int row_sum; /* its node, or -1 */
    qc_node nodes[QC_FORMULA_MAX_NODES];
    qc_symbol symbols[QC_FORMULA_MAX_SYMBOLS]; /* in.x is the first */
    uint64_t reserved[8];
} qc_formula;

/* `text` starts at `block=`. An error reads "line 2, column 7: the cause", where the text starts on `first_line`.
 */
QC_EXTERN qc_status qc_parse_formula(const char *text, int first_line, qc_formula *formula, qc_error *error);

/* The same, where the text may also call formats by other names, in either case. A printed formula has the formats'
 * own names, so it needs no aliases. */
typedef struct qc_format_alias {
    const char *name;
    const qc_format *format;
} qc_format_alias;
QC_EXTERN qc_status qc_parse_aliased_formula(const char *text, int first_line, const qc_format_alias *aliases,
                                             size_t count, qc_formula *formula, qc_error *error);

/* These write as snprintf does, and return the whole length. Nodes may have been edited or appended in any order
 * that forms no circle: parsing the text again checks them and derives the rest. */
QC_EXTERN size_t qc_print_formula(const qc_formula *formula, char *text, size_t capacity);
QC_EXTERN size_t qc_print_node(const qc_formula *formula, int node, char *text, size_t capacity);

/* The fewest digits that read back as `number`, in any locale. */
QC_EXTERN size_t qc_print_number(float number, char *text, size_t capacity);

/* NULL for a name that the formula lacks. */
QC_EXTERN const qc_symbol *qc_formula_symbol(const qc_formula *formula, const char *name);

/* One operator, comparison, conversion or pointwise function, in the default floating-point mode. `input_type` is
 * T. A reduction folds the element b into a, which starts as qc_reduction_start. Stochastic rounding takes 0 as its
 * noise here. */
QC_EXTERN float qc_apply_node(const qc_node *node, const qc_format *input_type, float a, float b, float c);
QC_EXTERN float qc_reduction_start(qc_function function);

/* The recipe that runs a formula. It points to `name` and `text`. Its layout may be set afterwards. */
QC_EXTERN qc_status qc_formula_recipe(const char *name, const char *text, qc_recipe *recipe, qc_error *error);

/* Any recipe as a formula that gives the same bits, under the same layout and seed. QC_UNSUPPORTED says why the
 * notation does not reach it. */
QC_EXTERN qc_status qc_recipe_formula(const qc_recipe *recipe, char text[QC_FORMULA_MAX_TEXT + 1], qc_error *error);

/* The operand of a symbol, with no data, where in.x has the type and shape of `x`. A NULL recipe has no layout. */
QC_EXTERN qc_tensor qc_formula_tensor(const qc_formula *formula, const qc_symbol *symbol, const qc_recipe *recipe,
                                      const qc_tensor *x);

/* Whether a recipe's layout applies to it, as it does to out.scale. */
QC_EXTERN bool qc_takes_layout(const qc_symbol *symbol);

/* For such a symbol, under a recipe that has a layout. If it lies columnwise, r runs along the data's columns. */
QC_EXTERN qc_placement qc_formula_placement(const qc_formula *formula, const qc_symbol *symbol,
                                            const qc_recipe *recipe, const qc_tensor *x);
QC_EXTERN bool qc_lies_columnwise(const qc_symbol *symbol);

/* An optional operand, f32 [rows,1], that holds the value for row_sum to take in each row. */
#define QC_GIVEN_SUMS "in.row_sum"

/* An operand by its name in vector files, from its own field or from call->operands. NULL if the call lacks it. */
QC_EXTERN const qc_tensor *qc_call_operand(const qc_call *call, const char *name);

/* The field that a formula's operand has, or NULL for one that goes in call->operands. */
QC_EXTERN const qc_tensor **qc_call_field(qc_call *call, const char *name);

/* Any node's value at any place. Only the call's inputs are read, and the formula and the call must outlive this.
 */
typedef struct qc_evaluation qc_evaluation;
QC_EXTERN qc_status qc_begin_evaluation(const qc_formula *formula, const qc_call *call, qc_evaluation **evaluation,
                                        qc_error *error);
/* `col` counts the node's own columns. This needs the default floating-point mode. */
QC_EXTERN float qc_value_at(qc_evaluation *evaluation, int node, int64_t row, int64_t col);
QC_EXTERN void qc_end_evaluation(qc_evaluation *evaluation);

/* The built-in formulas. */
typedef struct qc_formula_entry {
    const char *name, *text;
    const char *source; /* the library that it describes */
} qc_formula_entry;

/* NULL past the last, or for an unknown name. An entry may grow at its end, so keep the pointer. */
QC_EXTERN const qc_formula_entry *qc_formula_at(size_t index);
QC_EXTERN const qc_formula_entry *qc_formula_find(const char *name);

#endif
