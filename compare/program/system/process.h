/* What belongs to the whole process: its exit status, its signals and its memory. */
#ifndef PROCESS_H
#define PROCESS_H

#include "base/base.h"

enum exit_status {
    EXIT_PASSED = 0,
    EXIT_CASE_FAILED = 1,
    EXIT_BAD_USAGE = 2
};

/* Runs the program's work in a scope of the engine's, within the memory that its control group allows. */
int run_process(int (*work)(int argc, char **argv), int argc, char **argv);

/* From now on Ctrl-C and SIGTERM end the current piece of work instead of the program. */
void catch_interrupts(void);
bool was_interrupted(void);

#endif
