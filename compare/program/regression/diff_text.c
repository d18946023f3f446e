/* A diff in words, for the terminal and for a pull request. */
#include "regression/diff.h"
#include "system/output.h"
#include "system/quoting.h"

#define MARKDOWN_OPENING "<!-- " OWNER_MARK " -->\n## quantcheck: "

static const char *const titles[CHANGE_KINDS] = {
    [NEW_FAILURE] = "New failures",
    [WORSE_FAILURE] = "Fail in a worse way",
    [BECAME_INCONCLUSIVE] = "Became inconclusive",
    [VANISHED] = "Vanished",
    [BECAME_UNSUPPORTED] = "Became unsupported",
    [OUTPUT_CHANGED] = "Outputs changed",
    [LESS_ACCURATE] = "Worse accuracy",
    [SLOWER] = "Slower",
    [FIXED] = "Fixed",
    [NEWLY_KNOWN] = "New known failures",
    [OTHER_FAILURE] = "Still do not pass, with another verdict",
    [BOUND_WITHDRAWN] = "Inconclusive, where a bound had passed them",
    [WEAKER_EVIDENCE] = "Pass on weaker evidence",
    [OUTPUT_DIFFERS] = "Outputs changed, on another device or in a case that fails anyway",
    [MORE_ACCURATE] = "Better accuracy",
    [FASTER] = "Faster",
    [ADDED] = "Added",
};

static void add_conclusion(const run_diff *diff, text *to) {
    size_t count = diff_regressions(diff);
    if (count)
        text_printf(to, "%zu regression%s", count, count == 1 ? "" : "s");
    else
        text_add(to, diff->incomplete ? "incomplete" : "no regression");
    text_printf(to, ", %zu fixed, %zu cases in both runs\n", diff->cases[FIXED].count, diff->in_both);
}

static void add_list(const run_diff *diff, change_kind kind, size_t most, const char *bullet,
                     void (*add_words)(text *, const char *), text *to) {
    size_t count = diff->cases[kind].count;
    for (size_t i = 0; i < count && i < most; i++) {
        text_add(to, bullet);
        add_words(to, diff->cases[kind].items[i]);
        text_add(to, ": ");
        add_words(to, diff->details[kind].items[i]);
        text_add(to, "\n");
    }
    if (count > most)
        text_printf(to, "%s... and %zu more\n", bullet, count - most);
}

void diff_as_text(const run_diff *diff, size_t most, text *to) {
    if (diff->other_subject) {
        text_add_printable(to, diff->other_subject);
        text_add(to, "\n");
    }
    for (change_kind kind = NEW_FAILURE; kind < CHANGE_KINDS; kind++)
        if (diff->cases[kind].count) {
            text_printf(to, "%s (%zu)\n", titles[kind], diff->cases[kind].count);
            add_list(diff, kind, most, "  ", text_add_printable, to);
        }
    for (size_t i = 0; i < diff->notes.count; i++) {
        text_add_printable(to, diff->notes.items[i]);
        text_add(to, "\n");
    }
    add_conclusion(diff, to);
}

/* Nothing inside a code span is markup, a link or a mention. Its fence is longer than any run of backticks in it.
 */
static void add_code(text *to, const char *words) {
    size_t longest = 0;
    for (const char *c = words; *c; c += strspn(c, "`") + (*c != '`'))
        longest = strspn(c, "`") > longest ? strspn(c, "`") : longest;
    for (size_t i = 0; i <= longest; i++)
        text_add(to, "`");
    text_add(to, longest || !*words ? " " : "");
    text_add_printable(to, words);
    text_add(to, longest ? " " : "");
    for (size_t i = 0; i <= longest; i++)
        text_add(to, "`");
}

void diff_as_markdown(const run_diff *diff, size_t most, text *to) {
    text_add(to, MARKDOWN_OPENING);
    text_add(to, diff->other_backend ? "the backend changed; " : "");
    add_conclusion(diff, to);
    if (diff->other_subject) {
        text_add(to, "\n:warning: ");
        add_code(to, diff->other_subject);
        text_add(to, "\n");
    }
    for (size_t i = 0; i < diff->notes.count; i++) {
        text_add(to, "\nNote: ");
        add_code(to, diff->notes.items[i]);
        text_add(to, "\n");
    }
    for (change_kind kind = NEW_FAILURE; kind < CHANGE_KINDS; kind++)
        if (diff->cases[kind].count) {
            text_printf(to, "\n### %s%s (%zu)\n\n", kind < FIRST_HARMLESS ? ":x: " : "", titles[kind],
                        diff->cases[kind].count);
            add_list(diff, kind, most, "- ", add_code, to);
        }
}

bool is_our_diff(FILE *existing) {
    char start[sizeof MARKDOWN_OPENING] = "";
    return fread(start, 1, sizeof start - 1, existing) > 0 && same(start, MARKDOWN_OPENING);
}
