//! The directives at module scope.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use super::decode::{decode, describe_other};
use super::lexer::Kind;
use super::{Parser, Result, quote, skip};
use crate::module::Symbol;
use crate::{Error, ErrorKind, Function, Linkage, Module, Name, Source, Span, Target, Variable};

const MAJOR_VERSIONS: RangeInclusive<u32> = 1..=9;

/// Before it, the same instructions compute other results: subnormals are flushed, and `mad` truncates.
const OLDEST_SM: u32 = 20;

/// What a module has declared so far.
#[derive(Default)]
struct Scope<'a> {
    variables: Vec<Variable>,
    functions: Vec<Function>,
    files: BTreeMap<u32, String>,
    symbols: HashMap<String, Symbol>,
    /// Each alias, and the function that it stands for.
    aliases: Vec<[Name<'a>; 2]>,
}

pub(crate) fn module(name: &str, bytes: &[u8]) -> Result<Module> {
    let source = decode(name, bytes)?;
    let module = unit(&source, Span::new(0, source.text().len()))?;
    Ok(Module { source, ..module })
}

/// The module that is this part of `source`. Its own source is left empty.
pub(crate) fn unit(source: &Source, part: Span) -> Result<Module> {
    let mut parser = Parser::new(source, part);
    let version = parser.version()?;
    let mut target = parser.target()?;
    while parser.dotted() == Some("target") {
        target = parser.target()?;
    }
    let address_size = parser.address_size()?;
    let mut scope = Scope::default();
    while parser.token.kind != Kind::End {
        parser.directive(&mut scope)?;
    }
    parser.resolve_aliases(&mut scope)?;
    let Scope { variables, functions, files, symbols, .. } = scope;
    Ok(Module {
        version,
        target,
        address_size,
        variables,
        functions,
        files,
        symbols,
        ..Module::empty(Source::new("", String::new()))
    })
}

impl<'a> Parser<'a> {
    fn version(&mut self) -> Result<(u32, u32)> {
        if !self.eat_word(".version") {
            return Err(match describe_other(&self.text[self.consumed as usize..]) {
                Some(message) => self.invalid(self.token.span, message),
                None => self.expected("`.version`, with which a PTX module starts"),
            });
        }
        let numbers = self.token_text().split_once('.');
        let version = numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
        let (major, minor) = version.ok_or_else(|| self.expected("a version such as `8.0`"))?;
        let span = self.advance();
        if !MAJOR_VERSIONS.contains(&major) {
            let message = format!("PTX {major}.{minor} is not supported; the newest is {}.x", MAJOR_VERSIONS.end());
            return Err(self.source.error(ErrorKind::Unsupported, span, message));
        }
        Ok((major, minor))
    }

    pub(super) fn target(&mut self) -> Result<Target> {
        if !self.eat_word(".target") {
            return Err(self.expected("`.target`"));
        }
        let mut target = architecture(self.token_text()).ok_or_else(|| self.expected("a target such as `sm_90`"))?;
        let span = self.advance();
        if target.sm < OLDEST_SM {
            let message = format!("targets before sm_{OLDEST_SM} are not supported");
            return Err(self.source.error(ErrorKind::Unsupported, span, message));
        }
        while self.eat(b',') {
            match self.token_text() {
                "debug" => target.debug = true,
                "texmode_independent" => target.texmode_independent = true,
                "texmode_unified" => target.texmode_independent = false,
                _ => return Err(self.expected("`debug`, `texmode_unified` or `texmode_independent`")),
            }
            self.advance();
        }
        Ok(target)
    }

    fn address_size(&mut self) -> Result<u32> {
        if !self.eat_word(".address_size") {
            return Ok(32);
        }
        let span = self.token.span;
        match self.integer_u32()? {
            bits @ (32 | 64) => Ok(bits),
            _ => Err(self.invalid(span, "the address size must be 32 or 64")),
        }
    }

    fn directive(&mut self, scope: &mut Scope<'a>) -> Result<()> {
        match self.dotted() {
            Some("file") => self.file(&mut scope.files),
            Some("metadata_section") => self.unnamed_section(),
            Some("nv_intermediate_source_section") => self.intermediate_source(),
            Some("section") => self.section(),
            Some("pragma") => self.pragma(),
            Some("alias") => self.alias(scope),
            Some(word @ ("version" | "target" | "address_size")) => {
                Err(self.invalid(self.token.span, format!("`.{word}` can stand only at the start of a module")))
            }
            _ => {
                let linkage = self.linkage();
                if self.at_function() {
                    let function = self.function(linkage)?;
                    self.add_function(scope, function)
                } else if self.at_variables() {
                    self.variables(linkage)?.into_iter().try_for_each(|variable| self.add_variable(scope, variable))
                } else {
                    Err(self.expected("a directive such as `.entry`, `.func` or `.global`"))
                }
            }
        }
    }

    fn alias(&mut self, scope: &mut Scope<'a>) -> Result<()> {
        self.advance();
        let alias = self.name("the name of the alias")?;
        self.expect(b',')?;
        scope.aliases.push([alias, self.name("the name of a function")?]);
        self.expect(b';')
    }

    fn function(&mut self, linkage: Linkage) -> Result<Function> {
        let mut function = self.function_header(linkage)?;
        if self.at(b'{') {
            let open = self.token.span;
            // Parsing a body that never ends tends to find the very place where a brace is missing.
            let body = self.skip_block().ok_or_else(|| self.body().err().unwrap_or_else(|| self.unclosed(open)))?;
            function.body = Some(body);
        } else if !self.eat(b';') && !self.at_next_declaration() {
            return Err(self.expected("`{` or `;`"));
        }
        Ok(function)
    }

    /// ptxas lets a function's declaration end without a semicolon, as old compilers wrote it.
    fn at_next_declaration(&self) -> bool {
        let others = ["visible", "extern", "weak", "common", "file", "section", "pragma", "alias"];
        self.at_function() || self.at_variables() || self.dotted().is_some_and(|word| others.contains(&word))
    }

    pub(super) fn skip_block(&mut self) -> Option<Span> {
        let open = self.token.span;
        self.resume_at(skip::block_end(self.text.as_bytes(), open.start as usize)?);
        Some(self.span_from(open))
    }

    pub(super) fn unclosed(&self, open: Span) -> Error {
        self.invalid(open, "this `{` is never closed")
    }

    fn add_variable(&self, scope: &mut Scope<'a>, new: Variable) -> Result<()> {
        let old = match scope.symbols.get(&new.name) {
            Some(&Symbol::Variable(index)) => &mut scope.variables[index],
            Some(&Symbol::Function(index)) => {
                return Err(self.clash(new.span, "is already a function", scope.functions[index].span));
            }
            None => {
                scope.symbols.insert(new.name.clone(), Symbol::Variable(scope.variables.len()));
                scope.variables.push(new);
                return Ok(());
            }
        };
        let defines = |variable: &Variable| !matches!(variable.linkage, Linkage::Extern | Linkage::Common);
        if defines(old) && defines(&new) {
            return Err(self.clash(new.span, "is already defined", old.span));
        }
        if old.space != new.space || (old.size() != new.size() && old.size() != 0 && new.size() != 0) {
            return Err(self.clash(new.span, "has another state space or size", old.span));
        }
        let align = old.align.max(new.align);
        if defines(&new) || old.linkage == Linkage::Extern {
            *old = new;
        }
        old.align = align;
        Ok(())
    }

    fn add_function(&self, scope: &mut Scope<'a>, mut new: Function) -> Result<()> {
        let old = match scope.symbols.get(&new.name) {
            Some(&Symbol::Function(index)) => &mut scope.functions[index],
            Some(&Symbol::Variable(index)) => {
                return Err(self.clash(new.span, "is already a variable", scope.variables[index].span));
            }
            None => {
                scope.symbols.insert(new.name.clone(), Symbol::Function(scope.functions.len()));
                scope.functions.push(new);
                return Ok(());
            }
        };
        if old.body.is_some() && new.body.is_some() {
            return Err(self.clash(new.span, "is already defined", old.span));
        }
        if !old.has_signature_of(&new) {
            return Err(self.clash(new.span, "has another signature", old.span));
        }
        if new.body.is_some() {
            new.tuning.noreturn |= old.tuning.noreturn;
            *old = new;
        }
        Ok(())
    }

    fn clash(&self, name: Span, problem: &str, earlier: Span) -> Error {
        let line = self.source.locate(earlier).line;
        self.invalid(name, format!("{} {problem} on line {line}", quote(self.source.slice(name))))
    }

    /// This comes last, because the function that an alias stands for may be defined after it.
    fn resolve_aliases(&self, scope: &mut Scope<'a>) -> Result<()> {
        for &[alias, aliased] in &scope.aliases {
            let function = |name: Name<'_>, defined: bool, problem: &str| match scope.symbols.get(name.text) {
                Some(&Symbol::Function(index)) if scope.functions[index].body.is_some() == defined => Ok(index),
                _ => Err(self.invalid(name.span, format!("{} {problem}", quote(name.text)))),
            };
            function(alias, false, "must be declared as a function without a body")?;
            let index = function(aliased, true, "must be a function that this module defines")?;
            scope.symbols.insert(alias.text.to_owned(), Symbol::Function(index));
        }
        Ok(())
    }
}

/// `sm_90`, `sm_90a` or `compute_90`
fn architecture(name: &str) -> Option<Target> {
    let name = name.strip_prefix("sm_").or_else(|| name.strip_prefix("compute_"))?;
    let number = name.strip_suffix(['a', 'f']).unwrap_or(name);
    Some(Target { sm: number.parse().ok()?, suffix: name[number.len()..].chars().next(), ..Target::default() })
}
