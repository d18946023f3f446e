/* Reruns of a failing case that change one thing at a time. */
#ifndef EXPERIMENTS_H
#define EXPERIMENTS_H

#include "trial/trial.h"

/* Adds an explanation to a trial that has just failed with this poison. Its outputs stay as they are. */
void explain_trial(trial *t, poison with);

#endif
