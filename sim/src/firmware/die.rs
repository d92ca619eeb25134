//! DWARF entries, and the references between them, which may cross units.

use std::borrow::Cow;
use std::cell::OnceCell;

use gimli::{AttributeValue, DwAt, DwTag, EndianSlice, LittleEndian, UnitHeader};

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type CompilationUnit<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// How many references to follow before taking a chain of them for a cycle.
pub(super) const MAX_REFERENCES: usize = 32;

/// A unit that is parsed when another first refers to it.
type LazyUnit<'a> = OnceCell<Option<Box<gimli::Unit<Reader<'a>>>>>;

/// The units of a file, in order.
pub(super) struct CompilationUnits<'a> {
    pub dwarf: gimli::Dwarf<Reader<'a>>,
    list: Vec<(UnitHeader<Reader<'a>>, LazyUnit<'a>)>,
}

impl<'a> CompilationUnits<'a> {
    /// The units before any damaged header, and that damage.
    pub fn read(dwarf: gimli::Dwarf<Reader<'a>>) -> (Self, gimli::Result<()>) {
        let (mut headers, mut list) = (dwarf.units(), Vec::new());
        loop {
            match headers.next() {
                Ok(Some(header)) => list.push((header, OnceCell::new())),
                end => return (Self { dwarf, list }, end.map(drop)),
            }
        }
    }

    pub fn headers(&self) -> impl Iterator<Item = UnitHeader<Reader<'a>>> {
        self.list.iter().map(|(header, _)| *header)
    }

    fn at(&self, offset: gimli::DebugInfoOffset) -> Option<Die<'_, 'a>> {
        let after = self.list.partition_point(|(header, _)| header.debug_info_offset() <= Some(offset));
        let (header, unit) = self.list[..after].last()?;
        let unit = unit.get_or_init(|| self.dwarf.unit(*header).ok().map(Box::new)).as_ref()?;
        let entry = unit.entry(offset.to_unit_offset(header)?).ok()?;
        Some(Die { units: self, unit: unit.unit_ref(&self.dwarf), entry })
    }
}

/// A debugging information entry, with what it takes to follow its references.
#[derive(Clone)]
pub(super) struct Die<'u, 'a> {
    pub units: &'u CompilationUnits<'a>,
    pub unit: CompilationUnit<'u, 'a>,
    pub entry: Entry<'a>,
}

impl<'a> Die<'_, 'a> {
    pub fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub fn get(&self, attribute: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.entry.attr_value(attribute)
    }

    pub fn has(&self, attribute: DwAt) -> bool {
        self.entry.has_attr(attribute)
    }

    pub fn text(&self, attribute: DwAt) -> Option<Cow<'a, str>> {
        Some(self.unit.attr_string(self.get(attribute)?).ok()?.to_string_lossy())
    }

    /// What tells it from every other entry of the file.
    pub fn id(&self) -> Option<gimli::DebugInfoOffset> {
        self.entry.offset().to_debug_info_offset(&self.unit.header)
    }

    /// The entry that an attribute refers to.
    pub fn follow(&self, attribute: DwAt) -> Option<Self> {
        let offset = match self.get(attribute)? {
            AttributeValue::UnitRef(offset) => offset,
            AttributeValue::DebugInfoRef(offset) => match offset.to_unit_offset(&self.unit.header) {
                Some(offset) => offset,
                None => return self.units.at(offset),
            },
            _ => return None,
        };
        Some(Self { entry: self.unit.entry(offset).ok()?, ..*self })
    }

    /// The entry, and then the entries of which it is an instance or a definition.
    pub fn with_origins(&self) -> impl Iterator<Item = Self> {
        let origin = |die: &Self| {
            die.follow(gimli::DW_AT_abstract_origin).or_else(|| die.follow(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self.clone()), origin).take(MAX_REFERENCES)
    }

    /// The first of those that has an attribute.
    pub fn holder_of(&self, attribute: DwAt) -> Option<Self> {
        self.with_origins().find(|die| die.has(attribute))
    }

    pub fn name(&self) -> Option<Cow<'a, str>> {
        self.holder_of(gimli::DW_AT_name)?.text(gimli::DW_AT_name)
    }

    /// The name that the linker knows, as far as DWARF tells it.
    pub fn symbol(&self) -> Option<Cow<'a, str>> {
        let linkage = |die: Self| {
            die.text(gimli::DW_AT_linkage_name).or_else(|| die.text(gimli::DW_AT_MIPS_linkage_name))
        };
        self.with_origins().find_map(linkage).or_else(|| self.name())
    }

    pub fn children(&self) -> Option<Vec<Self>> {
        let mut tree = self.unit.entries_tree(Some(self.entry.offset())).ok()?;
        let (mut children, mut all) = (tree.root().ok()?.children(), Vec::new());
        while let Some(child) = children.next().ok()? {
            all.push(Self { entry: child.entry().clone(), ..*self });
        }
        Some(all)
    }
}
