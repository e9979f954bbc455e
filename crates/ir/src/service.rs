//! Operations that the device carries out for one thread at a time, because they need more than registers.

/// What [`Op::Service`](crate::Op::Service) asks for. Pointers are generic addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// Operands: pointers to a format and to its arguments. Gives the number of arguments, or -1 without a format.
    Print,
    /// Ends the launch. Operands: the condition's text, the file, the line, the function, `%ctaid` and `%tid`.
    AssertFail,
    /// Operands: a size and an alignment. Gives a pointer into the heap, or null.
    Allocate,
    /// Operand: what `Allocate` gave.
    Free,
    /// Operands: a handle, a layer, three coordinates and three offsets in texels. Gives four channels.
    Texture(Geometry, Lookup),
    /// Operands: a handle and a level. Gives the width, height and depth.
    TextureSize,
    /// The same for a surface.
    SurfaceSize,
    /// Operands: a handle, a layer and three coordinates, of which x counts bytes. Gives the address of an access of this
    /// many bytes, or null if it is dropped.
    SurfaceAddress(Geometry, u8, Boundary),
}

/// The shape of a texture or surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    /// The axes of one layer or face: 1, 2 or 3.
    pub axes: u8,
    /// Whether an index chooses among several.
    pub layered: bool,
    /// Whether a direction chooses among six faces.
    pub cube: bool,
}

/// How a texture is read. Any operands that it lists follow the common ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// One texel, at integer coordinates.
    Fetch,
    /// Filtered, at the finest level.
    Base,
    /// Filtered. Operand: the level, as a float.
    Level,
    /// Filtered. Operands: how the three coordinates change along x, then along y.
    Gradient,
    /// This channel of the four texels that linear filtering would blend.
    Gather(u8),
}

/// What becomes of an access outside a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants are PTX's own names")]
pub enum Boundary {
    Trap,
    Clamp,
    Zero,
}
