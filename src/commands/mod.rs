//! One module for each command.

mod build;
mod disasm;
mod exec;
mod init;
mod list;
mod measure;
mod one_run;
pub mod profile;
mod report;
mod select;
pub mod trace;

use avrct_analyzer::{Error, Result};

use crate::cli::{Cli, Command};
use measure::Request;

/// Runs the command, and says whether every gate passed.
pub fn run(cli: &Cli) -> Result<bool> {
    let threads =
        rayon::ThreadPoolBuilder::new().num_threads(cli.jobs.map_or(0, usize::from)).use_current_thread();
    threads.build_global().map_err(|error| Error::input(format!("cannot start the threads: {error}")))?;
    match &cli.command {
        Command::Run(measure) => Request::run(measure).serve(cli.json),
        Command::Check(check) => Request::check(check).serve(cli.json),
        Command::Compare(compare) => Request::compare(compare).serve(cli.json),
        Command::Report(publish) => Request::publish(publish).serve(cli.json),
        Command::Profile(profile) => profile::run(profile, cli.json).map(|()| true),
        Command::Trace(trace) => trace::run(trace, cli.json),
        Command::Build(build) => build::run(build, cli.json).map(|()| true),
        Command::Exec(exec) => exec::run(exec, cli.json).map(|()| true),
        Command::Disasm(disasm) => disasm::run(disasm, cli.json).map(|()| true),
        Command::List => list::run(cli.json).map(|()| true),
        Command::Init(init) => init::run(init, cli.json).map(|()| true),
        Command::Completions { shell } => crate::print(&Cli::completions(*shell)).map(|()| true),
    }
}

/// Says which files a command wrote.
fn print_written(paths: &[std::path::PathBuf], json: bool) -> Result<()> {
    let names = paths.iter().map(|path| path.strip_prefix(".").unwrap_or(path).to_string_lossy());
    crate::print(&if json {
        let schema = avrct_analyzer::report::SCHEMA;
        crate::render::json(
            &serde_json::json!({ "schema": schema, "passed": true, "files": names.collect::<Vec<_>>() }),
        )
    } else {
        names.map(|name| format!("wrote {name}\n")).collect()
    })
}
