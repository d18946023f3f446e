/* For the tests that call `explain` on operands in memory. */
#ifndef EXPLAINING_H
#define EXPLAINING_H

#include "explain/inquiry.h"
#include "support.h"

static inline const qc_explanation *explained(const test_case *c, const operands *set) {
    static qc_result result;
    free_result(&result);
    result = blank_result();
    explain_outputs(c, set, LENIENT, &(observations){0}, true, &result);
    return result.explanation;
}

static inline void expect_classes(const qc_explanation *found, const char *classes) {
    strings due = *classes ? split(classes, ' ') : (strings){0};
    size_t named = due.count;
    for (size_t i = 0; i < found->classes.count; i++)
        strings_intern(&due, found->classes.items[i]);
    EXPECT(found->classes.count == named && due.count == named, "not '%s' but %s: %s (%s)", classes,
           found->classes.count ? found->classes.items[0] : "no class", found->cause,
           found->notes.count ? found->notes.items[found->notes.count - 1] : "");
    strings_free(&due);
}

#endif
