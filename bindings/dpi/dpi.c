#include <math.h>
#include <quantcheck/dpi.h>
#include <quantcheck/engine.h>
#include <quantcheck/flags.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PORTS 16
#define FAILED (-1)
#define FAIL(...) (snprintf(last_error.message, sizeof last_error.message, __VA_ARGS__), FAILED)

typedef struct port {
    const char *name;
    const qc_format *format;
    qc_tensor tensor;
    bool is_input, has_value;
} port;

typedef struct unit {
    qc_case *opened;
    qc_call call;
    port ports[MOST_PORTS];
    size_t count;
    bool casts;
    qc_format element; /* of a cast */
} unit;

static _Thread_local qc_error last_error;

const char *qc_dpi_error(void) {
    return last_error.message;
}

static int add_port(unit *u, const qc_array *array) {
    const qc_format *format = qc_format_find(array->type);
    int64_t cols = array->shape.rank ? array->shape.dims[array->shape.rank - 1] : 1;
    double rows = 1;
    for (int i = 0; i + 1 < array->shape.rank; i++)
        rows *= (double)array->shape.dims[i];
    if (!format || u->count == MOST_PORTS || rows * (double)cols * qc_format_bits(format) > QC_DPI_BITS)
        return FAIL("%s has more than %d bits; give the case the shape of one transaction", array->name,
                    QC_DPI_BITS);
    u->ports[u->count++] = (port){array->name, format, qc_dense_tensor(format, array->data, (int64_t)rows, cols),
                                  strncmp(array->name, "in.", strlen("in.")) == 0};
    return 0;
}

static int add_ports(unit *u) {
    u->count = 0;
    for (size_t i = 0; qc_case_array(u->opened, i); i++)
        if (add_port(u, qc_case_array(u->opened, i)) == FAILED)
            return FAILED;
    return 0;
}

/* The ports are checked before anything is allocated. A pattern's inputs, and their outputs, then give them memory.
 */
static int prepare(unit *u, const char *id) {
    char whole[4096];
    const char *separator = strchr(id, ':') ? "," : ":";
    const char *shape =
        strncmp(id, "cast", strlen("cast")) == 0 || strncmp(id, "scale", strlen("scale")) == 0 ? "1x1" : "1x32";
    if (!strstr(id, "shape=") &&
        snprintf(whole, sizeof whole, "%s%sshape=%s", id, separator, shape) < (int)sizeof whole)
        id = whole;
    if (qc_case_open(id, NULL, 0, NULL, &u->opened, &last_error) != QC_OK || add_ports(u) == FAILED ||
        qc_case_call(u->opened, &u->call, &last_error) != QC_OK)
        return FAILED;
    if (u->call.arithmetic && !u->call.arithmetic->model)
        return FAIL("a product's bits depend on its accumulator, so its case needs a model");
    if (qc_make_inputs(u->opened, &last_error) != QC_OK || qc_make_outputs(u->opened, &last_error) != QC_OK ||
        qc_case_call(u->opened, &u->call, &last_error) != QC_OK)
        return FAILED;
    u->casts = strcmp(u->call.op, "cast") == 0;
    if (u->casts) {
        u->element = *qc_format_find(u->call.recipe->element);
        u->element.full_range = u->call.recipe->full_range;
    }
    return add_ports(u);
}

void *qc_dpi_open(const char *id) {
    unit *u = calloc(1, sizeof *u);
    if ((u && id ? prepare(u, id) : FAIL("there is no case id, or no memory")) == 0)
        return u;
    qc_dpi_close(u);
    return NULL;
}

void qc_dpi_close(void *opened) {
    if (opened)
        qc_case_close(((unit *)opened)->opened);
    free(opened);
}

int qc_dpi_cast(void *opened, unsigned x, unsigned noise, unsigned *code) {
    const unit *u = opened;
    if (!u || !u->casts)
        return FAIL("the unit is not an open cast");
    const qc_recipe *recipe = u->call.recipe;
    const qc_format *input = u->ports[0].format;
    if ((uint64_t)x >> qc_format_bits(input))
        return FAIL("0x%x is too wide for %s", x, input->name);
    *code = qc_encode(&u->element, qc_decode(input, x), recipe->rounding, recipe->overflow, noise);
    return (int)qc_cast_flags(input, x, &u->element, recipe->rounding, recipe->overflow, noise);
}

static port *find_port(unit *u, const char *name, bool is_input) {
    for (size_t i = 0; u && name && i < u->count; i++)
        if (u->ports[i].is_input == is_input && strcmp(u->ports[i].name, name) == 0)
            return &u->ports[i];
    (void)FAIL("%.700s has no %s %.64s", u ? qc_case_id(u->opened) : "a unit that is not open",
               is_input ? "input" : "output", name ? name : "");
    return NULL;
}

static const port *find_result(unit *u, const char *name) {
    const port *found = find_port(u, name, false);
    if (found && !found->has_value)
        (void)FAIL("%s has no value before a run", found->name);
    return found && found->has_value ? found : NULL;
}

static uint32_t field_at(const uint32_t *bits, int64_t index, int width) {
    int64_t word = index * width / 32;
    int shift = (int)(index * width % 32);
    uint64_t pair = bits[word] | (shift + width > 32 ? (uint64_t)bits[word + 1] << 32 : 0);
    return (uint32_t)(pair >> shift & ((UINT64_C(1) << width) - 1));
}

int qc_dpi_set(void *opened, const char *name, const uint32_t *bits) {
    port *to = find_port(opened, name, true);
    if (!to)
        return FAILED;
    int width = qc_format_bits(to->format);
    for (int64_t row = 0; row < to->tensor.rows; row++)
        for (int64_t col = 0; col < to->tensor.cols; col++)
            qc_store(&to->tensor, to->format, row, col, field_at(bits, row * to->tensor.cols + col, width));
    to->has_value = true;
    return 0;
}

int qc_dpi_run(void *opened) {
    unit *u = opened;
    if (!u)
        return FAIL("the unit is not open");
    for (size_t i = 0; i < u->count; i++)
        if (u->ports[i].is_input && !u->ports[i].has_value)
            return FAIL("%s has not been set", u->ports[i].name);
    bool ran = qc_run(&u->call, &last_error) == QC_OK;
    for (size_t i = 0; i < u->count; i++)
        u->ports[i].has_value = u->ports[i].is_input || ran;
    return ran ? 0 : FAILED;
}

static uint32_t code_at(const port *from, int64_t index) {
    return qc_load(&from->tensor, from->format, index / from->tensor.cols, index % from->tensor.cols);
}

int qc_dpi_get(void *opened, const char *name, uint32_t *bits) {
    const port *from = find_result(opened, name);
    if (!from)
        return FAILED;
    int width = qc_format_bits(from->format);
    memset(bits, 0, QC_DPI_BITS / 8);
    for (int64_t i = 0; i < from->tensor.rows * from->tensor.cols; i++) {
        uint64_t pair = (uint64_t)code_at(from, i) << (i * width % 32);
        bits[i * width / 32] |= (uint32_t)pair;
        if (pair >> 32)
            bits[i * width / 32 + 1] |= (uint32_t)(pair >> 32);
    }
    return 0;
}

int qc_dpi_mismatches(void *opened, const char *name, const uint32_t *bits) {
    const port *from = find_result(opened, name);
    if (!from)
        return FAILED;
    int count = 0;
    for (int64_t i = 0; i < from->tensor.rows * from->tensor.cols; i++) {
        uint32_t want = code_at(from, i);
        uint32_t got = field_at(bits, i, qc_format_bits(from->format));
        count += want != got && !(isnan(qc_decode(from->format, want)) && isnan(qc_decode(from->format, got)));
    }
    return count;
}
