/* An id that is accepted prints as one that means the same, and the reference runs its case. */
#include "cases/op.h"
#include "fuzzing.h"

#define MOST_BYTES 16384
#define MOST_PRODUCTS 20000

static void run_case(const test_case *c) {
    operands set;
    qc_error error;
    REQUIRE(describe_operands(c, &set, &error));
    if (!check_memory(&set, &error) || total_bytes(&set, false) + total_bytes(&set, true) > MOST_BYTES ||
        same(c->pattern, "file") || case_products(c) > MOST_PRODUCTS)
        return;
    REQUIRE(allocate_operands(&set, false, &error) && allocate_operands(&set, true, &error));
    qc_call call = bind_call(c, &set);
    if (c->op->generate(c, &set, &error))
        REQUIRE(qc_run(&call, &error) == QC_OK || (call.arithmetic && !call.arithmetic->model));
    free_operands(&set, false);
    free_operands(&set, true);
}

void fuzz(const char *input, size_t size) {
    (void)size;
    test_case c;
    test_case again;
    qc_error error;
    if (!case_from_id(input, &c, &error)) {
        require_refusal(&error, "");
        return;
    }
    char *id = case_id(&c);
    REQUIRE(case_from_id(id, &again, &error));
    char *full = case_full_id(&c);
    char *full_again = case_full_id(&again);
    REQUIRE(same(full, full_again));
    run_case(&c);
    free(id);
    free(full);
    free(full_again);
}
