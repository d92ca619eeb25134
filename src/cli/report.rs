//! The folder that `report` writes. Files of an earlier report are replaced, and no others.

use std::path::Path;

use avrct_analyzer::Result;
use avrct_analyzer::model::Report;

use super::output::{Format, Output};
use avrct::render;

/// The files that every report has. Which plots it has shows only later.
pub fn pages(folder: &Path) -> [Result<Output>; 2] {
    ["index.md", "index.html"].map(|name| Output::new(&folder.join(name), &Format::REPORT))
}

/// Writes the report and says so.
pub fn publish(report: &Report, folder: &Path, json: bool) -> Result<String> {
    let files = render::page(report).files();
    let outputs = files.iter().map(|(name, _)| Output::new(&folder.join(name), &Format::REPORT));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    outputs.iter().zip(files).try_for_each(|(output, (_, text))| output.write(text.as_bytes()))?;
    remove_outdated_plots(folder, &outputs);
    Ok(if json {
        let names: Vec<_> = outputs.iter().map(|output| output.path().to_string_lossy()).collect();
        let mut results = serde_json::json!(report);
        results["files"] = names.into();
        render::json(&results)
    } else {
        let page = render::printable(&folder.join("index.html").to_string_lossy());
        format!("{}\nwrote {page}, and the same as index.md with SVG files\n", render::conclusion(report))
    })
}

/// A plot that the user has copied to a name of their own stays.
fn remove_outdated_plots(folder: &Path, current: &[Output]) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_str().is_some_and(render::is_plot_name)
            && !current.iter().any(|output| output.path() == path)
            && path.is_file()
            && Format::REPORT.is_of(&path).unwrap_or(false)
        {
            _ = std::fs::remove_file(path);
        }
    }
}
