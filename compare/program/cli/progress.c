#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "report/describe.h"

#define BAR_WIDTH 24
#define BAR_SECONDS 0.1
#define LINE_SECONDS 10

progress progress_start(size_t cases, double work) {
    double now = seconds_now();
    bool on_terminal = isatty(STDERR_FILENO) && isatty(STDOUT_FILENO) && !same(getenv("TERM"), "dumb");
    return (progress){on_terminal, false, cases, work, now, now};
}

void progress_show(progress *p, double done, const tally *counts) {
    double now = seconds_now();
    if (now - p->last_shown < (p->on_terminal ? BAR_SECONDS : LINE_SECONDS) || done <= 0)
        return;
    p->last_shown = now;
    double share = done < p->work ? done / p->work : 1;
    text line = {0};
    for (int i = 0; p->on_terminal && i < BAR_WIDTH; i++)
        text_printf(&line, "%s%c%s", i ? "" : "[", i < share * BAR_WIDTH ? '#' : '.',
                    i + 1 < BAR_WIDTH ? "" : "] ");
    text_printf(&line, "%.0f%%, %zu/%zu cases, %zu failed, ", 100 * share,
                counts->passed + counts->failed + counts->skipped, p->cases, counts->failed);
    add_duration(&line, (now - p->started) * (1 - share) / share);
    if (p->on_terminal)
        fprintf(stderr, "\r%s left\033[K", line.chars);
    else
        printf("%s left\n", line.chars);
    p->drawn = p->on_terminal;
    text_free(&line);
}

void progress_clear(progress *p) {
    if (p->drawn)
        fputs("\r\033[K", stderr);
    p->drawn = false;
}
