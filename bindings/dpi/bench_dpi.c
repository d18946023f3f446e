/* Prints the processor time of one call, as the package makes it. */
#include <quantcheck/dpi.h>
#include <stdio.h>
#include <time.h>

#define CALLS 100000

static uint32_t bits[QC_DPI_BITS / 32 + 1];

static int cast(void *unit, unsigned i) {
    return qc_dpi_cast(unit, i * 0x9E3779B9U, 0, bits);
}

static int scaled_dot(void *unit, unsigned i) {
    for (unsigned j = 0; j < 9; j++)
        bits[j] = (i + j) * 0x9E3779B9U & 0xF7F7F7F7U;
    static const uint32_t scale[QC_DPI_BITS / 32] = {127};
    return qc_dpi_set(unit, "in.a", bits) | qc_dpi_set(unit, "in.b", bits + 1) | qc_dpi_set(unit, "in.c", bits) |
           qc_dpi_set(unit, "in.scale_a", scale) | qc_dpi_set(unit, "in.scale_b", scale) | qc_dpi_run(unit) |
           qc_dpi_get(unit, "out.d", bits);
}

static int measure(const char *id, int (*call)(void *unit, unsigned i)) {
    void *unit = qc_dpi_open(id);
    int status = unit ? 0 : -1;
    clock_t start = clock();
    for (unsigned i = 0; i < CALLS && status >= 0; i++)
        status = call(unit, i);
    if (status < 0)
        fprintf(stderr, "%s\n", qc_dpi_error());
    else
        printf("%6.2f us  %s\n", (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / CALLS, id);
    qc_dpi_close(unit);
    return status < 0;
}

int main(void) {
    return measure("cast:element=e4m3,input=f32", cast) | measure("dot:scaling=mx,model=blackwell", scaled_dot) |
           measure("dot:scaling=mx,model=custom,align=exact,sum_rounding=nearest-even", scaled_dot);
}
