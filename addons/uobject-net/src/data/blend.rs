//! A value between two others.

use std::sync::Arc;

use uobject::reflect::Kind;

use super::{Data, Shape, bits_of, float_of};

/// Floats go `share` of the way from `from` to `to`. All else stays as it is in `from`.
pub fn blend(from: &Data, to: &Data, share: f64, shape: Shape) -> Data {
    let pairs = |shape_at: &dyn Fn(usize) -> Shape| {
        let pairs = from.children().iter().zip(to.children()).enumerate();
        Arc::new(pairs.map(|(at, (from, to))| blend(from, to, share, shape_at(at))).collect())
    };
    match (from, to, shape, shape.item()) {
        (&Data::Number(start), &Data::Number(end), Shape::Value(kind @ (Kind::F32 | Kind::F64)), _) => {
            let (start, end) = (float_of(start, kind), float_of(end, kind));
            let between = start + (end - start) * share;
            if between.is_finite() { Data::Number(bits_of(between, kind)) } else { from.clone() }
        }
        (&Data::Record(variant, _), &Data::Record(other, _), ..) if variant == other => {
            Data::Record(variant, pairs(&|at| shape.member(variant, at)))
        }
        (Data::List(start), Data::List(end), Shape::Value(Kind::List(_)), Some(item)) if start.len() == end.len() => {
            Data::List(pairs(&|_| item))
        }
        _ => from.clone(),
    }
}
