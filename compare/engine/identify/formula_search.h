/* What the parts of the search for a formula share. */
#ifndef FORMULA_SEARCH_H
#define FORMULA_SEARCH_H

#include "identify/formula.h"
#include "terms/edit.h"

#define MAX_GIVEN 12

typedef struct given_tensor {
    const char *name;
    const qc_format *format;
    qc_tensor tensor;
} given_tensor;

typedef struct tensor_set {
    given_tensor items[MAX_GIVEN];
    size_t count;
} tensor_set;

/* NULL if there is none. */
const given_tensor *find_given(const tensor_set *set, const char *name);

/* In the order in which they are fitted, since each may use those before it. */
typedef enum stage {
    STAGE_GLOBAL,
    STAGE_SCALE,
    STAGE_ZERO_POINT,
    STAGE_ELEMENTS,
    STAGE_COUNT
} stage;

extern const char *const stage_names[STAGE_COUNT];

/* One reading of the tensors' shapes and bytes. */
typedef struct reading {
    block_shape shape;
    const qc_format *formats[STAGE_COUNT]; /* NULL for an output that is not there */
    int pairing;                           /* 0, or how in.x is cut into SiLU's gate and its factor */
} reading;

#define PAIRINGS 5
#define MAX_READINGS 96

/* The likeliest first. 0, with the reason, if the tensors are no quantizer's. */
size_t list_readings(const tensor_set *set, reading *readings, qc_error *why);

typedef struct draft {
    term *outputs[STAGE_COUNT];
} draft;

typedef struct formula_search {
    const tensor_set *set;
    reading as;
    term_pool pool;
    rule_book book;
    goal goals[STAGE_COUNT];
    term_list values; /* what may have been quantized: in.x, or the ways to write SiLU */
    term_list given;  /* the other inputs */
    draft best;
    stage reached; /* the first that is not solved */
    int error;     /* the least that was seen there, for each 64 samples */
    void *buffers[MAX_GIVEN + 8];
    size_t buffer_count;
} formula_search;

bool open_search(formula_search *s, const tensor_set *set, const reading *as, qc_error *why);
void close_search(formula_search *s);

/* The operand's elements, if its bytes were of this format. */
float decode_as(const given_tensor *item, const qc_format *format, int64_t index);

/* Calls `offer` with each of the grammar's forms for that output. They may have a hole. */
void sow(formula_search *s, stage which, void (*offer)(void *context, term *seed), void *context);

/* Finds a term that gives every value of the next output. It gives up once the pool's work passes `most_work`. */
bool solve_stage(formula_search *s, stage which, int64_t most_work);

/* Takes out whatever no byte needs. */
void shorten(formula_search *s);

int draft_length(formula_search *s, const draft *d);

/* `counts` may be NULL. */
bool is_unused_row(const given_tensor *counts, int64_t rows, int64_t row);

bool reference_confirms(const tensor_set *set, const char *written, qc_error *why);

/* The text of `best`, if the reference gives every stored value with it. */
char *confirm_formula(formula_search *s, qc_error *why);

#endif
