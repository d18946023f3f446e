/* What the parts of `explain` share. */
#ifndef INQUIRY_H
#define INQUIRY_H

#include "cases/op.h"
#include "explain/blocks.h"
#include "explain/explain.h"

typedef struct inquiry {
    const test_case *c;
    const operands *got;
    leniency how;
    const struct explainer *own;  /* the op's, or an empty one */
    bool bounded;                 /* the case leaves some of its arithmetic open */
    operands want;                /* shares the inputs. Open arithmetic is taken as exact */
    uint8_t *wrong[MAX_OPERANDS]; /* a byte for each element of an output; NULL where that is not known */
    int64_t wrong_count[MAX_OPERANDS];
    float *slack; /* if bounded: how far each of the main output may lie from `want` */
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
};

typedef struct guesses {
    guess *items;
    size_t count;
} guesses;

/* What an op knows of its own faults. Every function is optional, since the general guesses serve any op. */
typedef struct explainer {
    void (*guess_keys)(const inquiry *q, guesses *list); /* those that a case id can spell, which go first */
    void (*guess_faults)(const inquiry *q, guesses *list);
    /* The case as a formula, whose edits are then tried. False if it has none, or none in that direction. */
    bool (*write_formula)(const test_case *c, bool second_direction, char *written);
    /* Marks the elements of the main output that are sums of nothing, or else those that follow an empty group. */
    void (*mark_empty)(const test_case *c, bool after_empty_group, uint8_t *mask);
    int64_t (*group_of)(const test_case *c, int64_t element);
    const char *(*fit)(const inquiry *q, text *words); /* like those below */
} explainer;

guess *add_guess(guesses *list, const char *class_name, const char *format, ...) PRINTF_LIKE(3);

/* A guess for each value of a key, if the case takes it. Spaces separate `values`, and NULL means all of them. */
void guess_values(const test_case *c, guesses *list, const char *class_name, const char *key_name,
                  const char *values);

/* One guess that sets several keys. Takes `keys`. */
void guess_setting(guesses *list, const char *class_name, char *keys);

/* The FNUZ format of an OCP one, or the reverse. NULL for others. */
const char *twin_format(const char *name);

void guess_twin_formats(const inquiry *q, guesses *list);
void guess_storage(const inquiry *q, guesses *list);
void guess_packing(const inquiry *q, guesses *list);
void guess_scale_use(const inquiry *q, guesses *list);

bool inquiry_open(inquiry *q, const test_case *c, const operands *got, leniency how);
void inquiry_close(inquiry *q);

#define NO_REPLAY INT64_MAX

/* How many values still differ under the guess, and under `second` too unless that is NULL. */
int64_t replay_misses(const inquiry *q, const guess *first, const guess *second);

/* The reference's outputs. Open arithmetic is taken as exact. */
bool compute_reference(const test_case *c, const operands *set);

/* The main output of a variant of the replay's case, on the same inputs, in f32. The caller frees its data, which
 * are NULL if it cannot be had. */
operand compute_unrounded(const replay *r, test_case variant);

/* Causes with a free parameter, which is fitted to the bytes. Each gives the class, or NULL. One that
 * gives words and no class has found what happened, but not why. */
const char *fit_padding(const inquiry *q, text *words);
const char *fit_constant(const inquiry *q, text *words);
const char *fit_unwritten(const inquiry *q, text *words);
const char *fit_gain(const inquiry *q, text *words);
const char *fit_permutation(const inquiry *q, text *words);
const char *read_poison(const inquiry *q, const observations *seen, text *words);

/* Adds a note if the wrong part of an output looks as if it was never written. */
void describe_unwritten(const inquiry *q, size_t output, strings *notes);

/* Where the mismatches lie, in words and as a picture. */
void locate_mismatches(const inquiry *q, qc_explanation *found);

#endif
