//! The symbols of files that are not linked yet.

use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile32;
use object::{LittleEndian, Object, ObjectSymbol};

use super::demangle;

/// Each mangled global symbol that an object file defines or uses, or that an archive's index lists, with
/// its name in the source. The intermediate code of link-time optimization gives none.
pub fn mangled_symbols(file: &[u8]) -> Vec<(String, String)> {
    let mut names = Vec::new();
    if let Ok(object) = ElfFile32::<LittleEndian>::parse(file) {
        names.extend(
            object.symbols().filter(ObjectSymbol::is_global).filter_map(|symbol| symbol.name_bytes().ok()),
        );
    } else if let Ok(Some(index)) = ArchiveFile::parse(file).and_then(|archive| archive.symbols()) {
        names.extend(index.map_while(Result::ok).map(|symbol| symbol.name()));
    }
    let names = names.into_iter().filter_map(|name| str::from_utf8(name).ok());
    names.filter_map(|name| Some((name.to_owned(), demangle(name)?))).collect()
}
