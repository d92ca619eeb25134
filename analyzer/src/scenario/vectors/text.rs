//! Records of `Name = value` lines, parted by empty lines, under `[Name = value]` headings.

use super::{Flaw, Item, Value};
use crate::Error;

/// NIST's files write an empty value as `00`, and say so in a length: each such field, with that of its length.
const PLACEHOLDERS: [(&str, &str); 4] =
    [("Msg", "Len"), ("Msg", "Mlen"), ("Adata", "Alen"), ("Payload", "Plen")];
/// The field that numbers the records.
const COUNT: &str = "Count";
/// The most fields of one record.
const MAX_FIELDS: usize = 256;

type Outcome = Result<(), Flaw>;
/// Takes a record's first line and its fields.
type Sink<'a> = &'a mut dyn FnMut(u32, &[Item]) -> Outcome;

/// Gathers lines into records.
#[derive(Default)]
pub(super) struct Records {
    /// The lines since the last empty one.
    block: Vec<Item>,
    /// A first block with no `Count`, until the next shows whether it was a record.
    held: Vec<Item>,
    /// Whether a record has ended since the last heading.
    has_record: bool,
    /// The fields that hold for all records that follow, unless they have their own.
    shared: Vec<Item>,
}

fn find<'a>(items: &'a [Item], name: &str) -> Option<&'a Item> {
    items.iter().find(|item| item.name.eq_ignore_ascii_case(name))
}

fn item(line: u32, text: &str) -> Option<Item> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
    Some(Item { name: name.trim().to_owned(), value: Value::Text(value.trim().to_owned()), line })
}

fn has_text(item: &Item, wanted: &str) -> bool {
    matches!(&item.value, Value::Text(text) if text == wanted)
}

impl Records {
    pub fn take(&mut self, number: u32, line: &str, sink: Sink) -> Outcome {
        if line.starts_with('#') {
            return Ok(());
        }
        if line.is_empty() {
            return self.end_block(sink);
        }
        if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            self.end_block(sink)?;
            // Lengths before the first heading, as in CCM's files, are for every section.
            if self.shared.is_empty() && !self.has_record && self.held.iter().all(is_length) {
                self.shared = std::mem::take(&mut self.held);
            }
            self.finish(sink)?;
            self.has_record = false;
            self.share(heading.split(',').filter_map(|part| item(number, part)).collect());
            return Ok(());
        }
        let unreadable = || {
            let advice =
                "a file of vectors has `Name = hex` lines, or one JSON object on each line".to_owned();
            Flaw(number, Error::input("this line is not `Name = value`").help(advice))
        };
        if self.block.len() == MAX_FIELDS {
            let problem = format!("this record has more than {MAX_FIELDS} fields");
            return Err(Flaw(
                self.block[0].line,
                Error::input(problem).help("an empty line parts two records".to_owned()),
            ));
        }
        self.block.push(item(number, line).ok_or_else(unreadable)?);
        Ok(())
    }

    /// Gives up the records that are still open.
    pub fn finish(&mut self, sink: Sink) -> Outcome {
        self.end_block(sink)?;
        let held = std::mem::take(&mut self.held);
        self.emit(held, sink)
    }

    fn end_block(&mut self, sink: Sink) -> Outcome {
        let block = std::mem::take(&mut self.block);
        if block.is_empty() {
            return Ok(());
        }
        let is_counted = find(&block, COUNT).is_some();
        if !is_counted && !self.has_record && self.held.is_empty() {
            self.held = block;
            return Ok(());
        }
        // CCM's files give a section's key once, before its numbered records.
        let held = std::mem::take(&mut self.held);
        if is_counted && held.iter().all(|item| find(&block, &item.name).is_none()) {
            self.share(held);
        } else {
            self.emit(held, sink)?;
        }
        self.emit(block, sink)
    }

    fn share(&mut self, items: Vec<Item>) {
        self.shared.retain(|old| find(&items, &old.name).is_none());
        self.shared.extend(items);
        self.shared.drain(..self.shared.len().saturating_sub(MAX_FIELDS));
    }

    fn emit(&mut self, mut record: Vec<Item>, sink: Sink) -> Outcome {
        let Some(line) = record.first().map(|item| item.line) else { return Ok(()) };
        self.has_record = true;
        let inherited: Vec<_> =
            self.shared.iter().filter(|item| find(&record, &item.name).is_none()).cloned().collect();
        record.extend(inherited);
        for (name, length) in PLACEHOLDERS {
            if find(&record, length).is_some_and(|length| has_text(length, "0")) {
                let empty = record
                    .iter_mut()
                    .filter(|item| item.name.eq_ignore_ascii_case(name) && has_text(item, "00"));
                empty.for_each(|item| item.value = Value::Text(String::new()));
            }
        }
        sink(line, &record)
    }
}

fn is_length(item: &Item) -> bool {
    item.name.to_ascii_lowercase().ends_with("len")
}
