//! Delegates whose payload's type the caller does not know.

use std::sync::mpsc;

use uobject::ErrorKind;
use uobject::prelude::*;
use uobject::reflect::{Type, Value};

#[uclass]
struct Bell {
    on_ring: Delegate<u32>,
    rings: Vec<u32>,
}

#[uobject::test]
fn a_tool_listens_and_broadcasts() -> uobject::Result<()> {
    let (bell, (sender, heard)) = (new_object::<Bell>(None, "Bell", None)?, mpsc::channel());
    let event = bell.reflect()?.at("on_ring")?.delegate().unwrap();
    assert_eq!(event.payload(), Type::of::<u32>());
    assert!(bell.reflect()?.at("rings")?.delegate().is_none());

    let listen = move |payload: &dyn Value| sender.send(payload.get::<u32>().unwrap()).unwrap();
    let subscription = event.subscribe(bell.reflect_mut()?.at_mut("on_ring")?, None, listen)?;
    bell.borrow().on_ring.broadcast(1);
    event.broadcast(bell.reflect()?.at("on_ring")?, &2.0)?;
    assert_eq!(event.broadcast(bell.reflect()?.at("on_ring")?, &-1).unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(event.broadcast(bell.reflect()?.at("rings")?, &3).unwrap_err().kind(), ErrorKind::WrongType);
    assert!(event.unsubscribe(bell.reflect_mut()?.at_mut("on_ring")?, subscription)?);
    bell.borrow().on_ring.broadcast(4);
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), [1, 2]);
    Ok(())
}
