/* Numbers the places in the user's program that call an op which can flag bad values. */
#ifndef PYTHON_SITES_H
#define PYTHON_SITES_H

#include "python/extension/module.h"

typedef enum { OP_BINCOUNT, OP_SEGMENT_REDUCE, OP_SEGMENT_BACKWARD, FLAGGING_OPS } FlaggingOp;

/* The first FLAGGING_OPS sites have no place: they stand for calls from no Python code, and for
 * any past the limit. */
enum { MAX_SITES = 2048 };

/* The site of the running call: the innermost frame that is outside segops and PyTorch. */
int site_find(FlaggingOp op, int *site);
int site_count(void);
FlaggingOp site_op(int site);
/* "segops.bincount at train.py:12", as a new reference. */
PyObject *site_name(int site);

#endif
