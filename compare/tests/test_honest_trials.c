/* What could make a trial pass or fail for a reason that is not the kernel's. */
#include <quantcheck/gemm.h>

#include "support.h"
#include "trial/trial.h"

START_TEST(a_backends_float_modes_change_no_input) {
    const char *cases = "'quantize:recipe=token,input=f32,shape=512x512,pattern=subnormal|heavy|wide' "
                        "'gemm:model=hopper,scaling=row,shape=8x8x64' --threads 3";
    expect_exit(0, printed("quantcheck run --backend cpu %s --out plain", cases));
    expect_exit(0, printed("%s quantcheck run --backend '%s' %s --out changed", _i ? "ON_EVERY_THREAD=1" : "",
                           FLUSHING_BACKEND, cases));
    for (int line = 1; line <= 4; line++)
        ck_assert_str_eq(result_field("changed", line, "digest"), result_field("plain", line, "digest"));
}
END_TEST

/* Rounding up makes a code of every positive subnormal, unless it was flushed. */
START_TEST(a_kernel_keeps_the_modes_that_its_library_set_and_fails_by_them) {
    outcome ran = expect_exit(1, "quantcheck run --backend '" FLUSHING_BACKEND
                                 "' 'cast:rounding=up,shape=64x64,pattern=normal|subnormal' --out o");
    expect_last_line(ran, "1 passed, 1 failed, 0 skipped");
    expect_text(ran.out, "subnormal: ");
}
END_TEST

START_TEST(the_scalar_code_is_no_evidence_for_itself) {
    const char *backend_name = _i ? "reference" : "cpu";
    outcome ran =
        expect_exit(0, printed("quantcheck run --backend %s dot:shape=4x32 cast:shape=4x32 --out o", backend_name));
    expect_last_line(ran, "1 passed, 0 failed, 1 skipped");
    expect_text(result_field("o", 1, "reason"), "compared with itself");
}
END_TEST

static bool declares_zero_padding;

static qc_status declare_blackwell(void *state, const qc_call *call, qc_declaration *declared, qc_error *error) {
    (void)state, (void)call, (void)error;
    *declared->arithmetic = (qc_arithmetic){sizeof(qc_arithmetic), "blackwell"};
    declared->needs_zero_padding = declares_zero_padding;
    return QC_OK;
}

/* The last byte of A's scales is padding in every case here. */
static qc_status run_reading_padding(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    qc_status status = qc_run(call, error);
    if (call->recipe->layout && ((const uint8_t *)call->in_scale_a->data)[call->in_scale_a->cols - 1])
        memset(call->out_d->data, 0xFF, 2);
    return status;
}

static const struct {
    const char *id;
    bool declares_zero_padding;
    verdict due;
} trials[] = {
    {"gemm:scaling=nvfp4,model=blackwell,L=64,F=35,shape=4x8x128", false, PASS},
    {"gemm:scaling=nvfp4,model=blackwell,L=32,F=25,shape=4x8x128", false, UNSUPPORTED},
    {"gemm:scaling=mx,model=blackwell,L=32,F=25,shape=4x8x128", false, PASS},
    {"gemm:a=bf16,model=blackwell,L=32,shape=4x8x128", false, UNSUPPORTED},
    {"gemm:scaling=mx,layout=128x4,shape=4x8x96", false, WRONG},
    {"gemm:scaling=mx,layout=128x4,shape=4x8x96", true, PASS},
    {"gemm:scaling=mx,layout=128x4,padding=zero,shape=4x8x96,pattern=bits", false, PASS},
    {"gemm:scaling=mx,layout=128x4,padding=any,shape=4x8x96", true, UNSUPPORTED},
    {"grouped-gemm:scaling=mx,layout=128x4,groups=2,shape=4x16x96", false, WRONG},
    {"grouped-gemm:scaling=mx,layout=128x4,groups=2,shape=4x16x96", true, PASS},
    {"grouped-gemm:scaling=mx,layout=128x4,padding=zero,groups=2,shape=4x16x96", false, PASS},
};

START_TEST(a_declaration_is_read_as_the_reference_reads_it) {
    declares_zero_padding = trials[_i].declares_zero_padding;
    const qc_backend api = {QC_BACKEND_SIZES, .name = "blackwell", .declare = declare_blackwell,
                            .run = run_reading_padding};
    backend b = {0};
    ck_assert_int_eq(backend_open(&b, &api, 0, &(qc_error){0}), QC_OK);
    qc_result result = try_case(&(tester){&b, .verdict_only = true}, case_of(trials[_i].id));
    ck_assert_msg(result.verdict == trials[_i].due, "%s: %s", qc_verdict_name(result.verdict), result.reason);
    free_result(&result);
}
END_TEST

static vector exported(const char *id) {
    expect_exit(0, printed("quantcheck export %s --out e && mv e/*.safetensors one", id));
    vector v;
    qc_error error;
    ck_assert_msg(vector_load("one", &v, &error), "%s", error.message);
    return v;
}

START_TEST(an_export_holds_zeros_in_its_padding) {
    vector v =
        exported(printed("%s:scaling=mx,layout=128x4,shape=4x16x96,pattern=bits", _i ? "grouped-gemm" : "gemm"));
    const qc_tensor *scales = tensor_of(&v.set, "in.scale_a");
    int set = 0;
    for (int64_t i = 0; i < scales->cols; i++)
        set += ((const uint8_t *)scales->data)[i] != 0;
    ck_assert_int_eq(set, 12); /* four rows of three blocks */
    vector_free(&v);
}
END_TEST

static const char *const thin_shapes[] = {"1x8x32", "8x1x32", "1x1x32", "0x8x32", "8x0x32", "1x1x1"};

START_TEST(a_gemms_operands_are_exported_as_matrices) {
    vector v = exported(printed("gemm:shape=%s", thin_shapes[_i]));
    tensor_file file;
    ck_assert(tensor_file_open("one", &file, &(qc_error){0}) && file.count == 3);
    for (size_t i = 0; i < file.count; i++)
        ck_assert_int_eq(file.tensors[i].shape.rank, 2);
    tensor_file_close(&file);
    vector_free(&v);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_loop_test(tests, a_backends_float_modes_change_no_input, 0, 2);
    tcase_add_test(tests, a_kernel_keeps_the_modes_that_its_library_set_and_fails_by_them);
    tcase_add_loop_test(tests, the_scalar_code_is_no_evidence_for_itself, 0, 2);
    add_table_test(tests, a_declaration_is_read_as_the_reference_reads_it, trials);
    tcase_add_loop_test(tests, an_export_holds_zeros_in_its_padding, 0, 2);
    add_table_test(tests, a_gemms_operands_are_exported_as_matrices, thin_shapes);
}
