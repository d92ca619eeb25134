/* The part of <string.h> that a [build] with LLVM provides. */
#ifndef AVRCT_STRING_H
#define AVRCT_STRING_H

#include <stddef.h>

void *memcpy(void *__restrict destination, const void *__restrict source, size_t length);
void *memmove(void *destination, const void *source, size_t length);
void *memset(void *destination, int byte, size_t length);
int memcmp(const void *left, const void *right, size_t length);
size_t strlen(const char *text);

#endif
