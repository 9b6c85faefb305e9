//! Damaged files, failing writers and input past the limits.

use std::io::{self, Write};

use uobject::ErrorKind;
use uobject::package::{Document, Format, read_package, write_package};
use uobject::prelude::*;

use crate::classes::*;
use crate::reseal::reseal;
use crate::support::*;

fn small_level() -> Obj<Actor> {
    let boss = make::<Enemy>(level(), "Boss", |boss| boss.health = 500.0);
    make::<Actor>(level(), "Hero", |hero| hero.target = Some(boss.upcast()))
}

#[uobject::test]
fn a_damaged_binary_file_is_an_error_that_changes_nothing() {
    let hero = small_level();
    let good = bytes(level(), Format::Binary);
    hero.borrow_mut().health = 1.0;
    let before = json(level());
    let cut = (0..good.len()).map(|length| good[..length].to_vec());
    let flipped = (0..good.len() * 2).map(|at| {
        let mut bytes = good.clone();
        bytes[at / 2] ^= [0x01, 0xFF][at % 2];
        bytes
    });
    let as_text = good.iter().copied().filter(|&byte| byte != b'\r').collect();
    for bad in cut.chain(flipped).chain([vec![0; good.len()], [&good[..], &[0]].concat(), as_text]) {
        let kind = read_package(&bad[..]).unwrap_err().kind();
        assert!(matches!(kind, ErrorKind::Corrupt | ErrorKind::NewerVersion), "{kind:?} for {bad:?}");
    }
    assert_eq!(json(level()), before);
    let _loaded = load(good);
    assert_eq!(hero.borrow().health, 100.0);
}

#[uobject::test]
fn right_checksums_over_wrong_content_never_panic_or_leave_objects() {
    let hero = small_level();
    make::<Everything>(level(), "All", |all| fill_everything(all, [hero; 2]));
    let good = bytes(level(), Format::Binary);
    let (mut accepted, mut refused) = (0, 0);
    in_new_realm(|| {
        for (at, mask) in (40..good.len()).zip([0x01, 0x80, 0x7F].into_iter().cycle()) {
            let mut bad = good.clone();
            bad[at] ^= mask;
            reseal(&mut bad);
            if let Ok(loaded) = read_package(&bad[..]) {
                Document::read(&bytes(loaded.package(), Format::Json)[..]).unwrap();
                loaded.package().destroy().unwrap();
                accepted += 1;
            } else {
                refused += 1;
            }
            assert_eq!(objects::<Actor>().count(), 0);
        }
    });
    assert!(accepted > 100 && refused > 100, "{accepted} and {refused}");
}

#[uobject::test]
fn a_newer_format_or_a_false_length_is_refused() {
    small_level();
    let with_word = |at: usize, word: u32| {
        let mut file = bytes(level(), Format::Binary);
        file[at..at + 4].copy_from_slice(&word.to_le_bytes());
        reseal(&mut file);
        read_package(&file[..]).unwrap_err()
    };
    assert_eq!(with_word(8, 3).kind(), ErrorKind::NewerVersion);
    assert_eq!(with_word(28, u32::MAX).kind(), ErrorKind::Limit);
    assert_mentions(with_word(28, 1 << 29), &["cut short"]);
    let newer = read_package(&br#"{"novel": [], "uobject": 3}"#[..]).unwrap_err();
    assert_eq!(newer.kind(), ErrorKind::NewerVersion);
}

#[uobject::test]
fn json_that_is_cut_short_gives_a_line_and_a_column() {
    small_level();
    let good = json(level());
    for length in 0..good.trim_end().len() {
        let error = read_package(&good.as_bytes()[..length]).unwrap_err();
        assert!(error.location().and_then(|place| place.line().zip(place.column())).is_some(), "{error}");
    }
}

struct FullDisk(usize);

impl Write for FullDisk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(self.0);
        self.0 -= taken;
        if taken == 0 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(taken) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[uobject::test]
fn a_writer_that_fails_at_any_byte_leaves_the_package_unsaved() {
    let hero = small_level();
    for format in FORMATS {
        let size = bytes(level(), format).len();
        drop(hero.borrow_mut());
        for room in 0..size {
            assert_eq!(write_package(level(), FullDisk(room), format).unwrap_err().kind(), ErrorKind::Io);
            assert!(level().is_dirty());
        }
        write_package(level(), FullDisk(size), format).unwrap();
        assert!(!level().is_dirty());
    }
}

#[uobject::test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let [missing, foreign, huge] = ["no/such.upkg", "photo.png", "huge.upkg"].map(|name| folder.path().join(name));
    std::fs::write(&foreign, b"\x89PNG\r\n\x1a\n").unwrap();
    std::fs::File::create(&huge).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_mentions(load_package(&missing).unwrap_err(), &["such.upkg", "cannot read"]);
    assert_mentions(save_package(level(), &missing).unwrap_err(), &["such.upkg", "cannot write", "does not exist"]);
    assert_mentions(load_package(&foreign).unwrap_err(), &["photo.png", "not a package"]);
    assert_mentions(load_package(&huge).unwrap_err(), &["huge.upkg", "limit of 1024 MiB"]);
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(|| in_new_realm(test)).unwrap().join().unwrap();
}

#[test]
fn values_nest_up_to_the_limit_on_a_small_stack_and_no_further() {
    on_small_stack(|| {
        let all = make::<Everything>(level(), "All", |_| {});
        let nest = || {
            let order = &mut all.borrow_mut().order;
            *order = Order::Attack { target: Obj::default(), then: Some(Box::new(std::mem::take(order))) };
        };
        // The object, the first variant, and then an option and a variant each time.
        (0..63).for_each(|_| nest());
        after_trip(level(), |_| {});
        let deeper = json(level()).replace(r#""then": "Idle""#, r#""then": {"Attack": {"then": "Idle"}}"#);
        assert_eq!(read_package(deeper.as_bytes()).unwrap_err().kind(), ErrorKind::Limit);
        nest();
        assert_mentions(Document::of(level()).unwrap_err(), &["/Game/Level.All: order", "limit of 128"]);
        let brackets = format!(r#"{{"uobject": 1, "objects": {}"#, "[".repeat(1_000_000));
        assert_eq!(read_package(brackets.as_bytes()).unwrap_err().kind(), ErrorKind::Limit);
    });
}

#[test]
fn a_deep_chain_of_outers_takes_no_stack_and_no_square_of_its_depth() {
    on_small_stack(|| {
        // JSON is slow in a debug build. Its size shows that it does not grow with the square.
        for (format, depth) in [(Format::Binary, 100_000), (Format::Json, 5_000)] {
            let package = create_package(&format!("/Game/{format:?}")).unwrap();
            let link = |outer: Obj<Object>, _| make::<Link>(outer, "N", |inner| inner.outer = outer).erase();
            let tail = (0..depth).fold(package.erase(), link);
            let saved = bytes(package, format);
            assert!(saved.len() < depth * 250, "{} bytes", saved.len());
            in_new_realm(|| {
                let loaded = load(saved);
                let tail = loaded.package().nested_objects().last().unwrap().cast::<Link>().unwrap();
                assert_eq!((Some(tail.borrow().outer), tail.path().matches('N').count()), (tail.outer(), depth));
            });
            make::<Link>(level(), "Far", |far| far.outer = tail);
            assert_eq!(Document::of(level()).unwrap_err().kind(), ErrorKind::Limit);
        }
    });
}

#[uclass]
struct Link {
    outer: Obj<Object>,
}
