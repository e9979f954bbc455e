//! Shows findings to people and to GitHub.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use ptxlab::check::{Finding, Location, Report};
use ptxlab_ptx::printable;

use super::shortened;

/// Larger files are not quoted from, nor more of a line than this.
const LARGEST_SOURCE: u64 = 64 << 20;
const LONGEST_QUOTE: usize = 160;

/// The source files that are there to be quoted.
#[derive(Default)]
struct Sources(HashMap<String, String>);

impl Sources {
    fn quote(&mut self, Location { file, line, .. }: &Location) -> Option<String> {
        let text = self.0.entry(file.clone()).or_insert_with(|| {
            let is_source = fs::metadata(file).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_SOURCE);
            is_source
                .then(|| fs::read(file).ok())
                .flatten()
                .map_or(String::new(), |bytes| String::from_utf8_lossy(&bytes).into())
        });
        let line = text.lines().nth((*line as usize).checked_sub(1)?)?.trim().replace('\t', " ");
        Some(printable(&line[..line.floor_char_boundary(LONGEST_QUOTE)]).into())
    }
}

fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

/// Whether the second says the same of the same object, but for lines and offsets, as the rounds of an unrolled loop do.
fn are_alike(a: &Finding, b: &Finding) -> bool {
    fn words(finding: &Finding) -> impl Iterator<Item = &str> {
        finding.message.split(' ').filter(|word| word.parse::<u64>().is_err())
    }
    let is_short = !b.locations.is_empty() && b.locations.iter().all(|location| !location.note.is_empty());
    is_short && (a.kind, &a.kernel) == (b.kind, &b.kernel) && words(a).eq(words(b))
}

fn story(finding: &Finding, mut quote: impl FnMut(&Location) -> Option<String>) -> String {
    let times = times(finding.count);
    let whose =
        finding.kernel.as_ref().map_or("on the host".into(), |kernel| format!("in kernel `{}`", shortened(kernel)));
    let mut lines = vec![printable(&finding.message).into(), format!("  {times} {whose}")];
    for side in finding.locations.chunk_by(|_, next| next.note.is_empty()) {
        lines.push(format!("  {}", printable(&side[0].note)));
        for (location, depth) in side.iter().zip(0..) {
            let lead = if depth == 0 { "at" } else { "called at" };
            lines.push(format!("    {lead} {}:{}", printable(&location.file), location.line));
            // The frames between the instruction and the kernel's own line are mostly a library's.
            if depth == 0 || depth + 1 == side.len() {
                lines.extend(quote(location).map(|text| format!("      | {text}")));
            }
        }
    }
    lines.join("\n")
}

pub fn text(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let (mut sources, mut kinds) = (Sources::default(), BTreeMap::<_, usize>::new());
    for alike in report.findings.chunk_by(are_alike) {
        writeln!(out, "error[{}]: {}", alike[0].kind, story(&alike[0], |location| sources.quote(location)))?;
        for Finding { locations, count, .. } in &alike[1..] {
            let places: Vec<_> = locations.iter().map(|at| format!("{}:{}", printable(&at.file), at.line)).collect();
            writeln!(out, "  likewise {} at {}", times(*count), places.join(" and "))?;
        }
        writeln!(out)?;
        *kinds.entry(alike[0].kind).or_default() += alike.len();
    }
    let kinds: Vec<_> = kinds.into_iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let found = match report.findings.len() {
        0 => "no findings".into(),
        count => format!("{count} finding{} ({})", if count == 1 { "" } else { "s" }, kinds.join(", ")),
    };
    let suppressed = if report.suppressed > 0 { format!(", {} suppressed", report.suppressed) } else { String::new() };
    writeln!(out, "ptxlab --check: {found}{suppressed}")
}

/// Workflow commands. Each marks the finding's first line that lies in the repository.
pub fn annotations(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let root = env::var_os("GITHUB_WORKSPACE").map(PathBuf::from).map_or_else(env::current_dir, Ok)?;
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    for finding in &report.findings {
        let within = finding.locations.iter().find_map(|location| {
            let path = std::path::absolute(Path::new(&location.file)).ok()?;
            Some((path.strip_prefix(&root).ok()?.to_string_lossy().into_owned(), location.line))
        });
        let place = within.or_else(|| finding.locations.last().map(|location| (location.file.clone(), location.line)));
        let place = place.map_or(String::new(), |(file, line)| format!("file={},line={line},", property(&file)));
        // The program's own output may have ended in the middle of a line.
        writeln!(out, "\n::error {place}title=ptxlab {}::{}", finding.kind, data(&story(finding, |_| None)))?;
    }
    Ok(())
}
