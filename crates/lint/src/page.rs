//! The example on a rule's page, made into two whole modules so that tests can run it.

use crate::Rule;

/// What every example may take for granted. An example that defines one of these replaces it.
pub const EXAMPLE_PRELUDE: &str = r#"define void @f() !dbg !5 {
    #dbg_value(i32 0, !7, !DIExpression(), !6)
  ret void, !dbg !6
}
declare void @use(...)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocation(line: 2, scope: !5)
!7 = !DILocalVariable(name: "x", scope: !5, file: !1, line: 2, type: !4)
!8 = distinct !DISubprogram(name: "g", file: !1, line: 5, type: !3, spFlags: DISPFlagDefinition, unit: !0)
"#;

/// A module with a rule's fault, and the same module without it.
#[derive(Clone, Debug)]
pub struct Example {
    pub bad: String,
    pub good: String,
}

impl Rule {
    /// The `diff` block of the page: lines with `-` are the fault, and lines with `+` the cure.
    #[doc(hidden)]
    pub fn example(&self) -> Option<Example> {
        let (_, rest) = self.page().split_once("```diff\n")?;
        let (diff, _) = rest.split_once("```")?;
        let side = |other_side: char| {
            let own = diff.lines().filter(|line| !line.starts_with(other_side));
            let lines = own.map(|line| &line[1..]).chain(prelude_for(diff));
            lines.flat_map(|line| [line, "\n"]).collect()
        };
        Some(Example {
            bad: side('+'),
            good: side('-'),
        })
    }
}

fn prelude_for(diff: &str) -> impl Iterator<Item = &str> {
    let is_function = |line: &&str| !line.starts_with('!') && !line.starts_with("declare");
    EXAMPLE_PRELUDE.lines().filter(move |line| {
        match line.split_once(" = ").filter(|_| !is_function(line)) {
            Some((name, _)) => !diff.contains(&format!("{name} = ")),
            None => !is_function(line) || !diff.contains("@f("),
        }
    })
}
