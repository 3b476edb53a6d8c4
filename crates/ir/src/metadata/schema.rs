//! The kinds of metadata node and their fields: the one table behind reading, writing and uniquing.
//!
//! It is the union of LLVM 14 to 22, with each kind's fields in the order in which LLVM prints them.

use crate::debug::vocabulary::{FlagSet, Vocabulary};
use crate::keywords::keywords;

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Any metadata, or `null`.
    Node,
    /// `{!1, !2}`: the field is repeated for each member.
    NodeList,
    Text,
    Boolean,
    /// An unsigned number of at most this many bits.
    Unsigned(u8),
    /// A number of any sign and width.
    Integer,
    IntegerOrNode,
    Named(Vocabulary),
    Flags(FlagSet),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldSpec {
    pub field: Field,
    pub name: &'static [u8],
    /// The bytes of `name:` as one number, and a mask for them. A longer name matches nothing.
    pub label: (u128, u128),
    pub shape: Shape,
    pub is_required: bool,
}

const fn label(name: &[u8]) -> (u128, u128) {
    let (mut bytes, mut mask) = ([0; 16], [0; 16]);
    let mut at = 0;
    while at <= name.len() {
        if at == bytes.len() {
            return (1, 0);
        }
        (bytes[at], mask[at]) = (if at < name.len() { name[at] } else { b':' }, u8::MAX);
        at += 1;
    }
    (u128::from_le_bytes(bytes), u128::from_le_bytes(mask))
}

macro_rules! fields {
    ($($variant:ident = $text:literal,)*) => {
        keywords! {
            /// A field of a `!DI...` node, named as in the text.
            pub enum Field { $($variant = $text,)* }
        }

        const fn name_of(field: Field) -> &'static [u8] {
            match field { $(Field::$variant => $text,)* }
        }
    };
}

fields! {
    Align = b"align", Allocated = b"allocated", Annotations = b"annotations",
    ApiNotes = b"apinotes", Arg = b"arg", Associated = b"associated", Attributes = b"attributes",
    BaseType = b"baseType", Bias = b"bias", BitStride = b"bitStride", Cc = b"cc",
    Checksum = b"checksum", ChecksumKind = b"checksumkind", Column = b"column",
    ConfigMacros = b"configMacros", ContainingType = b"containingType",
    CoroSuspendIdx = b"coroSuspendIdx", Count = b"count", DataLocation = b"dataLocation",
    DataSize = b"dataSize", DebugInfoForProfiling = b"debugInfoForProfiling",
    Declaration = b"declaration", Defaulted = b"defaulted", Denominator = b"denominator",
    Directory = b"directory", Discriminator = b"discriminator",
    DwarfAddressSpace = b"dwarfAddressSpace", DwoId = b"dwoId", Elements = b"elements",
    EmissionKind = b"emissionKind", Encoding = b"encoding", Entity = b"entity",
    EnumKind = b"enumKind", Enums = b"enums", ExportSymbols = b"exportSymbols", Expr = b"expr",
    ExtraData = b"extraData", Factor = b"factor", File = b"file", Filename = b"filename",
    Flags = b"flags", Getter = b"getter", Globals = b"globals", Header = b"header",
    Identifier = b"identifier", Imports = b"imports", IncludePath = b"includePath",
    IsArtificial = b"isArtificial", IsDecl = b"isDecl", IsDefinition = b"isDefinition",
    IsLocal = b"isLocal", IsOptimized = b"isOptimized", IsUnsigned = b"isUnsigned",
    KeyInstructions = b"keyInstructions", Kind = b"kind", Language = b"language", Line = b"line",
    LinkageName = b"linkageName", LowerBound = b"lowerBound", Macros = b"macros", Name = b"name",
    NameTableKind = b"nameTableKind", Nodes = b"nodes",
    NumExtraInhabitants = b"num_extra_inhabitants", Numerator = b"numerator", Offset = b"offset",
    Operands = b"operands", Producer = b"producer",
    PtrAuthAuthenticatesNullValues = b"ptrAuthAuthenticatesNullValues",
    PtrAuthExtraDiscriminator = b"ptrAuthExtraDiscriminator",
    PtrAuthIsAddressDiscriminated = b"ptrAuthIsAddressDiscriminated",
    PtrAuthIsaPointer = b"ptrAuthIsaPointer", PtrAuthKey = b"ptrAuthKey",
    RangesBaseAddress = b"rangesBaseAddress", Rank = b"rank", RetainedNodes = b"retainedNodes",
    RetainedTypes = b"retainedTypes", RuntimeLang = b"runtimeLang",
    RuntimeVersion = b"runtimeVersion", Scope = b"scope", ScopeLine = b"scopeLine", Sdk = b"sdk",
    Setter = b"setter", Size = b"size", Source = b"source",
    SourceLanguageName = b"sourceLanguageName", SourceLanguageVersion = b"sourceLanguageVersion",
    SpFlags = b"spFlags", Specification = b"specification",
    SplitDebugFilename = b"splitDebugFilename", SplitDebugInlining = b"splitDebugInlining",
    Stride = b"stride", StringLength = b"stringLength",
    StringLengthExpression = b"stringLengthExpression",
    StringLocationExpression = b"stringLocationExpression", Sysroot = b"sysroot", Tag = b"tag",
    TargetFuncName = b"targetFuncName", TemplateParams = b"templateParams",
    ThisAdjustment = b"thisAdjustment", ThrownTypes = b"thrownTypes", Type = b"type",
    Types = b"types", Unit = b"unit", UpperBound = b"upperBound", Value = b"value", Var = b"var",
    VirtualIndex = b"virtualIndex", Virtuality = b"virtuality", VtableHolder = b"vtableHolder",
}

macro_rules! schema {
    ($($kind:ident = $text:literal { $($field:ident: $shape:expr $(=> $required:ident)?),* $(,)? })*) => {
        keywords! {
            /// What kind of node it is. A tuple's keyword is empty.
            pub enum NodeKind { $($kind = $text,)* }
        }

        impl NodeKind {
            #[inline]
            pub(crate) fn schema(self) -> &'static [FieldSpec] {
                use Shape::*;
                match self {
                    $(NodeKind::$kind => const { &[$(FieldSpec {
                        field: Field::$field,
                        name: name_of(Field::$field),
                        label: label(name_of(Field::$field)),
                        shape: $shape,
                        is_required: !stringify!($($required)?).is_empty(),
                    },)*] },)*
                }
            }
        }
    };
}

const U16: Shape = Shape::Unsigned(16);
const U32: Shape = Shape::Unsigned(32);
const U64: Shape = Shape::Unsigned(64);
const TAG: Shape = Shape::Named(Vocabulary::Tag);
const ENCODING: Shape = Shape::Named(Vocabulary::Encoding);
const LANGUAGE: Shape = Shape::Named(Vocabulary::Language);
const MACRO_KIND: Shape = Shape::Named(Vocabulary::MacroKind);
const FLAGS: Shape = Shape::Flags(FlagSet::Node);

schema! {
    // These three have no fields: each has a table of its own.
    Tuple = b"" {}
    Location = b"DILocation" {}
    Expression = b"DIExpression" {}

    AssignId = b"DIAssignID" {}
    Generic = b"GenericDINode" { Tag: TAG => required, Header: Text, Operands: NodeList }
    Subrange = b"DISubrange" {
        Count: IntegerOrNode, LowerBound: IntegerOrNode, UpperBound: IntegerOrNode,
        Stride: IntegerOrNode,
    }
    GenericSubrange = b"DIGenericSubrange" {
        Count: IntegerOrNode, LowerBound: IntegerOrNode, UpperBound: IntegerOrNode,
        Stride: IntegerOrNode,
    }
    Enumerator = b"DIEnumerator" { Name: Text => required, Value: Integer => required, IsUnsigned: Boolean }
    BasicType = b"DIBasicType" {
        Tag: TAG, Name: Text, Size: IntegerOrNode, Align: U32, DataSize: U32, Encoding: ENCODING,
        NumExtraInhabitants: U32, Flags: FLAGS,
    }
    FixedPointType = b"DIFixedPointType" {
        Tag: TAG, Name: Text, Size: IntegerOrNode, Align: U32, Encoding: ENCODING, Flags: FLAGS,
        Kind: Named(Vocabulary::FixedPointKind), Factor: Integer, Numerator: Integer,
        Denominator: Integer,
    }
    StringType = b"DIStringType" {
        Tag: TAG, Name: Text, StringLength: Node, StringLengthExpression: Node,
        StringLocationExpression: Node, Size: IntegerOrNode, Align: U32, Encoding: ENCODING,
    }
    SubrangeType = b"DISubrangeType" {
        Name: Text, Scope: Node, File: Node, Line: U32, Size: IntegerOrNode, Align: U32,
        Flags: FLAGS, BaseType: Node, LowerBound: IntegerOrNode, UpperBound: IntegerOrNode,
        Stride: IntegerOrNode, Bias: IntegerOrNode,
    }
    DerivedType = b"DIDerivedType" {
        Tag: TAG => required, Name: Text, Scope: Node, File: Node, Line: U32,
        BaseType: Node => required, Size: IntegerOrNode, Align: U32, Offset: IntegerOrNode,
        Flags: FLAGS, ExtraData: Node, DwarfAddressSpace: U32, Annotations: Node, PtrAuthKey: U32,
        PtrAuthIsAddressDiscriminated: Boolean, PtrAuthExtraDiscriminator: U16,
        PtrAuthIsaPointer: Boolean, PtrAuthAuthenticatesNullValues: Boolean,
    }
    CompositeType = b"DICompositeType" {
        Tag: TAG => required, Name: Text, Scope: Node, File: Node, Line: U32, BaseType: Node,
        Size: IntegerOrNode, Align: U32, Offset: IntegerOrNode, NumExtraInhabitants: U32,
        Flags: FLAGS, Elements: Node, RuntimeLang: LANGUAGE, VtableHolder: Node,
        TemplateParams: Node, Identifier: Text, Discriminator: Node, DataLocation: Node,
        Associated: Node, Allocated: Node, Rank: IntegerOrNode, Annotations: Node,
        Specification: Node, EnumKind: Named(Vocabulary::EnumKind), BitStride: Node,
    }
    SubroutineType = b"DISubroutineType" {
        Flags: FLAGS, Cc: Named(Vocabulary::CallingConvention), Types: Node => required,
    }
    File = b"DIFile" {
        Filename: Text => required, Directory: Text => required,
        ChecksumKind: Named(Vocabulary::ChecksumKind), Checksum: Text, Source: Text,
    }
    CompileUnit = b"DICompileUnit" {
        Language: LANGUAGE, SourceLanguageName: Named(Vocabulary::LanguageName),
        SourceLanguageVersion: U32, File: Node => required, Producer: Text, IsOptimized: Boolean,
        Flags: Text, RuntimeVersion: U32, SplitDebugFilename: Text,
        EmissionKind: Named(Vocabulary::EmissionKind), Enums: Node, RetainedTypes: Node,
        Globals: Node, Imports: Node, Macros: Node, DwoId: U64, SplitDebugInlining: Boolean,
        DebugInfoForProfiling: Boolean, NameTableKind: Named(Vocabulary::NameTableKind),
        RangesBaseAddress: Boolean, Sysroot: Text, Sdk: Text,
    }
    Subprogram = b"DISubprogram" {
        Name: Text, LinkageName: Text, Scope: Node, File: Node, Line: U32, Type: Node,
        IsLocal: Boolean, IsDefinition: Boolean, ScopeLine: U32, ContainingType: Node,
        Virtuality: Named(Vocabulary::Virtuality), VirtualIndex: U32, ThisAdjustment: Integer,
        Flags: FLAGS, SpFlags: Flags(FlagSet::Subprogram), IsOptimized: Boolean, Unit: Node,
        TemplateParams: Node, Declaration: Node, RetainedNodes: Node, ThrownTypes: Node,
        Annotations: Node, TargetFuncName: Text, KeyInstructions: Boolean,
    }
    LexicalBlock = b"DILexicalBlock" { Scope: Node => required, File: Node, Line: U32, Column: U16 }
    LexicalBlockFile = b"DILexicalBlockFile" {
        Scope: Node => required, File: Node, Discriminator: U32 => required,
    }
    CommonBlock = b"DICommonBlock" {
        Scope: Node => required, Declaration: Node, Name: Text, File: Node, Line: U32,
    }
    Namespace = b"DINamespace" { Name: Text, Scope: Node => required, ExportSymbols: Boolean }
    Macro = b"DIMacro" { Type: MACRO_KIND => required, Line: U32, Name: Text => required, Value: Text }
    MacroFile = b"DIMacroFile" { Type: MACRO_KIND, Line: U32, File: Node => required, Nodes: Node }
    Module = b"DIModule" {
        Scope: Node => required, Name: Text => required, ConfigMacros: Text, IncludePath: Text,
        ApiNotes: Text, File: Node, Line: U32, IsDecl: Boolean,
    }
    TemplateTypeParameter = b"DITemplateTypeParameter" {
        Name: Text, Type: Node => required, Defaulted: Boolean,
    }
    TemplateValueParameter = b"DITemplateValueParameter" {
        Tag: TAG, Name: Text, Type: Node, Defaulted: Boolean, Value: Node => required,
    }
    GlobalVariable = b"DIGlobalVariable" {
        Name: Text, LinkageName: Text, Scope: Node, File: Node, Line: U32, Type: Node,
        IsLocal: Boolean, IsDefinition: Boolean, Declaration: Node, TemplateParams: Node,
        Align: U32, Annotations: Node,
    }
    LocalVariable = b"DILocalVariable" {
        Name: Text, Arg: U16, Scope: Node => required, File: Node, Line: U32, Type: Node,
        Flags: FLAGS, Align: U32, Annotations: Node,
    }
    Label = b"DILabel" {
        Scope: Node => required, Name: Text => required, File: Node => required,
        Line: U32 => required, Column: U16, IsArtificial: Boolean, CoroSuspendIdx: U32,
    }
    GlobalVariableExpression = b"DIGlobalVariableExpression" {
        Var: Node => required, Expr: Node => required,
    }
    ObjCProperty = b"DIObjCProperty" {
        Name: Text, File: Node, Line: U32, Setter: Text, Getter: Text, Attributes: U32, Type: Node,
    }
    ImportedEntity = b"DIImportedEntity" {
        Tag: TAG => required, Name: Text, Scope: Node => required, Entity: Node, File: Node,
        Line: U32, Elements: Node,
    }

    // Not nodes to LLVM. They wrap an operand in the places where only an id fits: as an
    // argument of a call or a record. Their one operand is the string or the constant.
    Leaf = b"<leaf>" {}
    // A `DIArgList` of constants anywhere but in a record's location.
    ArgList = b"DIArgList" {}
}

impl NodeKind {
    pub(crate) fn spec(self, field: Field) -> Option<&'static FieldSpec> {
        self.schema().iter().find(|spec| spec.field == field)
    }

    /// Whether locations and local variables can have it as their scope.
    #[inline]
    pub fn is_local_scope(self) -> bool {
        matches!(
            self,
            Self::Subprogram | Self::LexicalBlock | Self::LexicalBlockFile
        )
    }

    /// Whether it is one of LLVM's `DIType`s.
    #[inline]
    pub fn is_type(self) -> bool {
        use NodeKind::*;
        matches!(
            self,
            BasicType
                | FixedPointType
                | StringType
                | SubrangeType
                | DerivedType
                | CompositeType
                | SubroutineType
        )
    }

    /// Whether it is what LLVM calls a `DIScope`.
    #[inline]
    pub fn is_scope(self) -> bool {
        use NodeKind::*;
        self.is_local_scope()
            || self.is_type()
            || matches!(self, File | CompileUnit | Namespace | CommonBlock | Module)
    }
}
