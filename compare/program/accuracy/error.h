/* How far restored values lie from the originals. */
#ifndef ACCURACY_ERROR_H
#define ACCURACY_ERROR_H

#include "system/json.h"

/* Bin i counts errors from 2^((i - HISTOGRAM_ONE) / 2) times the tensor's RMS. The end bins take all beyond. */
#define HISTOGRAM_BINS 32
#define HISTOGRAM_ONE 30

/* Starts as {0}. */
typedef struct error_sums {
    double noise, sum; /* of the errors' squares, and of the errors */
    float largest;     /* NaN or Inf if a value is */
    int64_t clipped, flushed;
    int64_t histogram[HISTOGRAM_BINS];
} error_sums;

/* The order of the additions is fixed, so no digit depends on the instruction set. */
void add_errors(error_sums *to, const float *original, const float *restored, int64_t count);

/* Counts the originals that lie beyond the largest code's value. `codes` has a byte for each. */
void add_clipped(error_sums *to, const float *original, const float *restored, const uint8_t *codes,
                 const uint8_t largest[2], int64_t count);

void add_to_histogram(error_sums *to, float error, double rms);
void fold_errors(error_sums *to, const error_sums *more);

/* `signal` is the sum of the originals' squares. */
void put_errors(json_t *to, const error_sums *sums, double signal, int64_t elements);
void put_histogram(json_t *to, const error_sums *sums);

/* Adds `weight` in all to the bins. */
void add_stored_histogram(const json_t *from, double weight, double bins[HISTOGRAM_BINS]);

/* In dB: Inf where nothing was lost, -Inf where a value became NaN or Inf, and NaN where it was not measured. */
void put_sqnr(json_t *to, double signal, double noise);
double get_sqnr(const json_t *from);

#endif
