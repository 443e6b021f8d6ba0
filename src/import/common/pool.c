#include "import/common/pool.h"

#include "db/writer.h"

#include <string.h>

int32_t pool_add(struct pool *pool, const void *bytes, size_t size)
{
    int64_t *number = bytemap_slot(&pool->numbers, bytes, size);
    vec_at_slot(&pool->items, number, memcpy(xcalloc(size + 1, 1), bytes, size));
    return (int32_t)*number;
}

const void *pool_get(const struct pool *pool, int32_t number)
{
    return number ? pool->items.items[number - 1] : NULL;
}

const char *pool_text(struct pool *pool, const char *text)
{
    return text ? pool_get(pool, pool_add(pool, text, strnlen(text, MAX_NAME_BYTES))) : NULL;
}

void pool_free(struct pool *pool)
{
    strings_free(&pool->items);
    bytemap_free(&pool->numbers);
}
