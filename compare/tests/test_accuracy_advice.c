/* What an accuracy report recommends, on results written by hand. */
#include "accuracy/summary.h"
#include "support.h"

#define LAYERS 10

/* Under int8-token the first layer's output has `first` dB and the others' `rest`. fp8-token gives 30 dB
 * throughout. By the weights, int8-token leads by far. */
static const char *page_for(const char *activations, double first, double rest) {
    text lines = {0};
    text_add(&lines,
             "{'format':1,'kind':'accuracy','recipes':[{'name':'int8-token','keys':'token element=int8','width':8},"
             "{'name':'fp8-token','width':8},{'name':'nvfp4','width':4},{'name':'mxint8','width':8}]}\n");
    for (int i = 0; i < LAYERS; i++)
        text_printf(&lines,
                    "{'case':'c%d','verdict':'pass','tensor':'layer%d','dtype':'BF16','shape':'1000x1000','"
                    "elements':1000000,"
                    "'activations':'%s','errors':{'int8-token':{'bits':8,'sqnr_db':40,'layer':{'sqnr_db':%g}},"
                    "'fp8-token':{'bits':8,'sqnr_db':31,'layer':{'sqnr_db':30}},"
                    "'mxint8':{'bits':8.25,'sqnr_db':41,'layer':{'sqnr_db':20}},"
                    "'nvfp4':{'bits':4.4,'sqnr_db':%g,'layer':{'sqnr_db':18}}}}\n",
                    i, i, activations, i ? rest : first, 20.42 + i / 50.0);
    for (char *quote = strchr(lines.chars, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    write_string("results.jsonl", lines.chars);
    text_free(&lines);
    expect_exit(0, "PATH=${PATH%%:*} quantcheck report results.jsonl");
    return read_file("index.html").bytes;
}

START_TEST(weights_alone_come_with_their_caveat) {
    const char *page = page_for("synthetic", 10, 10);
    expect_text(page, "To lose the least, use int8-token: 10 MB at 40.00 dB, native on Ampere");
    expect_text(page, "To save the most, use nvfp4: 5.5 MB at 20.51 dB, native on Blackwell.");
    expect_text(page, "The tensors now take 20 MB.");
    expect_text(page, "mxint8 loses less still, but no GPU");
    expect_text(page, "rests on the weights alone");
    expect_text(page, "Integers suffer far more");
    expect_text(page, "Under nvfp4, no layer stands out");
}
END_TEST

START_TEST(real_activations_decide_and_a_bad_layer_breaks_a_tie) {
    expect_text(page_for("given", 29, 29), "use fp8-token");
    expect_text(page_for("given", 30.5, 30.5), "use int8-token");
    /* A mean of 30.7 dB. */
    const char *page = page_for("given", 22, 36);
    expect_text(page, "use fp8-token");
    expect_text(page, "At 8 bits the best recipe is fp8-token");
    expect_text(page, "rests on real activations: the outputs of 10 layers");
    page = page_for("given", 28, 40);
    expect_text(page, "use int8-token");
    expect_text(page, "Under int8-token, 1 layer stands out: layer0 (28.00 dB). The median is 40.00 dB.");
}
END_TEST

static const char *const natives[][2] = {
    {"fp8-block block=128x128", "Ada, Hopper, Blackwell, MI350"},
    {"fp8-block block=1x32", ""},
    {"token element=e4m3fnuz", "MI300"},
    {"mxfp6-e2m3", "Blackwell, MI350"},
    {"mxfp4 block=1x16", ""},
    {"nvfp4 block=16x16", "Blackwell"},
    {"mxint8", ""},
};

START_TEST(a_recipe_is_native_where_an_instruction_takes_its_codes_and_scales) {
    ck_assert_str_eq(native_gpus(natives[_i][0]), natives[_i][1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, weights_alone_come_with_their_caveat);
    tcase_add_test(tests, real_activations_decide_and_a_bad_layer_breaks_a_tie);
    add_table_test(tests, a_recipe_is_native_where_an_instruction_takes_its_codes_and_scales, natives);
}
