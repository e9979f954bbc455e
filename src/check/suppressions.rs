//! Findings that are known and accepted.

use std::str::FromStr;

use ptxlab_ptx::printable;
use wildmatch::WildMatchPattern;

use super::{Finding, FindingKind};

/// `*` stands for any text, and nothing else is special.
type Pattern = WildMatchPattern<'*', '\0'>;

/// A line of a suppressions file that cannot be understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct SuppressionError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub problem: String,
}

/// Rules of the form `KIND:PATTERN`, one on a line.
///
/// A pattern names a kernel, a file or `FILE:LINE`. In it, and as the kind, `*` stands for anything. `#` starts a
/// comment at the start of a line or after a space.
///
/// ```
/// let rules: ptxlab::check::Suppressions = "race:reduce.cu:41  # the old warp-synchronous tail\n*:cub::*".parse()?;
/// # Ok::<(), ptxlab::check::SuppressionError>(())
/// ```
#[derive(Default)]
pub struct Suppressions(Vec<(Option<FindingKind>, Pattern)>);

fn rule(text: &str) -> Result<(Option<FindingKind>, Pattern), String> {
    let parts = text.split_once(':').map(|(kind, pattern)| (kind.trim(), pattern.trim()));
    let Some((kind, pattern)) = parts.filter(|(_, pattern)| !pattern.is_empty()) else {
        return Err(format!("expected KIND:PATTERN, such as race:reduce.cu:41, but found `{}`", printable(text)));
    };
    let known = FindingKind::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(kind));
    if known.is_none() && kind != "*" {
        let kinds = FindingKind::ALL.map(FindingKind::name).join(", ");
        return Err(format!("`{}` is no kind of finding; the kinds are {kinds} and *", printable(kind)));
    }
    Ok((known, Pattern::new(pattern)))
}

impl FromStr for Suppressions {
    type Err = SuppressionError;

    fn from_str(text: &str) -> Result<Self, SuppressionError> {
        let mut rules = Vec::new();
        for (text, line) in text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).zip(1..) {
            // The name of a lambda has a `#` in it.
            let starts_comment =
                |&(at, _): &(usize, &str)| text[..at].chars().next_back().is_none_or(char::is_whitespace);
            let text = text.match_indices('#').find(starts_comment).map_or(text, |(at, _)| &text[..at]).trim();
            if !text.is_empty() {
                rules.push(rule(text).map_err(|problem| SuppressionError { line, problem })?);
            }
        }
        Ok(Self(rules))
    }
}

/// A kernel's whole name, and the same without its result, parameters, template arguments or namespaces.
fn kernel_names(whole: &str) -> Vec<&str> {
    let name = whole.strip_prefix("void ").unwrap_or(whole);
    let after_anonymous = name.strip_prefix("(anonymous namespace)::").unwrap_or(name);
    let bare = after_anonymous.split(['<', '(']).next().unwrap_or(name);
    let templated = name.rfind(">(").map_or(bare, |end| &name[..=end]);
    vec![whole, name, templated, bare, bare.rsplit("::").next().unwrap_or(bare)]
}

impl Suppressions {
    /// Whether a rule names the finding's kind, and its kernel or any of its locations.
    pub fn matches(&self, finding: &Finding) -> bool {
        let mut names: Vec<String> =
            kernel_names(finding.kernel.as_deref().unwrap_or("host")).into_iter().map(Into::into).collect();
        for location in &finding.locations {
            let starts = location.file.match_indices(['/', '\\']).map(|(at, _)| at + 1);
            for tail in starts.chain([0]).map(|start| &location.file[start..]) {
                names.extend([tail.into(), format!("{tail}:{}", location.line)]);
            }
        }
        let rules = self.0.iter().filter(|(kind, _)| kind.is_none_or(|kind| kind == finding.kind));
        rules.into_iter().any(|(_, pattern)| names.iter().any(|name| pattern.matches(name)))
    }
}
