//! Names for people.

use ptxlab_ptx::{demangle, printable};

#[test]
fn mangled_names_read_as_cpp() {
    assert_eq!(demangle("_Z5saxpyifPKfPf"), "saxpy(int, float, float const*, float*)");
    assert_eq!(demangle("_ZN2ns6reduceIdLi4EEEvPT_"), "void ns::reduce<double, 4>(double*)");
}

#[test]
fn other_names_stay() {
    for name in ["saxpy", "f", "_Z", "_Z9short"] {
        assert_eq!(demangle(name), name);
    }
}

#[test]
fn a_name_that_explodes_or_nests_without_end_stays_mangled() {
    let doubling: String = ('0'..='9').chain('A'..='Z').map(|last| format!("S_IS{last}_S{last}_E")).collect();
    for name in [format!("_Z1f1aIiE{doubling}"), format!("_Z1f{}i", "P".repeat(100_000))] {
        assert_eq!(demangle(&name), name);
    }
}

#[test]
fn control_characters_become_visible() {
    assert_eq!(printable("a\x1b[0m\n\u{202e}é\\"), r"a\u{1b}[0m\n\u{202e}é\");
}
