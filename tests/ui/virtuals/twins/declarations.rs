//! Methods that can be virtual, or take a `This`.

use uobject::prelude::*;

#[uclass]
struct Bare {}

#[ufunctions]
impl Bare {
    #[uvirtual]
    fn run(_: &This<Self>) {}
}

#[uclass]
struct Generic {}

#[ufunctions]
impl Generic {
    #[uvirtual]
    fn run(_: &This<Self>, _: &dyn ToString) {}
}

#[uclass]
struct Asynchronous {}

#[ufunctions]
impl Asynchronous {
    #[uvirtual]
    fn run(_: &This<Self>) {}
}

#[uclass]
struct Unsafe {}

#[ufunctions]
impl Unsafe {
    #[uvirtual]
    fn run(_: &This<Self>) {}
}

#[uclass]
struct Borrowing {}

#[ufunctions]
impl Borrowing {
    #[uvirtual]
    fn run(_: &This<Self>) -> Option<&'static str> {
        None
    }
}

#[uclass]
struct Options {}

#[ufunctions]
impl Options {
    #[uvirtual]
    fn run(_: &This<Self>) {}
}

#[uclass]
struct Visibility {}

#[ufunctions]
impl Visibility {
    pub fn run(_: &This<Self>) {}

    #[uvirtual]
    pub fn step(_: &This<Self>) {}
}

#[uclass]
struct Unanswerable {}

#[ufunctions]
impl Unanswerable {
    #[uvirtual]
    #[ufunction]
    fn run(_: &This<Self>) -> Result<(), uobject::Error> {
        Ok(())
    }
}

#[uclass]
struct Unreflected {}

#[ufunctions]
impl Unreflected {
    #[uvirtual]
    fn run(_: &This<Self>, _: std::fs::File) {}
}
