//! Traces and their inputs as NumPy files.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use npyz::{DType, WriteOptions, WriterBuilder};
use rand_chacha::ChaCha8Rng;

use super::groups::{Groups, no_secret, observe};
use super::sampler::{Sampler, Stimulus};
use super::trace::{Stretch, Trace, add_noise};
use super::{Listener, Sampling, byte_size};
use crate::base::files;
use crate::base::parallel::in_order;
use crate::base::text::{counted, quoted_list, require_known, thousands};
use crate::model::Listed;
use crate::model::power::Term;
use crate::plan::{Plan, generator};
use crate::run::Listing;
use crate::{Error, Result};

/// Each thread holds a trace, at 10 bytes a sample.
const MAX_SAMPLES: usize = 20_000_000;
/// The samples that may wait to be written.
const WAITING_SAMPLES: usize = 1 << 25;
/// About the length of a row of samples.csv.
const ROW_BYTES: u128 = 100;

/// What each sample of a trace belongs to.
pub struct Layout {
    /// In order, each with its index into `listed`.
    pub stretches: Vec<(Stretch, usize)>,
    /// The instructions.
    pub listed: Vec<Listed>,
}

/// What was written.
pub struct Exported {
    /// The samples of each trace.
    pub samples: usize,
    /// What the reader should know.
    pub warnings: Vec<String>,
}

/// One step's traces, about to be written.
pub struct Export<'a> {
    sampler: Sampler<'a>,
    /// Present if the runs are those of a leakage test.
    groups: Option<Groups<'a>>,
    folder: &'a Path,
}

/// One run's row of each array.
struct Rows {
    rows: Vec<Vec<u8>>,
    samples: usize,
    path: u64,
}

/// What the runs had in common.
struct Shape {
    shortest: usize,
    /// The first run that has all the samples.
    longest_run: Option<u64>,
    is_one_path: bool,
}

impl<'a> Export<'a> {
    /// With `as_tvla`, the runs are the first set of a leakage test.
    pub fn new(
        plan: &'a Plan,
        step: Option<&String>,
        sampling: &'a Sampling,
        as_tvla: bool,
        folder: &'a Path,
    ) -> Result<Self> {
        let (title, names) = (plan.scenario.title(), plan.steps.iter().map(|step| step.name.as_str()));
        require_known(
            step.map(std::slice::from_ref).unwrap_or_default(),
            names.clone(),
            &format!("{title} has no step"),
        )?;
        if step.is_none() && plan.steps.len() > 1 {
            let error = Error::input(format!("{title} has several steps, and traces are of one"));
            return Err(error.help(format!("give --step with one of {}", quoted_list(names))));
        }
        let step = plan.steps.iter().position(|known| Some(&known.name) == step).unwrap_or(0);
        let sampler = Sampler::new(plan, step, sampling)?;
        let is_taken = |name: &str| {
            name.eq_ignore_ascii_case("traces") || as_tvla && name.eq_ignore_ascii_case("groups")
        };
        if let Some(name) = plan.scenario.keys.data.keys().find(|name| is_taken(name.get_ref())) {
            let error =
                plan.scenario.source.error(name, format!("{name}.npy is needed for the {name} themselves"));
            return Err(error.help("give the entry another name".to_owned()));
        }
        let groups = || {
            // This explains any fault, which the proof would not.
            let inputs = plan.inputs(0);
            let (mut run, mut chip) = plan.start(&inputs);
            (0..plan.steps.len()).try_for_each(|index| run.step(&mut chip, index).map(drop))?;
            Groups::new(plan, step, plan.runs, &observe(plan)?[step])
        };
        let groups = as_tvla.then(groups).transpose()?;
        if groups.as_ref().is_some_and(|groups| !groups.has_secret()) {
            return Err(no_secret(plan));
        }
        Ok(Self { sampler, groups, folder })
    }

    /// The step's name.
    pub fn step(&self) -> &str {
        self.sampler.step_name()
    }

    /// The arrays' files, from that of the traces on.
    pub fn arrays(&self) -> Vec<PathBuf> {
        let entries = self.sampler.plan.entries.iter().map(|entry| entry.name.as_str());
        let names = ["traces"].into_iter().chain(entries).chain(self.groups.as_ref().map(|_| "groups"));
        names.map(|name| self.folder.join(format!("{name}.npy"))).collect()
    }

    /// The file that says what each sample belongs to.
    pub fn table(&self) -> PathBuf {
        self.folder.join("samples.csv")
    }

    /// Writes every file, or none. `table` words [`Self::table`].
    pub fn write(
        &self,
        table: &dyn Fn(&Layout, &mut dyn Write) -> io::Result<()>,
        listener: Listener,
    ) -> Result<Exported> {
        let mut width = self.sampler.first_length(&self.sampler.plan.inputs(0).into())?;
        // Most code is as long in every run, so the longest is looked for only once a run has been longer.
        let (shape, mut files) = loop {
            if let Some(written) = self.write_arrays(width, listener)? {
                break written;
            }
            let length = |run| self.sampler.sample(&self.stimulus(run)?.0, usize::MAX, &mut ());
            let longest = |length: Result<usize>| {
                width = width.max(length.map_or_else(ControlFlow::Break, ControlFlow::Continue)?);
                listener(1.0 / self.sampler.plan.runs as f64);
                ControlFlow::Continue(())
            };
            if let ControlFlow::Break(error) = in_order(0..self.sampler.plan.runs, length, longest) {
                return Err(error);
            }
        };
        let shown = shape.longest_run.unwrap_or(0);
        let (layout, mut file) = (self.layout(shown)?, Staged::open(self.table())?);
        file.write(|output| table(&layout, output))?;
        files.push(file);
        files.iter_mut().try_for_each(|file| file.write(Write::flush))?;
        files.into_iter().try_for_each(Staged::commit)?;

        let described = format!("samples.csv describes run {}", thousands(shown + 1));
        let warning = if shape.shortest < width {
            let (least, most) = (thousands(shape.shortest as u64), thousands(width as u64));
            Some(format!(
                "the runs have unequal lengths, from {least} to {most} samples, so the shorter are padded with zeros; {described}"
            ))
        } else {
            (!shape.is_one_path).then(|| format!("the runs do not all take the same branches; {described}"))
        };
        Ok(Exported {
            samples: width,
            warnings: self.sampler.plan.warnings().into_iter().chain(warning).collect(),
        })
    }

    fn stimulus(&self, run: u64) -> Result<(Stimulus, ChaCha8Rng)> {
        let plan = self.sampler.plan;
        match &self.groups {
            Some(groups) => groups.stimulus(0, run),
            None => Ok((
                plan.inputs(run).into(),
                generator(&[b"noise", &plan.seed.to_le_bytes(), &run.to_le_bytes()]),
            )),
        }
    }

    /// Gives nothing if a run has more than `width` samples.
    fn write_arrays(&self, width: usize, listener: Listener) -> Result<Option<(Shape, Vec<Staged>)>> {
        let plan = self.sampler.plan;
        self.require_room(width)?;
        let entries = plan.entries.iter().map(|entry| ("|u1", vec![plan.runs, entry.size as u64]));
        let shapes = [("<i2", vec![plan.runs, width as u64])]
            .into_iter()
            .chain(entries)
            .chain([("<u2", vec![plan.runs])]);
        let begin = |(path, (element, shape)): (PathBuf, (&str, Vec<u64>))| {
            let mut file = Staged::open(path)?;
            let header = WriteOptions::new_header_only()
                .dtype(DType::Plain(element.parse().expect("a type of NumPy's")));
            file.write(|output| header.shape(&shape).writer(output).write_header_only().map(drop))?;
            Ok(file)
        };
        let mut files = self.arrays().into_iter().zip(shapes).map(begin).collect::<Result<Vec<_>>>()?;

        let (mut shape, mut first_path) =
            (Shape { shortest: width, longest_run: None, is_one_path: true }, None);
        let mut take = |made: Result<(u64, Rows)>| -> Result<bool> {
            let (run, Rows { rows, samples, path }) = made?;
            files
                .iter_mut()
                .zip(rows)
                .try_for_each(|(file, row)| file.write(|output| output.write_all(&row)))?;
            shape.shortest = shape.shortest.min(samples);
            shape.longest_run = shape.longest_run.or((samples == width).then_some(run));
            shape.is_one_path &= *first_path.get_or_insert(path) == path;
            listener(1.0 / plan.runs as f64);
            Ok(samples <= width)
        };
        let round = (WAITING_SAMPLES / width).max(rayon::current_num_threads());
        for first in (0..plan.runs).step_by(round) {
            let runs = first..plan.runs.min(first + round as u64);
            let goes_on = |made| match take(made) {
                Ok(true) => ControlFlow::Continue(()),
                ended => ControlFlow::Break(ended),
            };
            if let ControlFlow::Break(ended) =
                in_order(runs, |run| Ok((run, self.rows(run, width)?)), goes_on)
            {
                return ended.map(|_| None);
            }
        }
        Ok(Some((shape, files)))
    }

    fn rows(&self, run: u64, width: usize) -> Result<Rows> {
        let Sampler { plan, step, sampling, .. } = self.sampler;
        let ((stimulus, mut generator), mut trace) = (self.stimulus(run)?, Trace::new(width));
        let (state, chip) = stimulus.run_up_to(plan, step)?;
        let mut rows = vec![Vec::new()];
        rows.extend((0..plan.entries.len()).map(|entry| plan.read(&chip, &plan.whole(entry)).to_vec()));
        rows.extend(self.groups.iter().map(|groups| (groups.group_of(run) as u16).to_le_bytes().into()));
        let samples = self.sampler.sample_from(state, chip, width, &mut trace)?;
        let kept = Term::ALL.map(|term| -i16::from(sampling.model.contains(&term)));
        let sum = |terms: &[i16; 4]| {
            terms.iter().zip(kept).fold(0i16, |sum, (term, kept)| sum.wrapping_add(term & kept))
        };
        let mut sums: Vec<_> = trace.samples.iter().map(sum).collect();
        if sampling.noise > 0.0 {
            add_noise(sums.iter_mut().take(samples), sampling.noise, &mut generator);
        }
        rows[0] = sums.into_iter().map(i16::to_le_bytes).collect::<Vec<_>>().into_flattened();
        Ok(Rows { rows, samples, path: trace.path })
    }

    fn require_room(&self, width: usize) -> Result<()> {
        let plan = self.sampler.plan;
        if width == 0 {
            return Err(self.sampler.empty_window());
        }
        let row = 2 * (width + 1) + plan.entries.iter().map(|entry| entry.size).sum::<usize>();
        let bytes = u128::from(plan.runs) * row as u128 + ROW_BYTES * width as u128;
        let request = format!(
            "{} of {} would take {}",
            counted(plan.runs, "trace"),
            counted(width as u64, "sample"),
            byte_size(bytes)
        );
        let folder = files::absolute(self.folder);
        let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(&folder);
        let free = fs4::available_space(nearest).map_err(|error| Error::file("write", self.folder, error))?;
        let problem = if bytes > u128::from(free / 10 * 9) {
            format!("{request}, which would fill the disk: it has {} free", byte_size(free.into()))
        } else if width > MAX_SAMPLES {
            format!("{request}, and the limit is {} in a trace", counted(MAX_SAMPLES as u64, "sample"))
        } else {
            return Ok(());
        };
        Err(Error::input(problem)
            .help("cut a window with --cycles or --function, or give fewer --runs".to_owned()))
    }

    fn layout(&self, run: u64) -> Result<Layout> {
        let (mut stretches, mut listing) = (Vec::new(), Listing::new(self.sampler.plan));
        self.sampler.sample(&self.stimulus(run)?.0, usize::MAX, &mut stretches)?;
        let numbered = |stretch: Stretch| {
            let number = listing.number(stretch.pc);
            (stretch, number)
        };
        Ok(Layout { stretches: stretches.into_iter().map(numbered).collect(), listed: listing.listed })
    }
}

/// A file that takes its name only when it is committed.
struct Staged {
    path: PathBuf,
    output: BufWriter<AtomicWriteFile>,
}

impl Staged {
    fn open(path: PathBuf) -> Result<Self> {
        let target = files::target(&path);
        let file =
            std::fs::create_dir_all(files::folder_of(&target)).and_then(|()| AtomicWriteFile::open(target));
        let file = file.map_err(|error| Error::file("write", &path, error))?;
        Ok(Self { path, output: BufWriter::with_capacity(1 << 16, file) })
    }

    fn write(&mut self, fill: impl FnOnce(&mut BufWriter<AtomicWriteFile>) -> io::Result<()>) -> Result<()> {
        fill(&mut self.output).map_err(|error| Error::file("write", &self.path, error))
    }

    fn commit(self) -> Result<()> {
        let file = self.output.into_inner().map_err(io::IntoInnerError::into_error);
        file.and_then(AtomicWriteFile::commit).map_err(|error| Error::file("write", &self.path, error))
    }
}
