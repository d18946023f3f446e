/* Judges a kernel's outputs with the engine, and prints why they are wrong. */
#include <quantcheck/engine.h>
#include <stdio.h>

#define COUNT 256

/* The kernel under test. Its fault is that it cuts toward zero. */
static void cast_to_e4m3(const float *values, uint8_t *codes) {
    for (int i = 0; i < COUNT; i++)
        codes[i] =
            (uint8_t)qc_encode(qc_format_find("e4m3"), values[i], QC_ROUND_TOWARD_ZERO, QC_OVERFLOW_SATURATE, 0);
}

int main(void) {
    float values[COUNT];
    uint8_t codes[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i - 100) * 0.37F;
    cast_to_e4m3(values, codes);

    const qc_array arrays[] = {{.name = "in.x", .type = "f32", .shape = {1, {COUNT}}, .data = values},
                               {.name = "out.q", .type = "e4m3", .shape = {1, {COUNT}}, .data = codes}};
    qc_case *c = NULL;
    qc_result *result = NULL;
    qc_error error;
    if (qc_case_open("cast:element=e4m3", arrays, 2, NULL, &c, &error) != QC_OK ||
        qc_explain(c, &result, &error) != QC_OK) {
        fprintf(stderr, "%s\n", error.message);
        qc_case_close(c);
        return 2;
    }
    printf("%s: %s\n", result->id, qc_verdict_name(result->verdict));
    if (result->explanation && result->explanation->cause)
        printf("%lld of %lld differ: %s\n", (long long)result->mismatches, (long long)result->compared,
               result->explanation->cause);
    qc_result_free(result);
    qc_case_close(c);
    return 0;
}
