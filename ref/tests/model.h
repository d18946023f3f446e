/* A slow twin of the encoder. It knows the formats from their published tables, and rounds by searching their
 * values, so it shares nothing with ref/encode.c. */
#ifndef MODEL_H
#define MODEL_H

#include <quantcheck/call.h>

#define NO_CODE (-1)
#define ELEMENT_COUNT 9
#define FLOAT_ELEMENT_COUNT 7 /* the integers come last */

typedef struct model {
    const char *name;
    int bits, mantissa_bits, bias;
    double largest;
    int emax;
    int largest_code;
    int nan_input_code; /* what a NaN casts to */
    int overflow_code;  /* of a positive overflow under `nonfinite` */
} model;

extern const model models[ELEMENT_COUNT];

double model_value(const model *m, uint32_t code);

/* The value of a code with no sign, going on past the largest as if the exponent had no end. */
double model_magnitude(const model *m, int code);

uint32_t model_cast(const model *m, double value, qc_rounding rounding, qc_overflow overflow);

#endif
