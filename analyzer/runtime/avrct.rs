//! Declassification markers for avrct, in Rust. Declare this file with `#[macro_use] mod avrct;`.
//!
//! A marker tells `avrct check` that a value is public from this point on, and why. It emits no
//! instruction: it is a local symbol in the ELF file. Release a decision, never the data behind it.
//!
//! ```ignore
//! if declassify!(below(candidate, Q), "a rejected candidate is thrown away") != 0 { /* … */ }
//! declassify_bytes!(&signature, "the signature is published");
//! ```
//!
//! A reason is a string literal with no `"`, `\`, `{` or `}`. Where avrct says that a jump may have gone
//! past a marker, add `nop` as a third argument, which costs one cycle for each byte of a value.
//!
//! On the AVR the crate needs `#![feature(asm_experimental_arch)]`. Elsewhere the markers do nothing.
//!
//! SPDX-License-Identifier: MIT OR Apache-2.0
#![allow(unused_macros)]

/// Gives its argument, an integer or a `bool`, as a public value.
#[collapse_debuginfo(yes)]
macro_rules! declassify {
    ($value:expr, $reason:literal $(, $nop:ident)?) => {{
        let mut value = $value;
        // Only types without padding can be cast.
        let _ = value as u64;
        for index in 0..::core::mem::size_of_val(&value) {
            // SAFETY: the byte is part of `value`, and the marker leaves it as it is.
            unsafe {
                let byte = &mut *(&raw mut value).cast::<u8>().add(index);
                avrct_marker!("{0}", $reason, [$($nop)?], [*byte], inout(reg) *byte);
            }
        }
        value
    }};
}

/// Makes the bytes of a `&[u8]` public.
#[collapse_debuginfo(yes)]
macro_rules! declassify_bytes {
    ($bytes:expr, $reason:literal $(, $nop:ident)?) => {{
        let bytes: &[u8] = $bytes;
        // SAFETY: the marker touches nothing.
        unsafe {
            avrct_marker!(
                "*{0:l}:{1:l}", $reason, [$($nop)?], [bytes], in(reg_pair) bytes.as_ptr(), in(reg_pair) bytes.len()
            );
        }
    }};
}

/// The symbol is "avrct.declassify.1 NUMBER OPERAND REASON". The assembler counts the markers, since
/// inlining and unrolling make copies of one, and each copy needs a name of its own.
#[cfg(target_arch = "avr")]
#[collapse_debuginfo(yes)]
macro_rules! avrct_marker {
    ($operand:literal, $reason:literal, [$($nop:ident)?], [$_used:expr], $($registers:tt)*) => {
        const { assert!(!$reason.is_empty(), "a declassification marker needs a reason") };
        $(const { assert!(matches!(stringify!($nop).as_bytes(), b"nop"), "the third argument can only be `nop`") };)?
        ::core::arch::asm!(
            $(stringify!($nop),)?
            ".ifndef .Lavrct_markers\n.set .Lavrct_markers, 0\n.endif",
            ".set .Lavrct_markers, .Lavrct_markers + 1",
            ".altmacro\n.macro avrct_marker avrct_number",
            concat!("\"avrct.declassify.1 \\avrct_number ", $operand, " ", $reason, "\":"),
            ".endm\navrct_marker %.Lavrct_markers\n.purgem avrct_marker\n.noaltmacro",
            $($registers)*,
            options(nostack, preserves_flags),
        )
    };
}

#[cfg(not(target_arch = "avr"))]
macro_rules! avrct_marker {
    ($operand:literal, $reason:literal, [$($nop:ident)?], [$used:expr], $($registers:tt)*) => {
        let _ = ::core::ptr::read(&$used);
    };
}
