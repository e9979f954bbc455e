//! A PTX module with its variables placed in memory.

use std::sync::{Arc, OnceLock};

use ptxlab_ptx::{self as ptx, AddressInitializer, ErrorKind, Initializer, Linkage, OperandKind, Space, Statement};

use crate::address_space::{self, function_address};
use crate::lower::{constant_bits, limits};

/// A module whose `.global` and `.const` variables have addresses.
pub struct Module {
    ptx: Arc<ptx::Module>,
    /// By variable: its address within its own space.
    addresses: Vec<Option<u64>>,
    const_bytes: u64,
    address_taken: OnceLock<Vec<usize>>,
}

/// What a module-scope variable holds at first.
pub struct VariableImage {
    /// Its generic address.
    pub address: u64,
    /// Its first bytes. The rest is zero.
    pub bytes: Vec<u8>,
}

impl Module {
    /// Lays out the constant bank, and asks `allocate` for the address of each global variable.
    pub fn new<E: From<ptx::Error>>(
        ptx: Arc<ptx::Module>,
        mut allocate: impl FnMut(&ptx::Variable) -> Result<u64, E>,
    ) -> Result<Self, E> {
        if ptx.address_size != 64 {
            let message = "the module has 32-bit addresses; only `.address_size 64` is supported";
            return Err(ptx.source.error(ErrorKind::Unsupported, ptx::Span::default(), message).into());
        }
        let mut const_bytes = 0u64;
        let mut addresses = Vec::new();
        for variable in &ptx.variables {
            addresses.push(match variable.space {
                _ if variable.linkage == Linkage::Extern || is_opaque(variable.ty) => None,
                Space::Global => Some(allocate(variable)?),
                Space::Const => {
                    let address = const_bytes.next_multiple_of(variable.align.into());
                    const_bytes = address + variable.size();
                    if const_bytes > limits::CONST_BYTES {
                        let message =
                            format!("the module has more than {} bytes of constant data", limits::CONST_BYTES);
                        return Err(ptx.source.error(ErrorKind::Limit, variable.span, message).into());
                    }
                    Some(address)
                }
                _ => None,
            });
        }
        Ok(Self { ptx, addresses, const_bytes, address_taken: OnceLock::new() })
    }

    /// Sets the constant variables apart, so that an overrun of one misses the others. The bank grows by the gaps.
    pub fn space_constants(&mut self) {
        self.const_bytes = 0;
        for (variable, address) in self.ptx.variables.iter().zip(&mut self.addresses) {
            if let Some(address) = address.as_mut().filter(|_| variable.space == Space::Const) {
                *address = (self.const_bytes + u64::from(crate::observe::GAP)).next_multiple_of(variable.align.into());
                self.const_bytes = *address + variable.size();
            }
        }
    }

    /// The syntax tree.
    pub fn ptx(&self) -> &Arc<ptx::Module> {
        &self.ptx
    }

    /// The size of the constant bank.
    pub fn const_bytes(&self) -> u64 {
        self.const_bytes
    }

    /// The address of `ptx().variables[index]` within its space, if the module defines it in global or constant memory.
    pub fn address(&self, index: usize) -> Option<u64> {
        self.addresses[index]
    }

    /// The initial contents of the variables that have any.
    pub fn images(&self) -> impl Iterator<Item = Result<VariableImage, ptx::Error>> {
        let placed = self
            .ptx
            .variables
            .iter()
            .zip(&self.addresses)
            .filter_map(|(variable, &address)| Some((variable, address?)));
        placed.filter(|(variable, _)| !variable.init.is_empty()).map(|(variable, address)| {
            let size = variable.ty.bits() as usize / 8;
            let mut bytes = Vec::with_capacity(size * variable.init.len());
            for initializer in &variable.init {
                let bits = match initializer {
                    Initializer::Address(address) => self.initial_address(address)?,
                    &Initializer::Constant(constant) => constant_bits(constant, variable.ty)
                        .map_err(|message| self.ptx.source.error(ErrorKind::Invalid, variable.span, message))?,
                };
                bytes.extend_from_slice(&u128::from(bits).to_le_bytes()[..size]);
            }
            Ok(VariableImage { address: address_space::window(variable.space) + address, bytes })
        })
    }

    fn initial_address(&self, initializer: &AddressInitializer) -> Result<u64, ptx::Error> {
        let AddressInitializer { name, span, offset, generic, byte } = initializer;
        let variable = self.ptx.variable_seen_from(*span, name).and_then(|index| {
            let window = if *generic { address_space::window(self.ptx.variables[index].space) } else { 0 };
            Some(window + self.addresses[index]?)
        });
        let Some(address) = variable.or_else(|| self.ptx.function_seen_from(*span, name).map(function_address)) else {
            let message =
                format!("`{name}` is not a function, or a global or constant variable, that the module defines");
            return Err(self.ptx.source.error(ErrorKind::Invalid, *span, message));
        };
        let address = address.wrapping_add_signed(*offset);
        Ok(byte.map_or(address, |byte| address >> (8 * byte) & 0xff))
    }

    /// The functions that a pointer can name: those in an initialiser or in a `mov`.
    pub(crate) fn address_taken(&self) -> &[usize] {
        self.address_taken.get_or_init(|| {
            let mut taken = Vec::new();
            for initializer in self.ptx.variables.iter().flat_map(|variable| &variable.init) {
                if let Initializer::Address(address) = initializer {
                    taken.extend(self.ptx.function_seen_from(address.span, &address.name));
                }
            }
            // A body that does not parse cannot run, so it takes no address.
            let defined = self.ptx.functions.iter().filter(|function| function.body.is_some());
            for statement in
                defined.filter_map(|function| self.ptx.body(function).ok()).flat_map(|body| body.statements)
            {
                if let Statement::Instruction(ptx::Instruction { opcode: "mov", operands, span, .. }) = statement
                    && let Some(OperandKind::Name(name)) = operands.get(1).map(|operand| &operand.kind)
                {
                    taken.extend(self.ptx.function_seen_from(span, name));
                }
            }
            taken.sort_unstable();
            taken.dedup();
            taken
        })
    }
}

pub(crate) fn is_opaque(ty: ptx::Type) -> bool {
    matches!(ty, ptx::Type::TexRef | ptx::Type::SamplerRef | ptx::Type::SurfRef)
}
