/* What --coverage adds to a result. */
#include "judge/coverage.h"
#include "cases/op.h"
#include "worker/worker.h"

void note_coverage(worker *w, const test_case *c, const operands *solved) {
    bin_set reached = {0};
    if (c->op->cover)
        c->op->cover(c, solved, &reached);
    json_t *noted = member_object(w->extras, "coverage");
    if (reached.count) {
        char *unit = unit_of(c);
        put_string(noted, "unit", unit);
        put_integer(noted, "transactions", reached.transactions);
        free(unit);
    }
    for (const bin *b = reached.bins; b && b < reached.bins + reached.count; b++)
        if (b->is_reachable || b->hits)
            put_integer(member_object(member_object(noted, "bins"), b->group), b->label, b->hits);
    free(reached.bins);
}
