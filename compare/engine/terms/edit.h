/* The ways in which one quantizer's arithmetic differs from another's, as edits of a formula. */
#ifndef TERMS_EDIT_H
#define TERMS_EDIT_H

#include "terms/goal.h"
#include "terms/pattern.h"

typedef enum edit_kind {
    EDIT_ORDER,     /* the same value, but for its last bits */
    EDIT_USE,       /* a factor is inverted, added or left out */
    EDIT_PRECISION, /* a rounding to a narrower format is added, dropped or changed */
    EDIT_ROUNDING,  /* a rounding goes another way */
    EDIT_POWER,     /* a power of two is taken, or another one */
    EDIT_LIMIT,     /* a floor or a clamp is added, dropped or moved */
    EDIT_OVERFLOW,  /* a conversion saturates or does not */
    EDIT_FACTOR,    /* a constant factor has another value */
    EDIT_OFFSET,    /* a constant is added, or another one */
    EDIT_SPECIAL,   /* zeros, NaN or Inf are treated otherwise */
    EDIT_REDUCTION, /* something else stands for the amax */
    EDIT_SUBNORMAL,
    EDIT_RAGGED,
    EDIT_NIBBLES,
    EDIT_TWIN_FORMAT,
    EDIT_ACTIVATION,
} edit_kind;

/* The terms that a rule applies to. */
enum {
    AT_SCALES = 1,   /* those with one value for a block or more */
    AT_ELEMENTS = 2, /* those with a value for each element */
    AT_RESULT = 4,   /* what the output's conversion takes */
    AT_INTEGER = 8,  /* the same, if that is to an integer */
    AT_CONSTANTS = 16,
    AT_DATA = AT_SCALES | AT_ELEMENTS,
};

/* In `to`, R stands for the block's amax, and I for each input with a single value. */
typedef struct edit_rule {
    const char *from, *to;
    edit_kind kind;
    unsigned at;
    const char *
        words; /* for a rule that the notation cannot spell: what happens. %s is its A, and %c or %x its constant */
} edit_rule;

typedef struct read_rule {
    const edit_rule *rule;
    term *from, *to;
} read_rule;

typedef struct rule_book {
    read_rule *rules;
    size_t count;
    term_list inputs;
} rule_book;

/* Starts with the rules that stay within the notation. */
void open_rule_book(term_pool *pool, rule_book *book, const term_list *inputs);
void add_rules(term_pool *pool, rule_book *book, const edit_rule *rules, size_t count);
void close_rule_book(rule_book *book);

typedef struct edit {
    term *from, *to; /* `to` may have a hole */
    edit_kind kind;
    const char *words;
    term *subject;  /* what `words` speaks of */
    term *constant; /* what filled the hole, or NULL */
    bool moves;     /* it takes a step from one place to another */
} edit;

typedef struct edits {
    edit *items;
    size_t count, capacity;
} edits;

void add_to_edits(edits *list, edit added);

/* Every edit of one term within `root`: the book's rules, another constant, another rounding, a step left out. It
 * does not enter the terms of `closed`, which may be NULL. The caller frees `items`. */
edits list_edits(term_pool *pool, const rule_book *book, term *root, const term_list *closed);

/* Makes the edit, after fitting its constant so as to mend one of `wrong`. NULL if the result has another type or
 * extent than the goal, or if its error is above `most`. */
term *try_edit(term_pool *pool, const goal *g, term *root, const term_list *closed, edit *change,
               const sample_list *wrong, int most, int *error);

/* Whether the term can be that output. */
bool suits_goal(const term_pool *pool, const goal *g, const term *root);

#endif
