//! The instruction diff of a function: PTX from its text, and machine code through NVIDIA's nvdisasm.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use ptxlab_binary::cubin::Cubin;
use ptxlab_ptx::Module;
use similar::{Algorithm, ChangeTag};
use tempfile::NamedTempFile;

use super::{Diff, Pair, Side};
use crate::inspect::identity::names::stable_name;
use crate::inspect::{CodeKind, Error, Input, Result, input, mangled_name};

/// The unchanged lines shown around a change.
const CONTEXT: usize = 3;
/// After this long the diff of one function settles for a longer answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// The instruction diff of one pair.
#[derive(Debug)]
pub struct Listing<'a> {
    /// The pair.
    pub pair: &'a Pair<'a>,
    /// Its unified diff, which is empty when the instructions read the same; or why there is none.
    pub lines: Result<Vec<Line>>,
}

/// A line of a unified diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// The start of a hunk, with the number of its first line in the baseline and in the candidate.
    Hunk(usize, usize),
    /// A line of both, as the candidate has it.
    Same(String),
    /// A line of the baseline.
    Removed(String),
    /// A line of the candidate.
    Added(String),
}

/// The instruction diffs of `pairs`. It reads both inputs again, so neither may be a stored report.
pub fn listings<'a>(diff: &Diff<'_>, pairs: &[&'a Pair<'a>]) -> Result<Vec<Listing<'a>>> {
    let old = instructions(&diff.baseline.input, pairs.iter().map(|pair| pair.baseline).collect())?;
    let new = instructions(&diff.candidate.input, pairs.iter().map(|pair| pair.candidate).collect())?;
    let compare = |old: Result<Vec<_>>, new: Result<Vec<_>>| Ok(unified(&old?, &new?));
    Ok(pairs.iter().zip(old).zip(new).map(|((pair, old), new)| Listing { pair, lines: compare(old, new) }).collect())
}

fn instructions(input: &Input, sides: Vec<Side<'_>>) -> Result<Vec<Result<Vec<String>>>> {
    let mut wanted = HashMap::<_, Vec<usize>>::new();
    for (position, side) in sides.iter().enumerate() {
        wanted.entry((side.architecture, side.function.image)).or_default().push(position);
    }
    let mut found = vec![Err(gone().within(&input.path)); sides.len()];
    let is_wanted = |architecture, index| wanted.contains_key(&(architecture, index));
    input::for_each_image(input, is_wanted, |image, index, bytes| {
        let architecture = image.entry.architecture;
        let names =
            wanted[&(architecture, index)].iter().map(|&position| (position, mangled_name(sides[position].key)));
        if architecture.kind == CodeKind::Ptx {
            let module = Module::parse("", bytes).map_err(|error| Error::new(error.message()).within(image))?;
            names.for_each(|(position, name)| found[position] = ptx_lines(&module, name));
        } else {
            let cubin = Cubin::parse(bytes).map_err(|error| error.within(image))?;
            let file =
                temporary_copy(bytes).map_err(|error| Error::new(error).within("a temporary file for nvdisasm"))?;
            names.for_each(|(position, name)| found[position] = sass_lines(&cubin, file.path(), name));
        }
        Ok(())
    })?;
    Ok(found)
}

fn gone() -> Error {
    Error::new("the function was gone when the file was read again")
}

fn temporary_copy(bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(bytes)?;
    Ok(file)
}

fn ptx_lines(module: &Module, name: &str) -> Result<Vec<String>> {
    let function = &module.functions[module.function_index(name).ok_or_else(gone)?];
    let text = &module.source.text()[function.span.end as usize..function.body.ok_or_else(gone)?.end as usize];
    let is_noise =
        |line: &str| line.is_empty() || line.starts_with(".loc ") || (line.starts_with(".reg") && line.ends_with(">;"));
    let lines = text.lines().map(|line| single_spaced(line.split("//").next().unwrap_or_default()));
    Ok(lines.filter(|line| !is_noise(line)).map(|line| line.replace(&format!("{name}_param_"), "param_")).collect())
}

fn sass_lines(cubin: &Cubin<'_>, file: &Path, name: &str) -> Result<Vec<String>> {
    let symbol = cubin.functions.iter().find(|function| function.name == name).ok_or_else(gone)?.symbol;
    let run = Command::new("nvdisasm").args(["-c", "-fun", &symbol.to_string()]).arg(file).output();
    let output = run.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new("nvdisasm is not on PATH; it comes with the CUDA toolkit"),
        _ => Error::new(error).within("nvdisasm"),
    })?;
    if !output.status.success() {
        return Err(Error::new(single_spaced(&String::from_utf8_lossy(&output.stderr))).within("nvdisasm failed"));
    }
    let instruction = |line: &str| match line.trim().strip_prefix("/*") {
        Some(addressed) => Some(single_spaced(addressed.split_once("*/")?.1)),
        None => (line.starts_with(".L") && line.ends_with(':')).then(|| line.to_owned()),
    };
    let mut lines: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().filter_map(instruction).collect();
    while lines.pop_if(|line| line.starts_with("NOP") || line.ends_with(':')).is_some() {}
    Ok(lines)
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One new instruction renumbers every later virtual register and label. So lines are matched without those numbers,
/// unless nothing else differs.
fn unified(old: &[String], new: &[String]) -> Vec<Line> {
    let [mut old_keys, mut new_keys] = [old, new].map(|lines| lines.iter().map(|l| unnumbered(l)).collect::<Vec<_>>());
    if old_keys == new_keys {
        [old_keys, new_keys] = [old, new].map(renumbered);
    }
    let deadline = Some(Instant::now() + PATIENCE);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, deadline);
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(operations, CONTEXT) {
        lines.extend(hunk.first().map(|first| Line::Hunk(first.old_range().start + 1, first.new_range().start + 1)));
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(old, new)) {
            lines.push(match (change.tag(), change.new_index()) {
                (ChangeTag::Equal, Some(index)) => Line::Same(new[index].clone()),
                (ChangeTag::Insert, _) => Line::Added(change.value()),
                _ => Line::Removed(change.value()),
            });
        }
    }
    lines
}

/// Rewrites the names that a compiler numbers: virtual registers, labels, strings and stack frames.
fn rewrite_numbered(line: &str, mut rewrite: impl FnMut(&str) -> String) -> String {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"_$%".contains(c);
    let is_numbered =
        |word: &str| ["%", "$", "L_", "BB", "__local_depot", "prototype_"].iter().any(|p| word.starts_with(p));
    let mut out = String::new();
    for piece in line.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        out += &if is_numbered(word) { rewrite(word) } else { stable_name(word).into_owned() };
        out += &piece[word.len()..];
    }
    out
}

fn unnumbered(line: &str) -> String {
    rewrite_numbered(line, |word| word.replace(|c: char| c.is_ascii_digit(), ""))
}

/// The lines with those names numbered by first use.
fn renumbered(lines: &[String]) -> Vec<String> {
    let mut numbers = HashMap::new();
    let mut number = |word: &str| {
        let next = numbers.len();
        format!("%{}", numbers.entry(word.to_owned()).or_insert(next))
    };
    lines.iter().map(|line| rewrite_numbered(line, &mut number)).collect()
}
