//! A handle whose class is chosen at run time.

use super::describe::split_path;
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::realm::with_heap;
use crate::reflect::lasting::lasting;
use crate::reflect::{Kind, ReferenceKind, Scalar, Target, Tracer, Type, Value, made_value_methods};

impl Type {
    /// A handle like `Obj<C>`, where `C` is the class with this path, such as `/Script/wolves.Wolf`.
    ///
    /// The class need not be defined yet, so a class can refer to its own objects.
    ///
    /// # Errors
    /// If that is no path of a class.
    pub fn reference_to(class_path: &str) -> Result<&'static Type> {
        let (_, name) = split_path(class_path)?;
        let path = lasting(class_path.to_owned(), 0, || class_path.to_owned())?;
        let kind = Kind::Reference(ReferenceKind::Plain, Target::at(path));
        let none = |ty| Box::new(Reference { ty, object: Obj::default() }) as _;
        Type::made::<Reference>(path, format!("Obj<{name}>"), kind, Some(none))
    }
}

#[derive(Clone)]
struct Reference {
    ty: &'static Type,
    object: Obj<Object>,
}

impl Value for Reference {
    made_value_methods!();

    fn raw_trace(&self, tracer: &mut Tracer) {
        self.object.raw_trace(tracer);
    }

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        Ok(Scalar::Object(self.object))
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        let object = Obj::<Object>::from_scalar(&scalar, self.ty)?;
        let class = || with_heap(|heap| Some(heap.find_even_buried(object)?.class()));
        if let Kind::Reference(_, target) = self.ty.kind()
            && let Some(class) = Obj::<Object>::if_never_alive(object).is_none().then(class).flatten()
            && !class.lineage().iter().any(|ancestor| ancestor.path().eq_ignore_ascii_case(target.path()))
        {
            return Err(error!(WrongType, "{object} is {}, which is not {}", a(class), a(target.path())));
        }
        self.object = object;
        Ok(())
    }
}
