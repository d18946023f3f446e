/* Quantizes one row to MXFP4 with the reference. */
#include <quantcheck/reference.h>
#include <stdio.h>

enum {
    ROWS = 1,
    COLS = 32
};

int main(void) {
    float values[ROWS][COLS] = {{12, -1, 5, 7}};
    uint8_t codes[ROWS][COLS / 2];
    uint8_t scales[ROWS][COLS / 32];

    qc_recipe recipe = *qc_recipe_find("mx");
    recipe.element = "e2m1";
    qc_tensor x = qc_dense_tensor(qc_format_find("f32"), values, ROWS, COLS);
    qc_tensor q = qc_dense_tensor(qc_format_find("e2m1"), codes, ROWS, COLS);
    qc_tensor scale = qc_scale_tensor(&recipe, QC_ROWWISE, ROWS, COLS);
    scale.data = scales;
    qc_call call = {.size = sizeof call, .op = "quantize", .recipe = &recipe};
    call.in_x = &x;
    call.out_q = &q;
    call.out_scale = &scale;
    qc_error error;
    if (qc_run(&call, &error) != QC_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    /* Under a scale of 2, the elements are 6, -0.5, and the ties 2.5 and 3.5, which go to 2 and 4. */
    printf("scale %d, codes %02X %02X\n", scales[0][0], codes[0][0], codes[0][1]);
    return scales[0][0] == 128 && codes[0][0] == 0x97 && codes[0][1] == 0x64 ? 0 : 1;
}
