/* A file of known failures, put to use on a run of one case. */
#include "fuzzing.h"
#include "regression/known.h"

void fuzz(const char *input, size_t size) {
    put_file("known.txt", input, size);
    known_failures known = {0};
    qc_error error;
    if (known_load("known.txt", &known, &error)) {
        json_t *result = json_pack("{ss}", "case", "cast:element=e4m3,input=f32,shape=3x8,pattern=normal");
        results run = {json_object(), json_pack("[o]", result)};
        set_verdict(result, size % 2 ? PASS : WRONG, NULL);
        known_mark(&known, result);
        REQUIRE(known.globs.count > 0 || !is_known(result));
        text words = {0};
        known_describe(&known, &run, &words);
        text_free(&words);
        results_free(&run);
    } else {
        require_refusal(&error, "known.txt");
    }
    known_free(&known);
}
