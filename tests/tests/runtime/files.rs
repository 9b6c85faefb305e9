use uobject::package::{Format, SaveGame, UnknownObject, read_package, write_package};

use crate::support::*;

fn bytes_of(package: Obj<Package>, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_package(package, &mut bytes, format).unwrap();
    bytes
}

fn rich() -> &'static Class {
    let pack = Type::list_of(Type::reference_to("/Script/pack.Wolf").unwrap()).unwrap();
    (wolf().property(NewProperty::new("bite", 1)).property(NewProperty::of_type("pack", pack)))
        .property(NewProperty::new("den", Spot { x: 1.0, y: 2.0 }))
        .define()
        .unwrap()
}

fn saved_den(format: Format, then: impl FnOnce()) -> Vec<u8> {
    Realm::new().enter(|| {
        let den = create_package("/Game/Den").unwrap();
        let [grey, white] = ["Grey", "White"].map(|name| spawn_in(den, name, rich()));
        grey.set("pack", vec![white]).and(grey.set_text("", "(bite=5, health=6, den=(y=7))")).unwrap();
        then();
        bytes_of(den, format)
    })
}

fn check_den() {
    let [grey, white] = ["Grey", "White"].map(|name| find_by_path::<Monster>(&format!("/Game/Den.{name}")).unwrap());
    assert_eq!(["bite", "health", "den.x", "den.y"].map(|name| int(grey, name)), [5, 6, 1, 7]);
    assert_eq!(
        (grey.get::<Vec<Obj<Monster>>>("pack").unwrap(), grey.class(), int(white, "bite")),
        (vec![white], rich(), 1)
    );
}

fn load_and_check(bytes: &[u8]) {
    Realm::new().enter(|| {
        rich();
        let loaded = read_package(bytes).unwrap();
        assert!(loaded.warnings().is_empty(), "{:?}", loaded.warnings());
        check_den();
    });
}

#[test]
fn a_package_that_passes_through_a_program_without_the_class_keeps_its_data() {
    for format in [Format::Binary, Format::Json] {
        let bytes = saved_den(format, || ());
        load_and_check(&bytes);
        let again = Realm::new().enter(|| {
            let loaded = read_package(&*bytes).unwrap();
            assert!(find_by_path::<UnknownObject>("/Game/Den.Grey").is_some() && !loaded.warnings().is_empty());
            bytes_of(loaded.package(), format)
        });
        load_and_check(&again);
    }
}

#[test]
fn the_values_of_dropped_properties_are_saved() {
    for format in [Format::Binary, Format::Json] {
        load_and_check(&saved_den(format, || _ = wolf().define().unwrap()));
    }
}

#[test]
fn properties_that_come_after_the_load_get_their_stored_values() {
    for format in [Format::Binary, Format::Json] {
        let bytes = saved_den(format, || ());
        let again = Realm::new().enter(|| {
            wolf().define().unwrap();
            let loaded = read_package(&*bytes).unwrap();
            rich();
            check_den();
            bytes_of(loaded.package(), format)
        });
        assert_eq!(again, bytes);
    }
}

#[uobject::test]
fn a_new_default_does_not_dirty_a_package() -> Result<()> {
    let (den, folder) = (create_package("/Game/Den")?, tempfile::tempdir().unwrap());
    spawn_in(den, "Grey", wolf_with(&[("bite", 1), ("fur", 1)])).set("fur", 2)?;
    save_package(den, folder.path().join("Den.upkg"))?;
    wolf_with(&[("tail", 1), ("bite", 2)]);
    assert!(!den.is_dirty());
    Ok(())
}

#[test]
fn a_load_in_the_background_finds_the_class() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Den.upkg");
    std::fs::write(&file, saved_den(Format::Binary, || ())).unwrap();
    Realm::new().enter(|| {
        rich();
        let mut loading = uobject::package::load_package_in_background(&file)?;
        while loading.poll(std::time::Duration::from_millis(1))?.is_none() {
            std::thread::yield_now();
        }
        check_den();
        Ok(())
    })
}

#[uobject::test]
fn a_save_game_outlasts_a_redefinition() -> Result<()> {
    let saved = |name| NewProperty::new(name, 1).flags(FieldFlags::SAVE_GAME);
    let later = || wolf().property(saved("fur")).property(saved("bite")).define();
    let (den, folder) = (create_package("/Game/Den")?, tempfile::tempdir().unwrap());
    let (grey, file) =
        (spawn_in(den, "Grey", wolf().property(saved("bite")).define()?), folder.path().join("Den.upkg"));
    save_package(den, &file)?;
    let game = SaveGame::track(den)?;
    grey.set("bite", 5)?;
    let early = game.document()?;
    later()?;
    grey.set("bite", 6).and(grey.set("fur", 7))?;
    for (save, expected) in [(early, [5, 1]), (game.document()?, [6, 7])] {
        Realm::new().enter(|| {
            let loaded = later().and_then(|_| load_package(&file))?;
            SaveGame::track(loaded.package())?.apply(&save)?;
            let grey = find_by_path::<Monster>("/Game/Den.Grey").unwrap();
            assert_eq!([int(grey, "bite"), int(grey, "fur")], expected);
            Result::<()>::Ok(())
        })?;
    }
    Ok(())
}

#[uobject::test]
fn a_save_game_keeps_what_was_applied_and_what_was_played_across_a_redefinition() -> Result<()> {
    let define = |names: &[&str]| {
        let saved = |name| NewProperty::new(name, 1).flags(FieldFlags::SAVE_GAME);
        names.iter().fold(wolf(), |builder, name| builder.property(saved(name))).define()
    };
    let start = |names: &[&str]| {
        let den = create_package("/Game/Den")?;
        Result::<_>::Ok((spawn_in(den, "Grey", define(names)?), SaveGame::track(den)?))
    };
    let first = Realm::new().enter(|| {
        let (grey, game) = start(&["fur", "bite", "tail"])?;
        grey.set("bite", 5).and(grey.set("tail", 6)).and_then(|()| game.document())
    })?;
    let (_, mut game) = start(&["fur", "bite"])?;
    game.apply(&first)?;
    define(&["bite", "legs", "fur"])?;
    let second = game.document()?;
    Realm::new().enter(|| {
        // What the player has not changed is left to the next version of the game.
        let names = ["fur", "legs", "bite", "tail"];
        define(&names)?.default_object()?.edit_text("", "(fur=8, legs=9)")?;
        let (grey, mut game) = start(&names)?;
        game.apply(&second)?;
        assert_eq!(["fur", "legs", "bite", "tail"].map(|name| int(grey, name)), [8, 9, 5, 6]);
        Ok(())
    })
}

#[uobject::test]
fn a_package_that_is_loaded_again_once_the_class_is_there_gets_real_objects() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Den.upkg");
    std::fs::write(&file, saved_den(Format::Binary, || ())).unwrap();
    let _first = load_package(&file)?;
    rich();
    load_package(&file).map(|_second| check_den())
}

#[test]
fn redefinitions_between_the_steps_of_a_load_are_refused_or_do_no_harm() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Den.upkg");
    Realm::new().enter(|| {
        let (den, class) = (create_package("/Game/Den")?, wolf_with(&[("a", 0), ("b", 0)]));
        (1..=500)
            .try_for_each(|n| spawn_in(den, &format!("Wolf_{n}"), class).set_text("", &format!("(a={n}, b=-{n})")))?;
        save_package(den, &file)
    })?;
    Realm::new().enter(|| {
        let mut names = ["a", "b"];
        wolf_with(&names.map(|name| (name, 0)));
        let mut loading = uobject::package::load_package_in_background(&file)?;
        while loading.poll(std::time::Duration::ZERO)?.is_none() {
            names.reverse();
            let outcome =
                names.iter().fold(wolf(), |builder, name| builder.property(NewProperty::new(name, 0))).define();
            assert!(outcome.is_ok() || outcome.is_err_and(|error| error.kind() == ErrorKind::NotAllowed));
        }
        assert_eq!(objects::<Monster>().filter(|&it| int(it, "a") > 0 && int(it, "b") == -int(it, "a")).count(), 500);
        Ok(())
    })
}

#[uobject::test]
fn a_reload_that_would_close_a_cycle_of_templates_is_refused_before_instances_follow_it() -> Result<()> {
    let class =
        wolf().property(NewProperty::new("cubs", Vec::<Obj<Monster>>::new()).flags(FieldFlags::INSTANCED)).define()?;
    let (den, wood) = (create_package("/Game/Den")?, create_package("/Game/Wood")?);
    let [mother, one, other] =
        [(den, "Mother"), (den, "One"), (wood, "Other")].map(|(to, name)| spawn_in(to, name, class));
    [mother, one, other].iter().try_for_each(|it| it.set_flags(ObjectFlags::ARCHETYPE, true))?;
    one.swap_prefab(other)?;
    let cub = new_object(mother, "Cub", Some(one))?;
    mother.edit("cubs", vec![cub])?;
    let file = bytes_of(den, Format::Binary);

    mother.edit("cubs", Vec::<Obj<Monster>>::new()).and(cub.destroy())?;
    one.unpack().and(other.swap_prefab(one))?;
    let placed = instance(mother);
    assert_eq!(read_package(&file[..]).unwrap_err().kind(), ErrorKind::Cycle);
    assert_eq!((other.archetype(), placed.inner_objects().count()), (Some(one.erase()), 0));
    ObjectArray::verify()
}
