//! `#[ufunctions]`: registers the `#[ufunction]` methods of an `impl` block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, ImplItem, ItemImpl, LitStr, Pat, PatType, ReceiverKind, ReturnType, Signature, Type};

use crate::fields::{ALIAS, NAME};
use crate::meta::{self, Meta};
use crate::options;
use crate::support::{code, fold, library, or_item_with_error, refuse};

const MARKER: &str = "ufunction";

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    or_item_with_error(item, |item| {
        let Ok(mut block) = syn::parse2::<ItemImpl>(item) else {
            let message = "put `#[ufunctions]` on the `impl` block of a class, and `#[ufunction]` on its methods";
            return Err(syn::Error::new(Span::call_site(), message));
        };
        let registrations = register_all(options, &block).unwrap_or_else(syn::Error::into_compile_error);
        // The markers go even after an error, so that they cause no second one.
        for item in &mut block.items {
            if let ImplItem::Fn(method) = item {
                method.attrs.retain(|attribute| !attribute.path().is_ident(MARKER));
            }
        }
        Ok(code!(#block #registrations))
    })
}

fn register_all(options: TokenStream, block: &ItemImpl) -> syn::Result<TokenStream> {
    options::parse(options, "`#[ufunctions]`", &[], |_| Ok(()))?;
    if let Some((path, _)) = &block.trait_ {
        return refuse(path, "a trait's methods cannot be `#[ufunction]`s; call them from methods in a plain `impl`");
    }
    if !block.generics.params.is_empty() {
        return refuse(&block.generics, "a class is not generic, so neither is its `#[ufunctions]` block");
    }
    let marked = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(method) if method.attrs.iter().any(|attribute| attribute.path().is_ident(MARKER)) => Some(method),
        _ => None,
    });
    let functions: Vec<_> =
        marked.map(|method| Function::parse(&method.attrs, &method.sig)).collect::<Result<_, _>>()?;
    check_names(&functions)?;
    let library = library();
    Ok(functions.iter().map(|function| function.register(&block.self_ty, &library)).collect())
}

/// Two that each have a `cfg` may never be compiled together, so those are left to the check at run time.
fn check_names(functions: &[Function<'_>]) -> syn::Result<()> {
    let mut seen = std::collections::HashMap::new();
    for function in functions.iter().filter(|function| function.conditions.is_empty()) {
        for name in std::iter::once(&function.name).chain(&function.aliases) {
            if let Some(earlier) = seen.insert(fold(&name.value()), name.value()) {
                let message = format!(
                    "`{}` clashes with `{earlier}`, since look-up ignores case and underscores; \
                     give one another name with `#[ufunction(name = \"…\")]`",
                    name.value()
                );
                return refuse(name, message);
            }
        }
    }
    Ok(())
}

struct Function<'a> {
    signature: &'a Signature,
    conditions: Vec<&'a Attribute>,
    name: LitStr,
    aliases: Vec<LitStr>,
    meta: Meta,
    receiver: Receiver,
    parameters: Vec<Parameter<'a>>,
}

enum Receiver {
    Shared,
    Mutable,
    Handle,
}

struct Parameter<'a> {
    name: String,
    /// What the method takes, or what it borrows.
    ty: &'a Type,
    is_borrowed: bool,
}

impl<'a> Function<'a> {
    fn parse(attributes: &'a [Attribute], signature: &'a Signature) -> syn::Result<Self> {
        if let Some(keyword) = signature.asyncness {
            return refuse(keyword, "a `#[ufunction]` returns its result at once; remove `async`");
        }
        if let syn::Safety::Unsafe(keyword) = signature.safety {
            return refuse(keyword, "safe code can call a `#[ufunction]` by name, so it cannot be `unsafe`");
        }
        if !signature.generics.params.is_empty() {
            return refuse(&signature.generics, "a `#[ufunction]` cannot be generic; use plain types and no lifetimes");
        }
        let receiver = Receiver::parse(signature)?;
        let typed = signature.inputs.iter().skip(1).filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let mut function = Function {
            signature,
            conditions: attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect(),
            name: LitStr::new(&signature.ident.unraw().to_string(), signature.ident.span()),
            aliases: Vec::new(),
            meta: Meta::new(attributes),
            receiver,
            parameters: typed.enumerate().map(Parameter::parse).collect::<Result<_, _>>()?,
        };
        if let ReturnType::Type(_, result) = &signature.output {
            check_nameable(result)?;
        }
        options::parse(options::gather(attributes, MARKER)?, "`#[ufunction]`", &[NAME, ALIAS, meta::USAGE], |key| {
            match key.name().as_str() {
                "name" => function.name = key.identifier()?,
                "alias" => function.aliases.push(key.identifier()?),
                _ => function.meta.entries.extend(key.list()?),
            }
            Ok(())
        })?;
        Ok(function)
    }

    /// The description goes in an `impl` of a local trait, where `Self` means what it does in the method.
    fn register(&self, class: &Type, library: &TokenStream) -> TokenStream {
        let Function { conditions, name, aliases, .. } = self;
        let private = code!(#library::__private::call);
        let (meta, invoke) = (self.meta.expand(library), self.invoke(class, library));
        let parameters = self.parameters.iter().map(|parameter| {
            let (name, ty) = (&parameter.name, parameter.owned_type());
            code!(#library::reflect::Field::new(#name, <#ty as #private::Parameter>::TYPE, 0))
        });
        let result = self.result_type();
        code! {
            #(#conditions)*
            const _: () = {
                trait __Function {
                    const DECLARED: #private::Declared;
                }

                #[allow(deprecated)]
                impl __Function for #class {
                    const DECLARED: #private::Declared = #private::Declared {
                        name: #name,
                        aliases: &[#(#aliases),*],
                        class: <#class as #private::Receiver>::CLASS,
                        parameters: const { &[#(#parameters),*] },
                        result: <#result as #private::Outcome>::TYPE,
                        meta: #meta,
                        invoke: #invoke,
                    };
                }

                #library::__private::submit!(#private::Registration::new(<#class as __Function>::DECLARED));
            };
        }
    }

    fn result_type(&self) -> TokenStream {
        match &self.signature.output {
            ReturnType::Default => code!(()),
            ReturnType::Type(_, result) => result.to_token_stream(),
        }
    }

    /// A closure that takes the object and its arguments, and calls the method.
    fn invoke(&self, class: &Type, library: &TokenStream) -> TokenStream {
        let private = code!(#library::__private::call);
        let variables: Vec<Ident> =
            (0..self.parameters.len()).map(|index| format_ident!("value_{index}", span = Span::mixed_site())).collect();
        let types = self.parameters.iter().map(Parameter::owned_type);
        let passed = self.parameters.iter().zip(&variables).map(|(Parameter { ty, is_borrowed, .. }, variable)| {
            if *is_borrowed { code!(::std::borrow::Borrow::<#ty>::borrow(&#variable)) } else { code!(#variable) }
        });
        let (this, reach, receiver) = match self.receiver {
            Receiver::Shared => (code!(this), code!(shared), code!(&this)),
            Receiver::Mutable => (code!(mut this), code!(mutable), code!(&mut this)),
            Receiver::Handle => (code!(this), code!(handle), code!(this)),
        };
        let given = if variables.is_empty() { code!(_) } else { code!(mut given) };
        let (method, result) = (&self.signature.ident, self.result_type());
        code! {
            |object, #given| {
                #(let #variables = given.take::<#types>()?;)*
                let #this = <#class as #private::Receiver>::#reach(object)?;
                <#result as #private::Outcome>::finish(Self::#method(#receiver, #(#passed),*))
            }
        }
    }
}

impl Receiver {
    fn parse(signature: &Signature) -> syn::Result<Self> {
        const MESSAGE: &str = "a `#[ufunction]` first takes `&self`, `&mut self` or `this: Obj<Self>`";
        match signature.inputs.first() {
            Some(FnArg::Receiver(receiver)) => match receiver.kind {
                ReceiverKind::Reference(_, _, None) => Ok(Receiver::Shared),
                ReceiverKind::Reference(_, _, Some(_)) => Ok(Receiver::Mutable),
                _ => refuse(receiver, MESSAGE),
            },
            Some(FnArg::Typed(first)) if is_handle_to_self(&first.ty) => Ok(Receiver::Handle),
            Some(other) => refuse(other, MESSAGE),
            None => refuse(&signature.ident, MESSAGE),
        }
    }
}

fn is_handle_to_self(ty: &Type) -> bool {
    ty.to_token_stream().to_string().replace(' ', "").ends_with("Obj<Self>")
}

fn check_nameable(ty: &Type) -> syn::Result<()> {
    match ty {
        Type::ImplTrait(_) => refuse(ty, "a `#[ufunction]` lists its types, so write a concrete type here"),
        _ => Ok(()),
    }
}

impl<'a> Parameter<'a> {
    fn parse((position, typed): (usize, &'a PatType)) -> syn::Result<Self> {
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
            _ => position.to_string(),
        };
        let mut ty = &*typed.ty;
        // A type that comes from a `macro_rules!` argument is wrapped in an invisible group.
        while let Type::Group(group) = ty {
            ty = &group.elem;
        }
        let parameter = match ty {
            Type::Reference(reference) if reference.mutability.is_some() => {
                return refuse(ty, "a caller cannot see changes to an argument; take it by value and return it");
            }
            Type::Reference(reference) => Parameter { name, ty: &reference.elem, is_borrowed: true },
            _ => Parameter { name, ty, is_borrowed: false },
        };
        check_nameable(parameter.ty).map(|()| parameter)
    }

    fn owned_type(&self) -> TokenStream {
        let ty = self.ty;
        if self.is_borrowed { quote_spanned!(ty.span()=> <#ty as ::std::borrow::ToOwned>::Owned) } else { code!(#ty) }
    }
}
