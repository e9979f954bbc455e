//! Joins modules into one. Their texts follow each other in one source, so a span tells whose names it can see.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::module::Symbol;
use crate::{Error, ErrorKind, Function, Linkage, Module, Source, Span, Variable, demangle, parse, printable};

/// What one input of a link calls things.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub symbols: HashMap<String, Symbol>,
    /// What its `.file` indices have become.
    pub files: HashMap<u32, u32>,
}

/// How firmly a declaration holds its name. The firmest wins, and among equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Common(u64),
    Weak,
    Strong,
}

impl Strength {
    fn of_function(function: &Function) -> Self {
        match function.linkage {
            _ if function.body.is_none() => Self::Declared,
            Linkage::Weak => Self::Weak,
            _ => Self::Strong,
        }
    }

    fn of_variable(variable: &Variable) -> Self {
        match variable.linkage {
            Linkage::Extern => Self::Declared,
            Linkage::Common => Self::Common(variable.size()),
            Linkage::Weak => Self::Weak,
            _ => Self::Strong,
        }
    }
}

impl Module {
    /// Parses and links modules, each given as its name and its text. There must be at least one.
    ///
    /// A name that none defines stays declared, and fails only the kernels that use it.
    pub fn link(inputs: &[(&str, &[u8])]) -> Result<Self, Error> {
        if let [(name, bytes)] = inputs {
            return Self::parse(name, bytes);
        }
        let sources = inputs.iter().map(|(name, bytes)| parse::decode(name, bytes)).collect::<Result<Vec<_>, _>>()?;
        let (source, spans) = Source::join(&sources)?;
        let mut linked = Self::empty(source);
        if inputs.is_empty() {
            return Err(linked.source.error(ErrorKind::Invalid, Span::default(), "there is no PTX to link"));
        }
        for span in spans {
            linked.add(parse::unit(&linked.source, span)?, span)?;
        }
        // The host can name what is internal too.
        for (name, &symbol) in linked.units.iter().flat_map(|unit| &unit.symbols) {
            linked.symbols.entry(name.clone()).or_insert(symbol);
        }
        Ok(linked)
    }

    fn add(&mut self, unit: Self, span: Span) -> Result<(), Error> {
        if !self.units.is_empty() && unit.address_size != self.address_size {
            let message = "this module's `.address_size` differs from that of the others";
            return Err(self.source.error(ErrorKind::Invalid, span, message));
        }
        (self.version, self.address_size) = (self.version.max(unit.version), unit.address_size);
        if unit.target.sm > self.target.sm {
            self.target = unit.target;
        }
        let mut functions = Vec::new();
        for (index, function) in unit.functions.into_iter().enumerate() {
            // An alias keeps its declaration, but its name leads to another function.
            let is_alias = !matches!(unit.symbols[&function.name], Symbol::Function(own) if own == index);
            functions.push(if is_alias { Err(function) } else { Ok(self.add_function(function)?) });
        }
        let variables: Vec<_> = unit.variables.into_iter().map(|it| self.add_variable(it)).collect::<Result<_, _>>()?;
        let renumber = |symbol| match symbol {
            Symbol::Function(index) => *functions[index].as_ref().expect("no name leads to an alias"),
            Symbol::Variable(index) => variables[index],
        };
        let mut symbols: HashMap<_, _> = unit.symbols.into_iter().map(|(name, old)| (name, renumber(old))).collect();
        for alias in functions.into_iter().filter_map(Result::err).filter(|alias| alias.linkage != Linkage::Internal) {
            let Symbol::Function(target) = symbols[&alias.name] else { continue };
            let copy = Function { name: alias.name.clone(), linkage: alias.linkage, ..self.functions[target].clone() };
            symbols.entry(alias.name).or_insert(self.add_function(copy)?);
        }
        let renumber_file = |(index, path)| {
            let new = self.files.len() as u32 + 1;
            self.files.insert(new, path);
            (index, new)
        };
        let files = unit.files.into_iter().map(renumber_file).collect();
        self.units.push(Unit { symbols, files });
        Ok(())
    }

    /// The symbol that already has the name, unless `fresh` can be used.
    fn claim(&mut self, name: &str, is_shared: bool, fresh: Symbol) -> Option<Symbol> {
        match is_shared.then(|| self.symbols.entry(name.to_owned()))? {
            Entry::Occupied(entry) => Some(*entry.get()),
            Entry::Vacant(entry) => {
                entry.insert(fresh);
                None
            }
        }
    }

    fn add_function(&mut self, new: Function) -> Result<Symbol, Error> {
        let fresh = Symbol::Function(self.functions.len());
        let index = match self.claim(&new.name, new.linkage != Linkage::Internal || new.body.is_none(), fresh) {
            Some(Symbol::Function(index)) => index,
            Some(Symbol::Variable(index)) => return self.clash(new.span, "is a variable", self.variables[index].span),
            None => {
                self.functions.push(new);
                return Ok(fresh);
            }
        };
        let old = &self.functions[index];
        if !old.has_signature_of(&new) {
            return self.clash(new.span, "has another signature", old.span);
        }
        match [old, &new].map(Strength::of_function) {
            [Strength::Strong, Strength::Strong] => return self.clash(new.span, "is already defined", old.span),
            [first, second] if second > first => self.functions[index] = new,
            _ => {}
        }
        Ok(Symbol::Function(index))
    }

    fn add_variable(&mut self, new: Variable) -> Result<Symbol, Error> {
        let fresh = Symbol::Variable(self.variables.len());
        let index = match self.claim(&new.name, new.linkage != Linkage::Internal, fresh) {
            Some(Symbol::Variable(index)) => index,
            Some(Symbol::Function(index)) => return self.clash(new.span, "is a function", self.functions[index].span),
            None => {
                self.variables.push(new);
                return Ok(fresh);
            }
        };
        let old = &self.variables[index];
        let (align, sized) = (old.align.max(new.align), |it: &Variable| it.size() > 0 && it.linkage != Linkage::Common);
        if old.space != new.space || sized(old) && sized(&new) && old.size() != new.size() {
            return self.clash(new.span, "has another state space or size", old.span);
        }
        match [old, &new].map(Strength::of_variable) {
            [Strength::Strong, Strength::Strong] => return self.clash(new.span, "is already defined", old.span),
            [first, second] if second > first => self.variables[index] = new,
            _ => {}
        }
        self.variables[index].align = align;
        Ok(Symbol::Variable(index))
    }

    fn clash<T>(&self, name: Span, problem: &str, earlier: Span) -> Result<T, Error> {
        let (shown, earlier) = (demangle(self.source.slice(name)), self.source.locate(earlier));
        Err(self.source.error(ErrorKind::Invalid, name, format!("`{}` {problem} at {earlier}", printable(&shown))))
    }
}
