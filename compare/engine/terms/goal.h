/* Stored values that a term should give. A search looks at a few of them, and adds those that prove it wrong. */
#ifndef TERMS_GOAL_H
#define TERMS_GOAL_H

#include "terms/term.h"

#define MAX_SAMPLES 512
#define NO_FIT INT32_MAX

typedef struct goal {
    const char *name;
    const qc_format *format;
    unsigned varies;       /* BY_ELEMENT, BY_BLOCK, BY_ROW, or 0 for a single value */
    const float *values;   /* decoded */
    const uint8_t *exempt; /* NULL, or a byte for each value: 1 if anything will do */
    bool any_type;         /* the term need not end in a conversion to `format` */
    place samples[MAX_SAMPLES];
    size_t sample_count;
} goal;

int64_t goal_size(const term_pool *pool, const goal *g);
place goal_place(const term_pool *pool, const goal *g, int64_t index);
float goal_value(const term_pool *pool, const goal *g, place at);

/* Any NaN is like any other, and the two zeros differ. */
bool same_value(float a, float b);

/* Whether the term is right at one of the goal's values. */
bool meets_at(term_pool *pool, const goal *g, term *t, int64_t index);

void add_sample(const term_pool *pool, goal *g, int64_t index);
void add_spread_samples(const term_pool *pool, goal *g, int64_t count);

/* 0 if the term is right on every sample. A wrong sample adds more the further off it is, so that a search can
 * tell when it is getting closer. NO_FIT as soon as the sum passes `most`. */
int sample_error(term_pool *pool, const goal *g, term *t, int most);

/* Over all of the goal's values. It may stop once it has found `enough`. Up to `learned` misses become samples. */
int64_t count_misses(term_pool *pool, goal *g, term *t, int64_t enough, int learned);

/* The samples that `t` gets wrong. */
typedef struct sample_list {
    uint16_t items[MAX_SAMPLES];
    size_t count;
} sample_list;

void list_wrong_samples(term_pool *pool, const goal *g, term *t, sample_list *wrong);

/* The constant that brings a term with a hole nearest to the goal, and in `error` how near. It mends at least one
 * of the samples in `mended`. NULL if none has an error within `most`. */
term *fit_constant_to(term_pool *pool, const goal *g, term *t, const sample_list *mended, int most, int *error);

#endif
