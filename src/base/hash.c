#include "base/hash.h"

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

hy_hash hy_hash_of(const void *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    return (hy_hash){hash.high64, hash.low64};
}

hy_phrase hy_hash_spell(hy_hash hash) {
    hy_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return phrase;
}
