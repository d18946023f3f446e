/* Other people's code may flush subnormals or round another way, on this thread and on OpenMP's. The harness must
 * not compute in those modes. Nor may it take them from a kernel, whose fault it would then hide. */
#ifndef FLOAT_MODES_H
#define FLOAT_MODES_H

/* Puts this thread and its OpenMP threads into IEEE's default mode, and remembers what each had. */
void take_float_modes(void);

/* Gives each thread back what it had. */
void return_float_modes(void);

#endif
