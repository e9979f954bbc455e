//! Bad input is refused by name, and never passes for a build without changes.

use crate::{files, fixture_bytes, folder, ptxlab, ptxlab_in, read};

#[test]
fn each_fault_is_named_with_its_place() {
    let fatbin = fixture_bytes("stencil-base.fatbin");
    let library = |bytes: &[u8]| files::elf(false, &[(".nv_fatbin", bytes)]);
    let nested = (0..6).fold(fatbin.clone(), |inner, _| files::archive(&[("inner.a", &inner)]));
    let mut boastful = files::wheel(&[("k.so", &library(&fatbin))]);
    let directory = boastful.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    boastful[directory + 24..][..4].copy_from_slice(&0xf000_0000_u32.to_le_bytes());
    for (bytes, message) in [
        (vec![], "input: the file is empty"),
        (b"int main() {}".to_vec(), "input: not a cubin, fatbin"),
        (files::elf(false, &[(".text", b"\xc3")]), "input: it holds no device code"),
        (files::ptx(""), "input: it holds no device code"),
        (files::ptx(".entry k() { add.u32 1 2; }"), "input: line 4, column"),
        (
            files::archive(&[("k.o", &library(&fatbin[..200]))]),
            "input(k.o): section .nv_fatbin: fatbin at 0x4c: truncated",
        ),
        (files::fatbin(files::CUBIN, files::ZSTD, b"x", 1 << 50), "entry 1 (sm_90): 1 bytes claim to unpack to"),
        (files::fatbin(files::CUBIN, files::LZ4, b"x", 1 << 29), "over the limit of 255"),
        (files::fatbin(files::CUBIN, files::ZSTD, b"not zstd", 1 << 27), "entry 1 (sm_90): corrupt zstd data"),
        (files::fatbin(files::CUBIN, 0, b"not a cubin", 0), "fatbin at 0x0, entry 1 (sm_90): not a cubin"),
        (files::wheel(&[("k.cubin", b"")]), "input(k.cubin): it does not start as a .cubin file does"),
        (boastful, "input(k.so): it claims 4026531840 bytes"),
        (nested, "nested more than 4 deep"),
        (b"!<thin>\n".to_vec(), "a thin archive holds no code"),
        (br#"{"schema_version": 2}"#.to_vec(), "schema_version is 2"),
        (br#"{"schema_version": 1, "fingerprint_version": 1"#.to_vec(), "not a report of `ptxlab inspect`"),
    ] {
        let error = read(&bytes).expect_err(message).to_string();
        assert!(error.contains(message), "`{error}` lacks `{message}`");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let fatbin = fixture_bytes("callee-base.fatbin");
    let library = files::elf(false, &[(".nv_fatbin", &fatbin)]);
    let (archive, wheel) = (files::archive(&[("k.o", &library)]), files::wheel(&[("k.so", &library)]));
    for whole in [fixture_bytes("tables.cubin"), files::dll(b".nv_fatb", &fatbin), archive, wheel, library, fatbin] {
        for length in (0..whole.len()).rev().step_by(97) {
            assert!(read(&whole[..length]).is_err(), "{length} of {} bytes", whole.len());
        }
    }
}

#[test]
fn what_cannot_be_compared_has_status_2() {
    for (arguments, message) in [
        ("diff stencil.cu stencil.cu", "stencil.cu: not a cubin"),
        ("diff stencil-base.fatbin missing.so", "missing.so: "),
        ("diff stencil-base.fatbin stencil-base.fatbin --kernel typo", "no function of either build matches `typo`"),
        ("diff stencil-base.fatbin stencil-base.fatbin --arch sm_80", "no code for sm_80, only for sm_90, compute_90"),
        ("diff stencil-base.json stencil-cand.fatbin --show mix", "a stored report holds no code"),
        ("diff stencil-base.fatbin stencil-cand.fatbin --show mix --arch 90", "nvdisasm is not on PATH"),
        ("inspect stencil-base.fatbin --kernel typo", "no function matches `typo`"),
        ("inspect stencil-base.fatbin --arch hopper", "not an architecture"),
    ] {
        let run = ptxlab(arguments);
        assert_eq!((run.status, &*run.stdout), (2, ""), "{arguments}");
        assert!(run.stderr.contains(message), "{arguments}: {}", run.stderr);
    }
}

#[test]
fn names_stay_text() {
    let original = String::from_utf8(fixture_bytes("stencil-base.json")).unwrap();
    let folder = folder([
        ("base.json", original.replace("_Z3mixPj", r"`|<img>\u001b[2J\n@all").into_bytes()),
        ("cand.json", original.into_bytes()),
        ("bad.whl", files::wheel(&[("\x1b[2J.cubin", b"")])),
    ]);
    let markdown = ptxlab_in(folder.path(), "diff base.json cand.json --format markdown").stdout;
    assert!(markdown.contains(r"| `` `\|<img>\u{1b}[2J\n@all `` |"), "{markdown}");
    assert!(ptxlab_in(folder.path(), "inspect base.json").stdout.contains(r"`|<img>\u{1b}[2J\n@all"));
    assert!(ptxlab_in(folder.path(), "inspect bad.whl").stderr.contains(r"bad.whl(\u{1b}[2J.cubin)"));
}
