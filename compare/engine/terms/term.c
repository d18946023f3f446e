/* Making, sharing and walking terms. */
#include "terms/term.h"

#include <math.h>

#define BUCKETS (1 << 17)
#define CHUNK 1024
#define NAME_LENGTH 3 /* of a leaf, or of a term that is used again */

int64_t count_blocks(const block_shape *shape) {
    return ceil_div(shape->rows, shape->height) * ceil_div(shape->cols, shape->width);
}

int64_t block_of_element(const block_shape *shape, int64_t element) {
    return element / shape->cols / shape->height * ceil_div(shape->cols, shape->width) +
           element % shape->cols / shape->width;
}

int64_t first_of_block(const block_shape *shape, int64_t block) {
    int64_t across = ceil_div(shape->cols, shape->width);
    return block / across * shape->height * shape->cols + block % across * shape->width;
}

void pool_open(term_pool *pool, block_shape shape, const qc_format *input, const qc_format *element) {
    *pool = (term_pool){shape, input, element, .buckets = must_allocate(BUCKETS, sizeof(term *))};
    pool->hole = leaf_term(pool, "?", &pool->hole_value, 0);
    pool->hole->varies = BY_HOLE;
}

void pool_close(term_pool *pool) {
    for (size_t i = 0; i < pool->count; i++)
        free(pool->chunks[i / CHUNK][i % CHUNK].reduced);
    for (size_t i = 0; i * CHUNK < pool->count; i++)
        free(pool->chunks[i]);
    for (size_t i = 0; i < pool->operation_count; i++)
        free(pool->operations[i]);
    free(pool->operations);
    free(pool->chunks);
    free(pool->buckets);
    strings_free(&pool->names);
    *pool = (term_pool){0};
}

static term *intern(term_pool *pool, const term *wanted) {
    uint64_t hash = (uintptr_t)wanted->op + (uintptr_t)wanted->name + bits_of(wanted->number);
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)wanted->arguments[i]) * UINT64_C(0x9E3779B97F4A7C15);
    term **bucket = &pool->buckets[(hash >> 40) % BUCKETS];
    for (term *t = *bucket; t; t = t->next)
        if (t->op == wanted->op && t->name == wanted->name && bits_of(t->number) == bits_of(wanted->number) &&
            memcmp(t->arguments, wanted->arguments, sizeof t->arguments) == 0)
            return t;
    if (pool->count % CHUNK == 0) {
        pool->chunks = must_resize(pool->chunks, pool->count / CHUNK + 1, sizeof(term *));
        pool->chunks[pool->count / CHUNK] = must_allocate(CHUNK, sizeof(term));
    }
    term *added = &pool->chunks[pool->count / CHUNK][pool->count % CHUNK];
    pool->count++;
    *added = *wanted;
    added->known_at = -1;
    added->next = *bucket;
    *bucket = added;
    return added;
}

term *number_term(term_pool *pool, float number) {
    return intern(pool, &(term){.number = number});
}

term *leaf_term(term_pool *pool, const char *name, const float *values, unsigned varies) {
    size_t index = strings_intern(&pool->names, name);
    return intern(pool, &(term){.name = pool->names.items[index], .values = values, .varies = varies | BY_DATA});
}

term *call_term(term_pool *pool, const operation *op, term *const *arguments) {
    term call = {op};
    for (int i = 0; i < op->arity; i++) {
        call.arguments[i] = arguments[i];
        call.varies |= arguments[i]->varies;
    }
    call.varies = (is_reduction(&call) ? (call.varies & BY_HOLE) | BY_DATA : call.varies) | op->varies;
    /* A block within a row has that row's values. */
    if (call.varies & BY_BLOCK && pool->shape.height == 1)
        call.varies &= ~(unsigned)BY_ROW;
    return intern(pool, &call);
}

term *with_argument(term_pool *pool, const term *call, int index, term *argument) {
    term *arguments[MAX_ARGUMENTS];
    memcpy(arguments, call->arguments, sizeof arguments);
    arguments[index] = argument;
    return call_term(pool, call->op, arguments);
}

bool list_has(const term_list *list, const term *t) {
    for (size_t i = 0; list && i < list->count; i++)
        if (list->items[i] == t)
            return true;
    return false;
}

void list_subterms(term *root, const term_list *closed, term_list *list) {
    if (list->count == MAX_SUBTERMS || list_has(list, root))
        return;
    for (int i = 0; root->op && i < root->op->arity && !list_has(closed, root); i++)
        list_subterms(root->arguments[i], closed, list);
    if (list->count < MAX_SUBTERMS)
        list->items[list->count++] = root;
}

bool holds_term(term *whole, const term *part) {
    term_list all = {0};
    list_subterms(whole, NULL, &all);
    return list_has(&all, part);
}

term *substitute(term_pool *pool, term *root, const term *from, term *to, const term_list *closed) {
    if (root == from)
        return to;
    if (!root->op || list_has(closed, root))
        return root;
    term *arguments[MAX_ARGUMENTS] = {0};
    bool changed = false;
    for (int i = 0; i < root->op->arity; i++) {
        arguments[i] = substitute(pool, root->arguments[i], from, to, closed);
        changed |= arguments[i] != root->arguments[i];
    }
    pool->work++;
    return changed ? call_term(pool, root->op, arguments) : root;
}

static bool is_power_of_two(const term *t) {
    if (!t->op || starts_with(t->op->name, "pow2"))
        return t->op || t->varies == BY_HOLE ||
               (is_number(t) && (isnan(t->number) || (bits_of(t->number) & F32_FRACTION) == 0));
    for (int i = is_call(t, "where"); i < t->op->arity; i++)
        if (!is_power_of_two(t->arguments[i]))
            return false;
    return true;
}

static int length_of(term_pool *pool, term *t) {
    if (is_number(t))
        return number_length(pool, t->number);
    if (!t->op || (t->mark == pool->last_mark && t->varies))
        return NAME_LENGTH;
    t->mark = pool->last_mark;
    /* Compilers make a reciprocal of a division, so that is hardly longer. */
    if (is_call(t, "/") && is_number(t->arguments[0]) && t->arguments[0]->number == 1)
        return 1 + length_of(pool, t->arguments[1]);
    /* An odd factor can make E8M0's own rounding stand in for any other, which hides what the kernel does. */
    int length = t->op->length + (is_call(t, "e8m0") && !is_power_of_two(t) ? 2 * t->op->length : 0);
    for (int i = 0; i < t->op->arity; i++)
        length += length_of(pool, t->arguments[i]);
    return length;
}

int formula_length(term_pool *pool, term *const *outputs, size_t count) {
    pool->last_mark++;
    int length = 0;
    for (size_t i = 0; i < count; i++)
        length += length_of(pool, outputs[i]);
    return length;
}
