#include "cases/operands.h"

#include <stdio.h>

#include "cases/op.h"

/* The harness holds each operand about this many times over. */
#define COPIES 4

operand *add_operand(operands *set, const char *name, size_t slot, role part, const char *type, int64_t rows,
                     int64_t cols) {
    const qc_format *format = qc_format_find(type);
    operand *item = &set->items[set->count++];
    *item = (operand){"", slot, format, qc_dense_tensor(format, NULL, rows, cols), starts_with(name, "out."), part};
    snprintf(item->name, sizeof item->name, "%s", name);
    return item;
}

const operand *find_operand(const operands *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (same(set->items[i].name, name))
            return &set->items[i];
    return NULL;
}

static const operand *operand_with(const operands *set, bool is_output, role part) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].is_output == is_output && set->items[i].role == part)
            return &set->items[i];
    return NULL;
}

const operand *input_with(const operands *set, role part) {
    return operand_with(set, false, part);
}

const operand *output_with(const operands *set, role part) {
    return operand_with(set, true, part);
}

const operand *main_input(const test_case *c, const operands *set) {
    return find_operand(set, c->op->first_input);
}

const operand *main_output(const operands *set) {
    const operand *found = output_with(set, ROLE_CODES);
    found = found ? found : output_with(set, ROLE_VALUES);
    for (size_t i = 0; !found && i < set->count; i++)
        found = set->items[i].is_output ? &set->items[i] : NULL;
    return found;
}

bool is_scale(const operand *item) {
    return item->role == ROLE_SCALES || item->role == ROLE_GLOBAL_SCALE;
}

qc_shape shape_of(const operand *item) {
    const qc_tensor *tensor = &item->tensor;
    if (item->shape.rank)
        return item->shape;
    return item->is_laid_out && tensor->rows == 1 ? (qc_shape){1, {tensor->cols}}
                                                  : (qc_shape){2, {tensor->rows, tensor->cols}};
}

bool describe_operands(const test_case *c, operands *set, qc_error *error) {
    *set = (operands){.batches = 1};
    if (!c->op->describe(c, set, error))
        return false;
    for (operand *item = set->items; !c->op->axes && item < set->items + set->count; item++)
        if (item->is_data && !item->shape.rank && item->tensor.rows == case_rows(c) &&
            item->tensor.cols == case_cols(c))
            item->shape = c->shape;
    return true;
}

int64_t staged_stride(const test_case *c, const operand *item) {
    if (!item->is_data)
        return item->tensor.stride;
    row_stride stride = item->is_output || item->overwritten ? c->out_stride : c->stride;
    return qc_row_bytes(item->format, stride.elements + (stride.relative ? item->tensor.cols : 0));
}

operands with_stand_in_data(const test_case *c, const operands *set) {
    static const char stand_in;
    operands strided = *set;
    for (size_t i = 0; i < strided.count; i++) {
        strided.items[i].tensor.data = (void *)&stand_in;
        strided.items[i].tensor.stride = staged_stride(c, &set->items[i]);
    }
    return strided;
}

bool check_operands(const test_case *c, const operands *set, qc_error *error) {
    operands strided = with_stand_in_data(c, set);
    qc_call call = bind_call(c, &strided);
    return qc_check_call(&call, error) == QC_OK;
}

int64_t operand_bytes(const operand *item) {
    return item->tensor.rows * item->tensor.stride;
}

int64_t total_bytes(const operands *set, bool outputs) {
    int64_t bytes = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].is_output == outputs)
            bytes += operand_bytes(&set->items[i]);
    return bytes;
}

double memory_wanted(const operands *set) {
    double bytes = 0;
    /* An empty tensor still costs time for each of its rows or columns. */
    for (size_t i = 0; i < set->count; i++)
        bytes += (double)max_i64(set->items[i].tensor.rows, 1) * (double)max_i64(set->items[i].tensor.stride, 1);
    return COPIES * bytes;
}

bool check_memory(const operands *set, qc_error *error) {
    return fits_in_memory("its tensors", memory_wanted(set), error);
}

bool allocate_operands(operands *set, bool outputs, qc_error *error) {
    for (size_t i = 0; i < set->count; i++) {
        operand *item = &set->items[i];
        if (item->is_output == outputs && !(item->tensor.data = allocate_data(operand_bytes(item), error)))
            return false;
    }
    return true;
}

void free_operands(operands *set, bool outputs) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].is_output == outputs) {
            if (!set->items[i].borrowed)
                free(set->items[i].tensor.data);
            set->items[i].borrowed = false;
            set->items[i].tensor.data = NULL;
        }
}

bool fork_outputs(const operands *from, operands *to, qc_error *error) {
    *to = *from;
    for (size_t i = 0; i < to->count; i++)
        if (to->items[i].is_output) {
            to->items[i].tensor.data = NULL;
            to->items[i].borrowed = false;
        }
    return allocate_operands(to, true, error);
}

uint8_t *padding_mask(const operand *item) {
    const qc_placement *placement = &item->placement;
    if (!item->is_laid_out || placement->rows * placement->cols == item->tensor.cols)
        return NULL;
    uint8_t *mask = memset(must_allocate((size_t)item->tensor.cols, 1), 1, (size_t)item->tensor.cols);
    int64_t *across = must_allocate((size_t)placement->cols, sizeof *across);
    for (int64_t c = 0; c < placement->cols; c++)
        across[c] = qc_offset(placement, 0, c);
    for (int64_t r = 0; r < placement->rows; r++) {
        int64_t start = qc_offset(placement, r, 0);
        for (int64_t c = 0; c < placement->cols; c++)
            mask[start + across[c]] = 0;
    }
    free(across);
    return mask;
}

void fill_padding_of(const operand *item, uint8_t byte) {
    uint8_t *mask = padding_mask(item);
    int64_t width = qc_row_bytes(item->format, 1);
    for (int64_t i = 0; mask && i < item->tensor.rows * item->tensor.cols; i++)
        if (mask[i % item->tensor.cols])
            memset((char *)item->tensor.data + i * width, byte, (size_t)width);
    free(mask);
}

void fill_input_padding(const test_case *c, const operands *set, uint8_t byte) {
    for (size_t i = 0; i < set->count; i++)
        if (!set->items[i].is_output)
            fill_padding_of(&set->items[i], byte);
    if (c->op->fill_padding)
        c->op->fill_padding(c, set, byte);
}

bool needs_zero_padding(const test_case *c) {
    return c->backend_needs_zero_padding || (c->padding == PADDING_ZERO && case_has(c, "padding"));
}

/* Threads may bind a set that they share, once one has. */
static void renew(const void *kept, const void *now, size_t size) {
    if (memcmp(kept, now, size) != 0)
        memcpy((void *)kept, now, size);
}

qc_call bind_call(const test_case *c, const operands *set) {
    qc_call call = {.size = sizeof call, .op = c->op->name, .recipe = &c->recipe, .batches = set->batches};
    if (*c->own_formula || c->own_names->key) {
        qc_recipe recipe = case_recipe(c);
        renew(call.recipe = &set->bound_recipe, &recipe, sizeof recipe);
    }
    if (c->op->bind)
        c->op->bind(c, &call);
    for (const operand *item = set->items; item < set->items + set->count; item++)
        if (item->slot == LISTED_BY_NAME)
            renew(&set->listed[call.operand_count++], &(qc_operand){item->name, &item->tensor}, sizeof(qc_operand));
        else
            *(const qc_tensor **)((char *)&call + item->slot) = &item->tensor;
    call.operands = call.operand_count ? set->listed : NULL;
    return call;
}
