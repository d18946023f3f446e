/* Causes that have been shown to give some or all of the wrong bytes, and the searches that find them. */
#ifndef EXPLAIN_DIAGNOSIS_H
#define EXPLAIN_DIAGNOSIS_H

#include "explain/inquiry.h"

#define MAX_DIAGNOSES 24
#define BEYOND_CHANCE 2000 /* a cause that mends this many values needs no rival tried */
#define FITTED_RARITY 2

typedef struct diagnosis {
    const char *class_name, *second_class; /* either may be NULL */
    char words[512];
    unsigned outputs; /* of an edit: a bit for each operand that it mends */
    int rarity;       /* of an edit: how far-fetched it is. From FITTED_RARITY on, it has a fitted constant */
    bool is_rival;    /* it gives the same bytes as the diagnosis before, and has another class */
} diagnosis;

typedef struct diagnoses {
    diagnosis items[MAX_DIAGNOSES];
    size_t count;
    unsigned consequences;       /* a bit for each operand that is right for the wrong outputs before it */
    int64_t fewer[MAX_OPERANDS]; /* of an output that no edit mends: how many wrong values those before it account
                                    for */
} diagnoses;

diagnosis *add_diagnosis(diagnoses *list, const char *class_name, const char *words);

/* Writes the classes and the cause. A diagnosis that has a rival gives no class, since the input cannot tell. */
void state_diagnoses(const diagnoses *list, qc_explanation *found);

/* Runs one of the fits in inquiry.h. */
bool find_by_fit(const inquiry *q, const char *(*fit)(const inquiry *, text *), diagnoses *found);

typedef struct guess_search {
    guesses list;
    int64_t *misses;
} guess_search;

guess_search try_guesses(const inquiry *q, const observations *seen);
bool find_one_guess(const guess_search *s, diagnoses *found, strings *notes); /* `notes` may be NULL */
bool find_two_guesses(const inquiry *q, const guess_search *s, diagnoses *found);
int64_t count_unexplained(const inquiry *q, const guess_search *s, strings *notes);
void end_guesses(guess_search *s);

typedef enum effort {
    EFFORT_GLANCE, /* single edits with no constant to fit */
    EFFORT_QUICK,
    EFFORT_THOROUGH
} effort;

/* Edits of the case's formula: for each output at most one diagnosis, and its rival. */
void find_edits(const inquiry *q, effort spent, diagnoses *found);

/* A cause for each wrong output by itself. Returns how many wrong values are left without one. */
int64_t find_apart(const inquiry *q, const observations *seen, const diagnoses *edited, diagnoses *found);

#endif
