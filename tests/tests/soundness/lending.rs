//! Whatever is done to an object while a method has lent it, the method gets its value back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use uobject::prelude::*;
use uobject::{ErrorKind, Result};

#[uclass]
struct Lender {
    words: Vec<String>,
    friend: Option<Obj<Lender>>,
    #[uproperty(skip)]
    life: Arc<()>,
}

#[ufunctions]
impl Lender {
    fn run<R>(this: &mut This<Self>, body: impl FnOnce(&mut This<Self>) -> R) -> R {
        body(this)
    }
}

fn lender(name: &str) -> Obj<Lender> {
    let lender = new_object::<Lender>(None, name, None).unwrap();
    lender.borrow_mut().words.push("first".to_owned());
    lender
}

#[uobject::test]
fn loans_nest_and_each_ends_with_the_object_borrowed() -> Result<()> {
    let lender = lender("Lender");
    lender.run(|this| {
        this.lend(|outer| {
            outer.run(|this| {
                this.lend(|inner| inner.borrow_mut().words.clear());
                assert!(outer.try_borrow().is_err());
            });
            for_each_mut::<Lender>(|_, lender| lender.words.push("second".to_owned()));
        });
        assert!(this.words == ["second"] && lender.try_borrow().is_err());
    });
    assert!(lender.try_borrow_mut().is_ok());
    ObjectArray::verify()
}

#[uobject::test]
fn a_lent_value_outlives_its_destruction_also_after_an_inner_loan() -> Result<()> {
    let lender = lender("Lender");
    let life = Arc::clone(&lender.borrow().life);
    lender.run(|this| {
        this.lend(|lender| {
            lender.run(|this| this.lend(|lender| lender.destroy()))?;
            collect_garbage().map(drop)
        })?;
        assert!(this.words == ["first"] && !this.handle().is_alive() && Arc::strong_count(&life) == 2);
        Result::<()>::Ok(())
    })?;
    assert_eq!(Arc::strong_count(&life), 1);
    ObjectArray::verify()
}

#[uobject::test]
fn a_lent_object_is_neither_recycled_nor_collected_and_deferred_jobs_wait() {
    let lender = lender("Lender");
    lender.run(|this| {
        this.lend(|lender| {
            defer(move || lender.borrow_mut().words.clear());
            assert_eq!(new_object::<Lender>(None, "Lender", None).unwrap_err().kind(), ErrorKind::Borrowed);
            collect_garbage().unwrap();
        });
        assert!(this.words == ["first"] && lender.is_alive());
    });
    assert!(lender.borrow().words.is_empty());
}

#[uobject::test]
fn a_write_after_a_loan_is_seen_by_a_collection_that_began_in_it() -> Result<()> {
    let (holder, lender) = (lender("Holder"), lender("Lender"));
    holder.add_to_root();
    lender.add_to_root();
    // The friend is moved after each number of steps, so once its new holder has been scanned and its old one not.
    for steps in 0..40 {
        let mut chain = holder;
        for _ in 0..3000 {
            let next = new_object::<Lender>(None, Name::NONE, None)?;
            chain.borrow_mut().friend = Some(next);
            chain = next;
        }
        let friend = new_object::<Lender>(None, Name::NONE, None)?;
        chain.borrow_mut().friend = Some(friend);
        lender.run(|this| {
            this.lend(|_| (0..steps).try_for_each(|_| collect_step(Duration::ZERO).map(drop)))?;
            this.friend = chain.borrow_mut().friend.take();
            Result::<()>::Ok(())
        })?;
        (0..200).try_for_each(|_| collect_step(Duration::ZERO).map(drop))?;
        assert!(friend.is_alive(), "after {steps} steps");
    }
    Ok(())
}

#[uobject::test]
fn a_write_after_a_loan_dirties_a_package_that_was_saved_in_it() -> Result<()> {
    let (level, folder) = (create_package("/Game/Level")?, tempfile::tempdir()?);
    new_object::<Lender>(level, "Lender", None)?.run(|this| {
        this.lend(|_| save_package(level, folder.path().join("level.upkg"))).unwrap();
        this.words.push("unsaved".to_owned());
    });
    assert!(level.is_dirty());
    Ok(())
}

#[uobject::test]
fn a_panic_ends_the_loan() {
    let lender = lender("Lender");
    lender.run(|this| {
        assert!(catch_unwind(AssertUnwindSafe(|| this.lend(|lender| lender.borrow_mut().words.remove(9)))).is_err());
        assert!(this.words == ["first"] && lender.try_borrow().is_err());
    });
    assert!(lender.try_borrow_mut().is_ok());
}

#[uobject::test]
fn a_guard_that_outlives_the_loan_aborts() -> Result<()> {
    const IS_CHILD: &str = "UOBJECT_TEST_FORGETS_A_GUARD";
    if std::env::var_os(IS_CHILD).is_some() {
        lender("Lender").run(|this| this.lend(|lender| std::mem::forget(lender.borrow())));
        return Ok(());
    }
    let arguments = ["a_guard_that_outlives_the_loan_aborts", "--nocapture"];
    let folder = tempfile::tempdir()?;
    let child =
        Command::new(std::env::current_exe()?).args(arguments).env(IS_CHILD, "").current_dir(&folder).output()?;
    assert!(!child.status.success() && String::from_utf8_lossy(&child.stderr).contains("a lent Lender was forgotten"));
    assert!(!String::from_utf8_lossy(&child.stdout).contains("test result"));
    Ok(())
}

/// This is ambiguous, and so does not compile, if a reference to a `This` can go to another thread.
const _: fn() = {
    trait StaysOnItsThread<Proof> {
        fn check() {}
    }
    impl<T> StaysOnItsThread<()> for T {}
    impl<T: Send> StaysOnItsThread<u8> for T {}
    || (<&This<Lender> as StaysOnItsThread<_>>::check(), <&mut This<Lender> as StaysOnItsThread<_>>::check()).0
};
