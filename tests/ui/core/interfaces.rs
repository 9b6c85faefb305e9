//! Hooks and interfaces that are declared without being implemented, or the reverse.

use uobject::prelude::*;

#[uinterface]
trait Tick {}

trait Plain {}

#[uclass]
struct UndeclaredHooks {}

impl Hooks for UndeclaredHooks {}

#[uclass]
struct UndeclaredInterface {}

impl Tick for UndeclaredInterface {}

#[uclass(hooks)]
struct MissingHooks {}

#[uclass(implements(Tick))]
struct MissingInterface {}

#[uclass(implements(Plain))]
struct NoInterface {}

impl Plain for NoInterface {}

#[uinterface]
trait Unreachable {
    fn make() -> u8;
    fn log(&self, what: impl ToString);
    async fn wait(&self);
    type Output;
}

#[uinterface]
trait WithConstant {
    const LIMIT: u8;
}

#[uinterface]
trait Generic<T> {}

#[uinterface(blueprintable)]
trait WithOptions {}

#[uinterface]
struct NoTrait;

#[uobject::test]
async fn asynchronous() {}

fn main() {}
