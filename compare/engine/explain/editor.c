/* From a case's formula and operands to terms and goals. */
#include "explain/editing.h"

#include "terms/stored.h"

#define LONGEST_UNNAMED 24 /* a shorter term is written out, since the reader may not have the formula at hand */

typedef struct importer {
    editor *e;
    const qc_formula *formula;
    block_grid grid;
    bool second_direction;
    term *terms[QC_FORMULA_MAX_NODES];
} importer;

static void *add_buffer(editor *e, int64_t bytes) {
    return e->buffer_count < COUNT_OF(e->buffers)
               ? e->buffers[e->buffer_count++] = allocate_data(bytes, &(qc_error){0})
               : NULL;
}

/* A formula calls its first input in.x, and its last output out.q, whatever the op calls them. */
static const operand *operand_for(const importer *m, const operands *set, const char *name) {
    char *second = format_string("%s_columnwise", name);
    const operand *item = find_operand(set, m->second_direction && find_operand(set, second) ? second : name);
    free(second);
    if (same(name, "in.x"))
        return main_input(m->e->q->c, set);
    return !item && same(name, "out.q") && main_output(set)->role == ROLE_VALUES ? main_output(set) : item;
}

static bool same_extent(qc_extent a, qc_extent b) {
    return a.rows == b.rows && a.cols == b.cols;
}

/* Where the operand holds the value for an element. */
static int64_t index_in(const importer *m, const operand *item, qc_extent extent, int64_t element) {
    const block_shape *shape = &m->e->pool.shape;
    if (item == m->grid.scales && (item->is_laid_out || m->grid.repeated))
        return scale_at(&m->grid, element);
    block_shape own = {shape->rows, shape->cols, extent.rows == QC_WHOLE_AXIS ? shape->rows : extent.rows,
                       extent.cols == QC_WHOLE_AXIS ? shape->cols : extent.cols};
    return min_i64(block_of_element(&own, element), element_count(item) - 1);
}

static unsigned varies_of(const importer *m, qc_extent extent) {
    return same_extent(extent, m->formula->block) && !same_extent(extent, (qc_extent){1, 1}) ? BY_BLOCK
           : same_extent(extent, (qc_extent){QC_WHOLE_AXIS, QC_WHOLE_AXIS})                  ? 0
                                                                                             : BY_ELEMENT;
}

static float value_in(const operand *item, int64_t index) {
    return stored_value(item->format, code_of(item, index));
}

/* `selection` is the function that takes half of the input's columns, or the input's own. */
static term *import_input(importer *m, const qc_node *input, qc_function selection) {
    const qc_symbol *symbol = &m->formula->symbols[input->symbol];
    const operand *item = operand_for(m, &m->e->q->want, symbol->name);
    const goal reach = {.varies = varies_of(m, symbol->extent)};
    int64_t cols = m->e->pool.shape.cols;
    int64_t count = goal_size(&m->e->pool, &reach);
    float *values = item && item->tensor.data ? add_buffer(m->e, count * (int64_t)sizeof *values) : NULL;
    if (!values || (selection != QC_FN_INPUT && element_count(item) != 2 * count))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        values[i] =
            value_in(item, selection == QC_FN_FIRST_HALF     ? i + i / cols * cols
                           : selection == QC_FN_SECOND_HALF  ? i + i / cols * cols + cols
                           : selection == QC_FN_EVEN_COLUMNS ? 2 * i
                           : selection == QC_FN_ODD_COLUMNS
                               ? 2 * i + 1
                               : index_in(m, item, symbol->extent, goal_place(&m->e->pool, &reach, i).element));
    char *name = selection == QC_FN_INPUT
                     ? must_copy(item->name)
                     : format_string("%s(%s)", qc_function_traits_of(selection)->name, item->name);
    term *leaf = leaf_term(&m->e->pool, name, values, reach.varies);
    free(name);
    if (!(reach.varies & BY_ELEMENT))
        list_subterms(leaf, NULL, &m->e->book.inputs);
    return leaf;
}

static term *import_node(importer *m, int index) {
    const qc_node *node = &m->formula->nodes[index];
    const qc_function_traits *traits = qc_function_traits_of(node->function);
    term_pool *pool = &m->e->pool;
    if (m->terms[index])
        return m->terms[index];
    if (node->function == QC_FN_NUMBER || node->function == QC_FN_COLS)
        return number_term(pool, node->function == QC_FN_NUMBER ? node->number : (float)case_cols(m->e->q->c));
    if (node->function == QC_FN_INPUT)
        return m->terms[index] = import_input(m, node, QC_FN_INPUT);
    if (traits->kind == QC_KIND_SELECTION) {
        const qc_node *whole = &m->formula->nodes[node->arguments[0]];
        return m->terms[index] = whole->function == QC_FN_INPUT ? import_input(m, whole, node->function) : NULL;
    }
    qc_node own = *node;
    own.names_extent &= !same_extent(node->grain, m->formula->block);
    if (own.names_extent && (node->grain.cols != QC_WHOLE_AXIS || node->grain.rows > 1))
        return NULL;
    term *arguments[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < traits->arity; i++)
        if (!(arguments[i] = import_node(m, node->arguments[i])))
            return NULL;
    return m->terms[index] = call_term(pool, operation_of_node(pool, &own), arguments);
}

static bool import_output(importer *m, const qc_symbol *symbol) {
    editor *e = m->e;
    const operand *want = operand_for(m, &e->q->want, symbol->name);
    size_t n = want ? (size_t)(want - e->q->want.items) : 0;
    if (!want || !e->q->wrong[n])
        return true;
    const operand *got = &e->q->got->items[n];
    edited_output *output = &e->outputs[e->count++];
    *output = (edited_output){
        n, {want->name, want->format, .any_type = true}, import_node(m, symbol->node), .whole = true};
    if (!output->due)
        return false;
    goal *g = &output->g;
    g->varies = output->due->varies & BY_ELEMENT            ? BY_ELEMENT
                : output->due->varies & (BY_BLOCK | BY_ROW) ? BY_BLOCK
                                                            : 0;
    int64_t size = goal_size(&e->pool, g);
    float *values = add_buffer(e, size * (int64_t)sizeof *values);
    uint8_t *exempt = values ? add_buffer(e, size) : NULL;
    if (!exempt || element_count(want) < size)
        return false;
    uint8_t *unjudged = exempt_mask(e->q->c, &e->q->want, want, e->q->how);
    int64_t wrong = 0;
    bool restates = true;
    for (int64_t i = 0; i < size; i++) {
        int64_t at =
            g->varies & BY_ELEMENT ? i : index_in(m, want, symbol->extent, goal_place(&e->pool, g, i).element);
        values[i] = value_in(got, at);
        exempt[i] = unjudged && unjudged[at];
        wrong += e->q->wrong[n][at];
        /* An edit must not be credited with mending the formula itself. */
        restates &= exempt[i] || m->formula->row_sum >= 0 ||
                    same_value(evaluate(&e->pool, output->due, goal_place(&e->pool, g, i)), value_in(want, at));
    }
    free(unjudged);
    g->values = values;
    g->exempt = exempt;
    /* A square block of NVFP4 repeats its scale, and its first row stands for the rest. */
    output->whole = wrong == e->q->wrong_count[n] || (want == m->grid.scales && m->grid.repeated && wrong > 0);
    char *name = format_string("%s ", want->name);
    output->stored = leaf_term(&e->pool, name, values, g->varies);
    free(name);
    name_term(&e->names, output->due, want->name);
    name_term(&e->names, output->stored, want->name);
    return restates;
}

static bool import_formula(importer *m) {
    editor *e = m->e;
    const qc_formula *formula = m->formula;
    const qc_symbol *codes = qc_formula_symbol(formula, "out.q");
    const operand *x = main_input(e->q->c, &e->q->want);
    const qc_format *input = x->format->uses & QC_USE_INPUT ? x->format : qc_format_find("f32");
    block_shape shape = {x->tensor.rows, x->tensor.cols >> formula->nodes[codes->node].halvings,
                         formula->block.rows, formula->block.cols};
    if (shape.rows * shape.cols == 0)
        return false;
    shape.height = shape.height == QC_WHOLE_AXIS ? shape.rows : shape.height;
    shape.width = shape.width == QC_WHOLE_AXIS ? shape.cols : shape.width;
    pool_open(&e->pool, shape, input, codes->format ? codes->format : input);
    e->pool.seed = e->q->c->recipe.seed;
    open_rule_book(&e->pool, &e->book, &(term_list){0});
    m->grid = grid_of(e->q->c, &e->q->want, m->second_direction);
    for (const qc_symbol *symbol = formula->symbols; symbol < formula->symbols + formula->symbol_count; symbol++)
        if (symbol->role == QC_SYMBOL_OUTPUT &&
            formula->nodes[symbol->node].halvings == formula->nodes[codes->node].halvings &&
            !import_output(m, symbol))
            return false;
    for (const qc_symbol *symbol = formula->symbols; symbol < formula->symbols + formula->symbol_count; symbol++) {
        term *local = symbol->role == QC_SYMBOL_LOCAL ? m->terms[symbol->node] : NULL;
        if (local && (formula_length(&e->pool, &local, 1) > LONGEST_UNNAMED ||
                      (!local->op && strchr(local->name ? local->name : "", '('))))
            name_term(&e->names, local, symbol->name);
    }
    for (int i = 0; i < formula->node_count; i++)
        if (m->terms[i] && is_reduction(m->terms[i]) && m->terms[i]->varies & BY_BLOCK)
            e->values = m->terms[i]->arguments[0];
    e->has_row_sum = formula->row_sum >= 0;
    return e->count > 0;
}

bool open_editor(editor *e, const inquiry *q, bool second_direction) {
    e->q = q;
    char written[QC_FORMULA_MAX_TEXT + 1];
    qc_formula *formula = must_allocate(1, sizeof *formula);
    importer m = {e, formula, .second_direction = second_direction};
    bool opened = q->own->write_formula && q->own->write_formula(q->c, second_direction, written) &&
                  qc_parse_formula(written, 1, formula, &(qc_error){0}) == QC_OK && import_formula(&m);
    free(formula);
    if (opened)
        add_fault_rules(e);
    return opened;
}

void close_editor(editor *e) {
    for (size_t i = 0; i < e->buffer_count; i++)
        free(e->buffers[i]);
    close_rule_book(&e->book);
    pool_close(&e->pool);
}
