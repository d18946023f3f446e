/* Formulas in the form that a search needs: cheap to edit, and evaluated at one element at a time.
 * Equal terms of a pool are one object, so pointers compare them, and an edit shares all that it leaves alone. */
#ifndef TERM_H
#define TERM_H

#include <quantcheck/formula.h>

#include "base/text.h"

#define MAX_ARGUMENTS 3
#define MAX_SUBTERMS 128

typedef struct term term;
typedef struct term_pool term_pool;

/* An element, with its block. */
typedef struct place {
    int64_t element, block;
} place;

/* A function of the notation, or with `own` something that only a faulty kernel does. */
typedef struct operation {
    char name[QC_FORMULA_MAX_NAME + 1];
    qc_function_kind kind;
    int arity;
    qc_node node;    /* what the reference applies */
    unsigned varies; /* what it depends on, besides its arguments or, for a reduction, in their place */
    float (*own)(term_pool *pool, const term *call, place at);
    int variant; /* for `own` */
    int length;  /* its share of a formula's length */
} operation;

/* What a term's value depends on. */
enum {
    BY_BLOCK = 1,
    BY_ELEMENT = 2,
    BY_ROW = 4,
    BY_HOLE = 8,
    BY_DATA = 16, /* anything but numbers */
};

struct term {
    const operation *op; /* NULL for a leaf */
    term *arguments[MAX_ARGUMENTS];
    const char *name;    /* of a leaf; NULL for a number */
    const float *values; /* of a named leaf: one for each element, or each block, or just one */
    float number;
    unsigned varies;

    int64_t known_at; /* the last value that was asked for */
    uint32_t known_hole;
    float known;
    uint32_t *reduced; /* a reduction's results so far, complemented so that 0 means unknown */
    uint64_t mark;
    term *next;
};

/* The elements that are reduced, and the blocks that they fall into. */
typedef struct block_shape {
    int64_t rows, cols, height, width;
} block_shape;

int64_t count_blocks(const block_shape *shape);
int64_t block_of_element(const block_shape *shape, int64_t element);
int64_t first_of_block(const block_shape *shape, int64_t block);

#define SHORTLIST 6

struct term_pool {
    block_shape shape;
    const qc_format *input, *element;
    uint64_t seed; /* for stochastic rounding */
    /* If set, SHORTLIST elements of each block, which alone its reductions read. */
    const int64_t *shortlists;
    /* If set, how many ulps each row's row_sum lies from the true sum. */
    const int8_t *sum_offsets;
    term *hole;       /* a constant that is being fitted */
    float hole_value; /* what it stands for now */
    int64_t work;     /* operations so far. Searches stop by this and not by the clock, so that they repeat */

    term **buckets, **chunks;
    size_t count;
    operation **operations;
    size_t operation_count;
    strings names;
    uint64_t last_mark;
};

void pool_open(term_pool *pool, block_shape shape, const qc_format *input, const qc_format *element);
void pool_close(term_pool *pool);

/* By its name in the notation, where operators go by their signs and unary minus is "neg". NULL if unknown. */
const operation *find_operation(term_pool *pool, const char *name);
const operation *operation_of_node(term_pool *pool, const qc_node *node);
const operation *add_operation(term_pool *pool, const operation *added);

/* That of a conversion which names none. */
qc_overflow usual_overflow(const qc_format *format);

term *number_term(term_pool *pool, float number);
term *leaf_term(term_pool *pool, const char *name, const float *values, unsigned varies);
term *call_term(term_pool *pool, const operation *op, term *const *arguments);
term *with_argument(term_pool *pool, const term *call, int index, term *argument);

static inline bool is_number(const term *t) {
    return !t->op && !t->name;
}

static inline bool is_call(const term *t, const char *name) {
    return t->op && same(t->op->name, name);
}

static inline bool is_conversion(const term *t) {
    return t->op && t->op->kind == QC_KIND_CONVERSION;
}

static inline bool is_reduction(const term *t) {
    return t->op && t->op->kind == QC_KIND_REDUCTION;
}

/* Each term once, arguments before the calls that take them. A list that is full takes no more. */
typedef struct term_list {
    term *items[MAX_SUBTERMS];
    size_t count;
} term_list;

bool list_has(const term_list *list, const term *t);

/* Adds `root` and its subterms. Those in `closed`, which may be NULL, are added but not entered. */
void list_subterms(term *root, const term_list *closed, term_list *list);

/* Whether `part` is `whole` or lies within it. */
bool holds_term(term *whole, const term *part);

/* `root` with `to` wherever it has `from`, except inside the terms of `closed`, which may be NULL. */
term *substitute(term_pool *pool, term *root, const term *from, term *to, const term_list *closed);

/* The length of a formula with these outputs. What they share counts once, and a round number counts less. */
int formula_length(term_pool *pool, term *const *outputs, size_t count);
int number_length(const term_pool *pool, float number);

float evaluate(term_pool *pool, term *t, place at);

/* Call it after changing `sum_offsets`. */
void forget_values(term *t);

#endif
