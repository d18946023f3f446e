/* `run`, `bench` and `report`, and the files that they write. */
#include "support.h"

#define RUN "quantcheck run --backend cpu --out out "
#define PLOT " src=\"data:image/svg"
#define TWO_CASES "'quantize:recipe=mx|nvfp4,shape=128x512'"

START_TEST(a_run_writes_results_junit_and_a_page) {
    outcome ran = expect_exit(0, RUN TWO_CASES);
    expect_last_line(ran, "2 passed, 0 failed, 0 skipped");
    expect_text(ran.out, "out/index.html");
    ck_assert_str_eq(ran.err, "");
    ck_assert_ptr_null(strpbrk(ran.out, "\r\033"));

    ck_assert_int_eq(count_of(read_file("out/results.jsonl").bytes, "\n"), 3);
    ck_assert_str_eq(result_field("out", 0, "format"), "1");
    ck_assert_str_ne(result_field("out", 0, "commit"), "");
    ck_assert_str_ne(result_field("out", 0, "machine"), "");
    expect_text(result_field("out", 1, "case"), "quantize:recipe=mx,");
    ck_assert_str_eq(result_field("out", 1, "backend"), "cpu");
    ck_assert_str_eq(result_field("out", 1, "verdict"), "pass");
    ck_assert_str_eq(result_field("out", 1, "judged"), "exact");
    ck_assert_str_eq(result_field("out", 1, "compared"), "67584");

    const char *junit = read_file("out/junit.xml").bytes;
    expect_text(junit, "tests=\"2\" failures=\"0\" errors=\"0\" skipped=\"0\"");
    ck_assert_int_eq(count_of(junit, "<testcase "), 2);
    const char *page = read_file("out/index.html").bytes;
    expect_text(page, "nvfp4");
    expect_text(page, PLOT);
    ck_assert_int_eq(count_of(page, " src="), count_of(page, " src=\"data:"));
    ck_assert_int_eq(count_of(page, "<link"), 0);
}
END_TEST

START_TEST(without_a_gpu_the_output_and_the_page_say_so) {
    expect_text(expect_exit(0, "CUDA_VISIBLE_DEVICES=-1 quantcheck run cast:shape=1x1").out, "no GPU was tested");
    ck_assert_str_eq(result_field("quantcheck-out", 0, "backend"), "cpu");
    expect_text(read_file("quantcheck-out/index.html").bytes, "no GPU was tested");
}
END_TEST

START_TEST(a_missing_gnuplot_costs_only_the_plots) {
    expect_last_line(expect_exit(0, "PATH='" PROGRAM_FOLDER "' " RUN TWO_CASES), "2 passed, 0 failed, 0 skipped");
    const char *page = read_file("out/index.html").bytes;
    expect_text(page, "gnuplot");
    ck_assert_int_eq(count_of(page, PLOT), 0);
}
END_TEST

START_TEST(the_seed_changes_the_data_and_threads_do_not) {
    const char *const options[] = {"--threads 1", "--threads 3", "--seed 1"};
    const char *digests[LENGTH(options)];
    for (int i = 0; i < LENGTH(options); i++) {
        expect_exit(0, printed(RUN "quantize:recipe=mx,shape=300x1000,pattern=wide %s", options[i]));
        digests[i] = result_field("out", 1, "digest");
    }
    ck_assert_str_eq(digests[0], digests[1]);
    ck_assert_str_ne(digests[0], digests[2]);
}
END_TEST

START_TEST(the_terminal_says_why_cases_were_skipped) {
    outcome ran =
        expect_exit(0, "FAULT=unsupported quantcheck run --backend '" FAULTY_BACKEND "' cast:shape=2/3x8");
    expect_text(ran.out, "the reason for skipping: three rows are too many\n");
}
END_TEST

START_TEST(report_draws_the_same_files_from_the_results_alone) {
    expect_exit(0, RUN TWO_CASES);
    expect_text(expect_exit(0, "cp out/results.jsonl . && quantcheck report results.jsonl --out again").out,
                "again/index.html");
    ck_assert(same(read_file("again/junit.xml").bytes, read_file("out/junit.xml").bytes));
    ck_assert(same(read_file("again/index.html").bytes, read_file("out/index.html").bytes));
}
END_TEST

START_TEST(a_run_that_was_cut_short_does_not_look_green) {
    expect_exit(0, RUN "'cast:shape=1x1|2x2'");
    contents results = read_file("out/results.jsonl");
    write_file("out/results.jsonl", results.bytes, results.size - 10);
    expect_exit(0, "quantcheck report out");
    expect_text(read_file("out/junit.xml").bytes, "errors=\"1\"");
}
END_TEST

START_TEST(a_models_tensors_can_be_the_inputs) {
    float weights[128];
    for (int i = 0; i < LENGTH(weights); i++)
        weights[i] = (float)(i - 50) / 7;
    write_raw_safetensors("model.safetensors",
                          "{'h.0<b>.weight':{'dtype':'F32','shape':[2,32],'data_offsets':[0,256]},"
                          "'h.1,x=y':{'dtype':'BF16','shape':[2,32],'data_offsets':[256,384]},"
                          "'steps':{'dtype':'I64','shape':[16],'data_offsets':[384,512]}}",
                          weights, sizeof weights);
    expect_last_line(expect_exit(0, RUN "quantize:recipe=mx --input model.safetensors"),
                     "2 passed, 0 failed, 0 skipped");
    expect_text(result_field("out", 1, "case"), "input=f32,shape=2x32,pattern=file");
    ck_assert(!strstr(read_file("out/index.html").bytes, "0<b>") &&
              !strstr(read_file("out/junit.xml").bytes, "0<b>"));
}
END_TEST

START_TEST(an_exhaustive_case_streams_every_chunk) {
    outcome ran = expect_exit(0, RUN "'cast:element=e4m3|e2m1,input=bf16|f16,shape=8x1024,pattern=every-value'");
    expect_last_line(ran, "4 passed, 0 failed, 0 skipped");
    for (int line = 1; line <= 4; line++) {
        ck_assert_str_eq(result_field("out", line, "chunks"), "8");
        ck_assert_str_eq(result_field("out", line, "compared"), "65536");
    }
}
END_TEST

static const struct {
    const char *id;
    int bytes;
} traffic[] = {
    {"vllm-silu-group-fp8,shape=8x512", 8 * (512 * 2 + 256 + 2 * 4)},
    {"vllm-add-rmsnorm-static-fp8,shape=8x512", 8 * 512 * (3 * 2 + 1) + 512 * 2 + 4},
    /* Of four experts with one row each, the third is empty. */
    {"vllm-silu-masked-fp8,counts=1,shape=4x1x512", 3 * (512 * 2 + 256 + 2 * 4) + 4 * 4},
};

START_TEST(bench_counts_the_bytes_that_a_formula_moves) {
    char *command =
        format_string("quantcheck bench --backend cpu --threads 1 --out out quantize:recipe=%s", traffic[_i].id);
    expect_exit(0, command);
    free(command);
    ck_assert_double_eq(strtod(result_field("out", 1, "bytes"), NULL), traffic[_i].bytes);
}
END_TEST

START_TEST(bench_times_a_case_beside_its_ceiling) {
    outcome ran =
        expect_exit(0, "quantcheck bench --backend cpu --threads 1 --out out quantize:recipe=mx,shape=256x1024");
    expect_last_line(ran, "1 passed, 0 failed, 0 skipped");
    expect_text(ran.out, "GB/s");
    ck_assert_double_gt(strtod(result_field("out", 1, "seconds"), NULL), 0);
    ck_assert_double_gt(strtod(result_field("out", 1, "ceiling_seconds"), NULL), 0);
    ck_assert_double_eq(strtod(result_field("out", 1, "bytes"), NULL), 256 * 1024 * (2 + 1 + 1.0 / 32));

    /* A plot takes four results, and repeating one is quicker than timing more. */
    expect_exit(0, "sed '2{p;p;p}' out/results.jsonl >four.jsonl && quantcheck report four.jsonl --out four");
    expect_text(read_file("four/index.html").bytes, PLOT);
}
END_TEST

START_TEST(a_filter_applies_to_the_cpus_own_benchmark) {
    expect_last_line(
        expect_exit(0, "quantcheck bench --backend cpu --threads 1 --out out --filter '*token*=1024x1024*'"),
        "1 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(gemms_are_drawn_beside_the_peer) {
    write_string("results.jsonl",
                 "{\"format\":1,\"backend\":\"ours\"}\n"
                 "{\"case\":\"gemm:shape=16x32x64\",\"verdict\":\"pass\",\"seconds\":1,\"peer_seconds\":8}\n"
                 "{\"case\":\"gemm:shape=16x48x64\",\"verdict\":\"pass\",\"seconds\":2,\"peer_seconds\":1}\n");
    expect_exit(0, "quantcheck report results.jsonl --out out");
    expect_text(read_file("out/index.html").bytes, "M = 16: 2.00×");
    expect_text(read_file("out/index.html").bytes, "%3E48x64%3C");
    expect_text(read_file("out/index.html").bytes, PLOT);
}
END_TEST

START_TEST(quantizers_are_drawn_beside_the_peer_at_any_number_of_sizes) {
    write_string("results.jsonl",
                 "{\"format\":1,\"backend\":\"ours\"}\n"
                 "{\"case\":\"quantize:recipe=token,shape=16x64\",\"verdict\":\"pass\",\"seconds\":1}\n"
                 "{\"case\":\"quantize:recipe=token,shape=2x4x64\",\"verdict\":\"pass\",\"seconds\":1}\n");
    write_string("peer.jsonl",
                 "{\"case\":\"quantize:recipe=token,shape=16x64\",\"peer\":\"theirs\",\"seconds\":9}\n"
                 "{\"case\":\"quantize:recipe=token,shape=2x4x64\",\"peer\":\"theirs\",\"seconds\":1}\n");
    expect_exit(0, "quantcheck report results.jsonl --out out");
    const char *page = read_file("out/index.html").bytes;
    expect_text(page, "quantize token e4m3: 3.00×");
    expect_text(page, "%3Etheirs%3C");
    expect_text(page, "%3E16x64%3C");
    expect_text(page, "%3E2x4x64%3C");
}
END_TEST

/* A ratio counts the backend's time from the same run as the peer's. */
START_TEST(the_fastest_of_several_peers_sets_the_speed) {
    write_string("results.jsonl", "{\"format\":1,\"backend\":\"ours\"}\n"
                                  "{\"case\":\"gemm:shape=16x32x64\",\"verdict\":\"pass\",\"seconds\":1,\"peer\":"
                                  "\"first\",\"peer_seconds\":2}\n");
    write_string("peer.jsonl",
                 "{\"case\":\"gemm:shape=16x32x64\",\"peer\":\"second\",\"seconds\":3,\"own_seconds\":4}\n"
                 "{\"case\":\"gemm:shape=16x32x64\",\"peer\":\"`third`\",\"seconds\":1.5}\n");
    expect_exit(0, "quantcheck report results.jsonl --out out");
    const char *page = read_file("out/index.html").bytes;
    expect_text(page, "M = 16: 0.75×");
    expect_text(page, "%3Efirst%3C");
    expect_text(page, "%3Esecond%3C");
    expect_text(page, "%3E`third`%3C");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, a_run_writes_results_junit_and_a_page);
    tcase_add_test(tests, without_a_gpu_the_output_and_the_page_say_so);
    tcase_add_test(tests, a_missing_gnuplot_costs_only_the_plots);
    tcase_add_test(tests, the_seed_changes_the_data_and_threads_do_not);
    tcase_add_test(tests, the_terminal_says_why_cases_were_skipped);
    tcase_add_test(tests, report_draws_the_same_files_from_the_results_alone);
    tcase_add_test(tests, a_run_that_was_cut_short_does_not_look_green);
    tcase_add_test(tests, a_models_tensors_can_be_the_inputs);
    tcase_add_test(tests, an_exhaustive_case_streams_every_chunk);
    tcase_add_loop_test(tests, bench_counts_the_bytes_that_a_formula_moves, 0, COUNT_OF(traffic));
    tcase_add_test(tests, bench_times_a_case_beside_its_ceiling);
    tcase_add_test(tests, a_filter_applies_to_the_cpus_own_benchmark);
    tcase_add_test(tests, gemms_are_drawn_beside_the_peer);
    tcase_add_test(tests, quantizers_are_drawn_beside_the_peer_at_any_number_of_sizes);
    tcase_add_test(tests, the_fastest_of_several_peers_sets_the_speed);
}
