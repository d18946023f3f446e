/* The scales that a GEMM really used. An output is a sum of one share for each block of K, and each share is linear
 * in that block's two scales. So least squares finds a gain for each scale, given more outputs than scales. */
#include <math.h>

#include "product/product.h"

#define MOST_BLOCKS 256
#define MOST_SHARES (INT64_C(1) << 24)
#define MOST_PRODUCTS 2e9
#define OUTPUTS_A_GAIN 3
#define ALTERNATIONS 24
#define TOLERATED 3   /* in units of an output's own uncertainty */
#define SIGNIFICANT 8 /* likewise */
#define LEAST_MENDED 8

typedef struct side {
    const operand *scales;   /* NULL if it has none */
    int64_t rows, height;    /* this many rows share their gains; 0 if the side is taken as right */
    double *gains, *weights; /* a weight says how firmly the outputs pin a gain */
} side;

typedef struct problem {
    int64_t blocks, outputs;
    float *shares;          /* [outputs, blocks], as due */
    double *target, *doubt; /* what each output holds, less its addends, and how far that may be off */
    side sides[2];
} problem;

static double gain_at(const side *s, int64_t blocks, int64_t row, int64_t block) {
    return s->height ? s->gains[row / s->height * blocks + block] : 1;
}

static int64_t row_on(const problem *p, int which, int64_t output) {
    return which ? output % p->sides[1].rows : output / p->sides[1].rows;
}

/* The reference gives a block's share when the rest of A is zero. */
static bool find_shares(const inquiry *q, problem *p, int64_t width) {
    replay r = {q, *q->c, q->want};
    operand *a = &r.set.items[main_input(q->c, &q->want) - q->want.items];
    const operand given = *a;
    bool found = (a->tensor.data = allocate_data(operand_bytes(a), &(qc_error){0}));
    for (int64_t block = 0; found && block < p->blocks; block++) {
        memset(a->tensor.data, 0, (size_t)operand_bytes(a));
        for (int64_t i = 0; i < element_count(a); i++)
            if (i % a->tensor.cols / width == block)
                put_code_at(a, i, code_of(&given, i));
        operand share = compute_bare(&r);
        found = share.tensor.data != NULL;
        for (int64_t i = 0; found && i < p->outputs; i++)
            found = isfinite(p->shares[i * p->blocks + block] = value_of(&share, i));
        free(share.tensor.data);
    }
    free(a->tensor.data);
    return found;
}

static void take_outputs(const inquiry *q, problem *p) {
    const operand *d = main_output(q->got);
    const operand *bias = input_with(&q->want, ROLE_BIAS);
    const operand *residual = input_with(&q->want, ROLE_RESIDUAL);
    const operand *scale_d = find_operand(&q->want, "in.scale_d");
    double last = scale_d ? value_of(scale_d, 0) : 1;
    double step = ldexp(1, -d->format->mantissa_bits - 1);
    for (int64_t i = 0; i < p->outputs; i++) {
        double added = (bias ? value_of(bias, i % d->tensor.cols) : 0) + (residual ? value_of(residual, i) : 0);
        double found = value_of(d, i) / last;
        double size = 0;
        for (int64_t block = 0; block < p->blocks; block++)
            size += fabs((double)p->shares[i * p->blocks + block]);
        p->target[i] = found - added;
        /* The last terms allow for a tensor core's few bits, and for the bottom of the output's range. */
        p->doubt[i] = step * (fabs(found) + fabs(added)) + (q->slack ? q->slack[i] / last : 0) +
                      0x1p-12 * (size + fabs(found)) + ldexp(step, 1 - d->format->bias) / last;
        /* An output that saturated says nothing. */
        if (fabsf(value_of(d, i)) == qc_format_largest(d->format))
            p->doubt[i] = INFINITY;
    }
}

/* Gaussian elimination on [count, count + 1], whose matrix is positive definite. */
static void solve(double *system, int64_t count, double *solution) {
    for (int64_t i = 0; i < count; i++)
        for (int64_t row = i + 1; row < count; row++) {
            double factor = system[row * (count + 1) + i] / system[i * (count + 2)];
            for (int64_t col = i; col <= count; col++)
                system[row * (count + 1) + col] -= factor * system[i * (count + 1) + col];
        }
    for (int64_t i = count; i-- > 0;) {
        solution[i] = system[i * (count + 1) + count];
        for (int64_t col = i + 1; col < count; col++)
            solution[i] -= system[i * (count + 1) + col] * solution[col];
        solution[i] /= system[i * (count + 2)];
    }
}

static void fit_side(problem *p, int which) {
    side *own = &p->sides[which];
    const side *other = &p->sides[!which];
    int64_t count = p->blocks;
    double *system = must_allocate((size_t)(count * (count + 1)), sizeof *system);
    double terms[MOST_BLOCKS + 1];
    for (int64_t first = 0; first < own->rows; first += own->height) {
        memset(system, 0, (size_t)(count * (count + 1)) * sizeof *system);
        for (int64_t row = first; row < min_i64(first + own->height, own->rows); row++)
            for (int64_t across = 0; across < other->rows; across++) {
                int64_t i = which ? across * own->rows + row : row * other->rows + across;
                for (int64_t k = 0; k < count; k++)
                    terms[k] = p->shares[i * count + k] * gain_at(other, count, across, k) / p->doubt[i];
                terms[count] = p->target[i] / p->doubt[i];
                for (int64_t k = 0; k < count; k++)
                    for (int64_t n = 0; n <= count; n++)
                        system[k * (count + 1) + n] += terms[k] * terms[n];
            }
        for (int64_t k = 0; k < count; k++) {
            /* A gain that no output depends on stays 1. */
            double pull = 1e-9 + 1e-14 * system[k * (count + 2)];
            own->weights[first / own->height * count + k] = sqrt(system[k * (count + 2)]);
            system[k * (count + 2)] += pull;
            system[k * (count + 1) + count] += pull;
        }
        solve(system, count, own->gains + first / own->height * count);
    }
    free(system);
}

static int64_t count_beyond(const problem *p, double limit) {
    int64_t beyond = 0;
    for (int64_t i = 0; i < p->outputs; i++) {
        double sum = 0;
        double size = 0;
        for (int64_t k = 0; k < p->blocks; k++) {
            double share = p->shares[i * p->blocks + k] * gain_at(&p->sides[0], p->blocks, row_on(p, 0, i), k) *
                           gain_at(&p->sides[1], p->blocks, row_on(p, 1, i), k);
            sum += share;
            size += fabs(share);
        }
        beyond += !(fabs(sum - p->target[i]) <= limit * (p->doubt[i] + 0x1p-12 * size));
    }
    return beyond;
}

static int64_t count_gains(const problem *p, int which) {
    return p->sides[which].height ? ceil_div(p->sides[which].rows, p->sides[which].height) * p->blocks : 0;
}

/* Gains of either sign cancel in a fit that starts from 1, so the columns start as the first row has them. */
static void start_from_one_row(problem *p) {
    for (int64_t col = 0; col < p->sides[1].rows; col++)
        if (p->shares[col] != 0 && p->target[col] != 0)
            p->sides[1].gains[col] = p->target[col] / p->shares[col];
}

static bool fits_with(problem *p, int64_t height_a, int64_t height_b) {
    p->sides[0].height = height_a;
    p->sides[1].height = height_b;
    for (int which = 0; which < 2; which++) {
        if (p->sides[which].height && p->sides[which].height * p->sides[!which].rows < OUTPUTS_A_GAIN * p->blocks)
            return false;
        for (int64_t i = 0; i < count_gains(p, which); i++)
            p->sides[which].gains[i] = 1;
    }
    if (OUTPUTS_A_GAIN * (count_gains(p, 0) + count_gains(p, 1)) > p->outputs)
        return false;
    if (height_a && height_b == 1 && p->blocks == 1)
        start_from_one_row(p);
    for (int round = 0; round < (height_a && height_b ? ALTERNATIONS : 1); round++)
        for (int which = 0; which < 2; which++)
            if (p->sides[which].height)
                fit_side(p, which);
    return count_beyond(p, TOLERATED) == 0;
}

/* How many rows share a stored scale. */
static int64_t stored_height(const side *s) {
    int64_t height = 1;
    while (height < s->rows && ceil_div(s->rows, height) > s->scales->placement.rows)
        height *= 2;
    return min_i64(height, s->rows);
}

static const char *describe_side(const problem *p, int which, text *words) {
    const side *s = &p->sides[which];
    const qc_placement *place = &s->scales->placement;
    int64_t changed = 0;
    int64_t example = 0;
    bool subnormal = true;
    bool vanishes = false;
    for (int64_t i = 0; i < count_gains(p, which); i++) {
        if (fabs(s->gains[i] - 1) * s->weights[i] <= SIGNIFICANT)
            continue;
        int64_t row = min_i64(i / p->blocks * s->height / stored_height(s), place->rows - 1);
        float given = value_of(s->scales, qc_offset(place, row, min_i64(i % p->blocks, place->cols - 1)));
        subnormal &= fabsf(given) < fmaxf(ldexpf(1, 1 - s->scales->format->bias), 0x1p-126F);
        vanishes |= fabs(s->gains[i]) * s->weights[i] <= SIGNIFICANT;
        example =
            changed++ && fabs(s->gains[i] - 1) * s->weights[i] <= fabs(s->gains[example] - 1) * s->weights[example]
                ? example
                : i;
    }
    if (changed == 0)
        return NULL;
    text_printf(words,
                "the outputs fit other scales than %s in %" PRId64 " of %" PRId64 " places: at row %" PRId64
                ", block %" PRId64 " of K, ",
                s->scales->name, changed, count_gains(p, which), example / p->blocks * s->height,
                example % p->blocks);
    text_printf(words, "about %s times the given one", show_number(s->gains[example], 3).chars);
    if (element_count(s->scales) == 1 && s->height == 1 && changed == s->rows - 1 && changed > 1 &&
        fabs(s->gains[0] - 1) * s->weights[0] <= SIGNIFICANT) {
        text_add(words, "; the first alone is right, as if the one scale were read as one for each");
        return "scale-use";
    }
    if (vanishes && changed == 1 && s->height == s->rows && p->blocks > 1 && example == p->blocks - 1) {
        text_free(words);
        text_add(words, "the outputs fit a sum that leaves out the last block of K");
        return "ragged";
    }
    /* A share that vanishes may as well be one that was never added. */
    return subnormal ? "subnormal" : vanishes ? NULL : "scale-use";
}

static const char *fit_gains(problem *p, text *words) {
    if (count_beyond(p, SIGNIFICANT) < LEAST_MENDED)
        return NULL;
    /* The fewest gains first: one for each block of K, then one for each stored scale, then one for each row. */
    for (int level = 0; level < 3; level++)
        for (int which = 1; which >= 0; which--) {
            const side *s = &p->sides[which];
            int64_t height = !s->scales ? 0 : level == 0 ? s->rows : level == 1 ? stored_height(s) : 1;
            if (height && fits_with(p, which ? 0 : height, which ? height : 0))
                return describe_side(p, which, words);
        }
    if (!p->sides[0].scales || !p->sides[1].scales ||
        !(fits_with(p, 1, p->blocks > 1 ? stored_height(&p->sides[1]) : 1)))
        return NULL;
    for (int which = 0; which < 2; which++)
        for (int64_t i = 0; i < count_gains(p, which); i++)
            if (p->sides[which].weights[i] > SIGNIFICANT &&
                fabs(p->sides[which].gains[i]) * p->sides[which].weights[i] <= 1)
                return NULL;
    text_printf(words, "the outputs fit other scales than %s and %s, with a gain for each row and each column%s",
                p->sides[0].scales->name, p->sides[1].scales->name, p->blocks > 1 ? " in each block of K" : "");
    return "scale-use";
}

const char *fit_gemm_scales(const inquiry *q, text *words) {
    const operand *d = main_output(q->got);
    problem p = {1, element_count(d),
                 .sides = {{find_operand(&q->want, "in.scale_a"), d->tensor.rows},
                           {find_operand(&q->want, "in.scale_b"), d->tensor.cols}}};
    for (int which = 0; which < 2; which++)
        p.blocks = p.sides[which].scales ? max_i64(p.blocks, p.sides[which].scales->placement.cols) : p.blocks;
    int64_t width = 1;
    while (ceil_div(case_cols(q->c), width) > p.blocks)
        width *= 2;
    if ((!p.sides[0].scales && !p.sides[1].scales) || has_activation(q->c) ||
        !qc_encoding_traits_of(d->format->encoding)->is_float || !d->tensor.data || p.outputs == 0 ||
        p.blocks > MOST_BLOCKS || p.outputs * p.blocks > MOST_SHARES ||
        (double)p.blocks * (case_products(q->c) + (double)(p.outputs * p.blocks)) > MOST_PRODUCTS)
        return NULL;
    int64_t gains = (d->tensor.rows + d->tensor.cols) * p.blocks;
    p.shares = allocate_data(p.outputs * p.blocks * (int64_t)sizeof *p.shares, &(qc_error){0});
    p.target = allocate_data(2 * (p.outputs + gains) * (int64_t)sizeof *p.target, &(qc_error){0});
    const char *class_name = NULL;
    if (p.shares && p.target && find_shares(q, &p, width)) {
        p.doubt = p.target + p.outputs;
        p.sides[0].gains = p.doubt + p.outputs;
        p.sides[1].gains = p.sides[0].gains + d->tensor.rows * p.blocks;
        p.sides[0].weights = p.sides[0].gains + gains;
        p.sides[1].weights = p.sides[1].gains + gains;
        take_outputs(q, &p);
        class_name = fit_gains(&p, words);
    }
    free(p.shares);
    free(p.target);
    return class_name;
}
