//! An estimate of the memory that a value holds. It counts lengths, not capacities.

use super::{Kind, Scalar, Value};

pub(crate) fn bytes_of(value: &dyn Value) -> usize {
    let mut bytes = size_of_val(value);
    let (mut next, mut pending) = (Some(value), Vec::new());
    while let Some(value) = next {
        match value.kind() {
            _ if value.ty().is_plain() => {}
            Kind::Text | Kind::Path | Kind::Soft(_) => {
                bytes += match value.scalar() {
                    Ok(Scalar::Text(text) | Scalar::Soft(text)) => text.len(),
                    Ok(Scalar::Path(path)) => path.as_os_str().len(),
                    _ => 0,
                }
            }
            Kind::List(item) => {
                bytes += value.len() * item.size();
                pending.extend(value.children().take_while(|_| !item.is_plain()));
            }
            Kind::Set(_) | Kind::Map(..) => {
                for (key, entry) in value.entries() {
                    bytes += size_of_val(key) + size_of_val(entry);
                    pending.extend([key, entry]);
                }
            }
            _ => pending.extend(value.children()),
        }
        next = pending.pop();
    }
    bytes
}
