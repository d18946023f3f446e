/* Dot-product units on blocks of 32 E4M3 products, written apart from the reference. CHIP holds words that choose
 * one: "exact", "tree", "floor", "cut" or "sorted", and then any of the changes that has() asks for below. */
#include <math.h>
#include <quantcheck/backend.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK 32

typedef struct chip {
    bool exact, tree, floors, sorted;
    int bits; /* that alignment keeps; 0 for all */
    bool normalizes, flushes, ignores_nan_scales, ties_away, c_first, declares;
} chip;

static bool has(const char *word) {
    const char *words = getenv("CHIP");
    return strstr(words ? words : "", word) != NULL;
}

static chip configured(void) {
    chip unit = {has("exact"), has("tree"), has("floor"), has("sorted")};
    unit.bits = unit.exact || unit.tree ? (has("narrow") ? 26 : 0) : (unit.floors ? 20 : 24) - has("narrow");
    unit.normalizes = has("normalizes");
    unit.flushes = has("flushes");
    unit.ignores_nan_scales = has("ignores-nan-scales");
    unit.ties_away = has("ties-away");
    unit.c_first = has("c-first");
    unit.declares = has("declares");
    return unit;
}

static double two_to(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static qc_factor decode(const chip *unit, uint8_t code, uint8_t scale) {
    int field = code >> 3 & 15;
    int exponent = (field ? field : 1) - 7 + scale - 127;
    double value = field || !unit->flushes ? ((code & 7) + (field ? 8 : 0)) * two_to(exponent - 3) : 0;
    bool is_nan = (code & 127) == 127 || (scale == 255 && !unit->ignores_nan_scales);
    return (qc_factor){is_nan ? NAN : code & 128 ? -value : value, exponent};
}

/* x + y, rounded once. */
static float round_sum(const chip *unit, double x, double y) {
    double sum = x + y;
    double lost = fabs(x) > fabs(y) ? y - (sum - x) : x - (sum - y);
    if (isfinite(sum) && lost != 0)
        sum = nextafter(sum, lost * INFINITY);
    float nearest = (float)sum;
    if (unit->floors)
        return (nearest > sum ? nextafterf(nearest, -INFINITY) : nearest) + 0.0F;
    return (unit->ties_away ? (float)nextafter(sum, sum * 2) : nearest) + 0.0F;
}

static float sum_group(const chip *unit, const qc_factor *a, const qc_factor *b, int count, float c) {
    int largest = c == 0 || !isfinite(c) ? -600 : (int)fmax(ilogbf(c), -126);
    for (int i = 0; i < count; i++) {
        double product = a[i].value * b[i].value;
        int exponent = unit->normalizes ? ilogb(product) : a[i].exponent + b[i].exponent;
        largest = product != 0 && isfinite(product) && exponent > largest ? exponent : largest;
    }
    double step = two_to(largest - unit->bits);
    double terms[2] = {0, 0};
    for (int i = 0; i <= count; i++) {
        double term = i < count ? a[i].value * b[i].value : c;
        terms[i == count] += !unit->bits ? term : (unit->floors ? floor(term / step) : trunc(term / step)) * step;
    }
    return round_sum(unit, terms[0], terms[1]);
}

/* The positive products, then the negative ones, and then c: no keys describe that. */
float quantcheck_block_step(const qc_factor *a, const qc_factor *b, int count, float c) {
    double sums[2] = {0, 0};
    for (int i = 0; i < count; i++)
        sums[a[i].value * b[i].value < 0] += a[i].value * b[i].value;
    return (float)sums[0] + (float)sums[1] + c;
}

static float step(const chip *unit, const qc_factor *a, const qc_factor *b, float c) {
    if (unit->sorted)
        return quantcheck_block_step(a, b, BLOCK, c);
    if (!unit->tree)
        return sum_group(unit, a, b, BLOCK, c);
    float sums[4];
    for (ptrdiff_t i = 0; i < 4; i++)
        sums[i] = sum_group(unit, a + 8 * i, b + 8 * i, 8, 0);
    return unit->c_first ? ((c + sums[0]) + sums[1]) + (sums[2] + sums[3])
                         : ((sums[0] + sums[1]) + (sums[2] + sums[3])) + c;
}

static uint8_t byte_at(const qc_tensor *tensor, int64_t row, int64_t col, uint8_t otherwise) {
    return tensor && col < tensor->cols ? ((const uint8_t *)tensor->data)[row * tensor->stride + col] : otherwise;
}

static float chain(const chip *unit, const qc_call *call, int64_t row, int64_t col, float c) {
    for (int64_t first = 0; first < call->in_a->cols; first += BLOCK) {
        qc_factor a[BLOCK];
        qc_factor b[BLOCK];
        for (int i = 0; i < BLOCK; i++) {
            a[i] = decode(unit, byte_at(call->in_a, row, first + i, 0),
                          byte_at(call->in_scale_a, row, first / BLOCK, 127));
            b[i] = decode(unit, byte_at(call->in_b, col, first + i, 0),
                          byte_at(call->in_scale_b, col, first / BLOCK, 127));
        }
        c = step(unit, a, b, c);
    }
    return c;
}

static qc_status supports(void *state, const qc_call *call, qc_error *reason) {
    (void)state;
    bool is_dot = strcmp(call->op, "dot") == 0;
    if ((is_dot || strcmp(call->op, "gemm") == 0) && strcmp(call->in_a->type, "e4m3") == 0 &&
        strcmp(call->in_b->type, "e4m3") == 0 && !call->gemm->epilogue && strcmp(call->out_d->type, "f32") == 0 &&
        (!call->gemm->scaling || (is_dot && call->gemm->scaling == QC_SCALING_MX && !call->recipe->layout)) &&
        (!has("one-block") || call->in_a->cols == BLOCK))
        return QC_OK;
    *reason = (qc_error){"only E4M3, into f32"};
    return QC_UNSUPPORTED;
}

static qc_status declare(void *state, const qc_call *call, qc_declaration *declaration, qc_error *reason) {
    (void)state, (void)call, (void)reason;
    qc_arithmetic own = {sizeof own, "own", BLOCK, .datapath.step = quantcheck_block_step};
    qc_arithmetic keys = {sizeof keys, "custom", BLOCK, 24, .datapath.sum_rounding = QC_CUT_NEAREST_EVEN};
    if (configured().declares)
        *declaration->arithmetic = configured().sorted ? own : keys;
    return QC_OK;
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)state, (void)error;
    chip unit = configured();
    const qc_tensor *d = call->out_d;
    for (int64_t row = 0; row < d->rows; row++)
        for (int64_t col = 0; col < d->cols; col++)
            ((float *)((char *)d->data + row * d->stride))[col] =
                call->in_c ? chain(&unit, call, col, col, ((const float *)call->in_c->data)[col])
                           : chain(&unit, call, row, col, 0);
    return QC_OK;
}

const qc_backend quantcheck_backend = {QC_BACKEND_SIZES, .name = "chip", .supports = supports, .declare = declare,
                                       .run = run};
