/* Two faults can hide each other from every replay of the whole case. So each output gets an inquiry of its own. */
#include "explain/diagnosis.h"

#define LEAST_MENDED 8 /* where other values stay unexplained */

static bool take_edits(const diagnoses *edited, size_t n, diagnoses *found) {
    size_t before = found->count;
    for (const diagnosis *f = edited->items; f < edited->items + edited->count; f++)
        if (f->outputs & 1U << n)
            *add_diagnosis(found, NULL, "") = *f;
    return found->count > before;
}

static bool find_for_output(const inquiry *q, const observations *seen, size_t n, const diagnoses *edited,
                            diagnoses *found) {
    if (q->wrong_count[n] == q->mismatches || q->bounded)
        return take_edits(edited, n, found) || find_by_fit(q, fit_permutation, found);
    operands got = *q->got;
    inquiry part = *q;
    part.got = &got;
    part.mismatches = q->wrong_count[n];
    for (size_t other = 0; other < got.count; other++)
        if (other != n && got.items[other].is_output) {
            got.items[other].tensor.data = NULL;
            part.wrong[other] = NULL;
            part.wrong_count[other] = 0;
        }
    if (find_by_fit(&part, fit_padding, found))
        return true;
    guess_search s = try_guesses(&part, seen);
    bool explained = find_one_guess(&s, found, NULL) || take_edits(edited, n, found);
    end_guesses(&s);
    /* Scales that the elements were made with did not go astray on their way to memory. */
    return explained || (!edited->consequences &&
                         (find_by_fit(&part, fit_permutation, found) || find_by_fit(&part, fit_unwritten, found)));
}

int64_t find_apart(const inquiry *q, const observations *seen, const diagnoses *edited, diagnoses *found) {
    int64_t left = 0;
    int64_t mended = 0;
    /* The main output comes last, since it follows from the others. */
    size_t last = (size_t)(main_output(&q->want) - q->want.items);
    for (size_t step = 1; step <= q->want.count; step++) {
        size_t n = (last + step) % q->want.count;
        if (q->wrong_count[n] == 0 || edited->consequences & 1U << n)
            continue;
        if (find_for_output(q, seen, n, edited, found))
            mended += q->wrong_count[n];
        else
            left += q->wrong_count[n] - edited->fewer[n];
    }
    if (left > 0 && mended < LEAST_MENDED)
        found->count = 0;
    return left;
}
