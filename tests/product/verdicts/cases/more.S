; A leaking and a clean case for the traps and idioms that cases.S leaves out; more.tsv has the answers.
#include "case.inc"

#define STATUS 0x3f
#ifdef __AVR_XMEGA__
#define SCRATCH 0x0e
#else
#define SCRATCH 0x1e
#endif

; Z = table + r18, with a base that makes the addition carry.
.macro index table
    mov  r30, r18
    ldi  r31, 0
    subi r30, lo8(-(\table))
    sbci r31, hi8(-(\table))
.endm

    .section .bss
before: .skip 77
odd_table: .skip 256
after: .skip 1

case same_register_idioms
    sub  r18, r18
    slower_unless_zero
    cp   r19, r19
    slower_unless_zero
    cpse r19, r19
    mul  r1, r1
done same_register_idioms

case mask_from_carry
    lsl  r18
    sbc  r19, r19
    tst  r19
    slower_unless_zero
done mask_from_carry

case only_a_public_zero_clears
    and  r18, r19
    mul  r18, r19
    clr  r1
    tst  r0
    slower_unless_zero
done only_a_public_zero_clears

case small_product_has_no_high_byte
    andi r18, 0x0f
    andi r19, 0x0f
    mul  r18, r19
    tst  r1
    slower_unless_zero
done small_product_has_no_high_byte

case shifted_out
    andi r18, 0x0f
    swap r18
    lsl  r18
    lsl  r18
    lsl  r18
    lsl  r18
    slower_unless_zero
done shifted_out

case status_saved_bit_by_bit    ; C is secret and Z is not
    lsl  r18
    ldi  r22, 1
    dec  r22
    in   r0, STATUS
    add  r19, r19
    out  STATUS, r0
    slower_unless_zero
done status_saved_bit_by_bit

case status_brings_carry_back
    lsl  r18
    in   r0, STATUS
    clc
    out  STATUS, r0
    brcs 1f
    nop
    nop
1:
done status_brings_carry_back

case unaligned_lookup
    index odd_table
    ld   r22, Z+
    push r30
    push r31
    pop  r27
    pop  r26
    ld   r22, -X
done unaligned_lookup

case store_spares_its_neighbours
    index odd_table
    st   Z, r19
    lds  r22, after
    lds  r23, odd_table - 1
    or   r22, r23
    slower_unless_zero
done store_spares_its_neighbours

case store_reaches_the_last_cell
    index odd_table
    ldi  r22, 1
    st   Z, r22
    lds  r22, odd_table + 255
    tst  r22
    slower_unless_zero
done store_reaches_the_last_cell

case load_from_io_or_sram       ; a load from I/O is a cycle faster on XMEGA
    andi r18, 0x20
    mov  r31, r18
    ldi  r30, __SFR_OFFSET + SCRATCH
    ld   r22, Z
done load_from_io_or_sram

case store_near_return_address
    in   r30, 0x3d
    in   r31, 0x3e
    mov  r22, r18
    eor  r18, r19
    eor  r18, r22
    eor  r18, r19               ; always 0, which taint cannot see
    andi r18, 3
    add  r30, r18
    adc  r31, r1
    st   Z, r1
done store_near_return_address

case equal_by_skip              ; how avr-gcc builds x == y
    ldi  r22, 1
    cpse r18, r19
    ldi  r22, 0
    st   X, r22
done equal_by_skip

case skip_on_scratch_bit
    out  SCRATCH, r18
    sbic SCRATCH, 0
    rjmp 1f
1:
done skip_on_scratch_bit

case nested_arms_in_a_loop
    ldi  r22, 8
1:  lsl  r18
    brcs 2f
    sbrc r19, 0
    inc  r23
    rjmp 3f
2:  lsr  r19
    brcc 3f
    dec  r23
3:  dec  r22
    brne 1b
done nested_arms_in_a_loop

case inner_arm_is_slower
    lsl  r18
    brcs 2f
    sbrc r19, 0
    adiw r30, 1
    rjmp 3f
2:  nop
    nop
    nop
3:
done inner_arm_is_slower

case arms_call_one_function
    sbrc r18, 0
    rjmp 1f
    nop
    rcall delay
    rjmp 2f
1:  rcall delay
    nop
    nop
2:
done arms_call_one_function

delay:
    ldi  r24, lo8(3000)
    ldi  r25, hi8(3000)
1:  sbiw r24, 1
    brne 1b
    ret

case second_branch_makes_up     ; each is off by a cycle, in opposite directions
    lsl  r18
    brcs 1f
1:  brcc 2f
2:
done second_branch_makes_up

case balanced_jump_table
    andi r18, 1
    ldi  r30, pm_lo8(1f)
    ldi  r31, pm_hi8(1f)
    add  r30, r18
    adc  r31, r1
    ijmp
1:  rjmp 2f
    rjmp 2f
2:
done balanced_jump_table

case return_to_a_secret
    andi r18, 1
    ldi  r30, pm_lo8(1f)
    ldi  r31, pm_hi8(1f)
    add  r30, r18
    adc  r31, r1
    push r30
    push r31
#ifdef __AVR_XMEGA__
    push r1
#endif
    ret
1:  nop
done return_to_a_secret

case pin_changes_on_another_cycle
    lsl  r18
    brcs 1f
    sbi  0x11, 0
    rjmp 2f
1:  nop
    sbi  0x11, 0
2:
done pin_changes_on_another_cycle

case cancelled_by_xor           ; constant, but beyond what taint can see
    mov  r22, r18
    eor  r22, r19
    eor  r22, r18
    eor  r22, r19
    slower_unless_zero
done cancelled_by_xor

#ifdef __AVR_XMEGA__
; Encrypts a block of `data` under a key of `key`, and leaves the first byte of `window` in r22.
.macro encrypt key, data, window
    .rept 16
    sts  AES_KEY, \key
    sts  AES_STATE, \data
    .endr
    ldi  r22, AES_START_bm
    sts  AES_CTRL, r22
1:  lds  r22, AES_STATUS
    sbrs r22, AES_SRIF_bp
    rjmp 1b
    lds  r22, \window
    andi r22, 1
.endm

case aes_key_reaches_the_block
    encrypt r18, r1, AES_STATE
    slower_unless_zero
done aes_key_reaches_the_block

case aes_data_reaches_the_block
    encrypt r1, r18, AES_STATE
    slower_unless_zero
done aes_data_reaches_the_block

case aes_data_spares_the_key
    encrypt r1, r18, AES_KEY
    slower_unless_zero
done aes_data_spares_the_key

case aes_started_by_a_secret
    encrypt r1, r1, AES_STATUS
    sts  AES_STATUS, r22
    andi r18, AES_START_bm
    sts  AES_CTRL, r18
    ldi  r23, 100
2:  lds  r22, AES_STATUS
    sbrc r22, AES_SRIF_bp
    ret
    dec  r23
    brne 2b
done aes_started_by_a_secret

case des_key_reaches_the_block
    .irp register, r2, r3, r4, r5, r6, r7, r8
    push \register
    .endr
    mov  r8, r18
    des  0
    des  1
    des  2
    sbrc r0, 0
    adiw r30, 1
    clr  r1
    .irp register, r8, r7, r6, r5, r4, r3, r2
    pop  \register
    .endr
done des_key_reaches_the_block

case secret_page_register
    andi r18, 1
    eor  r18, r19
    eor  r18, r19
    lsr  r18
    out  0x39, r18
    .rept 3                     // enough to get onto the fast path
    nop
    .endr
    ld   r22, X
    out  0x39, r1
done secret_page_register
#endif
