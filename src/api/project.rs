//! A starter project, or a copy of a built-in scenario with the sources that it needs.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use avrct_analyzer::base::files;
use avrct_analyzer::base::text::suggest;
use avrct_analyzer::build::MARKER_HEADER;
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::scenario::value::TomlValue;
use avrct_analyzer::{Error, Result};

use crate::builtin::{self, KERNELS};

/// The contents of each file, by its path.
pub type ProjectFiles = BTreeMap<PathBuf, Vec<u8>>;

const STARTER: [(&str, &str); 3] = [
    ("avrct.toml", include_str!("../starter/avrct.toml")),
    ("example.c", include_str!("../starter/example.c")),
    ("avrct.h", MARKER_HEADER),
];

/// The name of a project's scenario file, and all its files. With no `built_in` name it is the starter.
pub fn new_project(built_in: Option<&str>) -> Result<(String, ProjectFiles)> {
    Ok(match built_in {
        Some(name) => (format!("{name}.toml"), copy_of(name)?),
        None => (
            STARTER[0].0.to_owned(),
            STARTER.iter().map(|&(name, text)| (name.into(), text.into())).collect(),
        ),
    })
}

/// The scenario, with its sources and all that they include in a folder beside it.
fn copy_of(name: &str) -> Result<ProjectFiles> {
    let unknown = || {
        Error::input(format!("there is no built-in scenario `{name}`")).help(suggest(name, builtin::names()))
    };
    let text = builtin::text(name)
        .ok_or_else(unknown)?
        .replace(&format!("\"../{KERNELS}/"), &format!("\"{KERNELS}/"));
    let sources: BTreeMap<_, _> = avrct_kernels::sources()
        .into_iter()
        .map(|(path, contents)| (Path::new(KERNELS).join(path), contents))
        .collect();
    let variants = Scenario::parse(name, name, Path::new("."), &text)?;
    let mut wanted: Vec<PathBuf> = Vec::new();
    for scenario in &variants {
        let built = scenario.keys.build.iter().flat_map(|build| &build.get_ref().sources);
        let read = scenario.keys.data.values().filter_map(|data| data.file.as_ref());
        wanted.extend(built.chain(read).map(|path| path.get_ref().into()));
    }
    let mut project = ProjectFiles::from([(format!("{name}.toml").into(), text.into())]);
    while let Some(path) = wanted.pop() {
        let Some(&contents) = sources.get(&path).filter(|_| !project.contains_key(&path)) else { continue };
        // Any quoted path counts, since an `#include` may take its name from a macro.
        let text = files::decode_text(contents);
        let quoted = text.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
        wanted.extend(quoted.map(|name| resolve(files::folder_of(&path), name)));
        project.insert(path, contents.to_vec());
    }
    project.extend(example_of(&variants[0], &sources).into_iter().flatten());
    Ok(project)
}

/// What builds the example of a scheme that is meant to be taken. Such a scheme has an `example.c`
/// beside its first source.
fn example_of(scenario: &Scenario, sources: &BTreeMap<PathBuf, &[u8]>) -> Option<ProjectFiles> {
    let build = scenario.keys.build.as_ref()?.get_ref();
    let paths: Vec<&str> = build.sources.iter().map(|path| path.get_ref().as_str()).collect();
    let (folder, _) = paths.first()?.rsplit_once('/')?;
    let example = files::decode_text(sources.get(&Path::new(folder).join("example.c"))?)
        .replace("#include \"", &format!("#include \"{folder}/"));
    let TomlValue::Table(defines) = build.defines.as_ref()?.get_ref() else { return None };
    let define = |(name, value): (&String, &TomlValue)| Some(format!("-D{name}={}", value.integer()?));
    let makefile = include_str!("example.mk")
        .replace("{device}", scenario.keys.device.as_ref()?.get_ref())
        .replace("{defines}", &defines.iter().map(define).collect::<Option<Vec<_>>>()?.join(" "))
        .replace("{sources}", &paths.join(" \\\n          "));
    let files = [("example.c", example), ("Makefile", makefile), ("avrct.h", MARKER_HEADER.to_owned())];
    Some(files.into_iter().map(|(name, text)| (name.into(), text.into())).collect())
}

fn resolve(folder: &Path, name: &str) -> PathBuf {
    Path::new(name).components().fold(folder.to_owned(), |mut path, part| {
        match part {
            Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
        path
    })
}
