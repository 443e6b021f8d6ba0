/* xxHash, compiled into its caller. It needs no library, so code in the traced program may use it too. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t hash_word(uint64_t word)
{
    return XXH3_64bits(&word, sizeof word);
}
