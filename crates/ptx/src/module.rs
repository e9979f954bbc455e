//! The syntax tree of a module: everything outside function bodies.

use std::collections::{BTreeMap, HashMap};

use crate::link::Unit;
use crate::{Body, Constant, Error, ErrorKind, Source, Space, Span, Statement, Type, parse};

/// A PTX module. Its function bodies stay text until [`Module::body`] is asked for one.
#[derive(Clone, Debug)]
pub struct Module {
    /// The text that every span refers to.
    pub source: Source,
    /// The major and minor number of `.version`.
    pub version: (u32, u32),
    /// What `.target` says.
    pub target: Target,
    /// The width of an address in bits; 32 when the directive is missing.
    pub address_size: u32,
    /// The variables at module scope. An `.extern` declaration is merged with its definition.
    pub variables: Vec<Variable>,
    /// The functions in order of first mention. Declarations are merged with the definition.
    pub functions: Vec<Function>,
    /// The path that each `.file` directive gives to its index.
    pub files: BTreeMap<u32, String>,
    pub(crate) symbols: HashMap<String, Symbol>,
    /// The modules that it was linked from, if several.
    pub(crate) units: Vec<Unit>,
}

/// What a name at module scope stands for, as an index.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Symbol {
    Variable(usize),
    Function(usize),
}

impl Symbol {
    fn function(self) -> Option<usize> {
        if let Self::Function(index) = self { Some(index) } else { None }
    }

    fn variable(self) -> Option<usize> {
        if let Self::Variable(index) = self { Some(index) } else { None }
    }
}

impl Module {
    /// Parses everything but the function bodies. `name` is what messages call the text.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        parse::module(name, bytes)
    }

    pub(crate) fn empty(source: Source) -> Self {
        let (version, target, address_size, variables, functions, files, symbols, units) = Default::default();
        Self { source, version, target, address_size, variables, functions, files, symbols, units }
    }

    fn unit_at(&self, place: Span) -> Option<&Unit> {
        self.units.get(self.source.part_at(place))
    }

    fn symbol_seen_from(&self, place: Span, name: &str) -> Option<Symbol> {
        self.unit_at(place).and_then(|unit| unit.symbols.get(name)).or_else(|| self.symbols.get(name)).copied()
    }

    /// Like `function_index`, for a name that is written at `place`. Linked modules keep their internal names apart.
    pub fn function_seen_from(&self, place: Span, name: &str) -> Option<usize> {
        self.symbol_seen_from(place, name)?.function()
    }

    /// Like `variable_index`, for a name that is written at `place`.
    pub fn variable_seen_from(&self, place: Span, name: &str) -> Option<usize> {
        self.symbol_seen_from(place, name)?.variable()
    }

    /// Where `name` is in `functions`. An `.alias` gives the function that it stands for.
    pub fn function_index(&self, name: &str) -> Option<usize> {
        self.symbols.get(name)?.function()
    }

    /// Where `name` is in `variables`.
    pub fn variable_index(&self, name: &str) -> Option<usize> {
        self.symbols.get(name)?.variable()
    }

    /// Parses the body of one of this module's functions, anew on each call.
    pub fn body(&self, function: &Function) -> Result<Body<'_>, Error> {
        let Some(span) = function.body else {
            let message = format!("`{}` is declared, but this module does not define it", function.name);
            return Err(self.source.error(ErrorKind::Invalid, function.span, message));
        };
        let mut body = parse::body(&self.source, span)?;
        if let Some(unit) = self.unit_at(span) {
            for statement in &mut body.statements {
                let Statement::Loc(loc) = statement else { continue };
                for position in [&mut loc.position].into_iter().chain(&mut loc.inlined_at) {
                    position.file = unit.files.get(&position.file).copied().unwrap_or(0);
                }
            }
        }
        Ok(body)
    }
}

/// The architecture that a module is written for, and the options beside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// The 90 of `sm_90a`.
    pub sm: u32,
    /// The `a` of `sm_90a`, or the `f` of `sm_100f`.
    pub suffix: Option<char>,
    /// Whether the module has debug information.
    pub debug: bool,
    /// Whether samplers are separate from textures.
    pub texmode_independent: bool,
}

/// Who can refer to a variable or function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are PTX's own names")]
pub enum Linkage {
    /// No linking directive.
    Internal,
    Visible,
    Extern,
    Weak,
    Common,
}

/// A variable or a parameter in any state space. `.reg .b32 a, b;` declares two.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// Its name, or with `range` the prefix of its names.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// Who can refer to it.
    pub linkage: Linkage,
    /// Where it lives.
    pub space: Space,
    /// The type of one component of one element.
    pub ty: Type,
    /// The components of an element: 1, or N for `.vN`.
    pub components: u32,
    /// The alignment in bytes, a power of two: that of `.align`, and at least the size of an element.
    pub align: u32,
    /// For an array, the product of its dimensions. `[]` counts the initialiser, and is 0 without one.
    pub elements: Option<u64>,
    /// The N of `%r<N>`, which declares `%r0` to `%r(N-1)`. Outside `.reg` such a range is written out.
    pub range: Option<u32>,
    /// Whether it has `.attribute(.managed)`.
    pub managed: bool,
    /// The initial values, one for each component in memory order. What is left out at the end is zero.
    pub init: Vec<Initializer>,
    /// The initial members of a texture, sampler or surface, such as `filter_mode = nearest`.
    pub members: Vec<(String, String)>,
}

impl Variable {
    /// The size in bytes. The parser refuses sizes that overflow.
    pub fn size(&self) -> u64 {
        u64::from(self.ty.bits().div_ceil(8) * self.components) * self.elements.unwrap_or(1)
    }
}

/// The initial value of one component.
#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    /// A number.
    Constant(Constant),
    /// The address of a variable or function.
    Address(Box<AddressInitializer>),
}

/// `name+offset`, `generic(name)+offset`, or one byte of either as in `0xFF00(name)`.
#[derive(Clone, Debug, PartialEq)]
pub struct AddressInitializer {
    /// The variable or function.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// Bytes added to the address.
    pub offset: i64,
    /// Whether the address is generic, rather than one within the variable's state space.
    pub generic: bool,
    /// With a mask, which byte of the address is taken; 0 is the lowest.
    pub byte: Option<u8>,
}

/// A kernel or a device function.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Its name, as mangled.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// Who can refer to it.
    pub linkage: Linkage,
    /// Whether it is an `.entry`.
    pub is_kernel: bool,
    /// Its return parameters.
    pub results: Vec<Variable>,
    /// Its parameters.
    pub params: Vec<Variable>,
    /// The directives between its parameters and its body.
    pub tuning: Tuning,
    /// The body with its braces, unless the module only declares the function.
    pub body: Option<Span>,
}

impl Function {
    pub(crate) fn has_signature_of(&self, other: &Self) -> bool {
        let same_sizes = |a: &[Variable], b: &[Variable]| a.iter().map(Variable::size).eq(b.iter().map(Variable::size));
        self.is_kernel == other.is_kernel
            && same_sizes(&self.params, &other.params)
            && same_sizes(&self.results, &other.results)
    }

    /// Where each parameter starts in a kernel's parameter buffer, and the size of that buffer.
    pub fn param_layout(&self) -> (Vec<u64>, u64) {
        let mut end = 0u64;
        let place = |param: &Variable| {
            let start = end.next_multiple_of(param.align.into());
            end = start + param.size();
            start
        };
        (self.params.iter().map(place).collect(), end)
    }
}

/// Performance-tuning and cluster directives. Dimensions that are left out are 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are PTX's own names")]
pub struct Tuning {
    pub maxntid: Option<[u32; 3]>,
    pub reqntid: Option<[u32; 3]>,
    pub minnctapersm: Option<u32>,
    pub minperctamemory: Option<u32>,
    pub maxnreg: Option<u32>,
    pub reqnctapercluster: Option<[u32; 3]>,
    pub maxclusterrank: Option<u32>,
    pub explicitcluster: bool,
    pub blocksareclusters: bool,
    pub noreturn: bool,
}
