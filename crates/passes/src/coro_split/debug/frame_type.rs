//! The type of `__coro_frame`, through which a debugger can also read a coroutine that is at rest.

use dbgkeep_ir::debug::vocabulary::{
    DIFlagArtificial, DW_ATE_float, DW_ATE_unsigned, DW_ATE_unsigned_char, DW_TAG_array_type,
    DW_TAG_enumeration_type, DW_TAG_member, DW_TAG_pointer_type, DW_TAG_structure_type,
};
use dbgkeep_ir::{Field, MdId, Module, NodeKind, Operand, Type, TypeId, Uniquing};
use hashbrown::HashMap;

use super::variable::Variable;
use crate::coro_split::ir::pointer_layout;
use crate::coro_split::plan::Plan;

/// The type and the fields that clang's frames have too keep clang's names, for scripts to find.
pub(super) fn build(
    module: &mut Module,
    plan: &Plan,
    subprogram: MdId,
    variables: &[Variable],
) -> MdId {
    let function = module.node(subprogram);
    let (file, line) = (function.field(Field::File), function.field(Field::Line));
    let name = module.global_name(plan.coroutine.function).to_vec();
    let mut builder = Builder {
        module,
        file,
        line,
        members: Vec::new(),
    };
    builder.add_header(plan, &name);
    builder.add_slots(plan, variables);
    for (number, spill) in plan.spills.iter().enumerate() {
        let ty = builder.plain_type(spill.ty, spill.size_bytes);
        builder.add(
            format!("__value_{number}"),
            ty,
            spill.offset_bytes,
            spill.size_bytes,
        );
    }
    builder.finish(plan, &name)
}

struct Builder<'m> {
    module: &'m mut Module,
    file: Operand,
    line: Operand,
    members: Vec<Member>,
}

struct Member {
    name: Vec<u8>,
    ty: MdId,
    offset_bytes: u64,
    size_bytes: u64,
}

impl Builder<'_> {
    fn add(&mut self, name: impl Into<Vec<u8>>, ty: MdId, offset_bytes: u64, size_bytes: u64) {
        self.members.push(Member {
            name: name.into(),
            ty,
            offset_bytes,
            size_bytes,
        });
    }

    fn add_header(&mut self, plan: &Plan, function: &[u8]) {
        let pointer_bytes = pointer_layout(self.module).alloc_bytes;
        let data = self.pointer_to(Operand::Null, pointer_bytes);
        let types = self.module.metadata.add_tuple([Operand::Null, data.into()]);
        let signature = self.node(NodeKind::SubroutineType, &[(Field::Types, types.into())]);
        let code = self.pointer_to(signature.into(), pointer_bytes);
        self.add("__resume_fn", code, 0, pointer_bytes);
        self.add("__destroy_fn", code, pointer_bytes, pointer_bytes);
        let index_bits = self
            .module
            .ty(plan.coroutine.index_type)
            .integer_bits()
            .unwrap_or(8);
        let index_bytes = u64::from(index_bits / 8);
        let points = self.suspend_points(plan, function, index_bytes);
        self.add(
            "__coro_index",
            points,
            plan.frame.index_offset_bytes,
            index_bytes,
        );
    }

    /// An enumeration whose names say where each suspend point is.
    fn suspend_points(&mut self, plan: &Plan, function: &[u8], size_bytes: u64) -> MdId {
        let mut enumerators = Vec::new();
        for (number, point) in (0_u64..).zip(&plan.coroutine.points) {
            let line = point.location.map_or(0, |at| self.module.node(at).line());
            let name = match point.is_final {
                true => format!("__suspend_{number}_final"),
                false => format!("__suspend_{number}_line_{line}"),
            };
            let fields = [
                self.name(name),
                (Field::Value, number.into()),
                (Field::IsUnsigned, true.into()),
            ];
            enumerators.push(self.node(NodeKind::Enumerator, &fields));
        }
        let fields = [
            (Field::Tag, DW_TAG_enumeration_type.into()),
            self.name([function, b".coro_index_ty"].concat()),
            (
                Field::BaseType,
                self.plain_type(plan.coroutine.index_type, size_bytes)
                    .into(),
            ),
            size(size_bytes),
            (
                Field::Elements,
                self.module.metadata.add_tuple(enumerators).into(),
            ),
        ];
        self.node(NodeKind::CompositeType, &fields)
    }

    fn add_slots(&mut self, plan: &Plan, variables: &[Variable]) {
        let whole = variables
            .iter()
            .filter(|it| it.expression.ops().next().is_none());
        let by_slot: HashMap<usize, MdId> =
            whole.filter_map(|it| Some((it.slot?, it.node))).collect();
        for (number, slot) in plan.slots.iter().enumerate() {
            let (Some(offset_bytes), Some(size_bytes)) = (slot.offset_bytes, slot.size_bytes)
            else {
                continue;
            };
            let variable = by_slot.get(&number).map(|&node| self.module.node(node));
            let named =
                variable.and_then(|it| Some((it.name()?.to_vec(), it.child(Field::Type)?.id())));
            let (name, ty) = named.unwrap_or_else(|| {
                (
                    format!("__temporary_{number}").into(),
                    self.plain_type(slot.ty, size_bytes),
                )
            });
            self.add(name, ty, offset_bytes, size_bytes);
        }
    }

    fn finish(mut self, plan: &Plan, function: &[u8]) -> MdId {
        let fields = [
            (Field::Tag, DW_TAG_structure_type.into()),
            self.name([function, b".coro_frame_ty"].concat()),
            (Field::File, self.file),
            (Field::Line, self.line),
            size(plan.frame.size_bytes),
            (Field::Flags, DIFlagArtificial.into()),
        ];
        let frame =
            self.module
                .metadata
                .add_node(NodeKind::CompositeType, Uniquing::Distinct, &fields);
        let mut members = std::mem::take(&mut self.members);
        number_repeated_names(&mut members);
        members.sort_by_key(|member| member.offset_bytes);
        let members = members.into_iter().map(|member| {
            let fields = [
                (Field::Tag, DW_TAG_member.into()),
                self.name(member.name),
                (Field::Scope, frame.into()),
                (Field::BaseType, member.ty.into()),
                size(member.size_bytes),
                (Field::Offset, (member.offset_bytes * 8).into()),
            ];
            self.node(NodeKind::DerivedType, &fields)
        });
        let members: Vec<MdId> = members.collect();
        let members = self.module.metadata.add_tuple(members);
        self.module
            .metadata
            .set_field(frame, Field::Elements, members);
        frame
    }

    /// A type for what has none in the source.
    fn plain_type(&mut self, ty: TypeId, size_bytes: u64) -> MdId {
        let is_single = self
            .module
            .layout_of(ty)
            .is_some_and(|it| it.store_bytes == size_bytes);
        match *self.module.ty(ty) {
            Type::Pointer { .. } if is_single => self.pointer_to(Operand::Null, size_bytes),
            Type::Integer {
                bits: 1 | 8 | 16 | 32 | 64,
            } if is_single => self.basic_type(
                &format!("__uint{}", size_bytes * 8),
                size_bytes,
                DW_ATE_unsigned,
            ),
            _ if is_single && ty == TypeId::FLOAT => self.basic_type("float", 4, DW_ATE_float),
            _ if is_single && ty == TypeId::DOUBLE => self.basic_type("double", 8, DW_ATE_float),
            _ => self.bytes(size_bytes),
        }
    }

    fn bytes(&mut self, count: u64) -> MdId {
        let range = self.node(NodeKind::Subrange, &[(Field::Count, count.into())]);
        let fields = [
            (Field::Tag, DW_TAG_array_type.into()),
            (
                Field::BaseType,
                self.basic_type("unsigned char", 1, DW_ATE_unsigned_char)
                    .into(),
            ),
            size(count),
            (
                Field::Elements,
                self.module.metadata.add_tuple([range]).into(),
            ),
        ];
        self.node(NodeKind::CompositeType, &fields)
    }

    fn basic_type(&mut self, name: &str, size_bytes: u64, encoding: u64) -> MdId {
        let fields = [
            self.name(name),
            size(size_bytes),
            (Field::Encoding, encoding.into()),
        ];
        self.node(NodeKind::BasicType, &fields)
    }

    fn pointer_to(&mut self, pointee: Operand, size_bytes: u64) -> MdId {
        let fields = [
            (Field::Tag, DW_TAG_pointer_type.into()),
            (Field::BaseType, pointee),
            size(size_bytes),
        ];
        self.node(NodeKind::DerivedType, &fields)
    }

    fn name(&mut self, name: impl AsRef<[u8]>) -> (Field, Operand) {
        (Field::Name, self.module.add_symbol(name.as_ref()).into())
    }

    fn node(&mut self, kind: NodeKind, fields: &[(Field, Operand)]) -> MdId {
        self.module
            .metadata
            .add_node(kind, Uniquing::Uniqued, fields)
    }
}

fn size(bytes: u64) -> (Field, Operand) {
    (Field::Size, (bytes * 8).into())
}

/// The second `i` becomes `i__2`, a name that C++ reserves.
fn number_repeated_names(members: &mut [Member]) {
    let mut counts: HashMap<Vec<u8>, u32> = HashMap::new();
    for member in members {
        let count = counts.entry(member.name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            member.name.extend(format!("__{count}").bytes());
        }
    }
}
