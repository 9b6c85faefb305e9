//! Virtual methods, their overrides, and each class's table of them.
#![allow(unsafe_code, reason = "a table holds functions of many signatures")]

use std::any::TypeId;
use std::mem::transmute_copy;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ahash::AHashMap;

use super::declare::ClassRef;
use super::{Class, Closure, Description, Role};

/// Really a pointer of the method's signature: a `fn` that takes `&This<Object>` or `&mut This<Object>` first.
#[derive(Clone, Copy, Debug)]
struct Code(fn());

impl Code {
    /// # Safety
    /// `Signature` must be a function pointer.
    const unsafe fn new<Signature: Copy>(code: Signature) -> Code {
        // SAFETY: all function pointers have one layout, and `code_in` turns this one back before it is called.
        Code(unsafe { transmute_copy(&code) })
    }
}

/// One compiled class's body for a virtual method.
#[derive(Debug)]
#[doc(hidden)]
pub struct Body {
    class: ClassRef,
    /// The class that has the `#[uvirtual]`.
    declarer: ClassRef,
    name: &'static str,
    signature: TypeId,
    code: Code,
}

impl Body {
    /// # Safety
    /// `code` must be a function pointer that is sound to call on any object of `class`.
    pub(crate) const unsafe fn new<Signature: Copy + 'static>(
        class: ClassRef,
        declarer: ClassRef,
        name: &'static str,
        code: Signature,
    ) -> Body {
        // SAFETY: the caller's promise.
        Body { class, declarer, name, signature: TypeId::of::<Signature>(), code: unsafe { Code::new(code) } }
    }

    fn overrides(&self, first: &Body) -> bool {
        self.name == first.name && (self.declarer)() == (first.class)() && self.signature == first.signature
    }
}

/// A method marked `#[uvirtual]`.
#[derive(Debug)]
#[doc(hidden)]
pub struct Virtual {
    body: Body,
    /// Passes a typed call on to a [`Closure`]. Only a `#[ufunction]` has one.
    to_dynamic: Option<Code>,
    /// The same in the tables of its class and all subclasses. Building any of those sets it.
    position: AtomicUsize,
}

impl Virtual {
    /// # Safety
    /// `code` and `to_dynamic` must be function pointers that are sound to call on any object of `class`.
    pub const unsafe fn new<Signature: Copy + 'static>(
        class: ClassRef,
        name: &'static str,
        code: Signature,
        to_dynamic: Option<Signature>,
    ) -> Virtual {
        // SAFETY: the caller's promise.
        unsafe {
            Virtual {
                body: Body::new(class, class, name, code),
                to_dynamic: if let Some(code) = to_dynamic { Some(Code::new(code)) } else { None },
                position: AtomicUsize::new(usize::MAX),
            }
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.body.name
    }

    #[inline(always)]
    fn entry_in<'t>(&self, table: &'t VirtualTable) -> Option<&'t Entry> {
        table.0.get(self.position.load(Ordering::Relaxed)).filter(|entry| std::ptr::eq(entry.method, self))
    }

    /// The most derived body that the table's class has.
    ///
    /// # Safety
    /// `Signature` must be the type that `new` was given. Call the result only on an object of the table's class.
    #[inline(always)]
    pub unsafe fn code_in<Signature: Copy>(&self, table: &VirtualTable) -> Signature {
        let Some(entry) = self.entry_in(table) else { self.fail_unregistered() };
        // SAFETY: an entry has only code of its method's signature.
        unsafe { transmute_copy(&entry.code.0) }
    }

    /// The closure that is the most derived body of the table's class, if that is no compiled one.
    #[inline]
    pub(crate) fn dynamic_in(&self, table: &VirtualTable) -> Option<Closure> {
        self.entry_in(table)?.dynamic
    }

    #[cold]
    fn fail_unregistered(&self) -> ! {
        panic!(
            "`{}::{}` was not registered, since this system runs no code before `main`",
            (self.body.class)(),
            self.name()
        )
    }
}

/// What `#[ufunctions]` submits to `inventory`.
#[derive(Debug)]
#[doc(hidden)]
pub enum VirtualRegistration {
    Declaration(&'static Virtual),
    Override(Body),
}

inventory::collect!(VirtualRegistration);

impl VirtualRegistration {
    fn body(&self) -> &Body {
        match self {
            Self::Declaration(method) => &method.body,
            Self::Override(body) => body,
        }
    }

    fn all_of(class: &'static Class) -> &'static [&'static Self] {
        static BY_CLASS: LazyLock<AHashMap<&'static Class, Vec<&VirtualRegistration>>> = LazyLock::new(|| {
            let mut by_class = AHashMap::<_, Vec<_>>::new();
            for registration in inventory::iter::<VirtualRegistration> {
                by_class.entry((registration.body().class)()).or_default().push(registration);
            }
            by_class
        });
        BY_CLASS.get(class).map_or(&[], Vec::as_slice)
    }
}

/// The most derived body of each virtual method that a class has. It begins with those that its parent has.
#[doc(hidden)]
pub struct VirtualTable(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    method: &'static Virtual,
    code: Code,
    dynamic: Option<Closure>,
    is_overridden: bool,
}

impl VirtualTable {
    pub(super) fn build(lineage: &[&'static Class]) -> VirtualTable {
        let mut table = VirtualTable(Vec::new());
        for &class in lineage {
            for registration in VirtualRegistration::all_of(class) {
                match registration {
                    VirtualRegistration::Declaration(method) => table.declare(method),
                    VirtualRegistration::Override(body) => table.put_compiled(body),
                }
            }
        }
        table
    }

    /// That of a run-time subclass.
    pub(super) fn overridden_by(&self, class: &'static Class, description: &Description) -> VirtualTable {
        let mut table = VirtualTable(self.0.clone());
        for (position, role) in description.roles.iter().enumerate() {
            if let Role::Virtual(method) = role {
                table.put_dynamic(method, Closure { class, position });
            }
        }
        table
    }

    /// Whether the first method of this name has another body than the one that it was declared with.
    pub(crate) fn is_overridden(&self, name: &str) -> bool {
        self.0.iter().find(|entry| entry.method.name() == name).is_some_and(|entry| entry.is_overridden)
    }

    fn declare(&mut self, method: &'static Virtual) {
        method.position.store(self.0.len(), Ordering::Relaxed);
        self.0.push(Entry { method, code: method.body.code, dynamic: None, is_overridden: false });
    }

    fn put_compiled(&mut self, body: &Body) {
        let entry = self.0.iter_mut().find(|entry| body.overrides(&entry.method.body));
        let entry = entry.expect("the compiler has found the method in a parent");
        (entry.code, entry.is_overridden) = (body.code, true);
    }

    fn put_dynamic(&mut self, method: &'static Virtual, dynamic: Closure) {
        let entry = self.0.iter_mut().find(|entry| std::ptr::eq(entry.method, method));
        let code = method.to_dynamic.expect("the method is a `#[ufunction]`");
        *entry.expect("a parent has the method") = Entry { method, code, dynamic: Some(dynamic), is_overridden: true };
    }
}

impl std::fmt::Debug for VirtualTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.iter().map(|entry| entry.method.name())).finish()
    }
}
