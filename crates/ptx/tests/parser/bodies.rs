//! Statements and operands.

use ptxlab_ptx::{Constant, Instruction, Loc, Module, Operand, OperandKind, Position, Statement};

use crate::{accepted, in_kernel};

fn statements(module: &Module) -> Vec<Statement<'_>> {
    module.body(&module.functions[0]).unwrap().statements
}

fn only_instruction(module: &Module) -> Instruction<'_> {
    match &statements(module)[..] {
        [Statement::Instruction(instruction)] => instruction.clone(),
        other => panic!("{other:?}"),
    }
}

/// The operands as trees without spans.
fn shapes(operands: &[Operand<'_>]) -> String {
    let shape = |operand: &Operand<'_>| match &operand.kind {
        OperandKind::Name(name) => (*name).to_owned(),
        OperandKind::Constant(Constant::Int(value)) => (*value as i64).to_string(),
        OperandKind::Negated(inner) => format!("Negated({})", shapes(std::slice::from_ref(inner))),
        OperandKind::Pair(both) => format!("Pair({})", shapes(&both[..])),
        OperandKind::Vector(items) => format!("Vector({})", shapes(items)),
        OperandKind::List(items) => format!("List({})", shapes(items)),
        OperandKind::Coordinates(items) => format!("Coordinates({})", shapes(items)),
        leaf => format!("{leaf:?}").replace('"', ""),
    };
    operands.iter().map(shape).collect::<Vec<_>>().join(" ")
}

#[test]
fn operand_forms() {
    for (text, expected) in [
        ("op %r1,$a,_b, _", "%r1 $a _b Sink"),
        ("op %tid.x, v .w, r.h10", "Component(%tid, x) Component(v, w) Component(r, h10)"),
        ("op a+4, a + -4, a-2*2+1", "Offset(a, 4) Offset(a, -4) Offset(a, -3)"),
        ("op a[1], a[i], a[i+2]", "Element(a, None, 1) Element(a, Some(i), 0) Element(a, Some(i), 2)"),
        ("op [r+-4], [r-4], [r-4-4]", "Address(Some(r), -4) Address(Some(r), -4) Address(Some(r), -8)"),
        ("op [ %rd1 + 0 ], [16*2], [r].unified", "Address(Some(%rd1), 0) Address(None, 32) Address(Some(r), 0)"),
        ("op !p, !0, -r.b0, -1, -WARP_SZ, (1+2)*3, 1|2", "Not(p) 1 Negated(Component(r, b0)) -1 -32 9 3"),
        ("op p|q, _|p, {a, b}|p", "Pair(p q) Pair(Sink p) Pair(Vector(a b) p)"),
        ("op { %r1 }, {a, _, 0}", "Vector(%r1) Vector(a Sink 0)"),
        ("op [t, s, {x, y}], [m+64, {x}]", "Coordinates(t s Vector(x y)) Coordinates(Offset(m, 64) Vector(x))"),
        ("call.uni (r), f, (a, (1+1)), proto", "List(r) f List(a 2) proto"),
        ("call f, ()", "f List()"),
    ] {
        let module = accepted(in_kernel(&format!("{text};")));
        assert_eq!(shapes(&only_instruction(&module).operands), expected, "{text}");
    }
}

#[test]
fn modifiers() {
    for (text, expected) in [
        ("ld.global.L2::128B.f32 a, [b];", &["global", "L2::128B", "f32"][..]),
        ("add .sat\n/* between */ .s32%r1,%r1,1;", &["sat", "s32"]),
        ("tex.2d.v4.f32.s32 a;", &["2d", "v4", "f32", "s32"]),
        ("tcgen05.ld.16x64b.mbarrier::complete_tx::bytes a;", &["ld", "16x64b", "mbarrier::complete_tx::bytes"]),
        ("op.f32 .5;", &["f32"]),
    ] {
        assert_eq!(&only_instruction(&accepted(in_kernel(text))).modifiers[..], expected, "{text}");
    }
}

#[test]
fn guards_and_spans() {
    let module = accepted(in_kernel("@ ! %p1 st.u32 [ a + 4 ] , 1 + 1 /* end */ ;"));
    let store = only_instruction(&module);
    assert_eq!(store.guard.map(|(name, negated)| (name.text, negated)), Some(("%p1", true)));
    assert_eq!((store.opcode, module.source.slice(store.span)), ("st", "st.u32 [ a + 4 ] , 1 + 1"));
    let operands: Vec<_> = store.operands.iter().map(|operand| module.source.slice(operand.span)).collect();
    assert_eq!(operands, ["[ a + 4 ]", "1 + 1"]);
}

#[test]
fn statements_come_in_order() {
    let module = accepted(in_kernel(
        "a: b: { .reg .b32 %r<9>, x; .pragma \"nounroll\"; .param .b32 p<2>; .reg .b64; }
         #line 7 \"other.ptx\"
         t: .branchtargets L<2>, a; c: .calltargets f; s: .callprototype (.reg .b32 _) _ () .noreturn; ret;",
    ));
    let describe = |statement: &Statement<'_>| match statement {
        Statement::Variable(variable) => format!("{} {:?}", variable.name, variable.range),
        Statement::Label(name) => format!("{}:", name.text),
        Statement::Targets(name, targets) => format!("{}: {}", name.text, targets.join(" ")),
        Statement::Prototype(name, shape) => format!("{}: {} {}", name.text, shape.results.len(), shape.params.len()),
        Statement::Instruction(instruction) => instruction.opcode.to_owned(),
        other => format!("{other:?}"),
    };
    assert_eq!(
        statements(&module).iter().map(describe).collect::<Vec<_>>().join("; "),
        "a:; b:; Open; %r Some(9); x None; p0 None; p1 None; Close; t: L0 L1 a; c: f; s: 1 0; ret"
    );
}

#[test]
fn source_positions() {
    let module = accepted(in_kernel(".loc 1 10 3\n.loc 2 4 0, function_name .debug_str+8, inlined_at 1 10 3"));
    let (outer, inner) = (Position { file: 1, line: 10, column: 3 }, Position { file: 2, line: 4, column: 0 });
    let expected = [Loc { position: outer, inlined_at: None }, Loc { position: inner, inlined_at: Some(outer) }];
    assert_eq!(statements(&module), expected.map(Statement::Loc));
}

#[test]
fn a_body_may_declare_functions() {
    let module = accepted(in_kernel(".extern .func free(.param .b64 pointer); ret;"));
    let body = module.body(&module.functions[0]).unwrap();
    assert_eq!((body.declarations[0].name.as_str(), body.statements.len()), ("free", 1));
}
