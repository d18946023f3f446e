/* The operations that a pool has met. The reference says what each of the notation's means. */
#include <stdio.h>

#include "terms/term.h"

#define PLAIN_LENGTH 4

/* Patterns write `e4m3(v, up)` as `e4m3_up(v)`, and `amax(v, tensor)` as `amax_tensor(v)`. */
static const char *const rounding_suffixes[] = {[QC_ROUND_NEAREST_EVEN] = "",
                                                [QC_ROUND_NEAREST_AWAY] = "_away",
                                                [QC_ROUND_NEAREST_ZERO] = "_half_in",
                                                [QC_ROUND_TOWARD_ZERO] = "_cut",
                                                [QC_ROUND_UP] = "_up",
                                                [QC_ROUND_DOWN] = "_down",
                                                [QC_ROUND_STOCHASTIC] = "_stochastic",
                                                [QC_ROUND_C_CAST] = "_c_cast"};

qc_overflow usual_overflow(const qc_format *format) {
    return !format || format->uses & QC_USE_INPUT ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE;
}

/* Of two formulas that give the same bytes, that with the commoner operations is the shorter. */
static int length_of(const qc_node *node) {
    static const qc_function rarer[] = {QC_FN_DIV_FULL, QC_FN_RCP_APPROX, QC_FN_EX2_APPROX, QC_FN_MIN_NAN,
                                        QC_FN_MAX_NAN,  QC_FN_AMAX_NAN,   QC_FN_POW2_ROUND};
    int length = node->function == QC_FN_NEGATE ? 1 : PLAIN_LENGTH;
    for (size_t i = 0; i < COUNT_OF(rarer); i++)
        length += node->function == rarer[i] ? 2 : 0;
    if (node->function == QC_FN_CONVERT)
        length += (node->format != NULL) + (node->rounding != QC_ROUND_NEAREST_EVEN ? PLAIN_LENGTH + 1 : 0) +
                  (node->overflow != usual_overflow(node->format) ? PLAIN_LENGTH : 0) - 1;
    return length + 3 * (node->function == QC_FN_DIV_APPROX);
}

static operation describe(const qc_node *node) {
    const qc_function_traits *traits = qc_function_traits_of(node->function);
    operation op = {.kind = traits->kind, .arity = traits->arity, .node = *node, .length = length_of(node)};
    const char *suffix = "";
    if (op.kind == QC_KIND_REDUCTION) {
        bool by_row = node->function == QC_FN_ROW_SUM || (node->names_extent && node->grain.rows == 1);
        op.varies = by_row ? BY_ROW : node->names_extent ? 0 : BY_BLOCK;
        suffix = !node->names_extent ? "" : by_row ? "_row" : "_tensor";
    }
    if (op.kind == QC_KIND_CONVERSION)
        snprintf(op.name, sizeof op.name, "%s%s%s", node->format ? node->format->name : traits->name,
                 rounding_suffixes[node->rounding], node->overflow != usual_overflow(node->format) ? "_over" : "");
    else
        snprintf(op.name, sizeof op.name, "%s%s", node->function == QC_FN_NEGATE ? "neg" : traits->name, suffix);
    return op;
}

static const operation *recall(const term_pool *pool, const char *name) {
    for (size_t i = 0; i < pool->operation_count; i++)
        if (same(pool->operations[i]->name, name))
            return pool->operations[i];
    return NULL;
}

const operation *add_operation(term_pool *pool, const operation *added) {
    if (recall(pool, added->name))
        return recall(pool, added->name);
    operation *copy = must_allocate(1, sizeof *copy);
    *copy = *added;
    pool->operations = must_resize(pool->operations, pool->operation_count + 1, sizeof(operation *));
    return pool->operations[pool->operation_count++] = copy;
}

const operation *operation_of_node(term_pool *pool, const qc_node *node) {
    operation op = describe(node);
    return add_operation(pool, &op);
}

static bool is_named(const qc_node *node, const char *name) {
    operation op = describe(node);
    return same(op.name, name);
}

static const operation *find_conversion(term_pool *pool, const qc_format *format, const char *name) {
    for (size_t mode = 0; mode < COUNT_OF(rounding_suffixes) && starts_with(name, format->name); mode++) {
        qc_node node = {QC_FN_CONVERT, .format = format, .rounding = (qc_rounding)mode,
                        .overflow = usual_overflow(format)};
        if (is_named(&node, name))
            return operation_of_node(pool, &node);
    }
    return NULL;
}

const operation *find_operation(term_pool *pool, const char *name) {
    if (recall(pool, name))
        return recall(pool, name);
    for (qc_function function = 0; qc_function_traits_of(function); function++)
        for (int whole = 0; whole < 3; whole++) {
            qc_node node = {function, .overflow = usual_overflow(NULL), .names_extent = whole > 0,
                            .grain = {whole == 2, QC_WHOLE_AXIS}};
            if (is_named(&node, name))
                return operation_of_node(pool, &node);
        }
    const operation *found =
        pool->element ? find_conversion(pool, pool->element, name) : NULL; /* it may be a user's */
    for (size_t i = 0; !found && qc_format_at(i); i++)
        found = find_conversion(pool, qc_format_at(i), name);
    return found;
}
