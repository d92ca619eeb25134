//! The rules of the repository: its layers, and that no check can switch itself off.

use std::fs::read_to_string;

use syn::visit::{self, Visit};
use syn::{ItemUse, UseTree};

use crate::support::figures::reason_to_skip;
use crate::support::{files_under, repository};

/// The analyzer's modules. Each may import only those before it.
const LAYERS: [&str; 11] =
    ["base", "model", "scenario", "build", "code", "plan", "run", "engine", "trace", "check", "power"];

/// Every path that a file imports or spells out, as an absolute path if it starts with `super`.
struct Paths {
    module: Vec<String>,
    found: Vec<Vec<String>>,
}

impl Paths {
    fn of(module: &[&str], source: &str) -> Vec<Vec<String>> {
        let module = ["crate"].iter().chain(module).map(|name| name.to_string()).collect();
        let mut paths = Self { module, found: Vec::new() };
        paths.visit_file(&syn::parse_file(source).unwrap());
        paths.found
    }

    fn add(&mut self, path: Vec<String>) {
        let ups = path.iter().take_while(|name| *name == "super").count();
        let base = if ups == 0 { &[] } else { &self.module[..self.module.len() - ups] };
        self.found.push([base, &path[ups..]].concat());
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(rename) => self.add(with(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(prefix, tree)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string();
        for after in text.split("crate :: ").skip(1) {
            let name = after.chars().take_while(|letter| letter.is_alphanumeric() || *letter == '_');
            self.add(vec!["crate".into(), name.collect()]);
        }
    }
}

/// The paths in one module of the analyzer that go against the layers.
fn violations(module: &[&str], source: &str) -> Vec<String> {
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let own = rank(module[0]).unwrap_or_else(|| panic!("`{}` is no layer", module[0]));
    let is_portable = matches!(module, ["plan" | "run" | "check", ..]) && !module.contains(&"exec");
    let is_wrong = |path: &Vec<String>| match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["crate", name, ..] => rank(name) > Some(own),
        ["avrct_sim", "avr" | "cortex_m", ..] | [.., "Architecture", "Avr" | "CortexM"] => is_portable,
        _ => false,
    };
    Paths::of(module, source).into_iter().filter(is_wrong).map(|path| path.join("::")).collect()
}

#[test]
fn the_analyzers_modules_keep_to_their_layers() {
    let mut wrong = Vec::new();
    for file in files_under("analyzer/src").iter().filter(|file| file.extension().unwrap() == "rs") {
        let stem = file.strip_prefix(repository("analyzer/src")).unwrap().with_extension("");
        let module: Vec<_> =
            stem.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod").collect();
        // Unit tests may drive a layer from above.
        if module != ["lib"] && !module.contains(&"tests") {
            let paths = violations(&module, &read_to_string(file).unwrap());
            wrong.extend(paths.iter().map(|path| format!("{}: {path}", stem.display())));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_way_to_go_against_the_layers_is_seen() {
    for source in [
        "use crate::run::Run;",
        "use crate::{base::text, check::{evaluate as judge}};",
        "use super::super::engine::*;",
        "fn f() { crate::trace::record(); }",
        "fn f() { assert!(crate::trace::is_whole()); }",
        "use avrct_sim::avr::Machine;",
        "const A: Architecture = Architecture::Avr;",
    ] {
        assert_eq!(violations(&["plan", "steps"], source).len(), 1, "{source}");
    }
    assert!(
        violations(&["plan", "steps"], "use crate::{Error, code::Locator}; use super::entries;").is_empty()
    );
}

#[test]
fn each_rule_that_the_script_breaks_is_still_there() {
    let mut gone = Vec::new();
    for table in ["scripts/broken-rules.tsv", "scripts/broken-thumb-rules.tsv"] {
        for line in read_to_string(repository(table)).unwrap().lines().skip(1) {
            let [name, file, right, wrong] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let source = read_to_string(repository("analyzer/src/engine/taint").join(file)).unwrap();
            assert!(
                right != wrong && syn::parse_str::<syn::Expr>(&format!("{{ {wrong} }}")).is_ok(),
                "{name}"
            );
            // A match within a longer name would not compile once the script has wrapped it.
            let is_whole = |at| !source[..at].ends_with(|last: char| last.is_alphanumeric() || last == '_');
            gone.extend(
                (!source.find(right).is_some_and(is_whole))
                    .then(|| format!("{name}: {file} lacks `{right}`")),
            );
        }
    }
    assert!(gone.is_empty(), "{gone:#?}");
}

#[test]
fn figures_from_another_compiler_fail_in_ci_and_are_named_elsewhere() {
    assert_eq!(reason_to_skip("a.md", "22.1.8", "22.1.9", true), None);
    let reason = reason_to_skip("a.md", "22.1.8", "19.1.7", false);
    assert_eq!(reason.unwrap(), "the figures in a.md need clang 22, not 19");
    assert!(std::panic::catch_unwind(|| reason_to_skip("a.md", "22.1.8", "19.1.7", true)).is_err());
}
