//! The binary format: a header with checksums, then the tables, the object headers and the data.

use std::io::{Read, Write};

use super::limits::MAX_SIZE;
use super::past::Past;
use super::schema::{Member, Schema, Shape, StoredClass, Ty};
use super::wire::{Input, Output, damaged};
use super::{Document, FORMAT_VERSION, check_version, read_up_to};
use crate::error::{Result, error};
use crate::file::check_size;

/// The high bit, line ends and end-of-file mark show when a file has been handled as text.
pub(super) const MAGIC: [u8; 8] = *b"\x89UOB\r\n\x1A\n";
/// The magic number, the version, a length and a checksum for each section, and the checksum of all that.
pub(super) const HEADER_SIZE: usize = 40;
const SECTIONS: [&str; 3] = ["tables", "object headers", "properties"];

const STRUCT: u8 = 0;
const ENUM: u8 = 1;
const FLAGS: u8 = 2;

/// Whether a file that starts like this is meant to be binary, however it has been treated since.
pub(super) fn is_binary(start: &[u8]) -> bool {
    (!start.is_empty() && MAGIC.starts_with(start)) || start.windows(3).take(4).any(|letters| letters == b"UOB")
}

pub(super) fn write(document: &Document, writer: &mut dyn Write) -> Result<()> {
    let sections = [&write_tables(document), &document.table, &document.data];
    check_size(sections.iter().map(|section| section.len() as u64).sum::<u64>() + HEADER_SIZE as u64, MAX_SIZE)?;
    let mut header = MAGIC.to_vec();
    header.extend(document.version.to_le_bytes());
    for section in sections {
        header.extend((section.len() as u32).to_le_bytes());
        header.extend(crc32fast::hash(section).to_le_bytes());
    }
    header.extend(crc32fast::hash(&header).to_le_bytes());
    Ok([&header].into_iter().chain(sections).try_for_each(|bytes| writer.write_all(bytes))?)
}

/// Whether a file that starts like this has all but its values in its first two sections.
pub(super) fn has_outline(start: &[u8]) -> bool {
    start.strip_prefix(&MAGIC).is_some_and(|rest| !rest.starts_with(&1_u32.to_le_bytes()))
}

pub(super) fn read(reader: &mut dyn Read, with_data: bool) -> Result<Document> {
    let header = read_up_to(reader, HEADER_SIZE)?;
    let cut_short = |place: &str| error!(Corrupt, "the package is cut short: it ends in its {place}");
    if !header.iter().zip(MAGIC).all(|(&found, expected)| found == expected) {
        return Err(damaged("its first bytes are wrong, as after a copy that converts line ends or encodings"));
    }
    let words: Vec<u32> = header.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let &[_, _, version, ref sections @ .., checksum] = &words[..] else { return Err(cut_short("header")) };
    if header.len() < HEADER_SIZE {
        return Err(cut_short("header"));
    }
    let is_whole = crc32fast::hash(&header[..HEADER_SIZE - 4]) == checksum;
    if !is_whole && version <= FORMAT_VERSION {
        return Err(damaged("its header does not match its checksum"));
    }
    check_version(version)
        .map_err(|newer| if is_whole { newer } else { newer.context("the header is damaged, or") })?;
    let sections = sections.as_chunks().0;
    check_size(sections.iter().map(|&[length, _]| u64::from(length)).sum::<u64>() + HEADER_SIZE as u64, MAX_SIZE)?;

    let mut section = |index: usize| {
        let [length, checksum] = sections[index];
        match read_up_to(reader, length as usize)? {
            bytes if bytes.len() < length as usize => Err(cut_short(SECTIONS[index])),
            bytes if crc32fast::hash(&bytes) == checksum => Ok(bytes),
            _ => Err(damaged(&format!("its {} do not match their checksum", SECTIONS[index]))),
        }
    };
    let (tables, table, data) = (section(0)?, section(1)?, if with_data { section(2)? } else { Vec::new() });
    if with_data && !read_up_to(reader, 1)?.is_empty() {
        return Err(damaged("more bytes follow its end"));
    }
    Ok(Document { table, data, ..read_tables(&mut Input(&tables), version)? })
}

fn put_list<T>(out: &mut Vec<u8>, items: &[T], mut put: impl FnMut(&mut Vec<u8>, &T)) {
    out.put_count(items.len());
    items.iter().for_each(|item| put(out, item));
}

fn put_members(out: &mut Vec<u8>, schema: &Schema, record: Ty) {
    put_list(out, schema.members(record), |out, member| {
        out.put_text(&member.name);
        out.put_text(schema.spelling(member.ty));
    });
}

fn write_tables(document: &Document) -> Vec<u8> {
    let schema = &document.schema;
    let named = schema.named();
    let mut out = Vec::new();
    out.put_text(&document.package);
    put_list(&mut out, &named, |out, &ty| out.put_text(schema.spelling(ty)));
    for ty in named {
        match &schema[ty] {
            Shape::Enum(variants) => {
                out.push(ENUM);
                put_list(&mut out, variants, |out, variant| {
                    out.put_text(&variant.name);
                    put_members(out, schema, variant.ty);
                });
            }
            Shape::Flags(flags) => {
                out.push(FLAGS);
                put_list(&mut out, flags, |out, (name, bits)| {
                    out.put_text(name);
                    out.put_wide(*bits);
                });
            }
            _ => {
                out.push(STRUCT);
                put_members(&mut out, schema, ty);
            }
        }
    }
    put_list(&mut out, &document.classes, |out, class| {
        out.put_text(&class.key);
        out.push(class.version.is_some().into());
        class.version.into_iter().for_each(|version| out.put_number(version.into()));
        put_list(out, &class.bases, |out, (path, version)| {
            out.put_text(path);
            out.put_number((*version).into());
        });
        put_members(out, schema, class.properties);
    });
    for texts in [&document.strings, &document.imports] {
        put_list(&mut out, texts, |out, text| out.put_text(text));
    }
    out.put_count(document.count);
    if document.version > 1 {
        let Past { generation, next_generation, next_numbers, moved } = &document.past;
        put_list(&mut out, &document.softs, |out, text| out.put_text(text));
        [generation, next_generation].into_iter().for_each(|&number| out.put_number(number.into()));
        put_list(&mut out, &Vec::from_iter(next_numbers), |out, &(stem, &next)| {
            out.put_text(stem);
            out.put_number(next.into());
        });
        put_list(&mut out, &Vec::from_iter(moved), |out, (from, to)| [from, to].iter().for_each(|it| out.put_text(it)));
    }
    out
}

fn read_string(input: &mut Input<'_>) -> Result<String> {
    input.text().map(str::to_owned)
}

fn read_members(input: &mut Input<'_>, schema: &mut Schema) -> Result<Vec<Member>> {
    input.list(|input| Ok(Member { name: read_string(input)?, ty: schema.parse(input.text()?)? }))
}

fn read_record(input: &mut Input<'_>, schema: &mut Schema) -> Result<Ty> {
    read_members(input, schema).and_then(|members| schema.record(members))
}

fn read_past(input: &mut Input<'_>) -> Result<Past> {
    Ok(Past {
        generation: input.number()?,
        next_generation: input.number()?,
        next_numbers: input.list(|input| Ok((read_string(input)?, input.number()?)))?.into_iter().collect(),
        moved: input.list(|input| Ok((read_string(input)?, read_string(input)?)))?.into_iter().collect(),
    })
}

fn read_tables(input: &mut Input<'_>, version: u32) -> Result<Document> {
    let package = read_string(input)?;
    let mut schema = Schema::default();
    for ty in input.list(|input| schema.declare(input.text()?))? {
        let shape = match input.byte()? {
            STRUCT => Shape::Record(read_members(input, &mut schema)?),
            ENUM => Shape::Enum(
                input.list(|input| Ok(Member { name: read_string(input)?, ty: read_record(input, &mut schema)? }))?,
            ),
            FLAGS => Shape::Flags(input.list(|input| Ok((read_string(input)?, input.wide()?)))?),
            _ => return Err(damaged("a type is of no known kind")),
        };
        schema.define(ty, shape)?;
    }
    let classes = input.list(|input| {
        Ok(StoredClass {
            key: read_string(input)?,
            version: input.flag()?.then(|| input.number()).transpose()?,
            bases: input.list(|input| Ok((read_string(input)?, input.number()?)))?,
            properties: read_record(input, &mut schema)?,
        })
    })?;
    let (strings, imports, count) = (input.list(read_string)?, input.list(read_string)?, input.number()? as usize);
    let (softs, past) = if version > 1 { (input.list(read_string)?, read_past(input)?) } else { Default::default() };
    input.expect_end()?;
    Ok(Document { version, past, softs, package, schema, classes, strings, imports, count, ..Document::blank() })
}
