#include "bound/inspection.h"

#include <math.h>

#include "bound/output_sizes.h"
#include "bound/sum_error.h"

#define BAND_SUMS (1 << 21)
#define LEAST_BAND 128

/* No single output is allowed more, whatever its bound. It leaves room for the given outputs' RMS to exceed the
 * true. */
#define LARGEST_ALLOWANCE (0.98 * LOOSEST_BOUND)
#define SWIGLU_ROUNDINGS 0x1p-7 /* two, to bf16 */

enum tier {
    TRUE_SUM,
    PASSING,
    LEGITIMATE,
    TIERS
};

typedef struct tally {
    int64_t impossible, doubtful, beyond_passing;
    square_sum outputs, bounds[TIERS];
    double largest_allowance;
} tally;

typedef struct inspector {
    const qc_call *whole;
    sum_source source;
    epilogue_view views[TIERS];
    accumulator_limits limits[TIERS];
    output_sizes sizes;
    int64_t first_row;              /* of the band */
    const qc_sum_profile *profiles; /* the band's, or else */
    const float *sums;
    inspection *recording; /* NULL while rows are counted in parallel */
} inspector;

static interval sum_of(const inspector *in, enum tier tier, int64_t row, int64_t col) {
    int64_t index = (row - in->first_row) * in->views[tier].call->in_b->rows + col;
    if (!in->profiles)
        return around(in->sums[index], 0);
    const qc_sum_profile *profile = &in->profiles[index];
    return tier == TRUE_SUM ? around(profile->sum * profile->scale, 0) : enclose_sum(&in->limits[tier], profile);
}

static output_sums sums_under(const inspector *in, enum tier tier, int64_t row, int64_t col) {
    const qc_call *call = in->views[tier].call;
    return (output_sums){row, col, sum_of(in, tier, row, col),
                         call->out_d ? around(0, 0) : sum_of(in, tier, row, call->out_q->cols + col)};
}

static void note_impossible(const inspector *in, tally *counts, const qc_tensor *tensor, stray_output stray) {
    counts->impossible++;
    if (!in->recording || in->recording->stray_count == QC_SHOWN_MISMATCHES)
        return;
    stray.code = qc_load(tensor, stray.format, stray.row, stray.col);
    const qc_tensor *whole = stray.is_scale ? tensor : product_output(in->whole);
    if (whole != tensor) {
        int64_t size = qc_row_bytes(stray.format, 1);
        int64_t byte = (char *)tensor->data - (char *)whole->data + stray.row * tensor->stride + stray.col * size;
        stray.row = byte / whole->stride;
        stray.col = byte % whole->stride / size;
    }
    in->recording->strays[in->recording->stray_count++] = stray;
}

static double measure_bound(const inspector *in, enum tier tier, const output_sums *of, double centre,
                            tally *counts) {
    interval range = unrounded_output(&in->views[tier], of);
    double radius = fmax(range.high - centre, centre - range.low);
    if (isfinite(radius))
        counts->bounds[tier] =
            (square_sum){counts->bounds[tier].total + radius * radius, counts->bounds[tier].count + 1};
    return radius;
}

/* Whether the output is also near the true one, where its own bound is generous beside the outputs around it. */
static bool is_near(const inspector *in, const output_sums of[TIERS], interval scale, tally *counts) {
    const epilogue_view *view = &in->views[PASSING];
    int64_t row = of->row;
    int64_t col = of->col;
    interval truth = unrounded_output(view, &of[TRUE_SUM]);
    double centre = truth.low / 2 + truth.high / 2;
    double right = view->call->out_d ? stored_output(view, around(centre, 0), scale).low : centre;
    double given = stored_value(view->output, view->out, row, col);
    if (!isfinite(centre))
        return !isfinite(given) || !is_unbounded(unrounded_output(view, &of[PASSING]));
    double radius = measure_bound(in, PASSING, &of[PASSING], centre, counts);
    if (in->profiles)
        measure_bound(in, LEGITIMATE, &of[LEGITIMATE], centre, counts);
    if (!isfinite(right) && given == right)
        return true;
    if (isfinite(right))
        counts->outputs = (square_sum){counts->outputs.total + right * right, counts->outputs.count + 1};
    double most = LARGEST_ALLOWANCE * fmin(in->sizes.rms, fmax(usual_size(&in->sizes, row, col), fabs(centre)));
    counts->largest_allowance = fmax(counts->largest_allowance, fmin(radius, most));
    double own_roundings = view->call->out_d ? 0 : SWIGLU_ROUNDINGS * fabs(centre);
    return radius <= most || contains(stored_output(view, around(centre, most + own_roundings), scale), given);
}

static void inspect_output(const inspector *in, int64_t row, int64_t col, interval scale, tally *counts) {
    bool screens = in->source == SUMS_SCREENED;
    output_sums of[TIERS];
    for (enum tier tier = screens ? LEGITIMATE : TRUE_SUM; tier < TIERS; tier++)
        of[tier] = sums_under(in, tier, row, col);
    interval allowed;
    bool near = screens || is_near(in, of, scale, counts);
    if (!screens && allows_output(&in->views[PASSING], &of[PASSING], scale, &allowed))
        counts->doubtful += !near;
    else if (allows_output(&in->views[LEGITIMATE], &of[LEGITIMATE], scale, &allowed))
        counts->beyond_passing++;
    else
        note_impossible(in, counts, in->views->output, (stray_output){row, col, false, in->views->out, 0, allowed});
}

/* Returns the scale that the block's codes must suit: the stored one, if it was given. */
static interval inspect_swiglu_scale(const inspector *in, int64_t row, int64_t first, tally *counts) {
    const epilogue_view *view = in->views;
    const qc_tensor *scales = view->call->out_scale;
    double given = stored_value(scales, view->f32, row, first / QC_SWIGLU_BLOCK);
    interval allowed = {0};
    for (enum tier tier = PASSING; tier < TIERS; tier++) {
        interval values[QC_SWIGLU_BLOCK];
        for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
            output_sums of = sums_under(in, tier, row, first + i);
            values[i] = swiglu_value(&in->views[tier], &of);
        }
        allowed = swiglu_scale(values);
        if (!scales->data)
            return allowed;
        if (contains(allowed, given)) {
            counts->doubtful += tier == LEGITIMATE || is_unbounded(allowed);
            return around(given, 0);
        }
    }
    note_impossible(in, counts, scales, (stray_output){row, first / QC_SWIGLU_BLOCK, true, view->f32, 0, allowed});
    return around(given, 0);
}

static tally inspect_row(const inspector *in, int64_t row) {
    tally counts = {0};
    interval scale = {1, 1};
    for (int64_t col = 0; col < in->views->output->cols; col++) {
        if (!in->views->call->out_d && col % QC_SWIGLU_BLOCK == 0)
            scale = inspect_swiglu_scale(in, row, col, &counts);
        inspect_output(in, row, col, scale, &counts);
    }
    return counts;
}

static square_sum joined(square_sum a, square_sum b) {
    return (square_sum){a.total + b.total, a.count + b.count};
}

/* The rows' tallies are added in order, so that no figure depends on the threads. */
static void inspect_band(inspector *in, int64_t rows, tally *by_row, tally *total, inspection *found) {
    in->recording = NULL;
#pragma omp parallel for schedule(dynamic) if (rows * in->views->output->cols > PARALLEL_FROM / 64)
    for (int64_t i = 0; i < rows; i++)
        by_row[i] = inspect_row(in, in->first_row + i);
    in->recording = found;
    for (int64_t i = 0; i < rows; i++) {
        total->impossible += by_row[i].impossible;
        total->beyond_passing += by_row[i].beyond_passing;
        total->doubtful += by_row[i].doubtful;
        total->largest_allowance = fmax(total->largest_allowance, by_row[i].largest_allowance);
        total->outputs = joined(total->outputs, by_row[i].outputs);
        for (int tier = 0; tier < TIERS; tier++)
            total->bounds[tier] = joined(total->bounds[tier], by_row[i].bounds[tier]);
        if (by_row[i].impossible && found->stray_count < QC_SHOWN_MISMATCHES)
            inspect_row(in, in->first_row + i);
    }
}

static bool inspect_part(inspector *in, const qc_call *call, tally *total, inspection *found, qc_error *error) {
    int64_t m = call->in_a->rows;
    int64_t n = call->in_b->rows;
    int64_t band = min_i64(max_i64(BAND_SUMS / n, LEAST_BAND), m);
    bool bounds = in->source == SUMS_BOUNDED || in->source == SUMS_SCREENED;
    void *facts = allocate_data(band * n * (int64_t)(bounds ? sizeof(qc_sum_profile) : sizeof(float)), error);
    tally *by_row = facts ? allocate_data(band * (int64_t)sizeof *by_row, error) : NULL;
    in->profiles = bounds ? facts : NULL;
    in->sums = facts;
    in->sizes = (output_sizes){0};
    bool done = by_row && (in->source == SUMS_SCREENED || measure_outputs(in->views->call, &in->sizes, error));
    for (in->first_row = 0; done && in->first_row < m; in->first_row += band) {
        int64_t rows = min_i64(band, m - in->first_row);
        done = bounds ? qc_fast_profile(call, in->first_row, rows, facts, error) == QC_OK
                      : compute_scaled_sums(call, in->first_row, rows, facts, error);
        if (done)
            inspect_band(in, rows, by_row, total, found);
    }
    free(in->sizes.rows);
    free(by_row);
    free(facts);
    return done;
}

/* Any model will do where all agree, and this one is quick on any values. */
static qc_arithmetic plainest_arithmetic(const qc_call *call) {
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    qc_arithmetic order = {sizeof order, "fma"};
    if (scaling->has_blocks && !scaling->is_microscaled)
        order.promote = qc_gemm_side_recipe(call->recipe, call->gemm->scaling, 1).block_cols;
    return order;
}

/* A file may lack one of SwiGLU's outputs. The reference wants both to be there, though it reads neither. */
static qc_call with_both_outputs(const qc_call *call, qc_tensor stand_ins[2]) {
    qc_call whole = *call;
    if (call->out_d)
        return whole;
    stand_ins[0] = *call->out_q;
    stand_ins[1] = *call->out_scale;
    stand_ins[0].data = stand_ins[1].data = stand_ins;
    whole.out_q = &stand_ins[0];
    whole.out_scale = &stand_ins[1];
    return whole;
}

bool inspect_outputs(const qc_call *given, named_keys named, sum_source source, inspection *found,
                     qc_error *error) {
    *found = (inspection){0};
    qc_arithmetic plainest = plainest_arithmetic(given);
    product_parts parts = list_parts(given);
    tally total = {0};
    bool done = true;
    for (size_t i = 0; done && i < parts.count; i++) {
        qc_call *call = &parts.items[i].call;
        qc_tensor stand_ins[2];
        qc_call whole = with_both_outputs(call, stand_ins);
        inspector in = {given, source,
                        .limits = {{0}, passing_limits(&whole, named), legitimate_limits(&whole, named)}};
        call->arithmetic = whole.arithmetic = source == SUMS_AGREED ? &plainest : call->arithmetic;
        for (enum tier tier = 0; tier < TIERS; tier++)
            in.views[tier] = view_epilogue(call, !named.addends || (tier == LEGITIMATE && source != SUMS_KNOWN),
                                           source != SUMS_AGREED);
        done = inspect_part(&in, &whole, &total, found, error);
    }
    double rms = root_mean(total.outputs);
    found->impossible = total.impossible;
    found->doubtful = total.doubtful + total.beyond_passing;
    found->exceeds_bound = total.beyond_passing > 0;
    found->can_fail = rms > 0 || count_part_products(&parts) == 0;
    found->passing_share = rms > 0 ? root_mean(total.bounds[PASSING]) / rms : 0;
    found->legitimate_share = rms > 0 ? fmax(root_mean(total.bounds[LEGITIMATE]) / rms, found->passing_share) : 0;
    found->largest_share = rms > 0 ? total.largest_allowance / rms : 0;
    free(parts.items);
    return done;
}

bool earns_pass(const inspection *found) {
    return !found->impossible && !found->doubtful && found->can_fail && found->passing_share < LOOSEST_BOUND &&
           found->largest_share < LOOSEST_BOUND;
}
