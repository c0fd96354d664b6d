// Memory for bookkeeping. Running out of it ends the process with a message, so no caller checks.
// Arrays and staging buffers come from a device, which reports failure instead.
#pragma once

#include "base/error.h"

#include <stddef.h>

#define HY_COUNT(array) ((int)(sizeof(array) / sizeof *(array))) // NOLINT(bugprone-sizeof-expression)
#define HY_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HY_MAX(a, b) ((a) > (b) ? (a) : (b))

// Zeroed. Release with free.
void *hy_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *hy_reallocate(void *memory, size_t bytes) __attribute__((returns_nonnull));
void *hy_granted(void *memory) __attribute__((returns_nonnull)); // for what a library has allocated

// Owns many allocations and frees them together. A zeroed arena is empty and ready.
typedef struct {
    struct hy_arena_block *newest;
} hy_arena;

// Zeroed.
void *hy_arena_allocate(hy_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *hy_arena_string(hy_arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *hy_arena_print(hy_arena *arena, const char *format, ...) HY_PRINTF(2, 3);
void hy_arena_free(hy_arena *arena);

#define HY_NEW(arena, type, count) ((type *)hy_arena_allocate(arena, (size_t)(count), sizeof(type)))

// A growing array in an arena. Growth moves the items, so keep indices rather than pointers.
#define HY_LIST(type)                                                                                        \
    struct {                                                                                                 \
        type *at;                                                                                            \
        int count, capacity;                                                                                 \
    }

// Appends an item and gives its index. The item is evaluated after the list has grown.
#define HY_APPEND(arena, list, ...)                                                                          \
    ((list).at = hy_list_grow(arena, (list).at, (list).count, &(list).capacity,                              \
                              sizeof(__typeof__((list).at[0])[1])),                                          \
     (list).at[(list).count] = (__VA_ARGS__), (list).count++)

void *hy_list_grow(hy_arena *arena, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

// Points at each item in turn. The list must not grow meanwhile.
#define HY_EACH(item, list)                                                                                  \
    for (__typeof__(*(list).at) *(item) = (list).at; (item) && (item) < (list).at + (list).count; (item)++)

typedef HY_LIST(int) hy_ints;
