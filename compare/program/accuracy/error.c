#include "accuracy/error.h"

#include <math.h>

#include "base/text.h"

#define LANES 16

/* Scaling an amax onto the largest code and back may lose this many units in the last place. */
#define ROUND_TRIP_ULPS 4

static inline int32_t magnitude_bits(float value) {
    return (int32_t)(bits_of(value) & INT32_MAX);
}

/* Through the bits, which put NaN above all. */
static float larger_magnitude(float a, float b) {
    return magnitude_bits(a) > magnitude_bits(b) ? a : b;
}

VECTORISED static void sum_errors(error_sums *to, const float *original, const float *restored, int64_t count) {
    int32_t largest = magnitude_bits(to->largest);
    int32_t flushed = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t size = magnitude_bits(restored[i] - original[i]);
        largest = size > largest ? size : largest;
        flushed += (restored[i] == 0) & (original[i] != 0);
    }
    to->largest = float_of((uint32_t)largest);
    to->flushed += flushed;

    double squares[LANES] = {0};
    double sums[LANES] = {0};
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            double error = restored[done + lane] - original[done + lane];
            squares[lane] += error * error;
            sums[lane] += error;
        }
    for (; done < count; done++) {
        double error = restored[done] - original[done];
        to->noise += error * error;
        to->sum += error;
    }
    for (int lane = 0; lane < LANES; lane++) {
        to->noise += squares[lane];
        to->sum += sums[lane];
    }
}

/* Clang 14 cannot call a VECTORISED function from another file. */
void add_errors(error_sums *to, const float *original, const float *restored, int64_t count) {
    sum_errors(to, original, restored, count);
}

VECTORISED static int32_t count_clipped(const float *original, const float *restored, const uint8_t *codes,
                                        const uint8_t largest[2], int64_t count) {
    int32_t clipped = 0;
    for (int64_t i = 0; i < count; i++)
        clipped += ((codes[i] == largest[0]) | (codes[i] == largest[1])) &
                   (magnitude_bits(original[i]) - magnitude_bits(restored[i]) > ROUND_TRIP_ULPS);
    return clipped;
}

void add_clipped(error_sums *to, const float *original, const float *restored, const uint8_t *codes,
                 const uint8_t largest[2], int64_t count) {
    to->clipped += count_clipped(original, restored, codes, largest, count);
}

void add_to_histogram(error_sums *to, float error, double rms) {
    double ratio = error / rms;
    int half_binades = (int)(bits_of((float)(ratio * ratio)) >> 23 & 0xFF) - 127;
    to->histogram[error == 0 ? 0 : min_i64(max_i64(half_binades + HISTOGRAM_ONE, 0), HISTOGRAM_BINS - 1)]++;
}

void fold_errors(error_sums *to, const error_sums *more) {
    to->noise += more->noise;
    to->sum += more->sum;
    to->largest = larger_magnitude(to->largest, more->largest);
    to->clipped += more->clipped;
    to->flushed += more->flushed;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        to->histogram[bin] += more->histogram[bin];
}

void put_errors(json_t *to, const error_sums *sums, double signal, int64_t elements) {
    put_sqnr(to, signal, sums->noise);
    put_number(to, "rmse", sqrt(sums->noise / (double)elements));
    put_number(to, "max_error", sums->largest);
    put_number(to, "bias", sums->sum / (double)elements);
    put_number(to, "clipped", (double)sums->clipped / (double)elements);
    put_number(to, "flushed", (double)sums->flushed / (double)elements);
}

/* As one string, which takes far less memory than an array. */
void put_histogram(json_t *to, const error_sums *sums) {
    text counts = {0};
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        text_printf(&counts, "%s%" PRId64, bin ? " " : "", sums->histogram[bin]);
    put_string(to, "histogram", counts.chars);
    text_free(&counts);
}

void add_stored_histogram(const json_t *from, double weight, double bins[HISTOGRAM_BINS]) {
    double counts[HISTOGRAM_BINS];
    double total = 0;
    char *next = (char *)get_string(from, "histogram");
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        total += counts[bin] = (double)strtoull(next, &next, 10);
    for (int bin = 0; total > 0 && bin < HISTOGRAM_BINS; bin++)
        bins[bin] += weight * counts[bin] / total;
}

void put_sqnr(json_t *to, double signal, double noise) {
    double ratio = 10 * log10(signal / noise);
    if (isfinite(ratio))
        put_number(to, "sqnr_db", ratio);
    else
        json_object_set_new(to, noise == 0 ? "lossless" : "ruined", json_true());
}

double get_sqnr(const json_t *from) {
    if (json_is_number(json_object_get(from, "sqnr_db")))
        return get_number(from, "sqnr_db");
    return json_object_get(from, "lossless") ? INFINITY : json_object_get(from, "ruined") ? -INFINITY : NAN;
}
