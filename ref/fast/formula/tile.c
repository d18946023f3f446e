#include "fast/formula/tile.h"

#include <stdlib.h>

#define CACHE_LINE 64

bool fast_open_tile(const fast_formula *work, const fast_plan *plan, int most_rows, fast_tile *tile) {
    size_t bytes = (size_t)round_up(plan->floats * most_rows * (int64_t)sizeof(float), CACHE_LINE);
    *tile = (fast_tile){work, plan, aligned_alloc(CACHE_LINE, bytes), most_rows, 0, most_rows};
    return tile->registers != NULL;
}

/* Values `first` to `first + count` of a step's argument, counted as the step counts its own. An argument that has
 * fewer is repeated into `spare`. */
static const float *argument_strip(const fast_tile *tile, const fast_step *step, int k, int first, int count,
                                   float *spare) {
    const fast_step *source = &tile->plan->steps[step->arguments[k]];
    const float *values = fast_register(tile, step->arguments[k]);
    if (source->across == step->across && (step->across == 1 || source->width == step->width))
        return values + first;
    int times = source->across == 1 ? step->across : source->width / step->width;
    for (int done = 0, row = first / step->across, at = first % step->across; done < count;) {
        int left = (int)min_i64(count - done, step->across - at);
        int blocks = at % times ? 0 : left / times;
        int run = blocks ? times : (int)min_i64(left, times - at % times);
        blocks += !blocks;
        tile->work->kernels->formula->repeat(values + (ptrdiff_t)row * source->across + at / times, blocks, run,
                                             spare + done);
        done += blocks * run;
        at += blocks * run;
        if (at == step->across) {
            row++;
            at = 0;
        }
    }
    return spare;
}

/* Whether an argument's next strip is the same as its last. */
static bool stays(const fast_tile *tile, const fast_step *step, int k) {
    const fast_step *source = &tile->plan->steps[step->arguments[k]];
    return source->across == 1 && step->across > 1 && (tile->rows == 1 || source->action == STEP_CONSTANT);
}

static void run_strips(const fast_tile *tile, const fast_step *step, float *to) {
    const fast_formula *work = tile->work;
    _Alignas(CACHE_LINE) float spare[3][STRIP];
    const float *from[3] = {0};
    int total = tile->rows * step->across;
    for (int first = 0; first < total; first += STRIP) {
        int count = (int)min_i64(STRIP, total - first);
        for (int k = 0; k < 3 && step->arguments[k] != NO_STEP; k++)
            if (first == 0 || !stays(tile, step, k))
                from[k] = argument_strip(tile, step, k, first, count, spare[k]);
        if (step->action == STEP_POINTWISE)
            work->kernels->formula->pointwise(step->function, from[0], from[1], from[2], count, to + first);
        else if (step->action == STEP_INSTRUCTION)
            step->instruction(from[0], from[1], count, to + first);
        else if (step->action == STEP_DIVISOR_GAIN)
            work->kernels->formula->divisor_gain(from[0], step->function == QC_FN_DIV_FULL, count, to + first);
        else
            fast_convert_values(work, work->conversions[step->node - work->formula.nodes], from[0],
                                tile->first_row * step->across + first, count, to + first);
    }
}

static void select_columns(const fast_step *step, const float *from, float *to) {
    if (step->function == QC_FN_FIRST_HALF || step->function == QC_FN_SECOND_HALF) {
        memcpy(to, from + (step->function == QC_FN_SECOND_HALF ? step->cols : 0), (size_t)step->cols * sizeof *to);
        return;
    }
    for (ptrdiff_t i = 0; i < step->cols; i++)
        to[i] = from[2 * i + (step->function == QC_FN_ODD_COLUMNS)];
}

static float reduce_block(const fast_kernels *kernels, qc_function function, const float *values, int count) {
    if (function == QC_FN_AMAX || function == QC_FN_AMAX_NAN)
        return float_of((uint32_t)kernels->scale->amax(values, count, function == QC_FN_AMAX ? F32_INF : F32_NAN));
    if (function != QC_FN_SUM)
        return kernels->formula->extreme(values, count, function == QC_FN_LOWEST);
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static void reduce_row(const fast_formula *work, const fast_step *step, int64_t row, const float *from, float *to) {
    const fast_kernels *kernels = work->kernels;
    if (step->function == QC_FN_ROW_SUM) {
        const qc_tensor *given = work->binding.given_sums;
        *to = given ? qc_load_f32(given, row) : kernels->formula->sum_row(from, step->cols);
        return;
    }
    int done = 0;
    bool is_amax = step->function == QC_FN_AMAX || step->function == QC_FN_AMAX_NAN;
    while (is_amax && step->width <= 64 && done < step->cols / step->width) {
        int blocks = (int)min_i64(step->cols / step->width - done, CHUNK / step->width);
        kernels->scale->block_amaxes(from + (ptrdiff_t)done * step->width, blocks, step->width,
                                     step->function == QC_FN_AMAX ? F32_INF : F32_NAN, to + done);
        done += blocks;
    }
    for (; done < step->across; done++)
        to[done] = reduce_block(kernels, step->function, from + (ptrdiff_t)done * step->width,
                                (int)min_i64(step->width, step->cols - done * step->width));
}

static void run_rows(const fast_tile *tile, const fast_step *step, float *to) {
    const fast_formula *work = tile->work;
    for (int i = 0; i < tile->rows; i++, to += step->across) {
        int64_t row = tile->first_row + i;
        if (step->action == STEP_CONSTANT) {
            *to = step->function == QC_FN_COLS ? (float)work->binding.cols : step->node->number;
        } else if (step->action == STEP_LOAD_TALL) {
            int64_t height = step->node->grain.rows;
            const float *results = work->tall[step->node - work->formula.nodes];
            memcpy(to, results + (height == QC_WHOLE_AXIS ? 0 : row / height) * step->across,
                   (size_t)step->across * sizeof *to);
        } else {
            const float *from = fast_register(tile, step->arguments[0]) +
                                (ptrdiff_t)i * tile->plan->steps[step->arguments[0]].across;
            if (step->action == STEP_SELECT)
                select_columns(step, from, to);
            else
                reduce_row(work, step, row, from, to);
        }
    }
}

void fast_run_tile(const fast_tile *tile) {
    for (int i = 0; i < tile->plan->count; i++) {
        const fast_step *step = &tile->plan->steps[i];
        switch (step->action) {
        case STEP_LOAD_INPUT:
            fast_load_input(tile, step, fast_register(tile, i));
            break;
        case STEP_STORE:
            fast_store_output(tile, step, fast_register(tile, step->arguments[0]));
            break;
        case STEP_CONSTANT:
        case STEP_LOAD_TALL:
        case STEP_SELECT:
        case STEP_REDUCE:
            run_rows(tile, step, fast_register(tile, i));
            break;
        default:
            run_strips(tile, step, fast_register(tile, i));
        }
    }
}
