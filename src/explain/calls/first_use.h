/* Costs that a program pays once, and that no record states. They are judged by what came before. */
#pragma once

#include "explain/explainer.h"
#include "explain/rules/work.h"

/* Why a call may have been slow when no record says. The time stays under TIME_OTHER. */
enum first_use {
    FIRST_USE_NONE,
    FIRST_USE_KERNEL,    /* the first launch of a kernel, which loads it */
    FIRST_USE_CODE,      /* a record of loading lies in the call, and covers only the driver's last step */
    FIRST_USE_ALLOCATOR, /* the first allocation of its kind, which sets the allocator up */
    FIRST_USE_LIBRARY,   /* a cudaFree(0) that started a library */
    FIRST_USE_CONTEXT    /* the call that started CUDA or made a context */
};

enum first_use first_use_of(struct explainer *explainer, const struct event *call, const struct work *work,
                            bool loaded_code);
