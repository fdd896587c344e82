//! Holds the modules to the table in `docs/architecture.md`. Code that is compiled only for tests is free of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The modules of the table, from its top.
fn table() -> Vec<String> {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let rows = page.split("| Module | Job |").nth(1).unwrap().split("\n\n").next().unwrap();
    captures(r"(?m)^\| `(\w+)` \|", rows)
}

/// The text without its comments and its test modules.
fn product_code(text: &str) -> String {
    let left_out = r"(?ms)^#\[cfg\(test\)\]\n(?:pub\S* )?mod \w+(?:;| \{.*?^\})|^ *//[^\n]*";
    Regex::new(left_out).unwrap().replace_all(text, "").into_owned()
}

fn declared_modules(code: &str) -> Vec<String> {
    captures(r"(?m)^(?:pub\S* )?mod (\w+);", code)
}

/// The top modules that the code names. It lies `depth` modules below the crate's root.
fn imports(code: &str, depth: usize) -> BTreeSet<String> {
    let root = format!(r"(?:\bcrate::|[^:]\b(?:super::){{{depth}}})");
    let mut names = captures(&format!(r"{root}(\w+)"), code);
    let inner_paths = Regex::new(r"::(?:\{[^}]*\}|\w+)").unwrap();
    for list in captures(&format!(r"{root}\{{([^;]*)\}};"), code) {
        names.extend(captures(r"(\w+)", &inner_paths.replace_all(&list, "")));
    }
    names.into_iter().collect()
}

/// Each import of the module at `path`, or of one inside it, with the file that has it.
fn imports_within(path: &Path, depth: usize) -> Vec<(PathBuf, String)> {
    let file = [path.with_extension("rs"), path.join("mod.rs")].into_iter().find(|file| file.exists()).unwrap();
    let code = product_code(&fs::read_to_string(&file).unwrap());
    let own = imports(&code, depth).into_iter().map(|name| (file.clone(), name));
    let inner = declared_modules(&code).into_iter().flat_map(|name| imports_within(&path.join(name), depth + 1));
    own.chain(inner).collect()
}

#[test]
fn the_table_has_every_module() {
    let mut listed = table();
    listed.sort();
    assert_eq!(listed, declared_modules(&product_code(&fs::read_to_string(project("src/lib.rs")).unwrap())));
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let table = table();
    let mut faults = Vec::new();
    for (row, module) in table.iter().enumerate() {
        for (file, name) in imports_within(&project("src").join(module), 1) {
            if table[row + 1..].contains(&name) {
                faults.push(format!("{} imports {name}", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_form_of_import_is_seen() {
    let text = "use crate::a::X;\nuse crate::{b::{Y, z}, c};\nuse super::super::d;\nuse super::sibling;\n\
                fn f() { crate::e::g() }\n// crate::comment\n#[cfg(test)]\nmod tests {\n    use crate::test;\n}\n";
    assert_eq!(Vec::from_iter(imports(&product_code(text), 2)), ["a", "b", "c", "d", "e"]);
}
