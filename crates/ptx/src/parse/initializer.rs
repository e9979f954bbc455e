//! The initial values of variables.

use super::lexer::Kind;
use super::literal::WARP_SIZE_NAME;
use super::{Parser, Result};
use crate::{AddressInitializer, Constant, Initializer, Linkage, Space, Type, Variable};

impl Parser<'_> {
    /// `= ...`. It fills in a first dimension that was left out.
    pub(super) fn initializer(&mut self, variable: &mut Variable, dimensions: &mut [Option<u64>]) -> Result<()> {
        let equals = self.advance();
        if !matches!(variable.space, Space::Global | Space::Const) {
            return Err(self.invalid(equals, "only `.global` and `.const` variables can have an initialiser"));
        }
        if variable.linkage == Linkage::Extern {
            return Err(self.invalid(equals, "an `.extern` variable cannot have an initialiser"));
        }
        if matches!(variable.ty, Type::TexRef | Type::SamplerRef | Type::SurfRef) {
            self.expect(b'{')?;
            variable.members = self.list_until(b'}', Self::member)?;
            return Ok(());
        }
        let length = self.array(variable, dimensions)?;
        if let Some(first) = dimensions.first_mut() {
            first.get_or_insert(length);
        }
        Ok(())
    }

    /// `filter_mode = nearest` or `width = 16`
    fn member(&mut self) -> Result<(String, String)> {
        let name = self.name("a member such as `filter_mode`")?.text.to_owned();
        self.expect(b'=')?;
        let value = match self.token.kind {
            Kind::Name => self.name("a value")?.text.to_owned(),
            _ => self.integer_expression()?.to_string(),
        };
        Ok((name, value))
    }

    /// Adds the values of an array, or of one element when no dimension is left. Returns the length of the outer list.
    ///
    /// The ISA pads a short inner list with zeros. ptxas lets the next one follow directly, and so a GPU sees that.
    fn array(&mut self, variable: &mut Variable, dimensions: &[Option<u64>]) -> Result<u64> {
        let Some((&declared, inner)) = dimensions.split_first() else {
            return self.element(variable).map(|()| 1);
        };
        self.expect(b'{')?;
        let mut length = 0;
        let mut more = !self.at(b'}');
        while more {
            if declared == Some(length) {
                let message = format!("too many initial values: the array has room for {length}");
                return Err(self.invalid(self.token.span, message));
            }
            self.array(variable, inner)?;
            length += 1;
            more = self.eat(b',');
        }
        self.expect(b'}')?;
        Ok(length)
    }

    fn element(&mut self, variable: &mut Variable) -> Result<()> {
        let (start, ty, components) = (self.token.span, variable.ty, variable.components);
        if components == 1 {
            variable.init.push(self.value_of(ty)?);
            return Ok(());
        }
        self.expect(b'{')?;
        let values = self.list_until(b'}', |parser| parser.value_of(ty))?;
        if values.len() != components as usize {
            return Err(self.invalid(self.span_from(start), format!("this vector needs {components} values")));
        }
        variable.init.extend(values);
        Ok(())
    }

    fn value_of(&mut self, ty: Type) -> Result<Initializer> {
        use Type::*;
        let start = self.token.span;
        let value = self.value()?;
        let is_float = matches!(value, Initializer::Constant(Constant::F32(_) | Constant::F64(_)));
        let problem = match ty {
            F16 | F16x2 => "a half-precision variable cannot have an initialiser; declare its bits as `.b16` or `.b32`",
            F32 | F64 if !is_float => "a floating-point variable needs a floating-point value, such as `1.0`",
            U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64 if is_float => "an integer variable needs an integer value",
            _ => return Ok(value),
        };
        Err(self.invalid(self.span_from(start), problem))
    }

    fn value(&mut self) -> Result<Initializer> {
        if self.at_symbol() {
            return self.address_value(None);
        }
        let start = self.token.span;
        let constant = self.constant()?;
        if !self.at(b'(') {
            return Ok(Initializer::Constant(constant));
        }
        let Some(byte) = (0..8).find(|byte| constant == Constant::Int(0xff << (8 * byte))) else {
            return Err(self.invalid(self.span_from(start), "a mask must select one whole byte, as `0xFF00` does"));
        };
        self.advance();
        let value = if self.at_symbol() {
            self.address_value(Some(byte))?
        } else {
            Initializer::Constant(Constant::Int(self.integer_expression()?.to_le_bytes()[usize::from(byte)].into()))
        };
        self.expect(b')')?;
        Ok(value)
    }

    fn address_value(&mut self, byte: Option<u8>) -> Result<Initializer> {
        let mut name = self.name("a name")?;
        let generic = name.text == "generic" && self.eat(b'(');
        if generic {
            name = self.name("the name of a variable")?;
            self.expect(b')')?;
        }
        let offset = self.offset()?;
        let address = AddressInitializer { name: name.text.to_owned(), span: name.span, offset, generic, byte };
        Ok(Initializer::Address(Box::new(address)))
    }

    /// Whether the next token is a name that does not start a constant expression.
    pub(super) fn at_symbol(&self) -> bool {
        self.token.kind == Kind::Name && self.token_text() != WARP_SIZE_NAME
    }
}
