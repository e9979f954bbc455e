//! Arrays as text: a comment line with the name, type and shape, then one line for each row of the last axis.

use std::io::Write;

use anyhow::Result;

use super::array::{Array, Element};

/// A longer array is shortened, and when printed in full not aligned.
const SHORT: usize = 1024;
/// The rows and columns that a shortened array keeps at each end.
const EDGE: usize = 4;

pub fn in_full(out: &mut impl Write, title: &str, array: &Array) -> Result<()> {
    if array.len() <= SHORT {
        return shortened(out, title, array);
    }
    heading(out, title, array)?;
    let mut column = 0;
    array.read_chunks(|chunk| {
        for element in chunk.chunks_exact(array.element.size()) {
            column = (column + 1) % columns(array);
            write!(out, "{}{}", format(array, element), if column == 0 { '\n' } else { ' ' })?;
        }
        Ok(())
    })
}

pub fn shortened(out: &mut impl Write, title: &str, array: &Array) -> Result<()> {
    heading(out, title, array)?;
    let columns = columns(array);
    // `None` stands for what is left out.
    let shown = |count: usize| -> Vec<Option<usize>> {
        if array.len() <= SHORT || count <= 2 * EDGE {
            return (0..count).map(Some).collect();
        }
        (0..EDGE).map(Some).chain([None]).chain((count - EDGE..count).map(Some)).collect()
    };
    let cell = |row: Option<usize>, column: Option<usize>| match row.zip(column) {
        Some((row, column)) => Ok(format(array, &array.read(row * columns + column..row * columns + column + 1)?)),
        None => anyhow::Ok("...".to_owned()),
    };
    let line = |row| shown(columns).into_iter().map(|column| cell(row, column)).collect::<Result<Vec<_>>>();
    let lines = shown(array.len() / columns).into_iter().map(line).collect::<Result<Vec<_>>>()?;
    let width = if lines.len() > 1 { lines.iter().flatten().map(String::len).max().unwrap_or(0) } else { 0 };
    for line in lines {
        writeln!(out, "{}", line.iter().map(|cell| format!("{cell:>width$}")).collect::<Vec<_>>().join(" "))?;
    }
    Ok(())
}

fn columns(array: &Array) -> usize {
    array.shape.last().map_or(1, |&size| size.max(1) as usize)
}

fn heading(out: &mut impl Write, title: &str, array: &Array) -> Result<()> {
    let shape = array.shape.iter().map(u64::to_string).collect::<Vec<_>>().join("x");
    match &array.element {
        Element::Number(ty) => writeln!(out, "# {title}: {ty}[{shape}]")?,
        Element::Opaque(_, size) => writeln!(out, "# {title}: bytes{size}[{shape}]")?,
    }
    Ok(())
}

fn format(array: &Array, element: &[u8]) -> String {
    match &array.element {
        Element::Number(ty) => ty.format(element),
        Element::Opaque(..) => element.iter().map(|byte| format!("{byte:02x}")).collect(),
    }
}
