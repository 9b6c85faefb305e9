//! Creation, renames, parts and nodes, also together with undo, checkpoints and the collector.

use uobject::Checkpoint;
use uobject::frame::{Director, Enter, Exit, Node};
use uobject::prelude::*;
use uobject_net::{Client, ClientId, Error, Options, Server, owner, set_owner};

use crate::rig::*;

#[uobject::test]
fn renames_and_moves_keep_the_clients_handles() -> uobject::Result<()> {
    let [a, b] = ["A", "B"].map(spawn::<Actor>);
    let inner = new_object::<Actor>(a, "Inner", None)?;
    let mut rig = Rig::of(1);
    let replicas = rig
        .on(0, || ["A", "B", "A.Inner"].map(|it| find_by_path::<Actor>(&format!("/Engine/Transient.{it}")).unwrap()));
    let assert_paths =
        |rig: &Rig| assert_eq!(rig.on(0, || replicas.map(|it| it.path())), [a, b, inner].map(|it| it.path()));

    a.rename(None, "Swap").and(b.rename(None, "A")).and(a.rename(None, "B"))?;
    rig.run(1);
    assert_paths(&rig);
    inner.rename(create_package("/Game/Elsewhere")?, "Outer").and(a.rename(inner, "Inner"))?;
    rig.run(1);
    assert_paths(&rig);
    a.rename(b, "Saved").and(inner.destroy())?;
    rig.run(1);
    assert_paths(&rig);
    Ok(())
}

#[uobject::test]
fn an_outer_without_marks_travels_as_a_name_and_follows_renames() -> uobject::Result<()> {
    let level = create_package("/Game/Level")?;
    let (holder, _unseen) = (new_object::<Crate>(level, "Box", None)?, new_object::<Crate>(level, "Unseen", None)?);
    holder.borrow_mut().weight = 5;
    new_object::<Actor>(holder, "Cat", None)?;
    let mut rig = Rig::of(1);
    holder.rename(level, "Basket")?;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Crate>), ["/Game/Level.Basket"]);
    assert_eq!(rig.on(0, || objects::<Crate>().next().unwrap().borrow().weight), 0);
    level.rename(None, "/Game/Home")?;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Actor>), ["/Game/Home.Basket:Cat"]);
    assert_eq!(rig.on(0, paths::<Crate>), ["/Game/Home.Basket"]);
    Ok(())
}

#[uobject::test]
fn an_outer_without_marks_that_ends_at_once_ends_on_the_client() {
    let mut rig = Rig::of(1);
    let holder = spawn::<Crate>("Box");
    new_object::<Actor>(holder, "Cat", None).unwrap();
    rig.run(1);
    holder.destroy().unwrap();
    rig.run(1);
    assert!(rig.on(0, paths::<Crate>).is_empty());
}

#[uobject::test]
fn parts_arrive_with_their_outer_and_end_with_it() -> uobject::Result<()> {
    let mut rig = Rig::of(1);
    let ship = spawn::<Ship>("Ship");
    let (spare, plain) = (new_object::<Engine>(ship, "Spare", None)?, new_object::<Crate>(ship, "Plain", None)?);
    ship.borrow_mut().cargo = vec![spare.erase(), plain.erase()];
    ship.set("engine.power", 9).and(spare.set("power", 4))?;
    rig.run(1);
    rig.on(0, || {
        let ship = named::<Ship>("Ship");
        assert_eq!((ship.get::<u32>("engine.power").unwrap(), ship.get::<u32>("cargo[0].power").unwrap()), (9, 4));
        assert_eq!(ship.borrow().cargo[1].path(), "/Engine/Transient.Ship:Plain");
        assert_eq!(paths::<Engine>(), ["Ship:Spare", "Ship:engine"]);
    });

    // Recycling builds the parts anew.
    new_object::<Ship>(None, "Ship", None)?.set("engine.power", 2)?;
    collect_garbage()?;
    rig.run(1);
    assert_eq!(rig.on(0, || named::<Ship>("Ship").get::<u32>("engine.power"))?, 2);
    assert_eq!(rig.on(0, paths::<Engine>), ["Ship:engine"]);
    ship.destroy()?;
    rig.run(1);
    assert!(rig.on(0, paths::<Engine>).is_empty());
    Ok(())
}

#[uclass(implements(Enter, Exit))]
struct Turret {
    #[base]
    node: Node,
    #[uproperty(replicated)]
    ammo: u32,
}

#[uclass]
struct Diary {
    lines: Vec<String>,
}

fn write_down(line: String) -> uobject::Result<()> {
    objects::<Diary>().try_for_each(|diary| diary.try_borrow_mut().map(|mut diary| diary.lines.push(line.clone())))
}

impl Enter for Turret {
    fn enter(&mut self, this: Obj<Node>) -> uobject::Result<()> {
        write_down(format!("{} has {}", this.parent().unwrap().name(), self.ammo))
    }
}

impl Exit for Turret {
    fn exit(&mut self, _: Obj<Node>) -> uobject::Result<()> {
        write_down("exit".to_owned())
    }
}

#[uobject::test]
fn child_nodes_enter_the_clients_scene_with_their_values() -> uobject::Result<()> {
    let (scene, ship) = (spawn::<Node>("Scene"), spawn::<Ship>("Ship"));
    let mut rig = Rig::of(1);
    let diary = rig.on(0, || {
        Director::run_scene(spawn::<Node>("Scene")).and(Director::step(0.0)).map(|_| spawn::<Diary>("Diary"))
    })?;

    let turret = create::<Turret>()?;
    turret.borrow_mut().ammo = 3;
    scene.add_child(ship).and(ship.add_child(turret))?;
    uobject::drain_autorelease_pool();
    rig.run(1);
    turret.move_to(scene)?;
    rig.run(1);
    assert_eq!(rig.on(0, || named::<Node>("Scene").children().count()), 2);
    turret.remove_from_parent();
    rig.run(1);
    assert_eq!(rig.on(0, || diary.borrow().lines.clone()), ["Ship has 3", "exit", "Scene has 3", "exit"]);
    assert!(!turret.is_alive() && rig.on(0, paths::<Turret>).is_empty());

    // It becomes a child without a rename.
    let late = new_object::<Turret>(ship, "Late", None)?;
    rig.run(1);
    assert!(!rig.on(0, || objects::<Turret>().next().unwrap().is_running()));
    ship.add_child(late)?;
    rig.run(1);
    assert!(rig.on(0, || objects::<Turret>().next().unwrap().is_running()));
    Ok(())
}

#[uobject::test]
fn a_recycled_node_loses_its_children_on_the_client_too() -> uobject::Result<()> {
    let mut rig = Rig::of(1);
    for (name, count) in [("Small", 2), ("Large", 50)] {
        let ship = spawn::<Ship>(name);
        (0..count).try_for_each(|number| ship.add_child(spawn::<Turret>(&format!("Gun{number}"))))?;
        rig.run(1);
        assert_eq!(rig.on(0, || named::<Ship>(name).children().count()), count);
        spawn::<Ship>(name);
        rig.run(1);
        assert_eq!((ship.children().count(), rig.on(0, || named::<Ship>(name).children().count())), (0, 0));
    }
    Ok(())
}

#[uobject::test]
fn a_generated_name_can_pass_to_another_object_in_one_update() -> uobject::Result<()> {
    let first = spawn::<Actor>("Actor_0");
    let mut rig = Rig::of(1);
    first.destroy()?;
    spawn::<Actor>("Actor_0").set("health", 2)?;
    rig.run(1);
    assert_eq!(rig.on(0, || (paths::<Actor>().len(), named::<Actor>("Actor_0").borrow().health)), (1, 2));
    Ok(())
}

#[uobject::test]
fn undo_and_checkpoints_reach_clients() -> uobject::Result<()> {
    let (hero, boss, mut history) = (spawn::<Actor>("Hero"), spawn::<Actor>("Boss"), History::new());
    hero.borrow_mut().target = Some(boss);
    let mut rig = Rig::of(1);
    let target = |rig: &mut Rig| {
        rig.run(1);
        rig.on(0, || {
            named::<Actor>("Hero").borrow().target.map(|boss| (boss.borrow().health, rig.players[0].client.owns(boss)))
        })
    };
    history.transact("Hurt", || boss.set("health", 5).and(Ok(set_owner(boss, ClientId(0))?)))?;
    assert_eq!(target(&mut rig), Some((5, true)));
    history.transact("Delete", || boss.destroy())?;
    assert_eq!(target(&mut rig), None);
    history.undo()?;
    assert_eq!(target(&mut rig), Some((5, true)));
    history.undo()?;
    assert_eq!((target(&mut rig), owner(boss)), (Some((0, false)), None));

    let checkpoint = Checkpoint::take()?;
    boss.destroy()?;
    spawn::<Actor>("Boss");
    assert_eq!(target(&mut rig), None);
    checkpoint.restore()?;
    assert_eq!(target(&mut rig), Some((0, false)));
    assert_eq!(rig.on(0, paths::<Actor>), ["Boss", "Hero"]);
    Ok(())
}

#[uclass]
struct Chain {
    #[uproperty(replicated)]
    next: Option<Strong<Chain>>,
}

#[uobject::test]
fn the_server_keeps_nothing_alive_and_the_client_loses_nothing() -> uobject::Result<()> {
    let [a, b] = ["A", "B"].map(|name| new_object::<Chain>(None, name, None).unwrap());
    (a.borrow_mut().next, b.borrow_mut().next) = (Some(b.retain()), Some(a.retain()));
    let mut rig = Rig::of(2);
    rig.on(0, collect_garbage)?;
    assert_eq!(rig.on(0, paths::<Chain>), ["A", "B"]);

    let Player { realm, .. } = rig.players.pop().unwrap();
    rig.server.disconnect(ClientId(1), "");
    rig.step();
    collect_garbage()?;
    rig.run(1);
    assert!(!a.is_alive() && rig.on(0, paths::<Chain>).is_empty());
    rig.players.clear();
    realm.enter(assert_no_leaks);
    Ok(())
}

#[uobject::test]
fn the_clients_own_objects_make_way_and_what_it_destroys_stays_away() -> uobject::Result<()> {
    let mut rig = Rig::of(1);
    let own = rig.on(0, || new_object::<Actor>(None, Name::NONE, None))?;
    let hero = new_object::<Actor>(None, Name::NONE, None)?;
    hero.borrow_mut().health = 3;
    rig.run(1);
    assert_eq!(rig.on(0, || (own.borrow().health, named::<Actor>("Actor_0").borrow().health)), (0, 3));

    rig.on(0, || named::<Actor>("Actor_0").destroy())?;
    hero.set("health", 4).and(new_object::<Actor>(hero, "Inner", None)).and(hero.rename(None, "Hero"))?;
    rig.run(2);
    assert_eq!(rig.on(0, || Vec::from_iter(objects::<Actor>())), [own]);
    Ok(())
}

#[uobject::test]
fn templates_stay_on_the_server() -> uobject::Result<()> {
    let prefab = ObjectBuilder::<Ship>::new().name("Prefab").flags(ObjectFlags::ARCHETYPE).build()?;
    new_object(None, "Placed", Some(prefab))?;
    let mut rig = Rig::of(1);
    prefab.edit("engine.power", 8)?;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Engine>), ["Placed:engine"]);
    assert_eq!(rig.on(0, || named::<Ship>("Placed").get::<u32>("engine.power"))?, 8);
    Ok(())
}

#[uobject::test]
fn a_tick_is_refused_while_an_object_is_borrowed_and_a_realm_has_one_side() {
    let (hero, mut rig) = (spawn::<Actor>("Hero"), Rig::of(1));
    let mut open = hero.borrow_mut();
    open.health = 1;
    assert!(
        matches!(rig.server.tick(TICK), Err(Error::Objects(error)) if error.kind() == uobject::ErrorKind::Borrowed)
    );
    drop(open);
    rig.run(1);
    assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().health), 1);

    assert!(matches!(Client::new(Options::default()), Err(Error::Misuse(_))));
    drop(rig);
    assert!(Server::new(Options::default()).is_ok());
}

#[uobject::test]
fn all_inside_an_object_that_leaves_a_template_arrives_though_one_of_them_was_touched_first() -> uobject::Result<()> {
    let prefab = spawn::<Actor>("Prefab");
    prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let bag = new_object::<Actor>(prefab, "Bag", None)?;
    new_object::<Actor>(bag, "Old", None)?;
    let mut rig = Rig::of(1);
    new_object::<Actor>(bag, "New", None)?;
    bag.rename(prefab.outer(), "Bag")?;
    rig.run(2);
    assert_eq!(rig.on(0, paths::<Actor>), ["Bag", "Bag:New", "Bag:Old"]);
    Ok(())
}

fn parent_on_client(rig: &mut Rig, path: &str) -> Option<String> {
    rig.run(1);
    rig.on(0, || Some(find_by_path::<Node>(path).unwrap().parent()?.path()))
}

#[uobject::test]
fn a_child_that_is_renamed_out_of_its_parent_keeps_that_parent() -> uobject::Result<()> {
    let (scene, gun, mut rig) = (spawn::<Node>("Scene"), spawn::<Turret>("Gun"), Rig::of(1));
    scene.add_child(gun).and(gun.rename(None, "Gun"))?;
    assert_eq!(parent_on_client(&mut rig, &gun.path()), Some(scene.path()));

    // From here on it keeps its path.
    let checkpoint = Checkpoint::take()?;
    gun.remove_from_parent();
    assert_eq!(parent_on_client(&mut rig, &gun.path()), None);
    checkpoint.restore()?;
    assert_eq!(parent_on_client(&mut rig, &gun.path()), Some(scene.path()));
    Ok(())
}

#[uobject::test]
fn a_parent_that_comes_into_view_gets_its_child_also_from_inside_that() -> uobject::Result<()> {
    let (ship, gun, mut rig) = (spawn::<Ship>("Ship"), spawn::<Turret>("Gun"), Rig::of(0));
    ship.add_child(gun).and(gun.rename(None, "Gun")).and(ship.rename(gun, "Ship"))?;
    let is_shown = |object: Obj<Object>| object.cast::<Ship>().is_none_or(|ship| ship.borrow().hull > 0);
    rig.join(Default::default(), uobject_net::View::default().filter(is_shown));
    rig.run(5);
    assert_eq!(parent_on_client(&mut rig, &gun.path()), None);
    ship.borrow_mut().hull = 1;
    assert_eq!(parent_on_client(&mut rig, &gun.path()), Some(ship.path()));
    Ok(())
}

#[uobject::test]
fn a_client_drops_the_subobjects_that_the_server_has_not_or_keeps_as_templates() -> uobject::Result<()> {
    let mut rig = Rig::of(1);
    let [_, bare, model] = ["Whole", "Bare", "Model"].map(|name| spawn::<Ship>(name).borrow().engine);
    model.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let of_default = default_object::<Ship>().borrow().engine;
    bare.destroy().and(of_default.destroy())?;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Engine>), ["Whole:engine"]);
    Ok(())
}

#[uclass]
struct Garage {
    #[uproperty(subobject)]
    engine: Obj<Engine>,
}

#[uobject::test]
fn a_client_keeps_a_subobject_that_is_only_out_of_view() -> uobject::Result<()> {
    let (garage, mut rig) = (spawn::<Garage>("Garage"), Rig::of(0));
    new_object::<Actor>(garage, "Cat", None).and(garage.set("engine.power", 5))?;
    rig.join(Default::default(), uobject_net::View::default().filter(|object| !object.is_a::<Engine>()));
    rig.run(5);
    assert_eq!(rig.on(0, || named::<Garage>("Garage").get::<u32>("engine.power"))?, 0);
    Ok(())
}

#[uobject::test]
fn a_guard_that_a_listener_keeps_only_delays_the_next_update() -> uobject::Result<()> {
    thread_local!(static KEPT: std::cell::Cell<Option<Box<dyn std::any::Any>>> = const { std::cell::Cell::new(None) });
    let (hero, mut rig) = (spawn::<Actor>("Hero"), Rig::of(1));
    let listener = rig.on(0, || {
        uobject::add_listener(uobject::Events::CHANGED, |_| KEPT.set(Some(Box::new(named::<Actor>("Hero").borrow()))))
    });
    // Both updates are there when the client next ticks.
    let Rig { server, players, .. } = &mut rig;
    let Player { link, client, .. } = &mut players[0];
    for health in [1, 2] {
        hero.borrow_mut().health = health;
        server.tick(TICK)?;
        link.carry(server, client, TICK);
    }
    client.tick(TICK)?;
    assert!(KEPT.take().is_some());
    rig.on(0, || uobject::remove_listener(listener));
    rig.run(1);
    assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().health), 2);
    Ok(())
}

#[uobject::test]
fn linking_a_stray_renames_nothing_on_the_client() -> uobject::Result<()> {
    let (ship, gun, mut rig) = (spawn::<Ship>("Ship"), spawn::<Turret>("Gun"), Rig::of(1));
    let (sender, renames) = std::sync::mpsc::channel();
    rig.on(0, || uobject::add_listener(uobject::Events::RENAMED, move |event| _ = sender.send(event.object())));
    gun.link_to(ship)?;
    assert_eq!(parent_on_client(&mut rig, &gun.path()), Some(ship.path()));
    assert_eq!(renames.try_iter().count(), 0);
    Ok(())
}

#[uobject::test]
fn a_chain_of_strays_can_turn_round_in_one_update() -> uobject::Result<()> {
    let (scene, guns) = (spawn::<Ship>("Scene"), ["A", "B", "C", "D"].map(spawn::<Turret>));
    guns[0].link_to(scene).and(guns.windows(2).try_for_each(|pair| pair[1].link_to(pair[0])))?;
    let mut rig = Rig::of(1);
    guns[3].link_to(scene).and(guns.windows(2).rev().try_for_each(|pair| pair[0].link_to(pair[1])))?;
    for gun in guns {
        assert_eq!(parent_on_client(&mut rig, &gun.path()), gun.parent().map(|parent| parent.path()));
    }
    Ok(())
}

#[uobject::test]
fn a_node_with_marks_is_drawn_as_on_the_server_and_a_plain_node_stays_there() {
    let (gun, _plain) = (spawn::<Turret>("Gun"), spawn::<Node>("Plain"));
    gun.set_z_order(-3);
    let mut rig = Rig::of(1);
    let look = || named::<Node>("Gun").try_borrow().map(|node| (node.visible, node.z_order)).unwrap();
    assert_eq!(rig.on(0, look), (true, -3));
    gun.set_visible(false);
    rig.run(1);
    assert_eq!((rig.on(0, look), rig.on(0, paths::<Node>)), ((false, -3), vec!["Gun".to_owned()]));
}

#[uobject::test]
fn all_inside_an_outer_without_marks_arrives_when_that_ceases_to_be_a_template() -> uobject::Result<()> {
    let (prefab, mut rig) = (spawn::<Actor>("Prefab"), Rig::of(1));
    prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let holder = new_object::<Crate>(prefab, "Box", None)?;
    new_object::<Actor>(holder, "Cat", None)?;
    let mut actors = || (rig.run(1), rig.on(0, paths::<Actor>)).1;
    assert!(actors().is_empty());
    holder.rename(prefab.outer(), "Box")?;
    assert_eq!(actors(), ["Box:Cat"]);
    holder.set_flags(ObjectFlags::ARCHETYPE, true)?;
    assert!(actors().is_empty());
    holder.set_flags(ObjectFlags::ARCHETYPE, false)?;
    assert_eq!(actors(), ["Box:Cat"]);
    Ok(())
}

#[uobject::test]
fn an_object_that_has_taken_the_name_of_a_subobject_can_move_on_the_client_too() -> uobject::Result<()> {
    let (garage, mut rig) = (spawn::<Garage>("Garage"), Rig::of(1));
    let built_in = garage.borrow().engine;
    built_in.destroy()?;
    let spare = new_object::<Engine>(garage, "engine", None)?;
    rig.run(1);
    spare.rename(garage.outer(), "Spare")?;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Engine>), ["Spare"]);
    Ok(())
}
