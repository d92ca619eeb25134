// The generator of c/random.h as AES-256 in software, keyed by a 32-byte seed, with the counter
// blocks of aes_engine.inc. As in Seo et al. (2020), 3.2.2, it caches what the first two rounds
// have in common while only the counter's lowest byte changes.
// Constant time on an AVR, but every S-box look-up has a secret address.
#include "block.inc"
#include "../../../tables/aes.inc"

.set ROUNDS, 14
.set byte, 22
.set column_sum, 23
.set rounds_left, 24
.set first_byte, 25
.set word, 18                   // four registers, while `counter` is not needed

variable round_keys, 16 * (ROUNDS + 1)
variable generator_counter, 4
// The first column after round 1 and the state after round 2, without the low byte's share.
variable shared_rounds, 4 + 16

flash_table aes_pages, 256
    aes_sbox plain_bytes
    aes_doubles plain_bytes
end_table aes_pages

.macro select_sbox
    ldi z_pointer + 1, hi8(aes_pages)
.endm

.macro select_doubles
    ldi z_pointer + 1, hi8(aes_pages + 256)
.endm

.macro look_up to, index
    mov z_pointer, \index
    lpm \to, Z
.endm

// Each byte of the state takes the S-box of the one after it in the list, round the cycle.
.macro substitute_cycle first, others:vararg
    mov byte, block + \first
    .set target, \first
    .irp source, \others
        look_up block + target, block + \source
        .set target, \source
    .endr
    look_up block + target, byte
.endm

.macro substitute_and_shift_rows
    select_sbox
    .irp offset, 0, 4, 8, 12
        look_up block + \offset, block + \offset
    .endr
    substitute_cycle 1, 5, 9, 13
    substitute_cycle 2, 10
    substitute_cycle 6, 14
    substitute_cycle 3, 15, 11, 7
.endm

// a += the column's sum + 2 (a + the next byte)
.macro mix_byte a, next
    mov z_pointer, \a
    eor z_pointer, \next
    lpm
    eor \a, r0
    eor \a, column_sum
.endm

.macro mix_column top
    mov first_byte, \top
    mov column_sum, \top
    .irp row, 1, 2, 3
        eor column_sum, \top + \row
    .endr
    .irp row, 0, 1, 2
        mix_byte \top + \row, \top + \row + 1
    .endr
    mix_byte \top + 3, first_byte
.endm

.macro xor_from_x register
    ld r0, X+
    eor \register, r0
.endm

// Runs `rounds_left` full rounds, with their keys at X.
local_function aes_rounds
1:  substitute_and_shift_rows
    select_doubles
    .irp column, 0, 1, 2, 3
        mix_column block + 4 * \column
    .endr
    for_each_block_register xor_from_x
    repeat_from 1b, rounds_left
    ret
end_function aes_rounds

// Adds to the column at \top what a round makes of the byte \input in row \row.
.macro add_share top, row, input
    select_sbox
    look_up byte, \input
    select_doubles
    look_up r0, byte
    .irp below, 1, 2, 3
        eor \top + ((\row + \below) & 3), byte
    .endr
    eor \top + \row, r0
    eor \top + ((\row + 3) & 3), r0
.endm

.macro add_share_of_counter
    lds first_byte, round_keys
    lds r0, generator_counter
    eor first_byte, r0
    add_share word, 0, first_byte
.endm

// ShiftRows sends each byte of the first column, in `word`, to a column of its own.
local_function add_shares_of_word
    .irp row, 0, 1, 2, 3
        add_share block + 4 * ((4 - \row) & 3), \row, word + \row
    .endr
    ret
end_function add_shares_of_word

// Runs two rounds on the counter, and takes its low byte's share out again.
local_function cache_shared_rounds
    load_address x_pointer, round_keys
    for_each_block_register load_from_x
    load_counter generator_counter
    .irp offset, 0, 1, 2, 3
        eor block + \offset, counter + \offset
    .endr
    ldi rounds_left, 1
    call aes_rounds
    movw word, block
    movw word + 2, block + 2
    ldi rounds_left, 1
    call aes_rounds
    call add_shares_of_word
    add_share_of_counter
    load_address y_pointer, shared_rounds
    store_next Y, word
    store_next Y, word + 2
    for_each_block_register store_to_y
    ret
end_function cache_shared_rounds

.set round_constant, 25

// The next four words of the key schedule, from the last in `word` and those eight back at X.
local_function extend_key
    .rept 4
        .irp offset, 0, 1, 2, 3
            xor_from_x word + \offset
            st Y+, word + \offset
        .endr
    .endr
    select_sbox
    .irp offset, 0, 1, 2, 3
        look_up word + \offset, word + \offset
    .endr
    ret
end_function extend_key

// generator_open(seed)
function generator_open
    save_registers
    movw x_pointer, arg1
    load_address y_pointer, round_keys
    .rept 2
        for_each_block_register load_from_x
        for_each_block_register store_to_y
    .endr
    load_address x_pointer, round_keys
    select_sbox
    .irp offset, 0, 1, 2, 3
        look_up word + \offset, block + 12 + \offset
    .endr
    ldi round_constant, 1
    // `word` has been through the S-box. Every other key also rotates it and adds the constant.
1:  mov byte, word
    .irp offset, 0, 1, 2
        mov word + \offset, word + \offset + 1
    .endr
    mov word + 3, byte
    eor word, round_constant
    call extend_key
    lsl round_constant
    brmi 2f
    call extend_key
    rjmp 1b
2:  call cache_shared_rounds
    restore_and_return
end_function generator_open

// generator_read(block)
function generator_read
    save_registers
    movw y_pointer, arg1
    load_address x_pointer, shared_rounds
    load_next word, X
    load_next word + 2, X
    for_each_block_register load_from_x
    add_share_of_counter
    call add_shares_of_word
    load_address x_pointer, round_keys + 3 * 16
    ldi rounds_left, ROUNDS - 3
    call aes_rounds
    substitute_and_shift_rows
    for_each_block_register xor_from_x
    for_each_block_register store_to_y
    load_counter generator_counter
    increment_counter
    store_counter generator_counter
    tst counter
    brne 1f
    call cache_shared_rounds
1:  restore_and_return
end_function generator_read

function generator_close
    ret
end_function generator_close
