//! Turns the `ARG`s into buffers and parameter values.

use anyhow::{Context, Result, bail, ensure};
use ptxlab::{Arg, Device, Kernel, Launch, Param, ParamKind, Value, limits};

use super::array::{Array, Element};
use super::number::{Kind, Type, parse_integer};
use super::syntax::{self, Argument, Form, Source};
use super::{files, generate};

pub struct Arguments {
    /// All buffers, those inside structs too.
    pub arrays: Vec<NamedArray>,
    values: Vec<Passed>,
}

pub struct NamedArray {
    /// Its name, or else its place in words.
    pub title: String,
    /// `3` for the third argument, `3.2` for the second field of that.
    place: String,
    pub array: Array,
}

/// An owned [`Value`].
enum Passed {
    Integer(Vec<u8>),
    Float(Vec<u8>),
    Pointer(u64),
    /// With the alignment that they need inside a struct.
    Bytes(Vec<u8>, usize),
}

impl Arg for Passed {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Integer(bytes) => Value::Integer(bytes),
            Self::Float(bytes) => Value::Float(bytes),
            Self::Pointer(address) => Value::Pointer(*address),
            Self::Bytes(bytes, _) => Value::Bytes(bytes),
        }
    }
}

impl Arguments {
    /// There is one text for each parameter.
    pub fn build(kernel: &Kernel, texts: &[String]) -> Result<Self> {
        let about = |index: usize| move || format!("argument {} ({:?})", index + 1, texts[index].trim_start());
        // All are parsed first, so that a typo is found before a large file is read.
        let parsed = texts.iter().enumerate().map(|(index, text)| syntax::parse(text).with_context(about(index)));
        let mut arguments = Self { arrays: Vec::new(), values: Vec::new() };
        for (index, argument) in parsed.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            let value = check_name(kernel, index, argument.name).and_then(|()| {
                arguments.pass(kernel.module().device(), &kernel.params()[index], (index + 1).to_string(), argument)
            });
            arguments.values.push(value.with_context(about(index))?);
        }
        Ok(arguments)
    }

    /// The buffer with this name or place.
    pub fn find(&self, name: &str) -> Result<&NamedArray> {
        self.arrays.iter().find(|named| named.title == name || named.place == name).with_context(|| {
            let known =
                |named: &NamedArray| if named.title.contains(' ') { named.place.clone() } else { named.title.clone() };
            let known: Vec<String> = self.arrays.iter().map(known).collect();
            format!("no buffer is called {name:?}; the buffers are [{}]", known.join(", "))
        })
    }

    pub fn values(&self) -> Vec<&dyn Arg> {
        self.values.iter().map(|value| value as _).collect()
    }

    pub fn run(&self, kernel: &Kernel, launch: Launch) -> Result<()> {
        Ok(kernel.module().device().run(kernel, launch, &self.values())?)
    }

    fn pass(&mut self, device: &Device, param: &Param, place: String, argument: Argument<'_>) -> Result<Passed> {
        Ok(match argument.form {
            Form::Untyped(text) => untyped(text, param)?,
            Form::Typed(ty, bytes) if bytes.len() == ty.size && ty.bounds().is_some() => Passed::Integer(bytes),
            // Compilers declare 16-bit floats as integers, so those stay plain bytes.
            Form::Typed(ty, bytes) if bytes.len() == ty.size && ty.size >= 4 => Passed::Float(bytes),
            Form::Typed(ty, bytes) => Passed::Bytes(bytes, ty.size),
            Form::Contents(path) => {
                let array = files::read(device, path)?;
                let (size, most) = (array.buffer.len(), limits::PARAM_BYTES as usize);
                ensure!(size <= most, "it has {size} bytes, and all parameters together can have {most}");
                let align = if let Element::Number(ty) = array.element { ty.size } else { 1 };
                Passed::Bytes(array.buffer.to_vec()?, align)
            }
            Form::Struct(fields) => {
                let pass = |(index, field)| self.pass(device, param, format!("{place}.{}", index + 1), field);
                lay_out(&fields.into_iter().enumerate().map(pass).collect::<Result<Vec<_>>>()?)
            }
            Form::Buffer(source) => {
                let title = argument.name.map_or_else(|| format!("argument {place}"), str::to_owned);
                ensure!(self.find(&title).is_err(), "another buffer is called {title} too");
                let array = create(device, source, self.arrays.len() as u64)?;
                let address = array.buffer.address();
                self.arrays.push(NamedArray { title, place, array });
                Passed::Pointer(address)
            }
        })
    }
}

/// A name does not choose the parameter, so one that seems to choose another is a mistake.
fn check_name(kernel: &Kernel, index: usize, name: Option<&str>) -> Result<()> {
    match kernel.params().iter().position(|param| Some(&*param.name) == name) {
        Some(other) if other != index => bail!("that is the name of parameter {}; arguments go in order", other + 1),
        _ => Ok(()),
    }
}

fn create(device: &Device, source: Source<'_>, default_seed: u64) -> Result<Array> {
    match source {
        Source::File(path) => files::read(device, path),
        Source::Raw(ty, path) => files::read_raw(device, ty, path),
        Source::List(ty, bytes) => {
            let shape = vec![(bytes.len() / ty.size) as u64];
            Ok(Array { element: Element::Number(ty), shape, buffer: device.upload(&bytes)? })
        }
        Source::Generated(ty, shape, pattern) => {
            let array = Array::zeros(device, Element::Number(ty), shape)?;
            generate::generate(&array, ty, &pattern, default_seed).map(|()| array)
        }
    }
}

/// Where PTX does not say whether a parameter is an integer or a float, the way the number is written does, as in C.
fn untyped(text: &str, param: &Param) -> Result<Passed> {
    let integer = parse_integer(text);
    let kind = match (param.kind, integer) {
        (ParamKind::Struct, _) => bail!("the parameter is {param}; give a type, as in f16:1.5 or struct:i32:1,f32:2"),
        (ParamKind::Float, _) => Kind::Float,
        (ParamKind::Bits, None) if param.size >= 4 => Kind::Float,
        (ParamKind::Bits, None) => bail!("the parameter is {param}; give a type, as in f16:{text} or bf16:{text}"),
        // Compilers declare signed integers as unsigned.
        (_, Some(..0)) => Kind::Signed,
        _ => Kind::Unsigned,
    };
    let ty = Type::of(kind, param.size).with_context(|| format!("the parameter is {param}; give it as a struct"))?;
    Ok(Passed::Bytes(ty.parse(text).with_context(|| format!("for {param}"))?, ty.size))
}

/// Pads as C does: each field to its own alignment, and the whole to the largest.
fn lay_out(fields: &[Passed]) -> Passed {
    let (mut bytes, mut largest) = (Vec::new(), 1);
    for field in fields {
        let (field, align) = match field {
            Passed::Integer(bytes) | Passed::Float(bytes) => (&bytes[..], bytes.len()),
            Passed::Pointer(address) => (&address.to_le_bytes()[..], 8),
            Passed::Bytes(bytes, align) => (&bytes[..], *align),
        };
        bytes.resize(bytes.len().next_multiple_of(align), 0);
        bytes.extend(field);
        largest = largest.max(align);
    }
    bytes.resize(bytes.len().next_multiple_of(largest), 0);
    Passed::Bytes(bytes, largest)
}
