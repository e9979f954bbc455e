//! `--check` and `--profile`, which `run` and `exec` share.

mod findings;
mod profile;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ptxlab::Observe;
use ptxlab::check::{Findings, Suppressions};
use ptxlab::profile::Profile;

use super::replacement::Replacement;

#[derive(clap::Args)]
#[command(next_help_heading = "Checking and profiling")]
pub struct Observing {
    /// Look for memory errors, unset values, races, wrong barriers and deadlocks; a finding gives exit status 1
    #[arg(long)]
    check: bool,

    /// Write the findings to a file as JSON, also if there are none
    #[arg(long, value_name = "FILE", requires = "check")]
    report: Option<PathBuf>,

    /// How to show findings: as text on stderr, or also as GitHub annotations on stdout
    #[arg(long, value_enum, default_value_t = Format::Text, requires = "check")]
    format: Format,

    /// Leave out the findings that this file's KIND:PATTERN lines match
    #[arg(long, value_name = "FILE", requires = "check")]
    suppressions: Option<PathBuf>,

    /// Write exact counters for each kernel to a file, for `ptxlab compare`
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    profile: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Github,
}

/// Observing whose files have been read, or are known to be writable.
pub struct Observer {
    pub observe: Observe,
    format: Format,
    suppressions: Suppressions,
    output: Option<(Replacement, PathBuf)>,
}

impl Observing {
    /// Fails before any work is done, if it is going to.
    pub fn prepare(&self) -> Result<Option<Observer>> {
        let observe = match (self.check, &self.profile) {
            (true, _) => Observe::Check,
            (false, Some(_)) => Observe::Profile,
            (false, None) => return Ok(None),
        };
        let read = |path: &Path| anyhow::Ok(fs::read_to_string(path)?.parse::<Suppressions>()?);
        let suppressions =
            self.suppressions.as_ref().map(|path| read(path).with_context(|| format!("cannot read {path:?}")));
        let open = |path: &PathBuf| {
            Replacement::new(path).map(|new| (new, path.clone())).with_context(|| format!("cannot write {path:?}"))
        };
        let suppressions = suppressions.transpose()?.unwrap_or_default();
        let output = self.report.as_ref().or(self.profile.as_ref()).map(open).transpose()?;
        Ok(Some(Observer { observe, format: self.format, suppressions, output }))
    }
}

impl Observer {
    /// Says whether there are none to show.
    pub fn show_findings(self, findings: Findings) -> Result<bool> {
        let report = findings.report(&self.suppressions);
        findings::text(&mut anstream::stderr().lock(), &report)?;
        save(self.output, &report)?;
        if self.format == Format::Github {
            findings::annotations(&mut io::stdout().lock(), &report)?;
        }
        Ok(report.findings.is_empty())
    }

    pub fn show_profile(self, profile: &Profile) -> Result<()> {
        save(self.output, profile)?;
        Ok(profile::summary(&mut anstream::stderr().lock(), profile)?)
    }

    /// Shows what `device` observed. Says whether that was free of findings.
    pub fn show_device(self, device: &ptxlab::Device) -> Result<bool> {
        if self.observe == Observe::Profile {
            return self.show_profile(&device.profile()).map(|()| true);
        }
        let mut findings = Findings::default();
        device.findings().into_iter().for_each(|finding| findings.add(finding));
        self.show_findings(findings)
    }

    /// The same for what the processes of `exec` left in `folder`.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn show_folder(self, folder: &Path, has_succeeded: bool) -> Result<bool> {
        if self.observe == Observe::Check {
            return self
                .show_findings(ptxlab::observations::read_findings(folder).context("cannot read the findings")?);
        }
        let (profile, lost) = ptxlab::observations::read_profile(folder).context("cannot read the counters")?;
        if lost > 0 {
            // A profile that lacks kernels would pass for an improvement.
            let message = format!(
                "no profile was written: {lost} of the processes ended without `exit`, so their counters are lost"
            );
            anyhow::ensure!(!has_succeeded, message);
            anstream::eprintln!("error: {message}");
            return Ok(true);
        }
        self.show_profile(&profile).map(|()| true)
    }
}

fn save(output: Option<(Replacement, PathBuf)>, data: &impl serde::Serialize) -> Result<()> {
    let Some((mut replacement, path)) = output else { return Ok(()) };
    let write = || {
        let mut out = BufWriter::new(replacement.file());
        serde_json::to_writer_pretty(&mut out, data)?;
        writeln!(out)?;
        out.flush()?;
        drop(out);
        replacement.commit()
    };
    write().with_context(|| format!("cannot write {path:?}"))
}

/// A kernel's name that fits a line or two. Those of CUB run to pages.
fn shortened(kernel: &str) -> String {
    const LONGEST: usize = 160;
    let end = kernel.floor_char_boundary(LONGEST);
    format!("{}{}", ptxlab_ptx::printable(&kernel[..end]), if end < kernel.len() { "..." } else { "" })
}
