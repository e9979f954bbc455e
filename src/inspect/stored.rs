//! Reads the JSON of `inspect` back.

use serde::Deserialize;

use super::{Error, Report, Result, SCHEMA_VERSION};

/// The JSON text in `bytes`, if they start as a stored report does.
pub(super) fn json_in(bytes: &[u8]) -> Option<&[u8]> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    text.trim_ascii_start().starts_with(b"{").then_some(text)
}

pub(super) fn parse(json: &[u8]) -> Result<Report> {
    #[derive(Deserialize)]
    struct Header {
        schema_version: u32,
        fingerprint_version: Option<u32>,
    }

    let invalid = |error: &dyn std::fmt::Display| Error::new(format!("not a report of `ptxlab inspect`: {error}"));
    let header: Header = serde_json::from_slice(json).map_err(|error| invalid(&error))?;
    if header.schema_version != SCHEMA_VERSION {
        let version = header.schema_version;
        return Err(Error::new(format!(
            "schema_version is {version}, and this ptxlab reads {SCHEMA_VERSION}; upgrade it"
        )));
    }
    if header.fingerprint_version.is_none() {
        return Err(invalid(&"it has no fingerprint_version"));
    }
    let report: Report = serde_json::from_slice(json).map_err(|error| invalid(&error))?;
    for (architecture, key, function) in report.functions() {
        if function.image >= report.architectures[&architecture].images.len() {
            return Err(invalid(&format!("{key} of {architecture} is in image {}, which is missing", function.image)));
        }
    }
    Ok(report)
}

/// A map whose keys are written as `sm_90`.
pub(super) mod by_architecture {
    use std::collections::BTreeMap;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::inspect::{Architecture, Code};

    pub fn serialize<S: Serializer>(map: &BTreeMap<Architecture, Code>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(map.iter().map(|(architecture, code)| (architecture.to_string(), code)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Architecture, Code>, D::Error> {
        let map = BTreeMap::<String, Code>::deserialize(deserializer)?;
        map.into_iter().map(|(name, code)| Ok((name.parse().map_err(D::Error::custom)?, code))).collect()
    }
}
