/* How many threads OpenMP gets, and how they wait, on a machine that other work shares. */
#ifndef THREADS_H
#define THREADS_H

#include <stdint.h>

/* Makes idle threads sleep soon, unless the environment has chosen. OpenMP reads that only as it loads, so this
 * starts the program again, and returns if there is no need or no way to. */
void restart_with_short_spins(char **argv);

/* `wanted` is 0 for as many as this process can keep busy. Workers inherit the choice. */
void choose_threads(int64_t wanted);

/* The cores' worth of time that a control group's files allow, rounded up. 0 for no limit. */
int64_t cores_of_quota(const char *group_folder);

#endif
