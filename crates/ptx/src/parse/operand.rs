//! The operands of instructions.

use super::lexer::Kind;
use super::literal::WARP_SIZE_NAME;
use super::{Parser, Result};
use crate::{Operand, OperandKind};

impl<'a> Parser<'a> {
    /// In a `call` parentheses hold a list; elsewhere they start a constant expression.
    pub(super) fn operand(&mut self, is_call: bool) -> Result<Operand<'a>> {
        let start = self.token.span;
        let kind = if is_call && self.eat(b'(') {
            OperandKind::List(self.list_until(b')', Self::single_operand)?)
        } else {
            let first = self.single_operand()?;
            if !self.eat(b'|') {
                return Ok(first);
            }
            OperandKind::Pair(Box::new([first, self.single_operand()?]))
        };
        Ok(Operand { kind, span: self.span_from(start) })
    }

    fn single_operand(&mut self) -> Result<Operand<'a>> {
        let start = self.token.span;
        let kind = match self.token.kind {
            Kind::Name if self.at_symbol() => self.named()?,
            Kind::Punctuation(b'[') => self.nested(Self::address)?,
            Kind::Punctuation(b'{') => {
                self.advance();
                OperandKind::Vector(self.nested(|parser| parser.list_until(b'}', Self::single_operand))?)
            }
            Kind::Punctuation(b'_') => {
                self.advance();
                OperandKind::Sink
            }
            Kind::Punctuation(b'!') if self.second_is_symbol() => {
                self.advance();
                OperandKind::Not(self.name("a predicate")?.text)
            }
            Kind::Punctuation(b'-') if self.second_is_symbol() => {
                self.advance();
                OperandKind::Negated(Box::new(self.single_operand()?))
            }
            Kind::Name | Kind::Number | Kind::Punctuation(b'+' | b'-' | b'!' | b'~' | b'(') => {
                OperandKind::Constant(self.constant()?)
            }
            _ => return Err(self.expected("an operand")),
        };
        Ok(Operand { kind, span: self.span_from(start) })
    }

    fn second_is_symbol(&self) -> bool {
        let second = self.second();
        second.kind == Kind::Name && self.source.slice(second.span) != WARP_SIZE_NAME
    }

    /// A name and the selector, index or offset after it.
    fn named(&mut self) -> Result<OperandKind<'a>> {
        let name = self.token_text();
        self.advance();
        Ok(match self.token.kind {
            Kind::Dotted => {
                let selector = &self.token_text()[1..];
                self.advance();
                OperandKind::Component(name, selector)
            }
            Kind::Punctuation(b'[') => {
                self.advance();
                let (register, constant) = self.name_and_offset()?;
                self.expect(b']')?;
                OperandKind::Element(name, register, constant)
            }
            Kind::Punctuation(b'+' | b'-') => OperandKind::Offset(name, self.offset()?),
            _ => OperandKind::Name(name),
        })
    }

    fn address(&mut self) -> Result<OperandKind<'a>> {
        self.advance();
        let start = self.token.span;
        let (base, offset) = self.name_and_offset()?;
        let span = self.span_from(start);
        if !self.eat(b',') {
            self.expect(b']')?;
            // With one address space for the host and all devices, this marker changes nothing.
            self.eat_word(".unified");
            return Ok(OperandKind::Address(base, offset));
        }
        let kind = match (base, offset) {
            (Some(name), 0) => OperandKind::Name(name),
            (Some(name), _) => OperandKind::Offset(name, offset),
            (None, _) => return Err(self.invalid(span, "expected a texture, a surface or a tensor map")),
        };
        let mut operands = vec![Operand { kind, span }];
        self.list(|parser| parser.single_operand().map(|operand| operands.push(operand)))?;
        self.expect(b']')?;
        Ok(OperandKind::Coordinates(operands))
    }

    /// `name`, `name+offset` or `offset`
    fn name_and_offset(&mut self) -> Result<(Option<&'a str>, i64)> {
        if self.at_symbol() {
            Ok((Some(self.name("a name")?.text), self.offset()?))
        } else {
            Ok((None, self.integer_expression()?))
        }
    }
}
