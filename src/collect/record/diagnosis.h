/* What `cutline doctor` checks on the recording side: the collector, driver, CUPTI and permissions. */
#pragma once

#include "base/vec.h"

enum health {
    HEALTH_OK,
    HEALTH_WARNING,
    HEALTH_FAILED
};

struct diagnosis {
    char check[16];
    enum health health;
    char found[512], remedy[512];
};

typedef VEC(struct diagnosis) diagnosis_list;

/* `remedy` is dropped if the health is HEALTH_OK. */
void diagnosis_add(diagnosis_list *list, const char *check, enum health health, const char *remedy,
                   const char *format, ...) __attribute__((format(printf, 5, 6)));
/* `cupti_path` is NULL to search as the collector does. */
void diagnose_recording(diagnosis_list *list, const char *cupti_path);
