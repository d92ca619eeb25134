// What the Itanium C++ ABI asks of a runtime, for one thread and no exceptions. User code may replace any.

#define WEAK extern "C" __attribute__((weak))

// A fault names the callers, where abort() would only spin until the cycle limit.
#ifdef __AVR__
#define FAULT() for (;;) __asm__ volatile(".word 0x0001") // a reserved opcode
#else
#define FAULT() __builtin_trap()
#endif

WEAK void __cxa_pure_virtual()
{
    FAULT();
}

WEAK void __cxa_deleted_virtual()
{
    FAULT();
}

// A guard's first byte says whether its static variable has been constructed.
WEAK int __cxa_guard_acquire(char *guard)
{
    return !*guard;
}

WEAK void __cxa_guard_release(char *guard)
{
    *guard = 1;
}

// Steps end before the program does, so no static object is ever destroyed.
WEAK int __cxa_atexit(void (*)(void *), void *, void *)
{
    return 0;
}

#ifdef __clang__
// Clang calls these two of the C library: for a static object, and to delete one of an abstract class.
WEAK int atexit(void (*)())
{
    return 0;
}

WEAK void abort()
{
    FAULT();
}
#endif

// Only its address is used. A variable would bring in the start-up code that clears memory.
__asm__(".weak __dso_handle\n.set __dso_handle, 0");
