//! Takes out of symbol names what varies between two builds of the same source.

use std::borrow::Cow;

/// `name` without path hashes, ABI namespaces and the serial numbers of compiler-made symbols.
pub fn stable_name(name: &str) -> Cow<'_, str> {
    let name = without_serial_number(without_static_prefix(name));
    let bytes = name.as_bytes();
    let mut stable = String::new();
    let mut copied = 0;
    for start in 1..bytes.len() {
        if matches!(bytes[start], b'_' | b'C' | b'T')
            && bytes[start - 1].is_ascii_digit()
            && start > copied
            && let Some((digits, length, replacement)) = varying_component(&name[copied..start], &name[start..])
        {
            stable.extend([&name[copied..start - digits], replacement]);
            copied = start + length;
        }
    }
    if copied == 0 { name.into() } else { (stable + &name[copied..]).into() }
}

/// A demangled name without the namespaces that only tell which build it is from.
pub fn without_build_namespaces(demangled: &str) -> String {
    let mut plain = String::with_capacity(demangled.len());
    for piece in demangled.split_inclusive("::") {
        let word = piece.trim_end_matches("::");
        let before = word.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let namespace = &word[before.len()..];
        let varies = word.len() < piece.len() && (namespace.starts_with("_INTERNAL_") || is_abi_namespace(namespace));
        plain += if varies { before } else { piece };
    }
    plain
}

/// With relocatable device code, a static symbol starts with `__nv_static_<length>_<id>_`.
pub fn without_static_prefix(name: &str) -> &str {
    let strip = || {
        let (length, rest) = name.strip_prefix("__nv_static_")?.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    };
    strip().unwrap_or(name)
}

/// String literals, shared arrays and helper functions are numbered through the unit: `$str$12`, `__unnamed_3`.
fn without_serial_number(name: &str) -> &str {
    let is_serial = |c: char| c.is_ascii_digit() || c == '_' || c == '$';
    if let Some(helper) = name.strip_prefix("$__internal_") {
        helper.trim_start_matches(is_serial)
    } else if ["$", "_$_", "__unnamed_", "__constant_"].iter().any(|prefix| name.starts_with(prefix)) {
        name.trim_end_matches(is_serial)
    } else {
        name
    }
}

/// If `rest` starts with a component that varies: the digits of its length at the end of `before`, that length, and
/// what stands in for it. The digits may run on from the component before, so each reading of them is tried.
fn varying_component(before: &str, rest: &str) -> Option<(usize, usize, &'static str)> {
    let mut readings = [2, 3].into_iter().filter_map(|digits| {
        let number =
            before.get(before.len().checked_sub(digits)?..).filter(|number| !number.starts_with(['0', '+']))?;
        Some((digits, rest.get(..number.parse().ok()?)?))
    });
    for (prefix, replacement) in [("_GLOBAL__N_", "12_GLOBAL__N_1"), ("_INTERNAL", "9_INTERNAL")] {
        if let Some(id) = rest.strip_prefix(prefix).filter(|id| id.starts_with('_')) {
            let shortest = prefix.len().saturating_add(shortest_id(id).unwrap_or(1));
            let (digits, component) = readings.find(|(_, component)| component.len() >= shortest)?;
            return Some((digits, component.len(), replacement));
        }
    }
    let (digits, component) = readings.rfind(|(_, component)| is_abi_namespace(component))?;
    Some((digits, component.len(), "3ABI"))
}

/// An id is `_<path hash>_<length>_<file name>_<more>`, so the file name bounds it from below.
fn shortest_id(id: &str) -> Option<usize> {
    let mut parts = id[1..].splitn(3, '_');
    let (hash, length) = (parts.next().filter(|hash| hash.len() == 8)?, parts.next()?);
    length.parse::<usize>().ok()?.checked_add(hash.len() + length.len() + 3)
}

/// The inline namespaces of CUB and Thrust hold their version and the target list: `CUB_200700_750_NS`,
/// `THRUST_200802_SM_750_900_NS`, `_V_300403_SM_750_800`.
fn is_abi_namespace(component: &str) -> bool {
    let Some(rest) = ["CUB_", "THRUST_", "_V_"].iter().find_map(|prefix| component.strip_prefix(prefix)) else {
        return false;
    };
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    // A host compiler leaves the macro for the target list unexpanded.
    let is_word = |part: &str| ["SM", "NS", "CUDA", "ARCH", "LIST", ""].contains(&part);
    let mut parts = rest.split('_');
    parts.next().is_some_and(|version| version.len() >= 6 && is_number(version))
        && parts.all(|part| is_word(part) || is_number(part.trim_end_matches(['a', 'f'])))
}

#[cfg(test)]
mod tests {
    use super::{stable_name, without_build_namespaces};

    #[test]
    fn names_that_differ_only_by_build_are_equal() {
        let long_file = format!("_GLOBAL__N__0123abcd_100_{}_f", "x".repeat(100));
        let long_name = format!("_ZN{}{long_file}1kEv", long_file.len());
        for (a, b) in [
            ("_ZN32_GLOBAL__N__66d686f4_4_b_cu_gain1kEv", long_name.as_str()),
            ("_ZN3go230_INTERNAL_66d686f4_4_b_cu_gain1kEv", "_ZN3go231_INTERNAL_00000001_5_bb_cu_gain1kEv"),
            ("__nv_static_21__66d686f4_4_b_cu_gain_st", "__nv_static_22__11111111_5_bb_cu_gain_st"),
            ("_ZN3cub17CUB_200700_750_NS4ScanEv", "_ZN3cub21CUB_200802_SM_750_9004ScanEv"),
            ("_ZN6thrust20THRUST_200700_750_NS4plusE", "_ZN6thrust20_V_300403_SM_750_8004plusE"),
            ("$str", "$str$12"),
            ("$___ZZ1kPiE1s__310", "$___ZZ1kPiE1s__7"),
        ] {
            assert_eq!(stable_name(a), stable_name(b));
        }
    }

    #[test]
    fn demangled_names_lose_only_build_namespaces() {
        let name = "cub::CUB_300001_SM_900::Scan<_INTERNAL_4a59fa4a_4_a_cu_f::Op, std::CUB_2::x>(int)";
        assert_eq!(without_build_namespaces(name), "cub::Scan<Op, std::CUB_2::x>(int)");
    }

    #[test]
    fn other_names_stay_as_they_are() {
        for name in
            ["kernel_1", "_Z15CUB_2_my_kernelv", "_Z99_GLOBAL__N__cut", "__nv_static_99_x", "_Z1kILi128EEvT0_", "1é9_"]
        {
            assert_eq!(stable_name(name), name);
        }
    }
}
