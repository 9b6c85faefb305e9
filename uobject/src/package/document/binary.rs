//! The binary format: a header with checksums, then the tables, the object headers and the data.

use std::io::{Read, Write};

use super::limits::MAX_SIZE;
use super::outline::{Outline, TopObject};
use super::past::Past;
use super::schema::{Member, Schema, Shape, StoredClass, Ty, without_suffix};
use super::table::Header;
use super::wire::{Input, Output, damaged};
use super::{Document, FORMAT_VERSION, check_version, read_up_to};
use crate::error::{Error, Result, error};
use crate::file::check_size;
use crate::name::check_object_name;

/// The high bit, line ends and end-of-file mark show when a file has been handled as text.
pub(super) const MAGIC: [u8; 8] = *b"\x89UOB\r\n\x1A\n";
/// The magic number, the version, a length and a checksum for each section, and the checksum of all that.
const HEADER_SIZE: usize = 40;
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

/// The version, and the length and checksum of each section.
fn read_header(header: &[u8]) -> Result<(u32, [[u32; 2]; 3])> {
    if !header.iter().zip(MAGIC).all(|(&found, expected)| found == expected) {
        return Err(damaged("its first bytes are wrong, as after a copy that converts line ends or encodings"));
    }
    let Some(words) = header.as_chunks::<4>().0.first_chunk() else { return Err(cut_short("header")) };
    let [_, _, version, sections @ .., checksum]: [u32; HEADER_SIZE / 4] = words.map(u32::from_le_bytes);
    let is_whole = crc32fast::hash(&header[..HEADER_SIZE - 4]) == checksum;
    if !is_whole && version <= FORMAT_VERSION {
        return Err(damaged("its header does not match its checksum"));
    }
    check_version(version)
        .map_err(|newer| if is_whole { newer } else { newer.context("the header is damaged, or") })?;
    let sections = [0, 2, 4].map(|at| [sections[at], sections[at + 1]]);
    check_size(total_size(&sections), MAX_SIZE).map(|()| (version, sections))
}

fn total_size(sections: &[[u32; 2]]) -> u64 {
    sections.iter().map(|&[length, _]| u64::from(length)).sum::<u64>() + HEADER_SIZE as u64
}

fn cut_short(place: &str) -> Error {
    error!(Corrupt, "the package is cut short: it ends in its {place}")
}

pub(super) fn read(reader: &mut dyn Read) -> Result<Document> {
    let (version, sections) = read_header(&read_up_to(reader, HEADER_SIZE)?)?;
    let mut section = |index: usize| {
        let [length, checksum] = sections[index];
        match read_up_to(reader, length as usize)? {
            bytes if bytes.len() < length as usize => Err(cut_short(SECTIONS[index])),
            bytes if crc32fast::hash(&bytes) == checksum => Ok(bytes),
            _ => Err(damaged(&format!("its {} do not match their checksum", SECTIONS[index]))),
        }
    };
    let (tables, table, data) = (section(0)?, section(1)?, section(2)?);
    if !read_up_to(reader, 1)?.is_empty() {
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
        if document.version > 1 {
            put_list(out, &class.nonempty_defaults, |out, path| out.put_text(path));
        }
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
            nonempty_defaults: if version > 1 { input.list(read_string)? } else { Vec::new() },
        })
    })?;
    let (strings, imports, count) = (input.list(read_string)?, input.list(read_string)?, input.number()? as usize);
    let (softs, past) = if version > 1 { (input.list(read_string)?, read_past(input)?) } else { Default::default() };
    input.expect_end()?;
    Ok(Document { version, past, softs, package, schema, classes, strings, imports, count, ..Document::blank() })
}

/// How much of a file of `size` bytes that starts like this has its outline. Nothing if only reading all of it can tell.
pub(super) fn outline_size(start: &[u8], size: usize) -> Option<usize> {
    let (version, sections) = read_header(start).ok()?;
    (version > 1 && total_size(&sections) == size as u64).then(|| total_size(&sections[..2]) as usize)
}

fn skip_list<'a, T>(input: &mut Input<'a>, mut item: impl FnMut(&mut Input<'a>) -> Result<T>) -> Result<()> {
    (0..input.count()?).try_for_each(|_| item(input).map(drop))
}

fn skip_members(input: &mut Input<'_>) -> Result<()> {
    skip_list(input, |input| match (input.bytes()?, input.bytes()?) {
        (_, b"any") => Err(damaged("the tables do not list the references in a value without a type")),
        _ => Ok(()),
    })
}

/// Reads the first [`outline_size`] bytes of a file, and steps over its types. After an error, only a full read can tell.
pub(super) fn skim(start: &[u8]) -> Result<Outline<'_>> {
    let (version, [[length, of_tables], [_, of_table], _]) = read_header(start)?;
    let (tables, table) = start[HEADER_SIZE..].split_at(length as usize);
    if [tables, table].map(crc32fast::hash) != [of_tables, of_table] {
        return Err(damaged("a section does not match its checksum"));
    }
    let (input, table) = (&mut Input(tables), &mut Input(table));
    let (package, types) = (input.text()?, input.count()?);
    (0..types).try_for_each(|_| input.bytes().map(drop))?;
    (0..types).try_for_each(|_| match input.byte()? {
        STRUCT => skip_members(input),
        ENUM => skip_list(input, |input| input.bytes().and_then(|_| skip_members(input))),
        _ => skip_list(input, |input| input.bytes().and_then(|_| input.wide())),
    })?;
    let classes = input.list(|input| {
        let path = without_suffix(input.text()?);
        input.flag()?.then(|| input.number()).transpose()?;
        skip_list(input, |input| input.bytes().and_then(|_| input.number()))?;
        skip_members(input).and_then(|()| skip_list(input, Input::bytes)).map(|()| path)
    })?;
    let (strings, imports, count) = (input.list(Input::text)?, input.list(Input::text)?, input.number()? as usize);
    let (softs, past) = (input.list(Input::text)?, read_past(input)?);
    let objects = Vec::with_capacity(count.min(table.0.len()));
    let mut outline = Outline { package, past, objects, imports, softs, ..Outline::default() };
    let (mut header, mut checked_stem) = (Header::default(), None);
    for _ in 0..count {
        header = Header::read(header, version, table)?;
        outline.has_generations |= header.generation > 0;
        if header.depth == 0 {
            let found = strings.get(header.stem as usize).zip(classes.get(header.class as usize));
            let (&stem, &class) = found.ok_or_else(|| damaged("a name or a class is not in its table"))?;
            if checked_stem.replace(header.stem) != Some(header.stem) {
                check_object_name(stem)?;
            }
            outline.objects.push(TopObject { stem, suffix: header.suffix, class, flags: header.flags });
        }
    }
    input.expect_end().and_then(|()| table.expect_end()).map(|()| outline)
}
