//! The headers of kernels and device functions, and call prototypes.

use super::lexer::Kind;
use super::{Parser, Result, quote};
use crate::{Function, Linkage, Prototype, Space, Tuning, Variable};

impl Parser<'_> {
    pub(super) fn at_function(&self) -> bool {
        matches!(self.dotted(), Some("entry" | "func"))
    }

    /// From `.entry` or `.func` up to the body or the semicolon.
    pub(super) fn function_header(&mut self, linkage: Linkage) -> Result<Function> {
        let is_kernel = self.dotted() == Some("entry");
        self.advance();
        self.attributes()?;
        let results = if is_kernel { Vec::new() } else { self.parameters()? };
        let name = self.name("the function's name")?;
        let params = self.parameters()?;
        if is_kernel && let Some(param) = params.iter().find(|param| param.space != Space::Param) {
            let message = format!("the kernel parameter {} must be in `.param` space", quote(&param.name));
            return Err(self.invalid(param.span, message));
        }
        let tuning = self.tuning(is_kernel)?;
        let (name, span) = (name.text.to_owned(), name.span);
        Ok(Function { name, span, linkage, is_kernel, results, params, tuning, body: None })
    }

    /// `.callprototype (results) _ (parameters);`
    pub(super) fn prototype(&mut self) -> Result<Prototype> {
        self.advance();
        let results = self.parameters()?;
        self.expect(b'_')?;
        let params = self.parameters()?;
        self.tuning(false)?;
        self.expect(b';')?;
        Ok(Prototype { results, params })
    }

    fn parameters(&mut self) -> Result<Vec<Variable>> {
        if self.eat(b'(') { self.list_until(b')', Self::parameter) } else { Ok(Vec::new()) }
    }

    fn tuning(&mut self, is_kernel: bool) -> Result<Tuning> {
        let mut tuning = Tuning::default();
        loop {
            match self.dotted() {
                Some("maxntid") => tuning.maxntid = Some(self.directive_extent()?),
                Some("reqntid") => tuning.reqntid = Some(self.directive_extent()?),
                Some("reqnctapercluster") => tuning.reqnctapercluster = Some(self.directive_extent()?),
                Some("minnctapersm" | "maxnctapersm") => tuning.minnctapersm = Some(self.directive_number()?),
                Some("minperctamemory") => tuning.minperctamemory = Some(self.directive_number()?),
                Some("maxnreg") => tuning.maxnreg = Some(self.directive_number()?),
                Some("maxclusterrank") => tuning.maxclusterrank = Some(self.directive_number()?),
                Some("explicitcluster") => tuning.explicitcluster = self.eat_word(".explicitcluster"),
                Some("blocksareclusters") => tuning.blocksareclusters = self.eat_word(".blocksareclusters"),
                Some("noreturn") => tuning.noreturn = self.eat_word(".noreturn"),
                // These only steer the allocation of machine registers.
                Some("abi_preserve" | "abi_preserve_control" | "local_maxnreg") => {
                    self.directive_number()?;
                }
                Some("language") => self.languages()?,
                Some("pragma") if is_kernel => self.pragma()?,
                _ => return Ok(tuning),
            }
        }
    }

    /// `.language "cuda c++", 3`, a note for tools on where a function came from.
    fn languages(&mut self) -> Result<()> {
        self.advance();
        self.list(|parser| match parser.token.kind {
            Kind::String => parser.string().map(drop),
            _ => parser.integer().map(drop),
        })
    }

    fn directive_number(&mut self) -> Result<u32> {
        self.advance();
        self.integer_u32()
    }

    /// A directive with one to three dimensions.
    fn directive_extent(&mut self) -> Result<[u32; 3]> {
        let start = self.advance();
        let mut extent = [self.integer_u32()?, 1, 1];
        for length in &mut extent[1..] {
            if self.eat(b',') {
                *length = self.integer_u32()?;
            }
        }
        if extent.contains(&0) {
            return Err(self.invalid(self.span_from(start), "each dimension must be at least 1"));
        }
        Ok(extent)
    }
}
