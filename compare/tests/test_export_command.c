/* Cases go out as vector files or hex, and come back as those or as loose files. */
#include "support.h"

#define CASES                                                                                                      \
    "'cast:element=e2m1|e3m2,shape=3x5' 'quantize:recipe=nvfp4|delayed|static,shape=2x3x40' "                      \
    "quantize:recipe=mx,layout=cdna4,shape=33x96 dequantize:recipe=nvfp4,shape=3x17 "                              \
    "swizzle:layout=8x4,shape=2x9x5 gemm:scaling=nvfp4,epilogue=bias,shape=3x16x64 dot:shape=4x32 "                \
    "grouped-gemm:group_m=2/0/1,shape=2x16x32 "
#define FP4 "quantcheck check --case cast:element=e2m1,input=bf16 "

START_TEST(exported_files_pass_and_inputs_alone_are_no_pass) {
    expect_text(expect_exit(0, "quantcheck export " CASES "--out whole").out, "wrote 11 cases");
    expect_last_line(expect_exit(0, "quantcheck check whole"), "11 passed, 0 failed, 0 skipped");
    expect_exit(0, "quantcheck export cast:shape=4 --inputs-only --out half");
    expect_usage_error("quantcheck check half", "no out.* tensor");
    expect_usage_error("quantcheck export cast:shape=4", "--out");
}
END_TEST

START_TEST(hex_is_judged_only_once_the_design_has_answered) {
    expect_exit(0, "quantcheck export " CASES "--hex --out hex");
    expect_text(expect_exit(2, "quantcheck check hex").err, "no out.* tensor");
    expect_exit(0, "for f in hex/*/expected.*; do cp $f ${f%/*}/out.${f##*/expected.}; done");
    expect_last_line(expect_exit(0, "quantcheck check hex"), "11 passed, 0 failed, 0 skipped");
    expect_exit(0, "sed -i '$s/.*/deadbeef/' hex/dot-*/out.d.hex");
    expect_last_line(expect_exit(1, "quantcheck check hex"), "10 passed, 1 failed, 0 skipped");
}
END_TEST

static const char *const hex_files[][2] = {
    {"// codes\n@0 1 /* and */ 0_7\r\n", NULL},
    {"1\nx\n", "q.hex: line 2: 'x' has unknown"},
    {"1 17", "wider than 4 bits"},
    {"1", "holds 1 words"},
    {"1 7 7", "holds 3 words"},
    {"1 @5 7", "skips"},
    {"1 7g", "not a hex number"},
    {"1 7 @", "address is missing"},
};

START_TEST(hex_is_read_as_readmemh_reads_it) {
    write_string("x.hex", "3f00 40C0");
    write_string("q.hex", hex_files[_i][0]);
    if (hex_files[_i][1])
        expect_usage_error(FP4 "--shape 2 in.x=x.hex out.q=q.hex", hex_files[_i][1]);
    else
        expect_exit(0, FP4 "--shape 2 in.x=x.hex out.q=q.hex");
}
END_TEST

START_TEST(raw_and_npy_files_mix) {
    write_file("x.bin", "\x00\x3F\xC0\x40", 4);
    write_file("q.bin", "\x71", 1);
    write_file("swapped.bin", "\x17", 1);
    write_raw_npy("x.npy", 1, "{'descr': '<f8', 'fortran_order': False, 'shape': (1, 2), }", (double[]){0.5, 6},
                  16);
    write_raw_npy("q.npy", 1, "{'descr': '|V1', 'fortran_order': False, 'shape': (1, 2), }", "\x01\x07", 2);
    expect_exit(0, FP4 "--shape 1x2 in.x=x.bin out.q=q.bin");
    expect_exit(0, "quantcheck check --case cast:element=e2m1 in.x=x.npy out.q=q.npy");
    expect_exit(0, "quantcheck check --case cast:element=e2m1 in.x=x.npy out.q=q.bin");
    expect_text(expect_exit(1, FP4 "--shape 2 in.x=x.bin out.q=swapped.bin").out, "nibble-order: ");
    expect_usage_error(FP4 "in.x=x.bin out.q=q.bin", "--shape");
    expect_usage_error(FP4 "--shape 4 in.x=x.bin out.q=q.bin", "8 bytes");
    expect_usage_error(FP4 "--shape 2 in.x=x.bin out.y=q.bin", "no tensor 'out.y'");
    expect_usage_error(FP4 "--shape 2 in.x=x.bin in.x=q.bin", "two files");
    expect_usage_error(FP4 "--shape 2 in.x=x.bin q.bin", "must name its tensor");
    expect_usage_error("quantcheck check in.x=x.bin out.q=q.bin", "--case");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, exported_files_pass_and_inputs_alone_are_no_pass);
    tcase_add_test(tests, hex_is_judged_only_once_the_design_has_answered);
    add_table_test(tests, hex_is_read_as_readmemh_reads_it, hex_files);
    tcase_add_test(tests, raw_and_npy_files_mix);
}
