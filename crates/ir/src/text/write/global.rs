//! Global variables, aliases and ifuncs, and the properties that functions share with them.

use super::printer::Printer;
use crate::{
    Attachment, CastOp, ConstId, ConstantKind, Global, GlobalKind, Linkage, Name, Op,
    ThreadLocalMode, Variable,
};

impl Printer<'_> {
    pub fn global(&mut self, global: &Global) {
        self.put(global.comment.as_deref().unwrap_or_default())
            .name("@", global.name)
            .put(" =");
        // A variable without an initializer is told by its linkage.
        let linkage = match global.as_variable().map(|variable| variable.initializer) {
            Some(None) => global.linkage.or(Some(Linkage::External)),
            Some(Some(_)) => global
                .linkage
                .filter(|&linkage| linkage != Linkage::External),
            None => global.linkage,
        };
        self.linkage_and_visibility(global, linkage);
        match global.thread_local {
            Some(ThreadLocalMode::General) => self.put(" thread_local"),
            Some(ThreadLocalMode::Restricted(model)) => {
                self.put(" thread_local(").put(model.keyword()).put(")")
            }
            None => self,
        };
        self.keyword(global.unnamed_address.map(|unnamed| unnamed.keyword()));
        match &global.kind {
            GlobalKind::Variable(variable) => self.variable(global, variable),
            GlobalKind::Alias { aliasee } => self.put(" alias ").aliasee(global, *aliasee),
            GlobalKind::IFunc { resolver } => self.put(" ifunc ").aliasee(global, *resolver),
            GlobalKind::Function(_) => {}
        }
    }

    pub fn linkage_and_visibility(
        &mut self,
        global: &Global,
        linkage: Option<Linkage>,
    ) -> &mut Self {
        self.keyword(linkage.map(Linkage::keyword))
            .keyword(global.preemption.map(|preemption| preemption.keyword()))
            .keyword(global.visibility.map(|visibility| visibility.keyword()))
            .keyword(global.dll_storage.map(|storage| storage.keyword()))
    }

    /// The keyword, if there is one, with a space in front.
    #[inline]
    pub fn keyword(&mut self, keyword: Option<&str>) -> &mut Self {
        match keyword {
            Some(keyword) => self.put(" ").put(keyword),
            None => self,
        }
    }

    pub fn comdat_and_alignment(&mut self, global: &Global, separator: &str) -> &mut Self {
        if let Some(comdat) = global.comdat.map(Name::Text) {
            self.put(separator).put("comdat");
            if comdat != global.name {
                self.name("($", comdat).put(")");
            }
        }
        match global.align {
            Some(align) => self.put(separator).put("align ").number(align.bytes()),
            None => self,
        }
    }

    #[inline]
    pub fn attachments(&mut self, attachments: &[Attachment], separator: &str) -> &mut Self {
        for attachment in attachments {
            self.put(separator)
                .metadata_name(attachment.kind)
                .put(" ")
                .node_reference(attachment.node);
        }
        self
    }

    fn variable(&mut self, global: &Global, variable: &Variable) {
        self.address_space(global.address_space)
            .put_if(variable.externally_initialized, " externally_initialized");
        self.put(if variable.is_constant {
            " constant "
        } else {
            " global "
        })
        .ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.put(" ").constant(initializer);
        }
        self.optional_string(", section ", global.section)
            .optional_string(", partition ", global.partition)
            .optional_string(", code_model ", variable.code_model);
        variable
            .sanitizers
            .iter()
            .for_each(|mark| _ = self.put(", ").put(mark.keyword()));
        self.comdat_and_alignment(global, ", ")
            .attachments(&global.attachments, ", ")
            .attributes(variable.attributes);
    }

    fn aliasee(&mut self, global: &Global, target: ConstId) {
        self.ty(global.value_type).put(", ");
        let op = match &self.module.constant(target).kind {
            ConstantKind::Expression(expression) => Some(expression.op),
            _ => None,
        };
        match op {
            Some(
                Op::GetElementPtr { .. }
                | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::IntToPtr),
            ) => self.constant(target),
            _ => self.typed_constant(target),
        };
        self.optional_string(", partition ", global.partition)
            .attachments(&global.attachments, ", ");
    }
}
