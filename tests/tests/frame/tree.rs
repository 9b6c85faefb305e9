//! Adding, removing, finding and drawing nodes.

use uobject::frame::{Director, Node, Scheduler, Timer};
use uobject::prelude::*;
use uobject::{ErrorKind, Result, drain_autorelease_pool};

use crate::probe::*;
use crate::support::{kind_of, on_small_stack, take_log};

#[uobject::test]
fn adding_retains_and_removing_releases() -> Result<()> {
    let (parent, child) = (probe("parent").retain(), probe("child"));
    parent.add_child(child)?;
    drain_autorelease_pool();
    assert_eq!((child.ref_count(), child.parent()), (1, Some(parent.upcast())));
    assert!(child.remove_from_parent());
    assert!(!child.is_alive() && !child.remove_from_parent() && !parent.remove_from_parent());
    assert!(take_log().is_empty() && labels(*parent).is_empty());
    Ok(())
}

#[uobject::test]
fn a_traced_child_lives_while_it_is_in_a_tree() -> Result<()> {
    let (scene, []) = running([])?;
    let child = new_object::<Probe>(None, "Child", None)?;
    scene.add_child(child)?;
    collect_garbage()?;
    assert!(child.remove_from_parent() && child.is_alive());
    collect_garbage()?;
    assert!(!child.is_alive());
    Ok(())
}

#[uobject::test]
fn a_retained_node_outlives_its_ancestors() -> Result<()> {
    let (_, [branch]) = running(["branch"])?;
    let [twig] = add_probes(branch, ["twig"]);
    let [kept, lost] = add_probes(twig, ["kept", "lost"]);
    let kept = kept.retain();
    add_probes(*kept, ["leaf"]);
    drain_autorelease_pool();
    branch.remove_from_parent();
    assert!(!twig.is_alive() && !lost.is_alive());
    assert_eq!((kept.ref_count(), kept.parent(), labels(*kept)), (1, None, vec!["leaf".to_owned()]));
    drop(kept);
    finish()
}

#[uobject::test]
fn bad_additions_are_errors_that_change_nothing() -> Result<()> {
    let (scene, [running]) = running(["running"])?;
    let root = probe("root");
    let [child] = add_probes(root, ["child"]);
    let [grandchild] = add_probes(child, ["grandchild"]);
    assert_eq!(kind_of(root.add_child(root)), Some(ErrorKind::Cycle));
    assert_eq!(kind_of(grandchild.add_child(root)), Some(ErrorKind::Cycle));
    assert_eq!(kind_of(child.move_to(grandchild)), Some(ErrorKind::Cycle));
    assert_eq!(kind_of(root.add_child(scene)), Some(ErrorKind::NotAllowed));
    assert_eq!(kind_of(root.add_child(Obj::<Node>::default())), Some(ErrorKind::Dead));
    assert_eq!(kind_of(Obj::<Node>::default().add_child(root)), Some(ErrorKind::Dead));
    let message = root.add_child(running).unwrap_err().to_string();
    assert!(message.contains(&running.path()) && message.contains("move_to"), "{message}");
    assert_eq!([labels(root), labels(child), labels(scene)], [["child"], ["grandchild"], ["running"]]);
    assert_eq!((root.ref_count(), tick(0.0)), (1, vec!["update running".to_owned()]));
    finish()
}

#[uobject::test]
fn children_are_found_by_name() -> Result<()> {
    let (scene, [gun]) = running(["gun"])?;
    gun.rename(scene, "Gun")?;
    new_object::<Node>(scene, "Loose", None)?;
    assert_eq!(scene.find_child::<Probe>("gun"), Some(gun));
    assert_eq!(scene.find_child::<Node>("Loose"), None);
    assert_eq!(scene.find_child::<Package>("Gun"), None);
    assert_eq!(kind_of(scene.add_child(new_object::<Node>(None, "Gun", None)?)), Some(ErrorKind::NameTaken));

    scene.add_child(new_object::<Node>(scene, "Node_7", None)?)?;
    let namesake = new_object::<Node>(None, "Node_7", None)?;
    scene.add_child(namesake)?;
    assert_eq!(scene.find_child(namesake.name()), Some(namesake));
    finish()
}

#[uobject::test]
fn a_subtree_enters_and_exits_parents_first() -> Result<()> {
    let (scene, []) = running([])?;
    let root = probe("root");
    let [a, _] = add_probes(root, ["a", "b"]);
    add_probes(a, ["a1"]);
    assert!(!a.is_running());
    scene.add_child(root)?;
    assert!(a.is_running());
    assert_eq!(take_log(), ["enter root", "enter a", "enter a1", "enter b"]);
    root.remove_all_children();
    root.remove_from_parent();
    assert_eq!(take_log(), ["exit a", "exit a1", "exit b", "exit root"]);
    assert_eq!(root.get_text("children")?, create::<Node>()?.get_text("children")?);
    finish()
}

#[uobject::test]
fn moving_keeps_the_count_and_the_timers_and_removing_does_not() -> Result<()> {
    let (scene, [a, b]) = running(["a", "b"])?;
    Scheduler::schedule(b, "timer", Timer::every(1.0), |_, _| {})?;
    b.move_to(a)?;
    assert_eq!(take_log(), ["exit b", "enter b"]);
    assert_eq!((labels(scene), labels(a), b.ref_count()), (vec!["a".to_owned()], vec!["b".to_owned()], 1));
    assert!(Scheduler::is_scheduled(b, "timer"));
    let a = a.retain();
    a.remove_from_parent();
    assert!(b.is_alive() && !Scheduler::is_scheduled(b, "timer"));
    Ok(())
}

#[uobject::test]
fn a_destroyed_child_leaves_its_parent() -> Result<()> {
    let (scene, [a, _]) = running(["a", "b"])?;
    a.destroy()?;
    assert_eq!(scene.get::<Vec<Strong<Node>>>("children")?.len(), 1);
    assert_eq!(frame(0.0), ["update b", "draw b"]);
    finish()
}

#[uobject::test]
fn drawing_goes_by_z_order_then_arrival_and_skips_what_is_hidden() -> Result<()> {
    let (_, [root]) = running(["root"])?;
    let [high, _, low, _, hidden] = add_probes(root, ["high", "first", "low", "second", "hidden"]);
    add_probes(low, ["in low"])[0].set_z_order(100);
    add_probes(hidden, ["in hidden"]);
    high.set_z_order(1);
    low.borrow_mut().z_order = i32::MIN;
    hidden.set_visible(false);
    let all = frame(0.0);
    let drawn: Vec<_> = all.iter().filter_map(|entry| entry.strip_prefix("draw ")).collect();
    assert_eq!(drawn, ["low", "in low", "root", "first", "second", "high"]);
    assert!(all.contains(&"update in hidden".to_owned()));
    Ok(())
}

#[test]
fn a_deep_tree_takes_no_stack() -> Result<()> {
    on_small_stack(|| {
        let scene = create::<Node>()?;
        let leaf = (0..20_000).try_fold(scene, |parent, _| {
            let child = create::<Node>()?;
            parent.add_child(child).map(|()| child)
        })?;
        add_probes(leaf, ["leaf"]);
        Director::run_scene(scene)?;
        assert_eq!(frame(0.0), ["enter leaf", "draw leaf"]);
        finish()
    })
}

#[uobject::test]
fn adding_an_ancestor_is_a_cycle_even_if_it_has_a_parent() -> Result<()> {
    let (top, middle, leaf) = (probe("top"), probe("middle"), probe("leaf"));
    top.add_child(middle)?;
    middle.add_child(leaf)?;
    assert_eq!([leaf, middle].map(|parent| kind_of(parent.add_child(middle))), [Some(ErrorKind::Cycle); 2]);
    assert_eq!(middle.parent(), Some(top.upcast()));
    Ok(())
}

#[uobject::test]
fn a_linked_node_runs_under_its_parent_and_keeps_its_path() -> Result<()> {
    let (scene, [branch]) = running(["branch"])?;
    let stray = new_object::<Probe>(create_package("/Game/Elsewhere")?, "Stray", None)?;
    let (checkpoint, mut history) = (uobject::Checkpoint::take()?, History::new());
    history.transact("Link", || stray.link_to(scene))?;
    history.undo()?;
    assert_eq!((stray.parent(), stray.is_running()), (None, false));
    // Its step holds a count for the redo.
    drop(history);

    stray.link_to(scene).and(stray.link_to(branch))?;
    assert_eq!(kind_of(branch.link_to(stray)), Some(ErrorKind::Cycle));
    collect_garbage()?;
    assert_eq!((stray.parent(), stray.ref_count()), (Some(branch.upcast()), 1));
    assert!(stray.is_running() && stray.path() == "/Game/Elsewhere.Stray");
    checkpoint.restore()?;
    assert_eq!((stray.parent(), branch.children().count()), (None, 0));
    Ok(())
}

#[uobject::test]
fn a_listener_that_links_the_other_way_round_during_a_move_makes_no_cycle() -> Result<()> {
    let [old, child, new] = [(); 3].map(|()| create::<Node>().unwrap());
    old.add_child(child)?;
    let link_back = move |_: &_| _ = new.parent().is_none().then(|| new.link_to(child));
    uobject::add_listener(uobject::Events::ABOUT_TO_CHANGE, link_back);
    assert_eq!(child.move_to(new).unwrap_err().kind(), ErrorKind::Cycle);
    assert_eq!([child.parent(), new.parent()], [Some(old), Some(child)]);
    assert_eq!((child.outer(), old.children().count()), (Some(old.erase()), 1));
    Ok(())
}

#[uobject::test]
fn a_restore_finishes_the_changes_that_were_waiting_for_a_borrow_to_end() -> Result<()> {
    let (_, [branch]) = running(["branch"])?;
    let ([old], new) = (add_probes(branch, ["old"]), probe("new").retain());
    drain_autorelease_pool();
    take_log();
    let guard = branch.borrow();
    assert!(old.remove_from_parent());
    branch.add_child(*new)?;
    let checkpoint = uobject::Checkpoint::take()?;
    drop(guard);

    let outcome = || (take_log(), labels(branch), old.is_alive(), new.ref_count(), uobject::checksum().unwrap());
    let expected = outcome();
    assert_eq!((&expected.0, expected.2), (&["exit old", "enter new"].map(String::from).to_vec(), false));
    for _ in 0..2 {
        checkpoint.restore()?;
        assert_eq!(outcome(), expected);
    }
    drop((checkpoint, new));
    finish()
}
