//! No expression in a macro's input ends up inside one of its `unsafe` blocks.

use uobject::prelude::*;

const unsafe fn dangerous() -> usize {
    1
}

#[uclass]
struct Repeated(#[uproperty(default = [dangerous(); 1])] [usize; 1]);

#[uclass]
struct Length(#[uproperty(default = [0; dangerous()])] [usize; 1]);

#[uclass(meta(key = dangerous()))]
struct ClassMeta;

#[ustruct(meta(key = dangerous()))]
#[derive(Clone)]
struct StructMeta;

#[ustruct]
#[derive(Clone)]
struct FieldMeta(#[uproperty(meta(key = 0..=dangerous()))] u8);

#[ustruct]
#[derive(Clone)]
struct StructDefault(#[uproperty(default = dangerous())] usize);

#[uenum]
#[derive(Clone)]
enum VariantDefault {
    #[default]
    Only(#[uproperty(default = dangerous())] usize),
}

fn main() {}
