//! Looking up the names that a scenario gives, with advice when they are not there.

use std::collections::BTreeSet;
use std::fmt::Display;

use avrct_sim::Space;
use avrct_sim::firmware::{Doubt, Firmware, Symbol, SymbolKind, demangle, is_named};

use super::fit::WRAPPER;
use crate::base::text::{quoted_list, suggest};
use crate::{Error, Result};

fn keep_advice(name: &str) -> String {
    format!(
        "make it a global function with `__attribute__((noinline))`, for gcc with `noclone` too, and link with \
         `-Wl,-u,{name}`"
    )
}

/// The global symbol of this name, or else the only local one.
pub(super) fn find<'f>(firmware: &'f Firmware, name: &str, what: &str) -> Result<&'f Symbol> {
    let mut found: Vec<_> = firmware.symbols_named(name).collect();
    // A C++ clone demangles to the name of its original.
    if !found.iter().all(|symbol| symbol.is_clone()) {
        found.retain(|symbol| !symbol.is_clone());
    }
    // So do the two forms of a constructor, which mostly share their code.
    found.sort_by_key(|symbol| (!symbol.global, symbol.address));
    found.dedup_by_key(|symbol| symbol.address);
    let overloaded = |symbols: &[&Symbol]| {
        let names = quoted_list(symbols.iter().map(|symbol| &symbol.name));
        Error::input(format!("`{name}` is overloaded")).help(format!("name one of {names}"))
    };
    if let globals @ [_, _, ..] = &found[..found.partition_point(|symbol| symbol.global)] {
        return Err(overloaded(globals));
    }
    match (found.iter().find(|symbol| symbol.global), &found[..]) {
        (Some(symbol), _) | (None, [symbol]) => Ok(symbol),
        (None, []) if firmware.symbols.is_empty() => Err(Error::input("the firmware has no symbols")
            .help("use the ELF file from before `strip`".to_owned())),
        (None, []) => {
            Err(Error::input(format!("the firmware has no {what} `{name}`"))
                .help(missing_advice(firmware, name)))
        }
        (None, several) if several.iter().any(|symbol| symbol.name != several[0].name) => {
            Err(overloaded(several))
        }
        (None, several) => {
            Err(Error::input(format!("the firmware has {} local symbols named `{name}`", several.len()))
                .help("rename the one that you mean, or make it global".to_owned()))
        }
    }
}

fn missing_advice(firmware: &Firmware, name: &str) -> String {
    let names = || firmware.symbols.iter().map(Symbol::shown_name).filter(|name| !name.starts_with("__"));
    let is_instance = |known: &&str| known.contains('<') && known.split('<').next() == name.split('<').next();
    let instances: BTreeSet<_> = names().filter(is_instance).collect();
    if !instances.is_empty() {
        return format!("the template's instances are {}", quoted_list(instances));
    }
    suggest(name, names()).filter(|advice| advice.starts_with("did")).unwrap_or_else(|| {
        format!(
            "if the linker dropped it, link with `-Wl,-u,{name}`, which for C++ takes the mangled name; a `static` \
             or `inline` one may have been inlined, which `noinline` prevents"
        )
    })
}

/// Whether a symbol is the function's, or one that a compiler made of it by adding a suffix.
fn stems_from(symbol: &str, name: &str) -> bool {
    symbol.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        || demangle(symbol).is_some_and(|demangled| is_named(&demangled, name))
}

fn cloned(name: &str, clone: &Symbol) -> Error {
    let problem = match clone.name.split_once('.') {
        Some((original, _)) if clone.name == name => {
            format!("`{name}` is the compiler's clone of `{original}`")
        }
        _ => format!("the compiler cloned `{name}` as `{}`", clone.name),
    };
    let stem = clone.name.split('.').next().unwrap_or(name);
    Error::input(problem + ", which need not take the same arguments").help(keep_advice(stem))
}

/// Fails if the compiler made copies of a function that do not go through its address.
fn refuse_copies(firmware: &Firmware, name: &str, address: Option<u32>) -> Result<()> {
    let is_copy = |symbol: &&Symbol| {
        symbol.kind == SymbolKind::Function
            && Some(symbol.address) != address
            && stems_from(&symbol.name, name)
    };
    let problem = match firmware.symbols.iter().find(is_copy) {
        Some(copy) if copy.name.contains('.') => return Err(cloned(name, copy)),
        Some(copy) => format!("the firmware has a second `{name}`, at {:#06x}", copy.address),
        None if firmware.debug.inlined_symbols().any(|symbol| stems_from(symbol, name)) => {
            format!("the compiler inlined `{name}`")
        }
        None => return Ok(()),
    };
    Err(Error::input(problem).help(keep_advice(name)))
}

fn code<'f>(firmware: &'f Firmware, name: &str, what: &str) -> Result<&'f Symbol> {
    let symbol = find(firmware, name, what)?;
    if symbol.space != Space::Flash || symbol.kind == SymbolKind::Object || !symbol.address.is_multiple_of(2)
    {
        return Err(Error::input(format!("`{name}` is data, not a {what}")));
    }
    Ok(symbol)
}

/// The address of a label in code.
pub(super) fn label(firmware: &Firmware, name: &str, what: &str) -> Result<u32> {
    Ok(code(firmware, name, what)?.address)
}

/// The address of a function or a label, which need not follow any ABI.
pub fn code_address(firmware: &Firmware, name: &str) -> Result<u32> {
    label(firmware, name, "function")
}

/// A function that can be called by the C ABI.
pub(super) fn function<'f>(firmware: &'f Firmware, name: &str) -> Result<&'f Symbol> {
    if firmware.symbols_named(name).next().is_none() {
        refuse_copies(firmware, name, None)?;
    }
    let symbol = code(firmware, name, "function")?;
    if symbol.is_clone() {
        return Err(cloned(name, symbol));
    }
    let refuse = |cause: &dyn Display, advice| {
        Err(Error::input(format!("cannot call `{name}`: {cause}")).help(advice))
    };
    let prototype = firmware.debug.prototype(symbol.address);
    // gcc renames a function whose parameters it changes. LLVM changes it in place.
    let may_be_altered = prototype.map_or_else(
        || {
            let is_gcc = firmware.compiler.as_ref().is_some_and(|compiler| compiler.contains("GCC"));
            symbol.kind == SymbolKind::Function && !is_gcc && !firmware.debug.is_assembly(symbol.address)
        },
        |prototype| prototype.may_be_altered,
    );
    match prototype.and_then(|prototype| prototype.doubt) {
        Some(doubt @ Doubt::Altered) => refuse(&doubt, keep_advice(&symbol.name)),
        Some(doubt) => refuse(&doubt, WRAPPER.to_owned()),
        None if symbol.is_internal && may_be_altered => refuse(
            &"no other file can call it, and DWARF data does not show that the compiler kept its parameters",
            keep_advice(&symbol.name),
        ),
        None => Ok(symbol),
    }
}

/// A function that every caller really calls, by whichever of its names.
pub(super) fn replaceable_function<'f>(firmware: &'f Firmware, name: &str) -> Result<&'f Symbol> {
    let symbol = function(firmware, name)?;
    let aliases = firmware.symbols.iter().filter(|alias| {
        (alias.space, alias.address, alias.kind) == (symbol.space, symbol.address, SymbolKind::Function)
    });
    for alias in std::iter::once(symbol).chain(aliases) {
        refuse_copies(firmware, &alias.name, Some(symbol.address))?;
    }
    // gcc gives a C++ function that is `static` no more than its plain name.
    if symbol.is_internal {
        let plain = symbol.shown_name().rsplit("::").next().unwrap_or(name);
        if firmware.debug.inlined_symbols().any(|inlined| inlined == plain) {
            return Err(
                Error::input(format!("the compiler inlined `{name}`")).help(keep_advice(&symbol.name))
            );
        }
    }
    Ok(symbol)
}
