//! Declarations of variables and parameters.

use super::{Parser, Result, quote};
use crate::limits::{MAX_DECLARED_BYTES, MAX_NESTING, MAX_REGISTER_RANGE};
use crate::{Linkage, Name, Space, Span, Type, Variable};

/// The widest vector variable.
const MAX_VECTOR_BITS: u32 = 128;

fn space_from_name(name: &str) -> Option<Space> {
    Some(match name {
        "reg" => Space::Reg,
        "global" => Space::Global,
        "const" => Space::Const,
        "shared" => Space::Shared,
        "local" => Space::Local,
        "param" => Space::Param,
        "tex" => Space::Tex,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn linkage(&mut self) -> Linkage {
        let linkage = match self.dotted() {
            Some("visible") => Linkage::Visible,
            Some("extern") => Linkage::Extern,
            Some("weak") => Linkage::Weak,
            Some("common") => Linkage::Common,
            _ => return Linkage::Internal,
        };
        self.advance();
        linkage
    }

    pub(super) fn at_variables(&self) -> bool {
        self.dotted().is_some_and(|word| matches!(word, "align" | "attribute") || space_from_name(word).is_some())
    }

    /// A declaration of any number of names, with its semicolon.
    pub(super) fn variables(&mut self, linkage: Linkage) -> Result<Vec<Variable>> {
        let common = Variable { linkage, ..self.qualifiers()? };
        let mut variables = Vec::new();
        self.list_until(b';', |parser| parser.declarator(&common, &mut variables))?;
        Ok(variables)
    }

    /// A parameter or result. That of a `.callprototype` may be called `_`.
    pub(super) fn parameter(&mut self) -> Result<Variable> {
        let start = self.token.span;
        let common = self.qualifiers()?;
        if !matches!(common.space, Space::Param | Space::Reg) {
            return Err(self.invalid(self.span_from(start), "a parameter must be in `.param` or `.reg` space"));
        }
        self.pointer_attribute()?;
        let name = if self.at(b'_') { Name { text: "_", span: self.advance() } } else { self.name("a name")? };
        let mut parameter = Variable { name: name.text.to_owned(), span: name.span, ..common };
        parameter.elements = element_count(&self.dimensions()?);
        self.count_bytes(&parameter)?;
        Ok(parameter)
    }

    /// `.attribute(...)`, if it is next. Returns whether it has `.managed`.
    pub(super) fn attributes(&mut self) -> Result<bool> {
        let mut managed = false;
        if self.eat_word(".attribute") {
            self.expect(b'(')?;
            self.list_until(b')', |parser| {
                if parser.eat_word(".managed") {
                    managed = true;
                } else if parser.eat_word(".unified") {
                    parser.expect(b'(')?;
                    parser.list_until(b')', Self::integer)?;
                } else {
                    return Err(parser.expected("`.managed` or `.unified`"));
                }
                Ok(())
            })?;
        }
        Ok(managed)
    }

    /// What stands before the names, as a variable that has no name yet. The type comes last.
    fn qualifiers(&mut self) -> Result<Variable> {
        let start = self.token.span;
        let (mut space, mut align, mut managed) = (None, 1, false);
        while let Some(word) = self.dotted() {
            match (word, space_from_name(word)) {
                ("align", _) => align = align.max(self.alignment()?),
                ("attribute", _) => managed |= self.attributes()?,
                (_, Some(named)) if space.is_none() => {
                    space = Some(named);
                    self.advance();
                }
                _ => break,
            }
        }
        let space = space.ok_or_else(|| self.expected("a state space such as `.param`"))?;
        let components = [(".v2", 2), (".v4", 4)].into_iter().find(|(word, _)| self.eat_word(word)).map_or(1, |v| v.1);
        let ty = self.dotted().and_then(Type::from_name).ok_or_else(|| self.expected("a type such as `.b32`"))?;
        self.advance();
        if ty == Type::Pred && (space != Space::Reg || components > 1) {
            return Err(self.invalid(self.span_from(start), "only a scalar register can be a `.pred`"));
        }
        if ty.bits() * components > MAX_VECTOR_BITS {
            let message = format!("a vector variable cannot be wider than {MAX_VECTOR_BITS} bits");
            return Err(self.invalid(self.span_from(start), message));
        }
        Ok(Variable {
            name: String::new(),
            span: Span::default(),
            linkage: Linkage::Internal,
            space,
            ty,
            components,
            align: align.max(ty.bits().div_ceil(8) * components),
            elements: None,
            range: None,
            managed,
            init: Vec::new(),
            members: Vec::new(),
        })
    }

    fn alignment(&mut self) -> Result<u32> {
        let start = self.advance();
        let bytes = self.integer_u32()?;
        if !bytes.is_power_of_two() {
            return Err(self.invalid(self.span_from(start), "an alignment must be a power of two"));
        }
        Ok(bytes)
    }

    /// `.ptr .global .align 16`, a hint about the memory that a parameter points to and not about the parameter.
    /// To ptxas an `.align` after the type is such a hint even without `.ptr`.
    fn pointer_attribute(&mut self) -> Result<()> {
        if self.eat_word(".ptr") && self.dotted().and_then(space_from_name).is_some() {
            self.advance();
        }
        if self.dotted() == Some("align") {
            self.alignment()?;
        }
        Ok(())
    }

    /// One name with its range, or with its dimensions and initialiser.
    fn declarator(&mut self, common: &Variable, out: &mut Vec<Variable>) -> Result<()> {
        let name = self.name("a name")?;
        let named = |text: String| Variable { name: text, span: name.span, ..common.clone() };
        let mut variable = named(name.text.to_owned());
        match self.range()? {
            Some(count) if common.space != Space::Reg => {
                for variable in self.write_out_range(name, count)?.into_iter().map(named) {
                    self.count_bytes(&variable)?;
                    out.push(variable);
                }
                return Ok(());
            }
            Some(count) if count > MAX_REGISTER_RANGE.into() => {
                return Err(self.past_limit(self.span_from(name.span), "registers", MAX_REGISTER_RANGE.into()));
            }
            Some(count) => variable.range = Some(count as u32),
            None => self.shape_and_initializer(&mut variable)?,
        }
        self.count_bytes(&variable)?;
        out.push(variable);
        Ok(())
    }

    fn shape_and_initializer(&mut self, variable: &mut Variable) -> Result<()> {
        let mut dimensions = self.dimensions()?;
        if variable.space == Space::Reg && !dimensions.is_empty() {
            return Err(self.invalid(self.span_from(variable.span), "a register cannot be an array"));
        }
        if self.at(b'=') {
            self.initializer(variable, &mut dimensions)?;
        } else if dimensions.first() == Some(&None) && variable.linkage != Linkage::Extern {
            let message = format!("{} needs a size, an initialiser or `.extern`", quote(&variable.name));
            return Err(self.invalid(self.span_from(variable.span), message));
        }
        variable.elements = element_count(&dimensions);
        Ok(())
    }

    /// The length in each `[ ]`, outermost first. Only the first may be left out.
    fn dimensions(&mut self) -> Result<Vec<Option<u64>>> {
        let mut dimensions = Vec::new();
        while self.eat(b'[') {
            if dimensions.len() == MAX_NESTING {
                return Err(self.past_limit(self.token.span, "dimensions", MAX_NESTING as u64));
            }
            let left_out = dimensions.is_empty() && self.at(b']');
            dimensions.push(if left_out { None } else { Some(self.integer()?) });
            self.expect(b']')?;
        }
        Ok(dimensions)
    }

    /// Keeps sizes, and any layout made of them, far from overflowing.
    fn count_bytes(&mut self, variable: &Variable) -> Result<()> {
        if variable.elements.unwrap_or(1) <= MAX_DECLARED_BYTES {
            self.declared_bytes = self.declared_bytes.next_multiple_of(variable.align.into()) + variable.size();
            if self.declared_bytes <= MAX_DECLARED_BYTES {
                return Ok(());
            }
        }
        Err(self.past_limit(variable.span, "bytes of variables", MAX_DECLARED_BYTES))
    }
}

fn element_count(dimensions: &[Option<u64>]) -> Option<u64> {
    dimensions.iter().map(|length| length.unwrap_or(0)).reduce(u64::saturating_mul)
}
