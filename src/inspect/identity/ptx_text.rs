//! Reduces the text of a PTX function to what it means: no layout, comments or line numbers, and names numbered by
//! first use.
//!
//! It reads the text and not the syntax tree, because the tree leaves out pragmas, and because libraries carry
//! hundreds of megabytes of PTX. Numbering names one to one is sound whatever their scopes.

use foldhash::HashMap;
use ptxlab_ptx::Type;

use super::Digest;

/// Marks a numbered name in the output. UTF-8 never has this byte.
const NAME: u8 = 0xff;
/// Register ranges beyond this many keep their numbers.
const MAX_RANGES: usize = 32;

/// A name that a function mentions, other than a register of a range.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    /// Whether the function declares it, as a parameter, variable or label.
    pub is_declared: bool,
    /// Whether it stands anywhere but in a `call`.
    pub is_operand: bool,
}

/// A function in normal form.
pub struct Normal<'n, 'a> {
    pub header: Digest,
    pub body: Digest,
    /// In the order of their numbers.
    pub names: &'n [Name<'a>],
    /// The number of parameters of each call prototype.
    pub indirect_calls: &'n [usize],
    pub shared_bytes: u64,
    pub local_bytes: u64,
}

/// `.reg .b32 %r<N>`
struct Range<'a> {
    prefix: &'a str,
    /// The new number of each register; 0 until its first use.
    numbers: Vec<u32>,
}

/// Its buffers serve one function after another.
#[derive(Default)]
pub struct Normalizer<'a> {
    out: Vec<u8>,
    names: Vec<Name<'a>>,
    numbers: HashMap<&'a str, u32>,
    ranges: Vec<Range<'a>>,
    registers_used: u32,
    /// Each label, and where in `out` it stands.
    labels: Vec<(&'a str, usize)>,
    indirect_calls: Vec<usize>,
    shared_bytes: u64,
    local_bytes: u64,
}

impl<'a> Normalizer<'a> {
    /// `header` runs from the function's name to its body, and `parameters` are the names declared outside the body.
    pub fn run(&mut self, parameters: impl Iterator<Item = &'a str>, header: &'a str, body: &'a str) -> Normal<'_, 'a> {
        self.out.clear();
        self.names.clear();
        // Clearing costs the capacity, which one huge function must not set for all others.
        self.numbers.clear();
        self.numbers.shrink_to(1024);
        self.ranges.clear();
        self.labels.clear();
        self.indirect_calls.clear();
        (self.registers_used, self.shared_bytes, self.local_bytes) = (0, 0, 0);

        parameters.for_each(|name| self.name(name, true, false));
        let mut tokens = Tokens { text: header, position: 0 };
        while tokens.peek().is_some() {
            self.operands(&mut tokens, false);
        }
        let header = Digest::of(&self.out);
        self.out.clear();
        self.statements(Tokens { text: body, position: 0 });
        // Line information adds labels that nothing jumps to.
        for &(label, position) in &self.labels {
            if let Some(&number) = self.numbers.get(label) {
                self.names[number as usize].is_declared = true;
                self.out.extend([number, position as u32].map(u32::to_le_bytes).as_flattened());
            }
        }
        self.indirect_calls.sort_unstable();
        self.indirect_calls.dedup();
        let Self { names, indirect_calls, shared_bytes, local_bytes, .. } = &*self;
        let body = Digest::of(&self.out);
        Normal { header, body, names, indirect_calls, shared_bytes: *shared_bytes, local_bytes: *local_bytes }
    }

    fn statements(&mut self, mut tokens: Tokens<'a>) {
        while let Some(first) = tokens.peek() {
            if class(first) & (WORD | DOT) == 0 {
                tokens.position += 1;
                self.out.push(first);
                if matches!(first, b'@' | b'!') && tokens.peek().is_some_and(|next| class(next) & WORD != 0) {
                    self.name(tokens.take(WORD), false, true);
                }
                continue;
            }
            let start = tokens.position;
            let word = tokens.take(WORD | DOT);
            if tokens.at_label_colon() {
                tokens.position += 1;
                self.labels.push((word, self.out.len()));
            } else if word == ".loc" {
                tokens.skip_location();
            } else if first == b'.' {
                tokens.position = start;
                self.directive(word, &mut tokens);
            } else {
                self.word(word);
                self.operands(&mut tokens, word == "call" || word.starts_with("call."));
            }
        }
    }

    fn directive(&mut self, word: &'a str, tokens: &mut Tokens<'a>) {
        let start = tokens.position;
        match word[1..].split('.').next() {
            Some(space @ ("reg" | "param" | "local" | "shared" | "const" | "global")) => {
                self.declaration(space, tokens)
            }
            directive => {
                self.operands(tokens, false);
                if directive == Some("callprototype") {
                    let parameters = tokens.text[start..tokens.position].rsplit('(').next().unwrap_or_default();
                    self.indirect_calls.push(parameters.matches(".param").count() + parameters.matches(".reg").count());
                }
            }
        }
    }

    /// `.shared .align 4 .b8 a[64], b[16];` or `.reg .b32 %r<9>;`
    fn declaration(&mut self, space: &str, tokens: &mut Tokens<'a>) {
        let (mut element, mut size, mut total) = (1_u64, 0_u64, 0_u64);
        while let Some(first) = tokens.peek().filter(|&byte| byte != b';' && byte != b'=') {
            match class(first) {
                DOT => {
                    let modifier = tokens.take_dotted();
                    let lanes = modifier.strip_prefix(".v").and_then(|lanes| lanes.parse().ok());
                    let bytes = Type::from_name(&modifier[1..]).map(|ty| ty.bits().div_ceil(8).into());
                    element = element.saturating_mul(lanes.or(bytes).unwrap_or(1));
                    self.word(modifier);
                }
                class if class & DIGIT != 0 => {
                    let number = tokens.take(WORD);
                    let length = number.strip_prefix("0x").map_or(number.parse(), |hex| u64::from_str_radix(hex, 16));
                    size = size.saturating_mul(length.unwrap_or(1));
                    self.word(number);
                }
                WORD => {
                    let name = tokens.take(WORD);
                    (total, size) = (total.saturating_add(size), element);
                    if tokens.peek() == Some(b'<') && self.add_range(name, tokens) {
                        self.word(name);
                    } else {
                        self.name(name, tokens.peek() != Some(b'<'), false);
                    }
                }
                _ => {
                    tokens.position += 1;
                    self.out.push(first);
                }
            }
        }
        self.operands(tokens, false);
        match space {
            "shared" => self.shared_bytes = self.shared_bytes.saturating_add(total).saturating_add(size),
            "local" => self.local_bytes = self.local_bytes.saturating_add(total).saturating_add(size),
            _ => {}
        }
    }

    /// Takes `<N>` if the range can be renumbered. Registers beyond the size of the text keep their numbers, which
    /// bounds the memory.
    fn add_range(&mut self, prefix: &'a str, tokens: &mut Tokens<'a>) -> bool {
        let mut ahead = Tokens { position: tokens.position + 1, ..*tokens };
        ahead.peek();
        let Ok(count) = ahead.take(DIGIT).parse::<usize>() else { return false };
        if ahead.peek() != Some(b'>')
            || self.ranges.len() == MAX_RANGES
            || self.ranges.iter().any(|r| r.prefix == prefix)
        {
            return false;
        }
        self.ranges.push(Range { prefix, numbers: vec![0; count.min(tokens.text.len() + 1024)] });
        tokens.position = ahead.position + 1;
        true
    }

    /// Everything up to and with the next semicolon.
    #[inline]
    fn operands(&mut self, tokens: &mut Tokens<'a>, is_call: bool) {
        while let Some(first) = tokens.peek() {
            match class(first) {
                WORD => self.name(tokens.take(WORD), false, !is_call),
                DOT => self.word(tokens.take_dotted()),
                class if class & DIGIT != 0 => self.word(tokens.take(WORD)),
                _ if first == b'"' => self.word(tokens.take_string()),
                _ => {
                    tokens.position += 1;
                    self.out.push(first);
                    if first == b';' {
                        return;
                    }
                }
            }
        }
    }

    #[inline]
    fn word(&mut self, word: &str) {
        self.out.extend_from_slice(word.as_bytes());
        self.out.push(b' ');
    }

    #[inline]
    fn name(&mut self, text: &'a str, is_declared: bool, is_operand: bool) {
        let (kind, number) = self.register(text).unwrap_or_else(|| {
            let number = *self.numbers.entry(text).or_insert_with(|| {
                self.names.push(Name { text, is_declared, is_operand });
                self.names.len() as u32 - 1
            });
            let name = &mut self.names[number as usize];
            (name.is_declared, name.is_operand) = (name.is_declared | is_declared, name.is_operand | is_operand);
            (NAME, number)
        });
        let [a, b, c, d] = number.to_le_bytes();
        self.out.extend_from_slice(&[NAME, kind, a, b, c, d]);
    }

    /// The range that `name` is in, and its new number.
    #[inline]
    fn register(&mut self, name: &str) -> Option<(u8, u32)> {
        let name = name.as_bytes();
        let (mut length, mut index, mut scale) = (name.len(), 0_usize, 1_usize);
        while let [.., digit @ b'0'..=b'9'] = name[..length] {
            index += usize::from(digit - b'0') * scale;
            (length, scale) = (length - 1, scale * 10);
            if scale > 100_000_000 {
                return None;
            }
        }
        let has_prefix =
            |range: &Range<'_>| range.prefix.len() == length && range.prefix.bytes().zip(name).all(|(a, &b)| a == b);
        let kind = self.ranges.iter().position(has_prefix).filter(|_| length < name.len())?;
        let number = self.ranges[kind].numbers.get_mut(index)?;
        if *number == 0 {
            self.registers_used += 1;
            *number = self.registers_used;
        }
        Some((kind as u8, *number))
    }
}

const WORD: u8 = 1;
/// Digits are also `WORD`.
const DIGIT: u8 = 2;
const DOT: u8 = 4;
const SPACE: u8 = 8;

#[inline]
fn class(byte: u8) -> u8 {
    static CLASSES: [u8; 256] = {
        let mut classes = [0; 256];
        let mut byte = 0;
        while byte < 128 {
            classes[byte as usize] = match byte {
                b'0'..=b'9' => WORD | DIGIT,
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%' => WORD,
                b'.' => DOT,
                0..=b' ' => SPACE,
                _ => 0_u8,
            };
            byte += 1;
        }
        classes
    };
    CLASSES[usize::from(byte)]
}

#[derive(Clone, Copy)]
struct Tokens<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Tokens<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.position..).unwrap_or_default()
    }

    /// Moves past white space and comments, and gives the byte after them.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.position)?;
            if class(byte) == SPACE {
                self.position += 1;
            } else if byte != b'/' || !self.skip_comment() {
                return Some(byte);
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> bool {
        let rest = &self.text[self.position..];
        let length = match rest.as_bytes() {
            [_, b'/', comment @ ..] => comment.iter().position(|byte| matches!(byte, b'\n' | b'\r')).map(|end| end + 2),
            [_, b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            _ => return false,
        };
        self.position += length.unwrap_or(rest.len());
        true
    }

    #[inline]
    fn take(&mut self, classes: u8) -> &'a str {
        let start = self.position;
        self.position += self.rest().iter().take_while(|&&byte| class(byte) & classes != 0).count();
        self.text.get(start..self.position).unwrap_or_default()
    }

    fn take_dotted(&mut self) -> &'a str {
        let start = self.position;
        self.position += 1;
        self.take(WORD);
        &self.text[start..self.position]
    }

    fn take_string(&mut self) -> &'a str {
        let rest = &self.text[self.position..];
        let string = rest[1..].find('"').map_or(rest, |end| &rest[..end + 2]);
        self.position += string.len();
        string
    }

    /// Two colons belong to a modifier, as in `ld.shared::cta`.
    fn at_label_colon(&mut self) -> bool {
        self.peek() == Some(b':') && !self.rest().starts_with(b"::")
    }

    /// `.loc 1 20 3, function_name $L__info+4, inlined_at 1 9 5` has no semicolon.
    fn skip_location(&mut self) {
        while let Some(next) = self.peek() {
            match next {
                b'0'..=b'9' => _ = self.take(WORD),
                b'+' => self.position += 1,
                b',' => {
                    self.position += 1;
                    self.peek();
                    if self.take(WORD) == "function_name" && self.peek().is_some() {
                        self.take(WORD | DOT);
                    }
                }
                _ => return,
            }
        }
    }
}
