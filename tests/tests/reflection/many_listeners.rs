//! Delegates with enough listeners to have an index, against a plain list.

use std::sync::{Arc, Mutex};

use uobject::Result;
use uobject::prelude::*;
use uobject::reflect::Value;

#[uclass]
struct Crier {
    on_news: Delegate,
    heard_by: Vec<(Obj<Citizen>, String)>,
}

#[uclass]
struct Citizen {}

#[ufunctions]
impl Citizen {
    #[ufunction]
    fn cheer(this: Obj<Self>) {
        note(this, "cheer");
    }

    #[ufunction]
    fn boo(this: Obj<Self>) {
        note(this, "boo");
    }
}

fn note(citizen: Obj<Citizen>, function: &str) {
    citizen.outer().unwrap().cast::<Crier>().unwrap().borrow_mut().heard_by.push((citizen, function.to_owned()));
}

fn town(size: usize) -> Result<(Obj<Crier>, Vec<Obj<Citizen>>)> {
    let crier = new_object::<Crier>(create_package("/Game/Town")?, "Crier", None)?;
    Ok((crier, (0..size).map(|_| new_object(crier, Name::NONE, None)).collect::<Result<_>>()?))
}

fn cry(crier: Obj<Crier>) -> Vec<(Obj<Citizen>, String)> {
    crier.borrow().on_news.broadcast(());
    std::mem::take(&mut crier.borrow_mut().heard_by)
}

fn listed(delegate: &dyn Value) -> Vec<(Obj<Citizen>, String)> {
    assert_eq!(delegate.len(), delegate.children().count());
    let read =
        |binding: &dyn Value| (binding.child(0).unwrap().get().unwrap(), binding.child(1).unwrap().get().unwrap());
    delegate.children().map(read).collect()
}

#[test]
fn bindings_keep_their_order_through_any_changes() -> Result<()> {
    (0..6).try_for_each(|seed| Realm::new().enter(|| change_bindings_at_random(seed)))
}

fn change_bindings_at_random(seed: u64) -> Result<()> {
    let (mut random, (crier, citizens)) = (fastrand::Rng::with_seed(seed), town(60)?);
    let mut model: Vec<(Obj<Citizen>, String)> = Vec::new();
    for turn in 0..1200 {
        let function = ["cheer", "boo"][random.usize(..2)];
        let entry = (citizens[random.usize(..citizens.len())], function.to_owned());
        let mut guard = crier.borrow_mut();
        let (news, is_growing) = (&mut guard.on_news, turn % 600 < 200);
        match random.u8(..100) {
            0 => *news = news.clone(),
            1..3 if !model.is_empty() => {
                // Data may hold one binding twice.
                let (list, from, to): (&mut dyn Value, _, _) =
                    (news, random.usize(..model.len()), random.usize(..model.len()));
                list.insert(to, list.child(from).unwrap().to_boxed())?;
                model.insert(to, model[from].clone());
            }
            3..5 if !model.is_empty() => {
                let at = random.usize(..model.len());
                (news as &mut dyn Value).child_mut(at).unwrap().child_mut(0).unwrap().set(entry.0)?;
                model[at].0 = entry.0;
            }
            roll if (roll < 90) == is_growing => {
                news.bind(entry.0, function)?;
                if !model.contains(&entry) {
                    model.push(entry);
                }
            }
            _ => {
                assert_eq!(news.unbind(entry.0, function), model.contains(&entry), "seed {seed}, turn {turn}");
                model.retain(|other| *other != entry);
            }
        }
        assert_eq!(guard.on_news.has_listeners(), !model.is_empty());
        drop(guard);
        if random.u8(..8) == 0 {
            assert_eq!(listed(&crier.borrow().on_news), model, "seed {seed}, turn {turn}");
            assert_eq!(cry(crier), model, "seed {seed}, turn {turn}");
        }
    }
    Ok(())
}

#[uobject::test]
fn closures_keep_their_order_through_any_removals() {
    let (mut random, mut news, heard) =
        (fastrand::Rng::with_seed(1), Delegate::<()>::default(), Arc::new(Mutex::new(Vec::new())));
    let subscribe = |number| {
        let heard = Arc::clone(&heard);
        (number, news.subscribe(move |()| heard.lock().unwrap().push(number)))
    };
    let mut model: Vec<_> = (0..100).map(subscribe).collect();
    while !model.is_empty() {
        let (_, subscription) = model.remove(random.usize(..model.len()));
        assert!(news.unsubscribe(subscription) && !news.unsubscribe(subscription));
        news.broadcast(());
        assert!(heard.lock().unwrap().drain(..).eq(model.iter().map(|&(number, _)| number)));
    }
    assert!(!news.has_listeners());
}

#[uobject::test]
fn listeners_that_die_do_not_pile_up() -> Result<()> {
    let ((crier, citizens), captured) = (town(2000)?, Arc::new(()));
    for (number, &citizen) in citizens.iter().enumerate() {
        let captured = Arc::clone(&captured);
        crier.borrow_mut().on_news.bind(citizen, "cheer")?;
        crier.borrow_mut().on_news.subscribe_for(citizen, move |()| _ = &captured);
        if number >= 50 {
            citizen.destroy()?;
        }
    }
    assert!(<dyn Value>::len(&crier.borrow().on_news) <= 100 && Arc::strong_count(&captured) <= 101);
    assert_eq!(cry(crier).len(), 50);
    Ok(())
}

#[uobject::test]
fn a_list_with_removed_bindings_is_undone_copied_and_saved_without_them() -> Result<()> {
    let ((crier, citizens), folder, mut history) = (town(40)?, tempfile::tempdir()?, History::new());
    citizens.iter().try_for_each(|&citizen| crier.borrow_mut().on_news.bind(citizen, "boo"))?;
    history.transact("Silence", || {
        citizens.iter().step_by(3).for_each(|&citizen| assert!(crier.borrow_mut().on_news.unbind(citizen, "boo")));
        Ok(())
    })?;
    let (left, file) = (cry(crier), folder.path().join("town.upkg"));
    assert_eq!((left.len(), cry(duplicate_object(crier, None, "Copy")?).len()), (26, 26));
    save_package(crier.package().unwrap(), &file)?;
    history.undo()?;
    assert!(cry(crier).iter().map(|heard| heard.0).eq(citizens));
    let _loaded = load_package(&file)?;
    assert_eq!(cry(crier), left);
    Ok(())
}

#[test]
fn an_empty_delegate_is_five_words() {
    assert_eq!(size_of::<Delegate<String>>(), size_of::<[usize; 5]>());
}
