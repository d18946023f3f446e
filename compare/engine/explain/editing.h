/* Explaining a quantizer by editing its formula, one output at a time. */
#ifndef EXPLAIN_EDITING_H
#define EXPLAIN_EDITING_H

#include "explain/diagnosis.h"
#include "terms/edit.h"
#include "terms/print.h"

#define MAX_EDITS 2
#define MAX_REPAIRS 32

typedef struct edited_output {
    size_t operand; /* in the inquiry */
    goal g;
    term *due;    /* as the recipe has it */
    term *stored; /* a leaf that holds what was stored */
    bool whole;   /* every wrong byte of the operand is among the goal's values */
} edited_output;

typedef struct editor {
    const inquiry *q;
    term_pool pool;
    rule_book book;
    term_names names;
    edited_output outputs[QC_FORMULA_MAX_OUTPUTS]; /* each may use those before it */
    size_t count;
    term *values; /* what is quantized */
    bool has_row_sum;
    effort spent;
    int64_t most_work;
    void *buffers[3 * QC_FORMULA_MAX_SYMBOLS];
    size_t buffer_count;
} editor;

/* False if the case has no formula in that direction, or one beyond what terms can hold. Close it either way. */
bool open_editor(editor *e, const inquiry *q, bool second_direction);
void close_editor(editor *e);

/* The operations that the notation lacks, and the edits that use them. */
void add_faulty_operations(term_pool *pool);
void add_fault_rules(editor *e);

/* Those that are fitted to the values which `root` gets wrong. */
void add_fitted_edits(editor *e, const goal *g, term *root, edits *list);

/* Edits after which a term gives every value of an output. */
typedef struct repair {
    edit steps[MAX_EDITS];
    int count;
    term *before, *after;
} repair;

typedef struct repairs {
    repair items[MAX_REPAIRS];
    size_t count;
} repairs;

/* Those of one edit, or if there are none and `deep` is set, of two. `earlier` are the other outputs in `root`. */
void find_repairs(editor *e, goal *g, term *root, const term_list *earlier, bool deep, repairs *found);

/* It may stop at `enough`. A row whose row_sum has a witness has no misses. */
int64_t count_output_misses(editor *e, goal *g, term *t, int64_t enough, int learned);

/* For an output that no edit gives. The second is for scales that the elements were made with. */
void fall_back_on_elements(editor *e, const edited_output *output, term *root, diagnoses *found);
void fall_back_on_scales(editor *e, const edited_output *output, diagnoses *found);

/* NULL if the edit fits no class. With `stored_only`, the elements were made with the right scales. */
const char *class_of_edit(editor *e, const edited_output *output, const repair *r, int step, bool stored_only);
void describe_edit(editor *e, const edited_output *output, const edit *change, text *words);

#endif
