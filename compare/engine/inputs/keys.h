/* The keys that most ops share: the layout of their scales, and the type, shape and values of their data. */
#ifndef INPUTS_KEYS_H
#define INPUTS_KEYS_H

#include "cases/keys.h"

extern const key_table layout_keys, data_keys;

/* Of data_keys. */
#define SHAPE_KEYS "shape pattern seed "
#define STRIDE_KEYS "stride out_stride offset "
#define OWN_INPUT_KEYS "chunk tensor "

#endif
