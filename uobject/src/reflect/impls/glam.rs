//! The vectors, quaternions and matrices of `glam`, as structs of their public fields.
#![forbid(unsafe_code)]

use glam::*;

use crate::reflect::layout::Typed;
use crate::reflect::{Field, Kind, Reflect, Type, Value, common_value_methods};

/// The SIMD types show their fields through `Deref`, so none of these promises an offset.
macro_rules! reflect {
    ($ty:ty { $($index:literal $field:ident: $item:ty),* }) => {
        impl Reflect for $ty {
            const TYPE: &'static Typed<Self> = &Typed::new(|| {
                Kind::Struct(const { &[$(Field::new(stringify!($field), Type::of::<$item>(), 0)),*] })
            })
            .copied();
        }

        impl Value for $ty {
            common_value_methods!();

            #[inline]
            fn raw_child(&self, index: usize) -> Option<&dyn Value> {
                match index {
                    $($index => Some(&self.$field),)*
                    _ => None,
                }
            }

            #[inline]
            fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
                match index {
                    $($index => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

macro_rules! vectors {
    ($($item:ty: $two:ty, $three:ty, $four:ty;)*) => {$(
        reflect!($two { 0 x: $item, 1 y: $item });
        reflect!($three { 0 x: $item, 1 y: $item, 2 z: $item });
        reflect!($four { 0 x: $item, 1 y: $item, 2 z: $item, 3 w: $item });
    )*};
}

vectors! {
    f32: Vec2, Vec3, Vec4;
    f64: DVec2, DVec3, DVec4;
    bool: BVec2, BVec3, BVec4;
    i8: I8Vec2, I8Vec3, I8Vec4;
    u8: U8Vec2, U8Vec3, U8Vec4;
    i16: I16Vec2, I16Vec3, I16Vec4;
    u16: U16Vec2, U16Vec3, U16Vec4;
    i32: IVec2, IVec3, IVec4;
    u32: UVec2, UVec3, UVec4;
    i64: I64Vec2, I64Vec3, I64Vec4;
    u64: U64Vec2, U64Vec3, U64Vec4;
    isize: ISizeVec2, ISizeVec3, ISizeVec4;
    usize: USizeVec2, USizeVec3, USizeVec4;
}

reflect!(Vec3A { 0 x: f32, 1 y: f32, 2 z: f32 });
reflect!(Quat { 0 x: f32, 1 y: f32, 2 z: f32, 3 w: f32 });
reflect!(DQuat { 0 x: f64, 1 y: f64, 2 z: f64, 3 w: f64 });
reflect!(Mat2 { 0 x_axis: Vec2, 1 y_axis: Vec2 });
reflect!(DMat2 { 0 x_axis: DVec2, 1 y_axis: DVec2 });
reflect!(Mat3 { 0 x_axis: Vec3, 1 y_axis: Vec3, 2 z_axis: Vec3 });
reflect!(Mat3A { 0 x_axis: Vec3A, 1 y_axis: Vec3A, 2 z_axis: Vec3A });
reflect!(DMat3 { 0 x_axis: DVec3, 1 y_axis: DVec3, 2 z_axis: DVec3 });
reflect!(Mat4 { 0 x_axis: Vec4, 1 y_axis: Vec4, 2 z_axis: Vec4, 3 w_axis: Vec4 });
reflect!(DMat4 { 0 x_axis: DVec4, 1 y_axis: DVec4, 2 z_axis: DVec4, 3 w_axis: DVec4 });
reflect!(Affine2 { 0 matrix2: Mat2, 1 translation: Vec2 });
reflect!(DAffine2 { 0 matrix2: DMat2, 1 translation: DVec2 });
reflect!(Affine3 { 0 matrix3: Mat3, 1 translation: Vec3 });
reflect!(Affine3A { 0 matrix3: Mat3A, 1 translation: Vec3A });
reflect!(DAffine3 { 0 matrix3: DMat3, 1 translation: DVec3 });
