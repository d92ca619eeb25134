# Builds example.elf with avr-gcc and avr-libc. For clang: make CC="clang --target=avr -mno-relax"
CC = avr-gcc
MCU = {device}
CFLAGS = -O2 -Wall -Wextra
DEFINES = {defines}
SOURCES = {sources}

example.elf: example.c $(SOURCES)
	$(CC) -mmcu=$(MCU) $(CFLAGS) $(DEFINES) -I. $^ -o $@
