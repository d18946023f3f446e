/* What the parts of `explain` share. */
#ifndef INQUIRY_H
#define INQUIRY_H

#include "explain/blocks.h"
#include "explain/explain.h"

typedef struct inquiry {
    const test_case *c;
    const operands *got;
    leniency how;
    bool bounded;                 /* the case leaves some of its arithmetic open */
    operands want;                /* shares the inputs. Open arithmetic is taken as exact */
    uint8_t *wrong[MAX_OPERANDS]; /* a byte for each element of an output; NULL where that is not known */
    int64_t wrong_count[MAX_OPERANDS];
    float *slack; /* if bounded: how far each of out.d may lie from `want` */
    int64_t mismatches;
} inquiry;

/* The case, run again under one or two guesses. It owns copies of all its operands. */
typedef struct replay {
    const inquiry *about;
    test_case c;
    operands set;
} replay;

typedef struct guess guess;

/* False if the guess does not apply, or changes nothing. */
typedef bool (*replay_step)(replay *r, const guess *g);

struct guess {
    const char *class_name;
    char words[160];
    char keys[64];       /* "key=value,..." to set first */
    replay_step before;  /* edits the inputs */
    replay_step compute; /* stands in for the reference */
    replay_step after;   /* edits the outputs */
    const char *name;    /* of an operand or a layout */
    int variant;
    bool mimics; /* it often gives the bytes of a commoner cause, and then yields to that */
};

typedef struct guesses {
    guess *items;
    size_t count;
} guesses;

guess *add_guess(guesses *list, const char *class_name, const char *format, ...) PRINTF_LIKE(3);
void guess_keys(const inquiry *q, guesses *list);
void guess_storage(const inquiry *q, guesses *list);
void guess_quantizer(const inquiry *q, guesses *list);
void guess_scale_use(const inquiry *q, guesses *list);
void guess_epilogue(const inquiry *q, guesses *list);

bool inquiry_open(inquiry *q, const test_case *c, const operands *got, leniency how);
void inquiry_close(inquiry *q);

#define NO_REPLAY INT64_MAX

/* How many values still differ under the guess, and under `second` too unless that is NULL. */
int64_t replay_misses(const inquiry *q, const guess *first, const guess *second);

/* The reference's outputs. An unknown accumulator is taken as exact. */
bool compute_reference(const test_case *c, const operands *set);

/* Whether a quantizer's codes are those that its stored scales call for. */
bool codes_suit_stored_scales(const inquiry *q);

/* Causes with a free parameter, which is fitted to the bytes. Each gives the class, or NULL. */
const char *fit_padding(const inquiry *q, text *words);
const char *fit_constant(const inquiry *q, text *words);
const char *fit_blank_edge(const inquiry *q, text *words);
const char *fit_gain(const inquiry *q, text *words);
const char *fit_permutation(const inquiry *q, text *words);
const char *read_poison(const inquiry *q, const observations *seen, text *words);

/* Where the mismatches lie, in words and as a picture. */
void note_mismatches(const inquiry *q, json_t *counts, json_t *notes);
json_t *map_mismatches(const inquiry *q);

#endif
