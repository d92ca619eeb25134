//! Looking up the names that a scenario gives, with advice when they are not there.

use avrct_sim::Space;
use avrct_sim::firmware::{Firmware, Symbol, SymbolKind};

use crate::text::{quoted_list, suggest};
use crate::{Error, Result};

fn keep_advice(name: &str) -> String {
    format!("make it a global function with `__attribute__((noinline))`, and link with `-Wl,-u,{name}`")
}

/// The global symbol of this name, or else the only local one.
pub(super) fn find<'f>(firmware: &'f Firmware, name: &str, what: &str) -> Result<&'f Symbol> {
    let found: Vec<_> = firmware.symbols_named(name).collect();
    let globals: Vec<_> = found.iter().filter(|symbol| symbol.global).collect();
    if globals.iter().any(|symbol| symbol.address != globals[0].address) {
        let names = quoted_list(globals.iter().map(|symbol| &symbol.name));
        return Err(Error::input(format!("`{name}` is overloaded")).help(format!("name one of {names}")));
    }
    match (found.iter().find(|symbol| symbol.global), &found[..]) {
        (Some(symbol), _) | (None, [symbol]) => Ok(symbol),
        (None, []) if firmware.symbols.is_empty() => Err(Error::input("the firmware has no symbols")
            .help("use the ELF file from before `strip`".to_owned())),
        (None, []) => {
            let names =
                firmware.symbols.iter().map(Symbol::shown_name).filter(|name| !name.starts_with("__"));
            let near = suggest(name, names).filter(|advice| advice.starts_with("did"));
            let dropped = || {
                format!(
                    "if the linker dropped it, link with `-Wl,-u,{name}`; a `static` one may have been inlined, which `noinline` prevents"
                )
            };
            Err(Error::input(format!("the firmware has no {what} `{name}`"))
                .help(near.unwrap_or_else(dropped)))
        }
        (None, several) => {
            Err(Error::input(format!("the firmware has {} local symbols named `{name}`", several.len()))
                .help("rename the one that you mean, or make it global".to_owned()))
        }
    }
}

/// Compilers name their specialised copies `name.constprop.0`, `name.isra.1` and the like.
fn clone_of<'f>(firmware: &'f Firmware, name: &str) -> Option<&'f Symbol> {
    let is_clone =
        |symbol: &&Symbol| symbol.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
    firmware.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function).find(is_clone)
}

/// Fails if the compiler made copies of the function that do not go through its symbol.
fn refuse_copies(firmware: &Firmware, name: &str) -> Result<()> {
    let fate = match clone_of(firmware, name) {
        Some(clone) => format!("cloned `{name}` as `{}`", clone.name),
        None if firmware.debug.inlines(name) => format!("inlined `{name}`"),
        None => return Ok(()),
    };
    Err(Error::input(format!("the compiler {fate}")).help(keep_advice(name)))
}

/// The address of a label in code.
pub(super) fn label(firmware: &Firmware, name: &str, what: &str) -> Result<u32> {
    let symbol = find(firmware, name, what)?;
    if symbol.space != Space::Flash || symbol.kind == SymbolKind::Object || !symbol.address.is_multiple_of(2)
    {
        return Err(Error::input(format!("`{name}` is data, not a {what}")));
    }
    Ok(symbol.address)
}

/// The address of a function or a label, which need not follow any ABI.
pub fn code_address(firmware: &Firmware, name: &str) -> Result<u32> {
    label(firmware, name, "function")
}

/// The address of a function that can be called by the C ABI.
pub(super) fn function(firmware: &Firmware, name: &str) -> Result<u32> {
    if firmware.symbols_named(name).next().is_none() {
        refuse_copies(firmware, name)?;
    }
    let address = label(firmware, name, "function")?;
    if firmware.debug.prototype(address).is_some_and(|prototype| prototype.altered) {
        return Err(
            Error::input(format!("the compiler changed the parameters of `{name}`")).help(keep_advice(name))
        );
    }
    Ok(address)
}

/// The address of a function that every caller really calls.
pub(super) fn replaceable_function(firmware: &Firmware, name: &str) -> Result<u32> {
    refuse_copies(firmware, name)?;
    function(firmware, name)
}
