//! Reads an ini file, creates objects from class defaults and from a template, and prints the object table.
//!
//! `cargo run --example quickstart [-- path/to/DefaultInput.ini]`
#![forbid(unsafe_code)]

use uobject::prelude::*;

#[uclass(path = "/Script/Quickstart.Actor")]
struct Actor {
    #[uproperty(default = 100.0)]
    health: f32,
    #[uproperty(config, default = 1.0)]
    speed: f32,
}

#[uclass(path = "/Script/Quickstart.Enemy")]
struct Enemy {
    #[base]
    actor: Actor,
    #[uproperty(config)]
    loot: Vec<String>,
}

#[ustruct]
#[derive(Clone)]
struct ActionMapping {
    action_name: Name,
    key: Name,
    shift: bool,
    ctrl: bool,
    alt: bool,
    cmd: bool,
}

#[ustruct]
#[derive(Clone)]
struct AxisMapping {
    axis_name: Name,
    key: Name,
    scale: f32,
}

/// With Unreal's path, this class reads the `DefaultInput.ini` of an Unreal project.
#[uclass(path = "/Script/Engine.InputSettings", config = "Input")]
struct InputSettings {
    #[uproperty(config)]
    action_mappings: Vec<ActionMapping>,
    #[uproperty(config)]
    axis_mappings: Vec<AxisMapping>,
}

fn main() -> uobject::Result<()> {
    let mut config = Config::new();
    match std::env::args_os().nth(1) {
        Some(path) => config.add_file(path)?,
        None => config.add_text("quickstart.ini", include_str!("quickstart.ini"))?,
    }
    // A real project's file has many keys that the classes above lack.
    let warnings = set_config(config)?;
    warnings.iter().take(3).for_each(|warning| eprintln!("warning: {warning}"));
    if warnings.len() > 3 {
        eprintln!("and {} more warnings", warnings.len() - 3);
    }

    // From the class defaults, which the config has filled.
    let level = create_package("/Game/Level")?;
    let boss = new_object::<Enemy>(level, "Boss", None)?;
    boss.borrow_mut().health = 500.0;

    // From a template, inside another object, with a generated name.
    new_object::<Enemy>(boss, Name::NONE, Some(boss))?;

    // A name that is taken is recycled: the object is built anew under the same handle.
    let door = new_object::<Actor>(level, "Door", None)?;
    door.borrow_mut().health = 1.0;
    let new_door = new_object::<Actor>(level, "Door", None)?;
    println!("Recycled {}: same handle {}, health {}\n", door.path(), door == new_door, door.borrow().health);

    print_objects()?;
    print_mappings(&default_object::<InputSettings>().borrow());
    Ok(())
}

fn print_objects() -> uobject::Result<()> {
    println!("Objects");
    let mut pending: Vec<_> = objects::<Package>().map(|package| (1, package.upcast::<Object>())).collect();
    pending.sort_by_key(|(_, package)| std::cmp::Reverse(package.path()));
    while let Some((depth, object)) = pending.pop() {
        let properties = if object.is_a::<Actor>() { object.reflect()?.get_text()? } else { String::new() };
        let line = format!("{}{}: {} {properties}", "  ".repeat(depth), object.name(), object.class());
        println!("{}", line.trim_end());
        let inner: Vec<_> = object.inner_objects().collect();
        pending.extend(inner.into_iter().rev().map(|inner| (depth + 1, inner)));
    }
    Ok(())
}

fn print_mappings(input: &InputSettings) {
    // These names come from a file, so their control characters are escaped.
    let shown = |name: Name| name.to_string().escape_debug().to_string();
    println!("\nAction mappings");
    for action in &input.action_mappings {
        let modifiers = [(action.ctrl, "Ctrl+"), (action.alt, "Alt+"), (action.shift, "Shift+"), (action.cmd, "Cmd+")];
        let held: String = modifiers.iter().filter(|(is_held, _)| *is_held).map(|(_, name)| *name).collect();
        println!("  {:<16} {held}{}", shown(action.action_name), shown(action.key));
    }
    println!("\nAxis mappings");
    for axis in &input.axis_mappings {
        println!("  {:<16} {:<16} {:+}", shown(axis.axis_name), shown(axis.key), axis.scale);
    }
}
