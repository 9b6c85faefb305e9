//! Data tables: one object for each row of a CSV sheet, and back.
//!
//! ```
//! # use uobject::prelude::*;
//! # #[uclass] struct Weapon { damage: u32, upgrade: Obj<Weapon> }
//! # let folder = tempfile::tempdir()?;
//! # let file = folder.path().join("Weapons.csv");
//! std::fs::write(&file, "Name,Damage,Upgrade\nDagger,4,Sword\nSword,9,\n")?;
//! let weapons = create_package("/Game/Weapons")?;
//! uobject::table::import::<Weapon>(weapons, &file)?;
//!
//! let dagger = find_object::<Weapon>(weapons, "Dagger").unwrap();
//! assert_eq!(dagger.borrow().upgrade.borrow().damage, 9);
//! # uobject::Result::<()>::Ok(())
//! ```
#![forbid(unsafe_code)]

mod cell;
mod column;
mod export;
mod guard;
mod import;
mod number;
mod sheet;

pub use export::export;
pub use import::import;
