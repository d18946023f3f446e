/* A formula that is accepted reads back from its own text, and gives the same bits on the fast path. */
#include "cases/definitions.h"
#include "fuzzing.h"
#include "judge/exact.h"
#include "judge/oracle.h"
#include "quantizer/formula.h"

static void run_both_ways(const char *input, size_t size) {
    char *bare = id_of_bare_formula(input);
    char *id = format_string("%s,shape=3x24,pattern=%s", bare ? bare : "",
                             size % 2   ? "bits"
                             : size % 4 ? "ties"
                                        : "steps");
    test_case c;
    operands scalar;
    operands fast;
    qc_error error;
    if (case_from_id(id, &c, &error)) {
        REQUIRE(describe_operands(&c, &scalar, &error) && allocate_operands(&scalar, false, &error) &&
                allocate_operands(&scalar, true, &error) && c.op->generate(&c, &scalar, &error) &&
                fork_outputs(&scalar, &fast, &error));
        REQUIRE(consult_oracle((oracle){0}, &c, &scalar, &error) &&
                consult_oracle((oracle){true, qc_best_isa()}, &c, &fast, &error));
        REQUIRE(count_mismatches(&c, &scalar, &fast, STRICT, NULL) == 0);
        free_operands(&fast, true);
        free_operands(&scalar, true);
        free_operands(&scalar, false);
    }
    free(id);
    free(bare);
}

void fuzz(const char *input, size_t size) {
    qc_error error;
    definitions known = {0};
    if (!read_definitions("own.txt", input, &known, &error))
        require_refusal(&error, "own.txt");
    free_definitions(&known);

    qc_formula formula;
    if (qc_parse_formula(input, 1, &formula, &error) != QC_OK) {
        REQUIRE(starts_with(error.message, "line ") && !strchr(error.message, '\n'));
        return;
    }
    char *written = written_formula(&formula, true);
    REQUIRE(strlen(written) > QC_FORMULA_MAX_TEXT || qc_parse_formula(written, 1, &formula, &error) == QC_OK);
    free(written);
    run_both_ways(input, size);
}
