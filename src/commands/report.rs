//! The folder that `report` writes. Files of an earlier report are replaced, and no others.

use std::io::Read;
use std::path::{Path, PathBuf};

use avrct_analyzer::report::Report;
use avrct_analyzer::{Error, Result, files};

use crate::render::{self, SIGNATURE};

/// The signature stands within this many bytes of a file's start.
const HEAD_BYTES: u64 = 512;

/// Writes the report and says so.
pub fn publish(report: &Report, folder: &Path, json: bool) -> Result<String> {
    let (paths, contents): (Vec<PathBuf>, Vec<_>) =
        render::page(report).files().into_iter().map(|(name, text)| (folder.join(name), text)).unzip();
    if let Some(path) = paths.iter().find(|path| path.exists() && !is_ours(path)) {
        return Err(Error::input(format!(
            "{} is no report of avrct's, and would be overwritten",
            path.display()
        ))
        .help("nothing was written; choose another folder with -o".to_owned()));
    }
    paths.iter().zip(contents).try_for_each(|(path, text)| files::write(path, text.as_bytes()))?;
    remove_outdated_plots(folder, &paths);
    Ok(if json {
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let mut results = serde_json::json!(report);
        results["files"] = names.into();
        render::json(&results)
    } else {
        let page = folder.join("index.html");
        format!(
            "{}\nwrote {}, and the same as index.md with SVG files\n",
            render::conclusion(&report.scenarios),
            page.display()
        )
    })
}

fn is_ours(path: &Path) -> bool {
    let mut head = Vec::new();
    path.is_file()
        && std::fs::File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok()
        && String::from_utf8_lossy(&head).contains(SIGNATURE)
}

/// A plot that the user has copied to a name of their own stays.
fn remove_outdated_plots(folder: &Path, current: &[PathBuf]) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_str().is_some_and(render::is_plot_name)
            && !current.contains(&path)
            && is_ours(&path)
        {
            _ = std::fs::remove_file(path);
        }
    }
}
