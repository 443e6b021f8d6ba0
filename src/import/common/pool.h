/* Keeps one copy of each distinct run of bytes, under a number from 1. Zeroed means empty. */
#pragma once

#include "base/map.h"
#include "base/string_list.h"

struct pool {
    struct bytemap numbers;
    string_list items;
};

int32_t pool_add(struct pool *pool, const void *bytes, size_t size);
/* The copy, with a NUL after it; NULL for 0. It lasts as long as the pool. */
const void *pool_get(const struct pool *pool, int32_t number);
/* The copy of a text, cut at MAX_NAME_BYTES; NULL for NULL. */
const char *pool_text(struct pool *pool, const char *text);
void pool_free(struct pool *pool);
