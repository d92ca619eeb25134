//! Steps: their calls, copies and expectations, resolved against the entries and the firmware.

use std::collections::HashMap;
use std::sync::Arc;

use avrct_sim::firmware::{Firmware, Prototype, ValueType};
use toml::Spanned;

use super::entries::{Contents, Entry, Part};
use super::{entries, fit, lengths, records, symbols};
use crate::base::text::{counted, suggest};
use crate::scenario::call::{Argument, split_call};
use crate::scenario::schema::Name;
use crate::scenario::value::{IntType, TomlValue};
use crate::scenario::vectors::{Column, Vectors};
use crate::scenario::{Scenario, Source, schema};
use crate::{Error, Result};

/// One call, and what is done around it.
pub struct Step {
    /// A name that no other step has.
    pub name: String,
    /// The keys that need no resolving: budgets, published figures and the verdict.
    pub keys: schema::StepKeys,
    /// The function's address.
    pub address: u32,
    /// The arguments.
    pub arguments: Vec<Passed>,
    /// Whether the function takes all its arguments on the stack.
    pub variadic: bool,
    /// The type of the return value, if it is known.
    pub returns: Option<IntType>,
    /// What must hold after the call and the copies.
    pub expect: Vec<(Operand, Expected)>,
    /// What becomes secret before the call.
    pub secret: Vec<Part>,
    /// What becomes public after it.
    pub declassify: Vec<Part>,
    /// Each destination with its source.
    pub copies: Vec<(Part, Operand)>,
    /// What must be equal in all variants.
    pub agree: Vec<(String, Operand)>,
    /// The addresses of the two labels between which cycles count.
    pub between: Option<[u32; 2]>,
}

/// An argument.
pub enum Passed {
    /// A number.
    Literal(Vec<u8>),
    /// An address in an entry.
    Pointer {
        /// An index into the entries.
        entry: usize,
        /// The address.
        address: u32,
    },
    /// The contents of the entry with this index.
    Contents(usize),
    /// The contents of an entry that is a narrow signed integer, whose sign fills the rest of a 32-bit register.
    Extended(usize),
}

/// Something that has a value after a call.
#[derive(Clone, Debug)]
pub enum Operand {
    /// Bytes of an entry.
    Part(Part),
    /// The return value.
    Return(IntType),
}

/// What an operand must equal.
pub enum Expected {
    /// Bytes that the scenario gives.
    Bytes(Vec<u8>),
    /// Another operand, in all but so many bits.
    SameAs(Operand, u64),
    /// The first bytes, as a field of this run's record gives them.
    Field(Arc<Column>),
}

impl Operand {
    fn size(&self) -> usize {
        match self {
            Self::Part(part) => part.bytes.len(),
            Self::Return(returns) => returns.size,
        }
    }
}

pub(super) fn resolve(
    scenario: &Scenario,
    firmware: &Firmware,
    entries: &[Entry],
    vectors: Option<&Vectors>,
) -> Result<Vec<Step>> {
    let mut steps: Vec<Step> = Vec::new();
    // Each name, with the last number that a namesake got.
    let mut names: HashMap<String, u32> = HashMap::new();
    for keys in &scenario.keys.step {
        let mut step = StepResolver { source: &scenario.source, firmware, entries, vectors, returns: None }
            .step(keys)?;
        let is_taken = |name: &str| names.contains_key(name);
        match &keys.name {
            Some(name) if is_taken(name.get_ref()) => {
                return Err(scenario.source.error(name, format!("two steps are named `{name}`")));
            }
            None if is_taken(&step.name) => {
                let numbered = |number| format!("{}-{number}", step.name);
                let number =
                    (names[&step.name] + 1..).find(|&number| !is_taken(&numbered(number))).unwrap_or(0);
                let name = numbered(number);
                names.insert(std::mem::replace(&mut step.name, name), number);
            }
            _ => {}
        }
        names.insert(step.name.clone(), 1);
        steps.push(step);
    }
    Ok(steps)
}

struct StepResolver<'r> {
    source: &'r Source,
    firmware: &'r Firmware,
    entries: &'r [Entry],
    vectors: Option<&'r Vectors>,
    returns: Option<IntType>,
}

impl StepResolver<'_> {
    fn step(mut self, keys: &schema::StepKeys) -> Result<Step> {
        let in_call = |error| self.source.blame(&keys.call, error);
        let (function, arguments) = split_call(keys.call.get_ref()).map_err(Error::input).map_err(in_call)?;
        let address = symbols::function(self.firmware, function).map_err(in_call)?.address;
        let prototype = self.firmware.debug.prototype(address);
        let arguments = self.arguments(function, &arguments, prototype).map_err(in_call)?;
        self.returns = self.return_type(function, keys, prototype)?;

        let parts = |names: &[Name]| names.iter().map(|name| self.part(name)).collect::<Result<Vec<_>>>();
        let expect = keys.expect.iter().map(|(name, value)| self.expectation(name, value));
        let copies = keys.copy.iter().map(|(to, from)| {
            let (part, operand) = (self.part(to)?, self.operand(from)?);
            self.same_size(from, part.bytes.len(), operand.size())?;
            Ok((part, operand))
        });
        let agree = keys.agree.iter().map(|name| Ok((name.get_ref().clone(), self.operand(name)?)));
        let result = self.returns.filter(|_| keys.agrees_on_result);
        let agree = agree.chain(result.map(|returns| Ok(("return".to_owned(), Operand::Return(returns)))));
        Ok(Step {
            name: keys.name.as_ref().map_or(function, |name| name.get_ref()).to_owned(),
            keys: keys.clone(),
            address,
            arguments,
            variadic: prototype.is_some_and(|prototype| prototype.variadic),
            returns: self.returns,
            expect: expect.collect::<Result<_>>()?,
            secret: parts(&keys.secret)?,
            declassify: parts(&keys.declassify)?,
            copies: copies.collect::<Result<_>>()?,
            agree: agree.collect::<Result<_>>()?,
            between: keys.between.as_ref().map(|labels| self.labels(labels)).transpose()?,
        })
    }

    fn arguments(
        &self,
        function: &str,
        texts: &[&str],
        prototype: Option<&Prototype>,
    ) -> Result<Vec<Passed>> {
        let parameters = prototype.map_or(&[][..], |prototype| &prototype.parameters);
        if let Some(prototype) = prototype {
            fit::count(self.firmware, function, prototype, texts.len())?;
        }
        let (mut all, mut words) = (Vec::new(), 0usize);
        for (index, text) in texts.iter().enumerate() {
            let parameter = parameters.get(index).copied();
            let (passed, own) = self.argument(Argument::parse(text).map_err(Error::input)?, parameter)?;
            if let Some(prototype) = prototype {
                fit::argument(function, prototype, index, (text, &passed, own.size), self.entries)?;
            }
            if self.firmware.architecture.passes_words() {
                all.extend(self.as_words(passed, own, parameter, &mut words));
            } else if prototype.is_some() && parameter.is_none() && own.size == 1 {
                all.extend(self.promoted(text, passed, own)?);
            } else {
                all.push(passed);
            }
        }
        Ok(all)
    }

    /// C widens a byte to an `int` for `...`. On the stack, its high byte can follow as an argument of its own.
    fn promoted(&self, text: &str, passed: Passed, own: IntType) -> Result<Vec<Passed>> {
        let high = match &passed {
            Passed::Literal(bytes) => (own.decode(bytes) >> 8) as u8,
            Passed::Contents(entry) if !self.entries[*entry].fields().is_empty() => return Ok(vec![passed]),
            _ if !own.signed => 0,
            _ => {
                let problem = format!("C widens `{text}` to an `int` for `...`");
                return Err(Error::input(problem).help("give it `type = \"i16\"`".to_owned()));
            }
        };
        Ok(vec![passed, Passed::Literal(vec![high])])
    }

    /// Lays an argument out in a row of words, of which `words` are taken so far. The caller
    /// extends a narrow integer, and skips a word to align a wide one.
    fn as_words(
        &self,
        passed: Passed,
        own: IntType,
        parameter: Option<ValueType>,
        words: &mut usize,
    ) -> Vec<Passed> {
        let signed = match parameter {
            Some(ValueType::Integer { signed, .. }) => signed,
            _ => own.signed,
        };
        let (alignment, passed) = match passed {
            Passed::Literal(bytes) if own.size < 4 => {
                (4, Passed::Literal((IntType { signed, ..own }.decode(&bytes) as i32).to_le_bytes().into()))
            }
            Passed::Contents(entry) if own.size < 4 && signed => (4, Passed::Extended(entry)),
            Passed::Contents(entry) if !matches!(parameter, Some(ValueType::Integer { .. })) => {
                (self.entries[entry].alignment, passed)
            }
            _ => (own.size, passed),
        };
        let skips = alignment == 8 && *words % 2 == 1;
        *words += usize::from(skips) + own.size.div_ceil(4);
        skips.then(|| Passed::Literal(vec![0; 4])).into_iter().chain([passed]).collect()
    }

    /// An argument, with its size and whether it is a signed integer.
    fn argument(&self, argument: Argument, parameter: Option<ValueType>) -> Result<(Passed, IntType)> {
        let pointer = IntType { size: self.firmware.architecture.pointer_bytes(), signed: false };
        match argument {
            Argument::Pointer(name, offset) => {
                let index = entries::index_of(self.entries, &name)?;
                let entry = &self.entries[index];
                if offset as usize > entry.size {
                    return Err(Error::input(format!("`&{name}+{offset}` is past the end of `{name}`")));
                }
                let too_far =
                    |_| Error::input(format!("`{name}` lies above 64 KB, where no pointer reaches"));
                let address = entry.address + offset;
                pointer.encode(address.wrapping_add(entry.pointer_shift).into()).map_err(too_far)?;
                Ok((Passed::Pointer { entry: index, address }, pointer))
            }
            Argument::Value(name) => {
                let index = entries::index_of(self.entries, &name)?;
                let entry = &self.entries[index];
                let by_value = matches!(entry.contents, Contents::Struct(_))
                    || matches!(parameter, Some(ValueType::Other(_)));
                if entry.size != entry.element.size && !by_value || entry.size == 0 {
                    return Err(Error::input(format!("`{name}` is an array"))
                        .help(format!("write `&{name}` for a pointer to it")));
                }
                Ok((
                    Passed::Contents(index),
                    IntType { size: entry.size, signed: entry.element.signed && !by_value },
                ))
            }
            Argument::Length(name) => {
                let index = entries::index_of(self.entries, &name)?;
                let not_integer = || {
                    Error::input(format!("`len({name})` is passed for a parameter that is not an integer"))
                };
                let wanted = lengths::type_for(self.firmware, parameter).ok_or_else(not_integer)?;
                let passed = match lengths::find(self.entries, index, wanted.size) {
                    Some(holder) => Passed::Contents(holder),
                    None => Passed::Literal(
                        wanted
                            .encode(self.entries[index].unshared().lengths().1 as i128)
                            .map_err(Error::input)?,
                    ),
                };
                Ok((passed, IntType { signed: false, ..wanted }))
            }
            Argument::Literal(value, Some(stated)) => {
                Ok((Passed::Literal(stated.encode(value).map_err(Error::input)?), stated))
            }
            Argument::Literal(value, None) => {
                let size = match parameter {
                    None => pointer.size,
                    Some(
                        ValueType::Integer { size: size @ 1..=8, .. } | ValueType::Pointer(size @ 1..=8),
                    ) => size,
                    Some(_) => {
                        return Err(Error::input(format!(
                            "`{value}` is passed for a parameter that is not an integer"
                        )));
                    }
                };
                // As in C, -1 may stand for an unsigned value, and 0xffff for a signed one.
                let advice = parameter.is_none().then(|| format!("give it a type, as in `{value}u32`"));
                let bytes = IntType { size, signed: value < 0 }
                    .encode(value)
                    .map_err(|cause| Error::input(cause).help(advice))?;
                Ok((Passed::Literal(bytes), IntType { size, signed: value < 0 }))
            }
        }
    }

    fn return_type(
        &self,
        function: &str,
        keys: &schema::StepKeys,
        prototype: Option<&Prototype>,
    ) -> Result<Option<IntType>> {
        let declared = prototype.map(|prototype| prototype.returns);
        let size = declared.map(|returns| returns.map_or(0, ValueType::size));
        let most = self.firmware.architecture.max_returned_struct_bytes();
        match (&keys.returns, declared.flatten()) {
            (_, Some(returns))
                if returns.size() > 8 || matches!(returns, ValueType::Other(size) if size > most) =>
            {
                let error = self
                    .source
                    .error(&keys.call, format!("`{function}` returns a value of more than {most} bytes"));
                Err(error.help("call it through a function that takes a pointer to the result".to_owned()))
            }
            (Some(stated), _) if size.is_some_and(|size| size != stated.get_ref().size) => {
                let returns = counted(size.unwrap_or(0) as u64, "byte");
                Err(self.source.error(
                    stated,
                    format!("`{function}` returns {returns}, which is no {}", stated.get_ref()),
                ))
            }
            (Some(stated), _) => Ok(Some(*stated.get_ref())),
            (None, Some(ValueType::Integer { size: size @ 1.., signed })) => {
                Ok(Some(IntType { size, signed }))
            }
            (None, Some(ValueType::Pointer(size @ 1..))) => Ok(Some(IntType { size, signed: false })),
            (None, _) => Ok(None),
        }
    }

    fn part(&self, name: &Name) -> Result<Part> {
        entries::part(self.entries, name.get_ref()).map_err(|error| self.source.blame(name, error))
    }

    fn operand(&self, name: &Name) -> Result<Operand> {
        if name.get_ref() != "return" {
            return self.part(name).map(Operand::Part);
        }
        let unknown = || {
            self.source
                .error(name, "the function has no known return value")
                .help("give the step a type, as in `returns = \"u16\"`".to_owned())
        };
        self.returns.map(Operand::Return).ok_or_else(unknown)
    }

    fn compared_size(&self, operand: &Operand) -> usize {
        operand.shared_entry(self.entries).map_or(operand.size(), |entry| entry.unshared().size)
    }

    fn same_size<T>(&self, at: &Spanned<T>, wanted: usize, found: usize) -> Result<()> {
        let mismatch = || {
            self.source.error(at, format!("this has {}, and needs {wanted}", counted(found as u64, "byte")))
        };
        (wanted == found).then_some(()).ok_or_else(mismatch)
    }

    fn expectation(&self, name: &Name, value: &Spanned<TomlValue>) -> Result<(Operand, Expected)> {
        let operand = self.operand(name)?;
        let refuse = |cause: String| self.source.error(value, cause);
        let bytes = match (value.get_ref(), &operand) {
            (TomlValue::Table(table), _) if table.contains_key("from") => {
                let element = match &operand {
                    Operand::Part(part) => self.entries[part.entry].element,
                    Operand::Return(returns) => *returns,
                };
                let field = records::of_expectation(table, element)
                    .map_err(|error| self.source.blame(value, error))?;
                let fits = |bytes: &[u8]| match operand {
                    Operand::Return(_) if bytes.is_empty() => {
                        Err("is empty, and `return` needs a value".into())
                    }
                    _ => records::check_fits(bytes, name.get_ref(), self.compared_size(&operand)),
                };
                let column = records::column(self.vectors, &field, fits)?;
                return Ok((operand, Expected::Field(column)));
            }
            (TomlValue::Table(table), _) => {
                const KEYS: [&str; 3] = ["same_as", "max_bit_errors", "from"];
                if let Some(key) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
                    return Err(refuse(format!("unknown key `{key}`")).help(suggest(key, KEYS)));
                }
                let Some(TomlValue::Text(other)) = table.get("same_as") else {
                    return Err(refuse("`same_as` must name an entry".into()));
                };
                if other == name.get_ref() {
                    return Err(refuse(format!("`{name}` is always the same as itself")));
                }
                let other = self.operand(&Spanned::new(value.span(), other.clone()))?;
                self.same_size(value, self.compared_size(&operand), self.compared_size(&other))?;
                let errors = table
                    .get("max_bit_errors")
                    .map_or(Some(0), |errors| u64::try_from(errors.integer()?).ok());
                let errors = errors.ok_or_else(|| refuse("`max_bit_errors` must be a count".into()))?;
                return Ok((operand, Expected::SameAs(other, errors)));
            }
            (number, Operand::Return(returns)) => {
                let number =
                    number.integer().ok_or_else(|| refuse("the return value is an integer".into()))?;
                returns.encode(number).map_err(refuse)?
            }
            (contents, Operand::Part(part)) => {
                contents.bytes(self.entries[part.entry].element).map_err(refuse)?
            }
        };
        self.same_size(value, self.compared_size(&operand), bytes.len())?;
        Ok((operand, Expected::Bytes(bytes)))
    }

    fn labels(&self, labels: &Spanned<Vec<Name>>) -> Result<[u32; 2]> {
        let [first, second] = &labels.get_ref()[..] else {
            return Err(self.source.error(labels, "`between` takes two labels"));
        };
        let address = |name: &Name| {
            symbols::label(self.firmware, name.get_ref(), "label")
                .map_err(|error| self.source.blame(name, error))
        };
        Ok([address(first)?, address(second)?])
    }
}
