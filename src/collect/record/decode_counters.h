/* Writes the spool's records of counters and samples into the trace. */
#pragma once

#include "collect/record/decoder.h"

void decode_counter_record(struct decoder *decoder, const struct spool_record *record);
