use crate::support::*;

#[test]
fn each_realm_has_its_own_classes() {
    let [one, other] = [(); 2].map(|()| Realm::new());
    let class = one.enter(|| wolf_with(&[("bite", 1)]));
    other.enter(|| {
        assert!(find_class("Wolf").is_none() && Monster::static_class().subclasses().next().is_none());
        assert_eq!(ObjectBuilder::<Monster>::new().class(class).build().unwrap_err().kind(), ErrorKind::WrongRealm);
        assert_eq!(ClassBuilder::new("Dire", class).define().unwrap_err().kind(), ErrorKind::WrongRealm);
        assert_eq!(int(spawn(wolf_with(&[("bite", 2)])), "bite"), 2);
    });
    one.enter(|| assert_eq!(int(spawn(class), "bite"), 1));
}

#[test]
fn realms_that_come_and_go_reuse_one_class() {
    let define = || ClassBuilder::new("Passing", Monster::static_class()).property(NewProperty::new("a", 1)).define();
    let all = std::collections::HashSet::<_>::from_iter((0..20).map(|_| {
        Realm::new().enter(|| {
            let class = spawn(define().unwrap()).class();
            (std::ptr::from_ref(class), class.revision())
        })
    }));
    assert_eq!(all.len(), 1);
}

#[uobject::test]
fn an_object_moves_to_a_realm_that_has_the_same_class() -> Result<()> {
    let (grey, there) = (spawn(wolf_with(&[("bite", 1)])), Realm::new());
    grey.set("bite", 5)?;
    there.enter(|| wolf_with(&[("fur", 1)]));
    assert_eq!(grey.move_to_realm(&there, None, "Grey").unwrap_err().kind(), ErrorKind::NotFound);
    let class = there.enter(|| wolf_with(&[("bite", 1)]));
    let _moved = grey.move_to_realm(&there, None, "Grey")?;
    there.enter(|| {
        let grey = find_object::<Monster>(None, "Grey").unwrap();
        assert_eq!((grey.class(), int(grey, "bite")), (class, 5));
    });
    Ok(())
}

#[test]
fn peers_agree_on_their_checksum_until_an_added_property_differs() {
    let checksum = |earlier: &[(&str, i32)], bite: i32| {
        Realm::new().enter(|| {
            let grey = spawn(wolf_with(earlier));
            wolf_with(&[("bite", 1)]);
            grey.set("bite", bite).and_then(|()| uobject::checksum()).unwrap()
        })
    };
    assert_eq!(checksum(&[], 5), checksum(&[("fur", 1)], 5));
    assert_ne!(checksum(&[], 5), checksum(&[], 6));
}
