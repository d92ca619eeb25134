//! Our constant-time replacements for libgcc's multiplication helpers.

/// The name of their source file.
pub const HELPERS_FILE: &str = "avrct-helpers.S";
/// Its text.
pub const HELPERS: &str = include_str!("../../runtime/avrct-helpers.S");

/// libgcc's names for them, without the leading `__` and the trailing `3`.
const PRODUCTS: [&str; 16] = [
    "mulqi",
    "mulhi",
    "mulpsi",
    "mulsi",
    "muldi",
    "mulqihi",
    "umulqihi",
    "mulhisi",
    "umulhisi",
    "usmulhisi",
    "muluhisi",
    "mulshisi",
    "mulohisi",
    "mulsqipsi",
    "mulsidi",
    "umulsidi",
];

/// Whether a function is one that they replace, or a part of one such as `__muldi3_6`.
pub(crate) fn is_replaced_helper(function: &str) -> bool {
    let parts = function.strip_prefix("__").and_then(|name| name.split_once('3'));
    parts.is_some_and(|(name, part)| PRODUCTS.contains(&name) && (part.is_empty() || part.starts_with('_')))
}
