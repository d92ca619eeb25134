// The generator of c/random.h on Trivium (De Canniere 2006), eight steps at a time.
// The seed is the 80-bit key, then the first 48 bits of the IV, in eSTREAM's byte order.
// Constant time, with no secret addresses.
//
// Each of the three shift registers is kept as the sequence of bits that entered it, lowest bit
// first. The three sequences alternate byte by byte, so that one pointer reaches every tap.
#include "../common/abi.inc"

.set HISTORY, 14                // bytes of each sequence; the longest register has 111 bits
.set BLOCK, 16
.set WARM_UP_BLOCKS, 4 * 288 / 8 / BLOCK
.set sequence_a, 0
.set sequence_b, 1
.set sequence_c, 2

variable trivium_window, 3 * (HISTORY + BLOCK)
variable trivium_discarded, BLOCK

.set earlier, 18
.set later, 19
.set factor, 20
.set feedback, 21
.set term, 22
.set other_term, 23
.set output, 24
.set bytes_left, 25

// \to = \operation of \to and the eight bits that entered \delay steps ago. Neighbouring taps
// often lie in the same two bytes, which are then loaded once.
.macro tap operation, to, sequence, delay
    .set place, 3 * (HISTORY - (\delay + 7) / 8) + \sequence
    .if place != loaded_place
        ldd earlier, Z + place
        ldd later, Z + place + 3
        .set loaded_place, place
    .endif
    ldi factor, 1 << (\delay % 8)
    mul earlier, factor
    \operation \to, r1
    mul later, factor
    eor \to, r0
.endm

// One register's share of the output, and what enters the next register.
.macro advance from, early_tap, length, to, own_tap
    tap mov, feedback, \from, \early_tap
    tap eor, feedback, \from, \length
    eor output, feedback
    tap mov, term, \from, (\length - 1)
    tap mov, other_term, \from, (\length - 2)
    and term, other_term
    eor feedback, term
    tap eor, feedback, \to, \own_tap
    std Z + 3 * HISTORY + \to, feedback
.endm

// generator_read(block)
function generator_read
    movw x_pointer, arg1
    load_address z_pointer, trivium_window
    ldi bytes_left, BLOCK
    .set loaded_place, -1
1:  clr output
    advance sequence_a, 66, 93, sequence_b, 78
    advance sequence_b, 69, 84, sequence_c, 87
    advance sequence_c, 66, 111, sequence_a, 69
    st X+, output
    adiw z_pointer, 3
    repeat_from 1b, bytes_left
    load_address x_pointer, trivium_window
    .rept 3 * HISTORY
        ld r0, Z+
        st X+, r0
    .endr
    clr r1
    ret
end_function generator_read

// generator_close(): wipes the state.
function generator_close
    load_address z_pointer, trivium_window
    ldi bytes_left, 3 * (HISTORY + BLOCK)
1:  st Z+, r1
    dec bytes_left
    brne 1b
    ret
end_function generator_close

// Copies \count bytes from X to the start of a sequence's last 80 bits.
.macro load_sequence sequence, count
    .set place, 3 * (HISTORY - 10) + \sequence
    .rept \count
        ld r0, X+
        sts trivium_window + place, r0
        .set place, place + 3
    .endr
.endm

// generator_restart(seed)
function generator_restart
    movw x_pointer, arg1
    call generator_close
    load_sequence sequence_a, 10
    load_sequence sequence_b, 6
    // The last three bits of the longest register are ones.
    ldi output, 0x0E
    sts trivium_window + sequence_c, output
    .rept WARM_UP_BLOCKS
        load_address arg1, trivium_discarded
        call generator_read
    .endr
    ret
end_function generator_restart
