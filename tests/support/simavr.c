/* Runs jobs on libsimavr's ATmega1284P, as an independent check and as the benchmark's peer.
 *
 * A job on standard input: three u32 (flash size, first address, last address), the flash image,
 * and the data space. Its result on standard output: the cycles as a u64, and the data space.
 * With the argument "batch" it runs at full speed, and needs interrupts to be off at the end.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sim_avr.h>
#include <sim_core.h>

enum { DATA_BYTES = 0x4100, FLASH_BYTES = 0x20000, SRAM_START = 0x100, RAMPZ = 0x5b, STATUS = 0x5f };

static const uint64_t MAX_CYCLES = 4000000000;
static const uint8_t SLEEP[] = {0x88, 0x95};

static void fail(const char *message)
{
    fprintf(stderr, "simavr driver: %s\n", message);
    exit(1);
}

static void read_exactly(void *buffer, size_t size)
{
    if (fread(buffer, 1, size, stdin) != size)
        fail("a job is cut short");
}

static void run_job(avr_t *avr, const uint32_t header[3], int batch)
{
    static uint8_t data[DATA_BYTES];
    const uint32_t flash_bytes = header[0], first = header[1], last = header[2];
    if (flash_bytes > FLASH_BYTES || last > FLASH_BYTES - sizeof SLEEP)
        fail("a job does not fit in flash");
    avr_reset(avr);
    memset(avr->flash, 0xff, FLASH_BYTES);
    read_exactly(avr->flash, flash_bytes);
    read_exactly(data, sizeof data);
    memcpy(avr->data, data, 32);
    memcpy(avr->data + RAMPZ, data + RAMPZ, STATUS - RAMPZ);
    memcpy(avr->data + SRAM_START, data + SRAM_START, DATA_BYTES - SRAM_START);
    SET_SREG_FROM(avr, data[STATUS]);
    avr->pc = first;

    const uint64_t began = avr->cycle;
    if (batch) {
        memcpy(avr->flash + last, SLEEP, sizeof SLEEP);
        avr->run_cycle_limit = 100000;
    }
    while (batch ? avr->state != cpu_Done : avr->pc != last)
        if (avr_run(avr) == cpu_Crashed || (!batch && avr->state != cpu_Running) || avr->cycle - began > MAX_CYCLES)
            fail("a job did not get to its last address");

    const uint64_t cycles = avr->cycle - began - (batch ? 1 : 0);
    READ_SREG_INTO(avr, avr->data[STATUS]);
    if (fwrite(&cycles, sizeof cycles, 1, stdout) != 1 || fwrite(avr->data, DATA_BYTES, 1, stdout) != 1)
        fail("cannot write a result");
}

static void log_nothing(avr_t *avr, const int level, const char *format, va_list arguments)
{
    (void)avr, (void)level, (void)format, (void)arguments;
}

int main(int argc, char **argv)
{
    avr_global_logger_set(log_nothing);
    avr_t *avr = avr_make_mcu_by_name("atmega1284p");
    if (!avr || avr_init(avr))
        fail("libsimavr has no atmega1284p");
    uint32_t header[3];
    while (fread(header, sizeof header, 1, stdin) == 1)
        run_job(avr, header, argc > 1 && !strcmp(argv[1], "batch"));
    return 0;
}
