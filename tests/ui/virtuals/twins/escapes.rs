//! Uses that do not let a `This`, its value or a guard outlive a borrow.

use uobject::prelude::*;

#[uclass]
pub struct Actor {
    health: u32,
}

#[ufunctions]
impl Actor {
    #[uvirtual]
    pub fn on_hit(this: &mut This<Self>, damage: u32) {
        this.health -= damage;
    }
}

fn swap(a: &mut This<Actor>, b: &mut This<Actor>) {
    std::mem::swap(&mut **a, &mut **b);
}

fn pass_out_by_result(this: &mut This<Actor>) {
    this.lend(|_| std::sync::Arc::new(1));
}

fn pass_out_by_capture(this: &mut This<Actor>, mut kept: Option<std::sync::Arc<u8>>) {
    this.lend(|_| kept = Some(1.into()));
    drop(kept);
}

fn keep_a_reference(this: &mut This<Actor>) -> u32 {
    let health = this.health;
    this.on_hit(1);
    health
}
