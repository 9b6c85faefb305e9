//! Finds a class of another crate by name alone, through a renamed dependency.
#![forbid(unsafe_code)]

use classes as _;
use objects::prelude::*;

fn main() -> objects::Result<()> {
    let lamp = ObjectBuilder::<Object>::new().class(objects::try_find_class("/Script/classes.Lamp")?).build()?;
    lamp.call_text("double")?;
    assert_eq!(lamp.get::<u32>("watts")?, 120);
    Ok(())
}
