#include "explain/diagnosis.h"

#include <stdio.h>

diagnosis *add_diagnosis(diagnoses *list, const char *class_name, const char *words) {
    list->count -= list->count == MAX_DIAGNOSES;
    diagnosis *added = &list->items[list->count++];
    *added = (diagnosis){class_name};
    snprintf(added->words, sizeof added->words, "%s", words);
    return added;
}

bool find_by_fit(const inquiry *q, const char *(*fit)(const inquiry *, text *), diagnoses *found) {
    text words = {0};
    const char *class_name = fit ? fit(q, &words) : NULL;
    bool fits = words.length > 0;
    if (fits)
        add_diagnosis(found, class_name, words.chars);
    text_free(&words);
    return fits;
}

void state_diagnoses(const diagnoses *list, qc_explanation *found) {
    text cause = {0};
    int stated = 0;
    for (const diagnosis *f = list->items; f < list->items + list->count; f++) {
        if (f->is_rival || (f + 1 < list->items + list->count && f[1].is_rival)) {
            strings_take(&found->notes, format_string("perhaps %s%s%s", f->class_name ? f->class_name : "",
                                                      f->class_name ? ": " : "", f->words));
            continue;
        }
        if (f->class_name)
            strings_intern(&found->classes, f->class_name);
        if (f->second_class)
            strings_intern(&found->classes, f->second_class);
        text_printf(&cause, "%s%s", stated++ ? "; " : "", f->words);
    }
    replace_string(
        &found->cause,
        stated == 0
            ? must_copy("several causes give these bytes, and this input cannot tell them apart")
            : format_string("%s%s", stated > 1 ? "several changes give these bytes together: " : "", cause.chars));
    text_free(&cause);
}
