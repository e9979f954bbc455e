//! The same device code is found in every kind of file.

use ptxlab::inspect::{self, Options, Report};

use crate::{files, fixture_bytes, folder, read};

fn fingerprints(report: &Report) -> Vec<String> {
    report
        .functions()
        .map(|(architecture, key, function)| format!("{architecture} {key} {}", function.fingerprint))
        .collect()
}

#[test]
fn every_container_gives_the_functions_of_its_fatbin() {
    let fatbin = fixture_bytes("stencil-base.fatbin");
    let expected = fingerprints(&read(&fatbin).unwrap());
    assert_eq!(expected.len(), 12);
    let library = files::elf(false, &[(".text", b"\xc3"), (".nv_fatbin", &fatbin)]);
    let decoy = &fatbin[..40];
    for (kind, bytes) in [
        ("library", library.clone()),
        ("data section", files::elf(false, &[(".rodata", &[decoy, b"text", &fatbin].concat())])),
        ("dll", files::dll(b".nv_fatb", &[&fatbin[..], &[0; 100]].concat())),
        ("archive", files::archive(&[("odd.txt", b"x"), ("a.o", &library)])),
        ("wheel", files::wheel(&[("pkg/__init__.py", b"pass"), ("pkg/liba.a", &files::archive(&[("a.o", &library)]))])),
    ] {
        assert_eq!(fingerprints(&read(&bytes).expect(kind)), expected, "{kind}");
    }
}

#[test]
fn a_linked_program_does_not_repeat_the_inputs_of_the_device_linker() {
    let inputs = [fixture_bytes("caller.fatbin"), fixture_bytes("callee-base.fatbin")].concat();
    let program =
        files::elf(false, &[("__nv_relfatbin", &inputs), (".nv_fatbin", &fixture_bytes("linked-base.fatbin"))]);
    let report = read(&program).unwrap();
    let images = |name: &str| report.architectures[&name.parse().unwrap()].images.len();
    assert_eq!((images("sm_90"), images("compute_90")), (1, 2));
}

#[test]
fn a_folder_is_read_to_any_depth_and_each_file_once() {
    let folder = folder([("lib/deep/tables.so.1", fixture_bytes("tables.cubin")), ("notes.json", b"{}".to_vec())]);
    #[cfg(unix)]
    for (target, link) in [("deep/tables.so.1", "lib/tables.so"), ("..", "lib/loop"), ("missing", "lib/dangling")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let report = inspect::read(folder.path(), &Options::default()).unwrap();
    let code = &report.architectures[&"sm_90a".parse().unwrap()];
    assert_eq!((code.functions.len(), code.images.len(), &*code.images[0].source), (5, 1, "lib/deep/tables.so.1"));
}

#[test]
fn ptx_is_known_by_its_content() {
    let text = "\u{feff}// made by hand\r\n/* .version 1.0 */\r\n.version 8.7\r\n.target sm_100f, debug\r\n.entry k() { ret; }";
    let report = read(text.as_bytes()).unwrap();
    assert_eq!(report.functions().map(|(a, key, _)| format!("{a} {key}")).collect::<Vec<_>>(), ["compute_100f k"]);
}
