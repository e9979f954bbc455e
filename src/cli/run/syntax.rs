//! The syntax of one `ARG`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::number::{Type, is_number, parse_integer};

/// NumPy's limit.
const MAX_DIMENSIONS: usize = 64;

#[derive(Debug, PartialEq)]
pub struct Argument<'a> {
    pub name: Option<&'a str>,
    pub form: Form<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Form<'a> {
    /// A number whose type is the parameter's.
    Untyped(&'a str),
    /// The bytes of one number, or of several in a row.
    Typed(&'static Type, Vec<u8>),
    /// A file's contents by value.
    Contents(&'a Path),
    Struct(Vec<Argument<'a>>),
    Buffer(Source<'a>),
}

#[derive(Debug, PartialEq)]
pub enum Source<'a> {
    /// .npy, or else raw bytes.
    File(&'a Path),
    Raw(&'static Type, &'a Path),
    List(&'static Type, Vec<u8>),
    Generated(&'static Type, Vec<u64>, Pattern<'a>),
}

#[derive(Debug, PartialEq)]
pub enum Pattern<'a> {
    Zeros,
    Fill(&'a str),
    Range { start: Option<&'a str>, step: Option<&'a str> },
    Random { seed: Option<&'a str>, low: Option<&'a str>, high: Option<&'a str> },
}

pub fn parse(text: &str) -> Result<Argument<'_>> {
    let (name, text) = split_name(text.trim_start());
    let form = match text.split_once(':') {
        Some(("struct", fields)) => Form::Struct(split_fields(fields).into_iter().map(field).collect::<Result<_>>()?),
        _ => form(text)?,
    };
    Ok(Argument { name, form })
}

fn split_name(text: &str) -> (Option<&str>, &str) {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    text.split_once('=').filter(|(name, _)| is_name(name)).map_or((None, text), |(name, rest)| (Some(name), rest))
}

/// Splits at the commas that no plain number follows, so that `f32:1,2` stays one field.
fn split_fields(text: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut start = 0;
    for (comma, _) in text.match_indices(',') {
        if !is_number(text[comma + 1..].split(',').next().unwrap_or_default().trim()) {
            fields.push(&text[start..comma]);
            start = comma + 1;
        }
    }
    fields.push(&text[start..]);
    fields
}

fn field(text: &str) -> Result<Argument<'_>> {
    let (name, text) = split_name(text.trim());
    ensure!(!text.starts_with("struct:"), "structs do not nest; list the inner one's fields in its place");
    ensure!(!text.split(',').all(is_number), "a field of a struct needs a type, as in i32:{text}");
    Ok(Argument { name, form: form(text)? })
}

fn form(text: &str) -> Result<Form<'_>> {
    if is_number(text) {
        return Ok(Form::Untyped(text));
    }
    let (word, rest) = text.split_once(':').unwrap_or(("", text));
    let typed = |example: &str| {
        let (ty, rest) = rest.split_once(':').with_context(|| format!("expected the form {word}:{example}"))?;
        anyhow::Ok((Type::named(ty)?, rest))
    };
    Ok(match word {
        "value" => Form::Contents(Path::new(rest)),
        "raw" => typed("f32:FILE").map(|(ty, file)| Form::Buffer(Source::Raw(ty, Path::new(file))))?,
        "list" => typed("i32:3,1,4").and_then(|(ty, list)| Ok(Form::Buffer(Source::List(ty, values(ty, list)?))))?,
        "zeros" | "fill" | "range" | "random" => {
            let (ty, rest) = typed(if word == "fill" { "f32:1024:0.5" } else { "f32:1024" })?;
            let parts: Vec<&str> = rest.split(':').collect();
            Form::Buffer(Source::Generated(ty, shape(parts[0])?, pattern(word, &parts[1..])?))
        }
        _ => match Type::named(word) {
            Ok(ty) => Form::Typed(ty, values(ty, rest)?),
            Err(_) if Path::new(text).exists() => Form::Buffer(Source::File(Path::new(text))),
            Err(_) => bail!("it is not a number, an existing file, or one of the forms that --help lists"),
        },
    })
}

fn values(ty: &Type, list: &str) -> Result<Vec<u8>> {
    Ok(list.split(',').map(|value| ty.parse(value.trim())).collect::<Result<Vec<_>>>()?.concat())
}

fn shape(text: &str) -> Result<Vec<u64>> {
    let size = |part| parse_integer(part).and_then(|size| u64::try_from(size).ok());
    let shape: Option<Vec<u64>> = text.split('x').map(size).collect();
    let shape = shape.filter(|shape| shape.len() <= MAX_DIMENSIONS && !text.starts_with("0x"));
    shape.with_context(|| format!("{text:?} is not a shape such as 1024 or 32x32"))
}

fn pattern<'a>(word: &str, parts: &[&'a str]) -> Result<Pattern<'a>> {
    Ok(match (word, parts) {
        ("zeros", []) => Pattern::Zeros,
        ("fill", [value]) => Pattern::Fill(value),
        ("range", _) => settings(["start", "step"], parts).map(|[start, step]| Pattern::Range { start, step })?,
        ("random", _) => {
            settings(["seed", "low", "high"], parts).map(|[seed, low, high]| Pattern::Random { seed, low, high })?
        }
        ("zeros", _) => bail!("nothing follows the shape of `zeros`"),
        _ => bail!("expected one value after the shape, as in fill:f32:1024:0.5"),
    })
}

fn settings<'a, const N: usize>(keys: [&str; N], parts: &[&'a str]) -> Result<[Option<&'a str>; N]> {
    let mut values = [None; N];
    for part in parts {
        let setting = part.split_once('=').and_then(|(key, value)| Some((keys.iter().position(|&k| k == key)?, value)));
        let (index, value) = setting.with_context(|| format!("{part:?} is none of {}=N", keys.join("=N, ")))?;
        ensure!(values[index].replace(value).is_none(), "{} is given twice", keys[index]);
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg64Mcg;
    use rand_pcg::rand_core::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_plain_number_continues_the_field_before_it() {
        assert_eq!(
            split_fields("f32:1,-2.5,u8:3,v=list:i32:4,5,x.npy"),
            ["f32:1,-2.5", "u8:3", "v=list:i32:4,5", "x.npy"]
        );
    }

    #[test]
    fn no_mixture_of_the_syntax_s_words_panics() {
        let words = "struct: zeros: fill: range: random: list: raw: value: f16: c64: u8: i64: : , = x seed= é - 0x \
                     1 0 1e999 nan 170141183460469231731687303715884105727";
        let words: Vec<&str> = words.split(' ').collect();
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let mut pick = |below: usize| random.next_u32() as usize % below;
        let texts = (0..50_000).map(|_| (0..=pick(7)).map(|_| words[pick(words.len())]).collect::<String>());
        let accepted = texts.filter(|text| parse(text).is_ok()).count();
        assert!((1000..49_000).contains(&accepted), "the texts should be a mix, but {accepted} were accepted");
    }
}
