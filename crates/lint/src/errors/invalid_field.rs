//! `invalid-field`: its page and its check.

use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::{Field, Module, Node, NodeKind, Operand};

use super::common::has_fields;
use crate::Rule;
use crate::context::{Context, MOST_PER_LIST};
use crate::finding::Report;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule::error("invalid-field", Check::Node(can_refer, check), PAGE);

const PAGE: &str = r#"
A field refers to the wrong kind of node.

Each field takes certain kinds only: `type:` a type, `file:` a `DIFile`, the `scope:` of a location or
a local variable a subprogram or a lexical block, `retainedNodes:` a tuple of locals, and so on.
The message says what was found and what belongs there.

```diff
-!7 = !DILocalVariable(name: "x", scope: !1, file: !1, line: 2, type: !4)
+!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 2, type: !4)
```
"#;

/// What may stand in a field, or in the tuple that a field refers to.
#[derive(Clone, Copy)]
enum Want {
    Exactly(NodeKind),
    Type,
    TypeOrNull,
    ValueType,
    SetBase,
    Scope,
    LocalScope,
    DebugNode,
    NotNull,
    Constant,
    Number,
    Count,
    Computed,
    NumberOrMember,
    Enumeration,
    Declaration,
    TypeOrDeclaration,
    Local,
    Macro,
    TemplateParameter,
    MemberData,
    Tuple,
    List(&'static Want),
}

fn can_refer(kind: NodeKind) -> bool {
    kind == NodeKind::Location || has_fields(kind)
}

fn check(cx: &Context<'_>, node: Node<'_>, report: &mut Report) {
    if let Some(location) = node.as_location() {
        let is_fit = cx.module.metadata.kind(location.scope).is_local_scope()
            && location
                .inlined_at
                .is_none_or(|call| cx.is(call, NodeKind::Location));
        if !is_fit {
            check_field(
                cx,
                node,
                ("scope", location.scope.into()),
                Want::LocalScope,
                report,
            );
            let call = ("inlinedAt", location.inlined_at.into());
            check_field(cx, node, call, Want::Exactly(NodeKind::Location), report);
        }
        return;
    }
    for (field, operand) in node.fields() {
        if let Some(want) = wanted(node, field) {
            check_field(cx, node, (field.keyword(), operand), want, report);
        }
    }
}

#[inline]
fn check_field(
    cx: &Context<'_>,
    node: Node<'_>,
    (field, operand): (&str, Operand),
    want: Want,
    report: &mut Report,
) {
    if operand == Operand::Null {
        return;
    }
    if !want.accepts(cx.module, operand) {
        let message = format!(
            "the `{field}:` of {} is {}, but must be {}",
            cx.subject(node),
            cx.describe(operand),
            want.words()
        );
        let finding = report.at_node(cx, node, message).focus(format!("{field}:"));
        finding.help(
            want.help()
                .map_or_else(|| format!("make `{field}:` {}", want.words()), String::from),
        );
        if let Some(target) = operand
            .as_node()
            .filter(|&id| cx.module.metadata.number(id).is_some())
        {
            finding.see(cx.module.node(target).origin(), "this is what it refers to");
        }
    } else if let (Want::List(each), Some(list)) = (want, operand.as_node()) {
        let list = cx.module.node(list);
        for (index, member) in list
            .members()
            .enumerate()
            .filter(|it| !each.accepts(cx.module, it.1))
            .take(MOST_PER_LIST)
        {
            let message = format!(
                "member {} of the `{field}:` of {} is {}, but must be {}",
                index + 1,
                cx.subject(node),
                cx.describe(member),
                each.words()
            );
            report
                .at_node(cx, node, message)
                .focus(format!("{field}:"))
                .see(list.origin(), "this is the list")
                .help(format!(
                    "take it out of the list, or put {} in its place",
                    each.words()
                ));
        }
    }
}

/// LLVM leaves the fields that are not here unchecked.
#[inline]
fn wanted(node: Node<'_>, field: Field) -> Option<Want> {
    use {Field as F, NodeKind as K};
    Some(match (node.kind(), field) {
        (
            K::LexicalBlock
            | K::LexicalBlockFile
            | K::Module
            | K::CommonBlock
            | K::ImportedEntity
            | K::SubrangeType,
            F::File,
        ) => return None,
        (_, F::File) => Want::Exactly(K::File),
        (K::LexicalBlock | K::LexicalBlockFile | K::LocalVariable | K::Label, F::Scope) => {
            Want::LocalScope
        }
        (K::Module | K::SubrangeType, F::Scope) | (K::Macro | K::MacroFile, F::Type) => {
            return None;
        }
        (_, F::Scope) => Want::Scope,
        (K::Subprogram, F::Type) => Want::Exactly(K::SubroutineType),
        (K::LocalVariable, F::Type) => Want::ValueType,
        (K::DerivedType, F::BaseType) if node.tag() == Some(dw::DW_TAG_set_type) => Want::SetBase,
        (_, F::Type | F::BaseType | F::ContainingType | F::VtableHolder) => Want::Type,
        (K::DerivedType, F::ExtraData) => wanted_extra_data(node.tag()?)?,
        (K::BasicType | K::FixedPointType | K::SubrangeType, F::Size) => Want::Constant,
        (K::DerivedType | K::CompositeType, F::Size) => Want::Number,
        (K::Subrange, F::Count) => Want::Count,
        (K::SubrangeType, F::LowerBound | F::UpperBound) => Want::NumberOrMember,
        (K::GenericSubrange, _) => Want::Computed,
        (_, F::LowerBound | F::UpperBound | F::Stride | F::Bias) => Want::Number,
        (K::CompositeType, F::Elements) => Want::List(&Want::NotNull),
        (K::CompositeType, F::Discriminator) | (K::GlobalVariable, F::Declaration) => {
            Want::Exactly(K::DerivedType)
        }
        (K::CompositeType | K::Subprogram, F::TemplateParams) => {
            Want::List(&Want::TemplateParameter)
        }
        (K::Subprogram, F::Declaration) => Want::Declaration,
        (K::CommonBlock, F::Declaration) | (_, F::Var) => Want::Exactly(K::GlobalVariable),
        (_, F::Unit) => Want::Exactly(K::CompileUnit),
        (_, F::Expr) => Want::Exactly(K::Expression),
        (_, F::Entity) => Want::DebugNode,
        (_, F::Types) => Want::List(&Want::TypeOrNull),
        (_, F::ThrownTypes) => Want::List(&Want::Type),
        (_, F::RetainedNodes) => Want::List(&Want::Local),
        (_, F::RetainedTypes) => Want::List(&Want::TypeOrDeclaration),
        (_, F::Enums) => Want::List(&Want::Enumeration),
        (_, F::Globals) => Want::List(&Want::Exactly(K::GlobalVariableExpression)),
        (_, F::Imports) => Want::List(&Want::Exactly(K::ImportedEntity)),
        (_, F::Macros | F::Nodes) => Want::List(&Want::Macro),
        _ => return None,
    })
}

fn wanted_extra_data(tag: u64) -> Option<Want> {
    match tag {
        dw::DW_TAG_ptr_to_member_type => Some(Want::Type),
        dw::DW_TAG_template_alias => Some(Want::Tuple),
        dw::DW_TAG_inheritance | dw::DW_TAG_member | dw::DW_TAG_variable => Some(Want::MemberData),
        _ => None,
    }
}

impl Want {
    #[inline]
    fn accepts(self, module: &Module, operand: Operand) -> bool {
        match operand {
            Operand::Node(id) => self.accepts_node(module.node(id)),
            Operand::Null => matches!(self, Self::TypeOrNull),
            Operand::Text(_) => matches!(self, Self::MemberData | Self::NotNull),
            Operand::Constant(constant) => match self {
                Self::Count => module.as_signed(constant).is_none_or(|count| count >= -1),
                _ => matches!(
                    self,
                    Self::Constant
                        | Self::Number
                        | Self::NumberOrMember
                        | Self::MemberData
                        | Self::NotNull
                ),
            },
            Operand::Negative(number) => !matches!(self, Self::Count) || number >= -1,
            // The reader takes a bare number only where one may stand.
            _ => true,
        }
    }

    #[inline]
    fn accepts_node(self, node: Node<'_>) -> bool {
        use NodeKind as K;
        let kind = node.kind();
        let is_computed = matches!(kind, K::LocalVariable | K::GlobalVariable | K::Expression);
        let is_declaration = || kind == K::Subprogram && !node.is_definition();
        let is_enumeration =
            || kind == K::CompositeType && node.tag() == Some(dw::DW_TAG_enumeration_type);
        match self {
            Self::Exactly(wanted) => kind == wanted,
            Self::Type | Self::TypeOrNull => kind.is_type(),
            Self::ValueType => kind.is_type() && kind != K::SubroutineType,
            Self::SetBase => is_enumeration() || kind == K::SubrangeType || is_discrete(node),
            Self::Scope => kind.is_scope(),
            Self::LocalScope => kind.is_local_scope(),
            Self::DebugNode => {
                has_fields(kind)
                    && !matches!(kind, K::GlobalVariableExpression | K::Macro | K::MacroFile)
            }
            Self::NotNull => true,
            Self::Constant => false,
            Self::Number | Self::Count | Self::Computed => is_computed,
            Self::NumberOrMember => is_computed || kind == K::DerivedType,
            Self::Enumeration => is_enumeration(),
            Self::Declaration => is_declaration(),
            Self::TypeOrDeclaration => kind.is_type() || is_declaration(),
            Self::Local => matches!(kind, K::LocalVariable | K::Label | K::ImportedEntity),
            Self::Macro => matches!(kind, K::Macro | K::MacroFile),
            Self::TemplateParameter => {
                matches!(kind, K::TemplateTypeParameter | K::TemplateValueParameter)
            }
            Self::MemberData => is_member_data(node),
            Self::Tuple | Self::List(_) => kind == K::Tuple,
        }
    }

    fn words(self) -> String {
        match self {
            Self::Exactly(kind) => return format!("a `{}`", kind.keyword()),
            Self::Type => "a type",
            Self::TypeOrNull => "a type, or `null` for void",
            Self::ValueType => "a type other than a `DISubroutineType`",
            Self::SetBase => "an enumeration, a subrange, or an integer, character or boolean type",
            Self::Scope => "a scope, such as a file, a namespace or a type",
            Self::LocalScope => "a subprogram or a lexical block",
            Self::DebugNode => "a declaration, a type or a scope",
            Self::NotNull => "a member, an enumerator or a subrange",
            Self::Constant => "a number",
            Self::Number | Self::Computed => "a number, a variable or an expression",
            Self::Count => "a number of at least -1, a variable or an expression",
            Self::NumberOrMember => "a number, a variable, an expression or a member",
            Self::Enumeration => "an enumeration type",
            Self::Declaration => "a subprogram that is not a definition",
            Self::TypeOrDeclaration => "a type, or a subprogram that is not a definition",
            Self::Local => "a local variable, a label or an import",
            Self::Macro => "a `DIMacro` or a `DIMacroFile`",
            Self::TemplateParameter => "a template parameter",
            Self::MemberData => {
                "a constant, a string, a `DIObjCProperty` or a tuple of one constant"
            }
            Self::Tuple | Self::List(_) => "a tuple, `!{...}`",
        }
        .to_owned()
    }

    fn help(self) -> Option<&'static str> {
        match self {
            Self::ValueType => Some(
                "refer to a type; a variable that holds a function has a `DW_TAG_pointer_type` to the `DISubroutineType`",
            ),
            Self::LocalScope => Some(
                "refer to the `DISubprogram` of the function, or to a `DILexicalBlock` inside it",
            ),
            _ => None,
        }
    }
}

fn is_discrete(ty: Node<'_>) -> bool {
    let encodings = [
        dw::DW_ATE_unsigned,
        dw::DW_ATE_signed,
        dw::DW_ATE_unsigned_char,
        dw::DW_ATE_signed_char,
        dw::DW_ATE_boolean,
    ];
    let encoding = ty.unsigned(Field::Encoding);
    ty.kind() == NodeKind::BasicType && encoding.is_some_and(|it| encodings.contains(&it))
}

fn is_member_data(node: Node<'_>) -> bool {
    let mut members = node.members();
    let is_one_constant = matches!(
        (members.next(), members.next()),
        (Some(Operand::Constant(_)), None)
    );
    node.kind() == NodeKind::ObjCProperty || (node.kind() == NodeKind::Tuple && is_one_constant)
}
