//! `extends`: reading the files that a scenario builds on, and merging them into one document.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::variants::{self, Document};
use super::{File, Source, check_version};
use crate::Result;
use crate::base::files;

/// The most files in one chain of `extends`.
const MAX_FILES: usize = 16;

/// Compiler options whose value is a path, either attached or in the next word.
const PATH_OPTIONS: [&str; 10] =
    ["-I", "-L", "-T", "-B", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-Wl,-T,"];

/// Keeps the texts that a document borrows from.
pub(super) type Texts = [OnceCell<Arc<str>>; MAX_FILES];
/// Gives the text of a file.
pub type Reader<'a> = &'a dyn Fn(&Path) -> Result<String>;

/// The document of the source's last file, on top of those that it extends. They are added to the source.
pub(super) fn read<'a>(source: &mut Source, texts: &'a Texts, reader: Reader) -> Result<Document<'a>> {
    let (depth, file) = (source.files.len() - 1, source.files.last().expect("it has a text").clone());
    let text = texts[depth].get_or_init(|| file.text.clone());
    let mut document = DeTable::parse(text).map_err(|error| source.toml_error(error, file.start))?;
    if depth > 0 {
        let span = moved(document.span(), file.start);
        document = Spanned::new(span, move_table(document.into_inner(), file.start));
        Rebase::new(&file.folder, &source.folder).document(document.get_mut());
    }
    check_version(source, document.get_ref())?;
    let Some(extends) = document.get_ref().get("extends").cloned() else { return Ok(document) };
    *document.get_mut() = variants::without(std::mem::take(document.get_mut()), "extends");

    let name = extends.get_ref().as_str().filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| source.error(&extends, "`extends` takes the path of one scenario file"))?;
    let path = file.folder.join(name);
    let identity = files::absolute(&path);
    if source.extends(&identity) {
        return Err(source.error(&extends, format!("{name} extends itself, directly or through others")));
    }
    if depth + 1 == MAX_FILES {
        return Err(source.error(&extends, format!("more than {MAX_FILES} files extend one another")));
    }
    let base = File {
        label: Path::new(&file.label).with_file_name("").join(name).to_string_lossy().into_owned(),
        folder: files::absolute(files::folder_of(&path)),
        path: Some(identity),
        // An error at the very end of a text is still that text's.
        start: file.start + file.text.len() + 1,
        text: reader(&path).map_err(|error| source.blame(&extends, error))?.into(),
    };
    source.files.push(base);
    let mut merged = read(source, texts, reader)?.into_inner();
    let span = document.span();
    variants::extend(source, &mut merged, document.into_inner())?;
    Ok(Spanned::new(span, merged))
}

fn moved(span: Range<usize>, by: usize) -> Range<usize> {
    span.start + by..span.end + by
}

/// Moves every span to its file's part of the source's offsets.
fn move_table(table: DeTable, by: usize) -> DeTable {
    let entries = table
        .into_iter()
        .map(|(key, value)| (Spanned::new(moved(key.span(), by), key.into_inner()), move_value(value, by)));
    entries.collect()
}

fn move_value(value: Spanned<DeValue>, by: usize) -> Spanned<DeValue> {
    let span = moved(value.span(), by);
    let value = match value.into_inner() {
        DeValue::Table(table) => DeValue::Table(move_table(table, by)),
        DeValue::Array(items) => DeValue::Array(items.into_iter().map(|item| move_value(item, by)).collect()),
        other => other,
    };
    Spanned::new(span, value)
}

/// Rewrites the paths of an extended file, so that they start from the folder of the scenario that is run.
struct Rebase<'a> {
    scenario: &'a Path,
    /// The extended file's folder, as seen from the scenario's.
    prefix: PathBuf,
}

impl<'a> Rebase<'a> {
    fn new(folder: &Path, scenario: &'a Path) -> Self {
        Self { scenario, prefix: files::relative_to(folder, scenario).components().collect() }
    }

    fn path(&self, path: &str) -> String {
        self.prefix.join(path).to_string_lossy().into_owned()
    }

    /// A whole file, or one of its variants.
    fn document(&self, document: &mut DeTable) {
        if self.prefix.as_os_str().is_empty() {
            return;
        }
        for (key, value) in document.iter_mut() {
            match &**key.get_ref() {
                "firmware" | "vectors" => rewrite(Some(value), &mut |path| self.path(path)),
                "build" => as_table(value).into_iter().for_each(|build| self.build(build)),
                "data" => tables(value)
                    .for_each(|entry| rewrite(entry.get_mut("file"), &mut |path| self.path(path))),
                "allow" => tables(value)
                    .for_each(|allow| rewrite(allow.get_mut("line"), &mut |line| self.line(line))),
                "variant" => tables(value).for_each(|variant| self.document(variant)),
                _ => {}
            }
        }
    }

    fn build(&self, build: &mut DeTable) {
        for key in ["sources", "include"] {
            rewrite(build.get_mut(key), &mut |path| self.path(path));
        }
        // A bare name is looked up on the search path.
        rewrite(build.get_mut("compiler"), &mut |name| {
            if name.contains('/') { self.path(name) } else { name.into() }
        });
        let mut follows_option = false;
        rewrite(build.get_mut("flags"), &mut |flag| {
            let split = PATH_OPTIONS.iter().find_map(|option| Some((option, flag.strip_prefix(option)?)));
            match (std::mem::take(&mut follows_option), split) {
                (true, _) => self.path(flag),
                (_, Some((_, ""))) => {
                    follows_option = true;
                    flag.into()
                }
                // `-Ttext=0` and its kin give an address.
                (_, Some((option, path))) if !path.contains('=') => format!("{option}{}", self.path(path)),
                _ => flag.into(),
            }
        });
    }

    /// An `[[allow]]` matches the end of a path, from any folder. Only one that starts with `..` depends on its own.
    fn line(&self, line: &str) -> String {
        if !Path::new(line).starts_with("..") {
            return line.into();
        }
        let path = files::absolute(&self.scenario.join(self.path(line)));
        files::relative_to(&path, self.scenario).to_string_lossy().into_owned()
    }
}

fn as_table<'v, 'a>(value: &'v mut Spanned<DeValue<'a>>) -> Option<&'v mut DeTable<'a>> {
    if let DeValue::Table(table) = value.get_mut() { Some(table) } else { None }
}

/// The tables in an array or in a table.
fn tables<'v, 'a>(value: &'v mut Spanned<DeValue<'a>>) -> impl Iterator<Item = &'v mut DeTable<'a>> {
    let members: Vec<_> = match value.get_mut() {
        DeValue::Array(items) => items.iter_mut().collect(),
        DeValue::Table(table) => table.iter_mut().map(|(_, member)| member).collect(),
        _ => Vec::new(),
    };
    members.into_iter().filter_map(as_table)
}

/// Changes a string, or each string of an array in turn.
fn rewrite(value: Option<&mut Spanned<DeValue>>, change: &mut dyn FnMut(&str) -> String) {
    match value.map(Spanned::get_mut) {
        Some(DeValue::String(text)) => *text = change(text).into(),
        Some(DeValue::Array(items)) => items.iter_mut().for_each(|item| rewrite(Some(item), change)),
        _ => {}
    }
}
