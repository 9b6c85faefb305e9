//! Methods that cannot be virtual, or cannot take a `This`.

use uobject::prelude::*;

#[uclass]
struct Bare {}

#[ufunctions]
impl Bare {
    #[uvirtual]
    fn run(&self) {}
}

#[uclass]
struct Generic {}

#[ufunctions]
impl Generic {
    #[uvirtual]
    fn run(_: &This<Self>, _: impl ToString) {}
}

#[uclass]
struct Asynchronous {}

#[ufunctions]
impl Asynchronous {
    #[uvirtual]
    async fn run(_: &This<Self>) {}
}

#[uclass]
struct Unsafe {}

#[ufunctions]
impl Unsafe {
    #[uvirtual]
    unsafe fn run(_: &This<Self>) {}
}

#[uclass]
struct Borrowing {}

#[ufunctions]
impl Borrowing {
    #[uvirtual]
    fn run(_: &This<Self>) -> Option<&str> {
        None
    }
}

#[uclass]
struct Options {}

#[ufunctions]
impl Options {
    #[uvirtual(pure)]
    fn run(_: &This<Self>) {}
}

#[uclass]
struct Visibility {}

#[ufunctions]
impl Visibility {
    pub fn run(_: &This<Self>) {}

    #[uvirtual]
    fn step(_: &This<Self>) {}
}

#[uclass]
struct Unanswerable {}

#[ufunctions]
impl Unanswerable {
    #[uvirtual]
    #[ufunction]
    fn run(_: &This<Self>) -> Result<(), String> {
        Ok(())
    }
}

#[uclass]
struct Unreflected {}

#[ufunctions]
impl Unreflected {
    #[uvirtual]
    #[ufunction]
    fn run(_: &This<Self>, _: std::fs::File) {}
}

fn main() {}
