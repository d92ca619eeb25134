// The samplers of ML-KEM.
#include "mlkem.inc"

.set first, 18                  // a pair
.set second, 22                 // a pair
.set full, arg3                 // its low byte
.set sixteen, 21
.set block_end, 24              // its low byte

.macro keep_if_below_q pair
    cpi \pair, Q & 255
    cpc \pair + 1, qh
    brsh .Lrejected\@
    store_next Z, \pair
.Lrejected\@:
.endm

// mlkem_sample_uniform(sampler, end, full): the loop of Algorithm 7, until sampler->next is at `end`
// or sampler->out has reached `full`, which it may pass by one coefficient.
// In: 3 to 255 bytes, in threes; room for 1 to PART coefficients. NOT constant time.
function mlkem_sample_uniform
    push arg1
    push arg1 + 1
    movw z_pointer, arg1
    load_next x_pointer, Z
    load_next product, Z
    movw z_pointer, product
    mov block_end, arg2
    ldi qh, QH
    ldi sixteen, 16
1:  load_next first, X
    ld second, X+
    mul second, sixteen
    movw second, product
    mul first + 1, sixteen
    or second, r1
    andi first + 1, 15
    keep_if_below_q first
    keep_if_below_q second
    // The distance to `full` is from -128 to 2 bytes, so the low bytes tell.
    cp z_pointer, full
    brpl 2f
    cpse x_pointer, block_end
    rjmp 1b
2:  movw product, z_pointer
    pop z_pointer + 1
    pop z_pointer
    store_next Z, x_pointer
    store_next Z, product
    clr r1
    ret
end_function mlkem_sample_uniform

.set coefficient, 18            // a pair
.set noise, 20
.set random_bits, 21
.set groups_left, 24

.macro count_bits instruction, count
    .rept \count
        .if bits_used % 8 == 0
            ld random_bits, X+
        .endif
        lsr random_bits
        \instruction noise, r1
        .set bits_used, bits_used + 1
    .endr
.endm

// \name(part, bytes): adds Q and the samples of Algorithm 8 to PART coefficients.
// In: coefficients below 18Q. Constant time, with no secret addresses.
.macro noise_function name, eta
    function \name
    movw z_pointer, arg1
    movw x_pointer, arg2
    ldi groups_left, PART / 4
    .set bits_used, 0
1:  .rept 4
        ldi noise, \eta
        count_bits adc, \eta
        count_bits sbc, \eta
        load_here coefficient, Z
        add_constant coefficient, Q - \eta
        add coefficient, noise
        adc coefficient + 1, r1
        store_next Z, coefficient
    .endr
    repeat_from 1b, groups_left
    ret
    end_function \name
.endm

noise_function mlkem_add_noise_2, 2
noise_function mlkem_add_noise_3, 3
