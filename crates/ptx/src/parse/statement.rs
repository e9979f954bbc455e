//! The statements of a function body.

use smallvec::SmallVec;

use super::lexer::Kind;
use super::{Parser, Result};
use crate::limits::{MAX_LIST_LENGTH, MAX_SCOPE_DEPTH, MAX_STATEMENTS};
use crate::{Body, ErrorKind, Instruction, Name, Source, Span, Statement};

/// Parses the body at `span`, which includes its braces.
pub(crate) fn body(source: &Source, span: Span) -> Result<Body<'_>> {
    let mut parser = Parser::new(source, span);
    let body = parser.body()?;
    if parser.token.kind != Kind::End {
        return Err(parser.expected("the end of the function"));
    }
    Ok(body)
}

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self) -> Result<Body<'a>> {
        let mut body = Body { statements: Vec::new(), declarations: Vec::new() };
        let outer = self.token.span;
        self.expect(b'{')?;
        let mut depth = 0;
        loop {
            let start = self.token.span;
            match self.token.kind {
                Kind::Name | Kind::Punctuation(b'@') => body.statements.push(self.label_or_instruction()?),
                Kind::Dotted => self.body_directive(&mut body, outer)?,
                Kind::Punctuation(b'{') if depth == MAX_SCOPE_DEPTH => {
                    return Err(self.past_limit(start, "nested scopes", MAX_SCOPE_DEPTH as u64));
                }
                Kind::Punctuation(b'{') => {
                    self.advance();
                    depth += 1;
                    body.statements.push(Statement::Open);
                }
                Kind::Punctuation(b'}') => {
                    self.advance();
                    if depth == 0 {
                        return Ok(body);
                    }
                    depth -= 1;
                    body.statements.push(Statement::Close);
                }
                Kind::End => return Err(self.unclosed(outer)),
                _ => return Err(self.expected("an instruction, a label or a declaration")),
            }
            if body.statements.len() + body.declarations.len() > MAX_STATEMENTS {
                return Err(self.past_limit(start, "statements in one function", MAX_STATEMENTS as u64));
            }
        }
    }

    fn body_directive(&mut self, body: &mut Body<'a>, outer: Span) -> Result<()> {
        match self.dotted() {
            Some("loc") => body.statements.push(Statement::Loc(self.loc()?)),
            Some("loc_intermediate") => drop(self.loc()?),
            Some("pragma") => self.pragma()?,
            Some("target") => drop(self.target()?),
            Some("alias") => {
                let message = "`.alias` is supported only outside functions";
                return Err(self.source.error(ErrorKind::Unsupported, self.token.span, message));
            }
            _ => {
                let linkage = self.linkage();
                if self.at_variables() {
                    body.statements.extend(self.variables(linkage)?.into_iter().map(Box::new).map(Statement::Variable));
                } else if self.at_function() {
                    body.declarations.push(self.function_header(linkage)?);
                    // Functions do not nest, so one that is defined here shows a missing brace.
                    if self.at(b'{') {
                        return Err(self.unclosed(outer));
                    }
                    self.expect(b';')?;
                } else {
                    return Err(self.expected("an instruction, a label or a declaration"));
                }
            }
        }
        Ok(())
    }

    fn label_or_instruction(&mut self) -> Result<Statement<'a>> {
        let mut guard = None;
        if self.eat(b'@') {
            let negated = self.eat(b'!');
            guard = Some((self.name("a predicate")?, negated));
        }
        let name = self.name("an instruction")?;
        if guard.is_none() && self.eat(b':') {
            return self.labelled(name);
        }
        let mut modifiers = SmallVec::new();
        while let Some(modifier) = self.dotted() {
            if modifiers.len() == MAX_LIST_LENGTH {
                return Err(self.list_too_long());
            }
            modifiers.push(modifier);
            self.advance();
        }
        let mut operands = Vec::new();
        if !self.at(b';') && !self.at(b'}') {
            let is_call = name.text == "call";
            self.list(|parser| parser.operand(is_call).map(|operand| operands.push(operand)))?;
        }
        let span = self.span_from(name.span);
        self.expect(b';')?;
        Ok(Statement::Instruction(Instruction { span, guard, opcode: name.text, modifiers, operands }))
    }

    /// What `label:` turns out to name.
    fn labelled(&mut self, label: Name<'a>) -> Result<Statement<'a>> {
        Ok(match self.dotted() {
            Some("callprototype") => Statement::Prototype(label, Box::new(self.prototype()?)),
            Some("branchtargets" | "calltargets") => Statement::Targets(label, self.targets()?),
            _ => Statement::Label(label),
        })
    }

    fn targets(&mut self) -> Result<Vec<String>> {
        self.advance();
        let mut targets = Vec::new();
        self.list(|parser| {
            let name = parser.name("a label or a function")?;
            match parser.range()? {
                Some(count) => targets.append(&mut parser.write_out_range(name, count)?),
                None => targets.push(name.text.to_owned()),
            }
            Ok(())
        })?;
        self.expect(b';')?;
        Ok(targets)
    }
}
