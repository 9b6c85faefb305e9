//! Encodings, and files that cannot be read.

use uobject::ErrorKind;
use uobject::config::{Config, IniFile};

use crate::{lines_of, write};

const TEXT: &str = "[Tür]\r\nPrice=5 €\r\nbad line\r\nLast=é";

/// The text in each supported encoding. Windows-1252 comes last.
fn encoded(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{FEFF}{text}");
    let mut all = vec![text.into(), marked.clone().into()];
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        all.extend([text, &marked].map(|text| text.encode_utf16().flat_map(to_bytes).collect()));
    }
    all.push(text.chars().map(|c| if c == '€' { 0x80 } else { c as u8 }).collect());
    all
}

#[test]
fn every_encoding_reads_the_same_and_is_written_back_unchanged() {
    for bytes in encoded(TEXT) {
        let mut config = Config::new();
        config.add_text("Game.ini", bytes.clone()).unwrap();
        assert_eq!([config.get("Tür", "Price"), config.get("Tür", "Last")], [Some("5 €"), Some("é")]);
        let is_legacy = bytes.contains(&0x80);
        assert_eq!(lines_of(&config.warnings()), if is_legacy { &[1, 3][..] } else { &[3] });
        assert_eq!(IniFile::from_bytes("Game.ini", bytes.clone()).unwrap().to_bytes(), bytes);
    }
}

#[test]
fn an_edit_keeps_the_encoding_and_the_line_ends() {
    for (before, after) in encoded(TEXT).into_iter().zip(encoded(&format!("{TEXT}\r\nNew=ß\r\n"))) {
        let mut file = IniFile::from_bytes("Game.ini", before).unwrap();
        file.set("Tür", "New", "ß").unwrap();
        assert_eq!(file.to_bytes(), after);
    }
}

#[test]
fn windows_1252_holds_other_characters_as_escapes() {
    let mut file = IniFile::from_bytes("Game.ini", b"; \xE9\n[S]\n").unwrap();
    file.set("S", "K", "é日").unwrap();
    assert_eq!(file.to_bytes(), b"; \xE9\n[S]\nK=\"\xE9\\u65E5\"\n");
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let huge = write(root, "huge.ini", "");
    std::fs::File::options().write(true).open(&huge).unwrap().set_len((64 << 20) + 1).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = (0..2000).map(|_| random.u8(1..)).collect();
    let cases = [
        (root.join("missing.ini"), ErrorKind::Io, "cannot read"),
        (root.to_owned(), ErrorKind::Io, "cannot read"),
        (huge, ErrorKind::Limit, "64 MiB"),
        (write(root, "image.ini", b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR"), ErrorKind::Corrupt, "not a text file"),
        (write(root, "zeros.ini", [0; 512]), ErrorKind::Corrupt, "not a text file"),
        (write(root, "noise.ini", noise), ErrorKind::Corrupt, "not a text file"),
        (write(root, "cut.ini", b"\xFF\xFE[\0\n\0S"), ErrorKind::Corrupt, "line 2 is not valid UTF-16"),
        (write(root, "wide.ini", b"\xFF\xFE\0\0[\0\0\0"), ErrorKind::Corrupt, "UTF-32"),
    ];
    let mut config = Config::new();
    for (path, kind, cause) in cases {
        let error = config.add_file(&path).unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().file()), (kind, path.to_str().unwrap()));
        assert!(error.message().contains(cause), "{error}");
    }
    config.add_file(write(root, "empty.ini", "")).unwrap();
    assert!(config.sections().is_empty());
}

#[test]
fn text_that_is_not_unicode_gets_a_warning_that_names_its_encoding() {
    let cases: [(&[u8], &str, &str); 3] = [
        (b"Se\xF1or S\xF8ren", "Señor Søren", "windows-1252"),
        (b"\xCF\xF0\xE8\xE2\xE5\xF2, \xEC\xE8\xF0", "Привет, мир", "windows-1251"),
        (b"\x83Q\x81[\x83\x80\x82\xD6\x82\xE6\x82\xA4\x82\xB1\x82\xBB", "ゲームへようこそ", "Shift_JIS"),
    ];
    for (value, text, encoding) in cases {
        let bytes = [b"[S]\nK=", value, b"\n"].concat();
        let mut config = Config::new();
        config.add_text("Game.ini", bytes.clone()).unwrap();
        assert_eq!((config.get("S", "K"), lines_of(&config.warnings())), (Some(text), vec![2]));
        assert!(config.warnings()[0].message().contains(encoding), "{:?}", config.warnings());

        let mut file = IniFile::from_bytes("Game.ini", bytes.clone()).unwrap();
        file.set("S", "L", "1").unwrap();
        assert_eq!(file.to_bytes(), [&bytes[..], b"L=1\n"].concat());
    }
}

#[test]
fn a_stray_byte_is_found_and_what_it_garbles_is_never_written_back() {
    let mut file = IniFile::from_bytes("Game.ini", b"[S]\nA=Caf\xC3\xA9\nB=caf\xE9\n").unwrap();
    assert_eq!(lines_of(file.warnings()), [3]);
    file.set("S", "B", "Ã©").unwrap();
    assert_eq!(file.to_bytes(), "[S]\nA=Café\nB=\"\\u00C3\\u00A9\"\n".as_bytes());
    assert!(file.warnings().is_empty());
}
