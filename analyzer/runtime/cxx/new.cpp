// `new` and `delete` on the C library's heap. With no exceptions, `new` gives null when the heap is full.
// User code may replace any.
#include <stddef.h>

#define WEAK __attribute__((weak))

extern "C" void *malloc(size_t);
#ifdef __clang__
// There is no heap unless the user brings one, and every virtual destructor refers to `delete`.
extern "C" WEAK void free(void *);
#else
extern "C" void free(void *);
#endif

namespace std {
struct nothrow_t {};
extern WEAK const nothrow_t nothrow = {};
}

static void *allocate(size_t size)
{
    return malloc(size ? size : 1);
}

static void release(void *pointer)
{
    if (pointer)
        free(pointer);
}

WEAK void *operator new(size_t size) { return allocate(size); }
WEAK void *operator new[](size_t size) { return operator new(size); }
WEAK void *operator new(size_t size, const std::nothrow_t &) noexcept { return operator new(size); }
WEAK void *operator new[](size_t size, const std::nothrow_t &) noexcept { return operator new[](size); }

// Arduino's <new> declares placement `new` without a body, and takes one tag by value.
WEAK void *operator new(size_t, void *place) noexcept { return place; }
WEAK void *operator new[](size_t, void *place) noexcept { return place; }
WEAK void *operator new(size_t size, std::nothrow_t) noexcept { return operator new(size); }

WEAK void operator delete(void *pointer) noexcept { release(pointer); }
WEAK void operator delete[](void *pointer) noexcept { operator delete(pointer); }
WEAK void operator delete(void *pointer, size_t) noexcept { operator delete(pointer); }
WEAK void operator delete[](void *pointer, size_t) noexcept { operator delete[](pointer); }
