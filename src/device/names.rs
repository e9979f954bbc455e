//! Finds kernels by the names that people write for them.

use ptxlab_ptx::{demangle, printable};

/// What messages call a kernel.
pub fn title(symbol: &str) -> String {
    format!("kernel `{}`", printable(&demangle(symbol)))
}

/// The symbols that `wanted` names. A name with all its namespaces beats one without.
pub fn matching<'a>(symbols: &[&'a str], wanted: &str) -> Vec<&'a str> {
    let wanted = compact(wanted);
    let qualified = format!("::{wanted}");
    let spelled: Vec<_> = symbols.iter().map(|&symbol| (symbol, spellings(symbol))).collect();
    let fitting = |fits: &dyn Fn(&String) -> bool| -> Vec<&str> {
        spelled.iter().filter(|(_, names)| names.iter().any(fits)).map(|&(symbol, _)| symbol).collect()
    };
    let exact = fitting(&|name| *name == wanted);
    if exact.is_empty() { fitting(&|name| name.ends_with(&qualified)) } else { exact }
}

/// The symbols whose C++ name contains `wanted`, or else all.
pub fn resembling<'a>(symbols: &[&'a str], wanted: &str) -> Vec<&'a str> {
    let wanted = wanted.to_lowercase();
    let contains = |symbol: &&str| demangle(symbol).to_lowercase().contains(&wanted);
    let similar: Vec<&str> = symbols.iter().copied().filter(contains).collect();
    if similar.is_empty() { symbols.to_vec() } else { similar }
}

/// The whole C++ name, that without parameters, and that without template arguments too.
fn spellings(symbol: &str) -> [String; 3] {
    let whole = compact(&demangle(symbol));
    let without_params = without_last_group(&whole, '(', ')').to_owned();
    let bare = without_last_group(&without_params, '<', '>').to_owned();
    [whole, without_params, bare]
}

/// Leaves out spaces, and the return type that only a template's name has.
fn compact(name: &str) -> String {
    name.trim_start().trim_start_matches("void ").split_whitespace().collect()
}

fn without_last_group(name: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    let start = name.rfind(|c| {
        depth += i32::from(c == close) - i32::from(c == open);
        depth <= 0
    });
    start.filter(|_| name.ends_with(close)).map_or(name, |start| &name[..start])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `scale(float*)`, `scale(double*)`, `math::sum<float>(float*)`, `math::sum<int>(int*)`, `math::scale(int*)`.
    const SYMBOLS: [&str; 5] =
        ["_Z5scalePf", "_Z5scalePd", "_ZN4math3sumIfEEvPT_", "_ZN4math3sumIiEEvPT_", "_ZN4math5scaleEPi"];

    #[test]
    fn a_name_fits_with_any_of_its_parts_left_out() {
        for (wanted, indices) in [
            ("scale(double *)", &[1][..]),
            ("scale", &[0, 1]),
            ("scale(int*)", &[4]),
            ("math::scale", &[4]),
            ("void math::sum<int>(int*)", &[3]),
            ("math::sum<float>", &[2]),
            ("sum<int>", &[3]),
            ("sum", &[2, 3]),
            ("cale", &[]),
            ("", &[]),
        ] {
            let expected: Vec<&str> = indices.iter().map(|&index| SYMBOLS[index]).collect();
            assert_eq!(matching(&SYMBOLS, wanted), expected, "{wanted}");
        }
    }
}
