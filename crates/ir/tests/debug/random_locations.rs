//! Seeded modules with a named node `!pairs` of locations to merge.
//!
//! Lines, columns and files come from small sets, so that positions often coincide.

use fastrand::Rng;

const HEADER: &str = r#"
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "m.c", directory: ".")
!3 = !DIFile(filename: "m.c", directory: ".")
!4 = !DIFile(filename: "x.inc", directory: ".")
!5 = !DIFile(filename: "x.inc", directory: "other")
!6 = !DIFile(filename: "a.inc", directory: ".")
"#;

pub fn module_with_pairs(seed: u64, pair_count: usize) -> String {
    let mut text = Text {
        rng: Rng::with_seed(seed),
        nodes: Vec::new(),
    };
    let mut pairs = Vec::new();
    while pairs.len() < 2 * pair_count {
        let locations = text.related_locations();
        pairs.extend((0..40).map(|_| text.rng.choice(&locations).unwrap().clone()));
    }
    pairs.truncate(2 * pair_count);
    format!(
        "!pairs = !{{{}}}{HEADER}{}",
        pairs.join(", "),
        text.nodes.concat()
    )
}

struct Text {
    rng: Rng,
    nodes: Vec<String>,
}

impl Text {
    /// Locations in a few functions that are inlined into one another.
    fn related_locations(&mut self) -> Vec<String> {
        let functions: Vec<Vec<String>> = (0..self.rng.u8(1..4)).map(|_| self.function()).collect();
        let mut calls: Vec<String> = Vec::new();
        let mut locations = Vec::new();
        for index in 0..24 {
            let is_call = index < 6;
            let function = self.rng.choice(&functions).unwrap();
            let scope = self.rng.choice(function).unwrap();
            let call = self.rng.choice(&calls).filter(|_| self.rng.u8(..4) > 0);
            let location = self.location(scope, call, is_call);
            if is_call { &mut calls } else { &mut locations }.push(location);
        }
        locations
    }

    /// A subprogram and its scopes.
    fn function(&mut self) -> Vec<String> {
        let (name, line) = (self.nodes.len(), self.rng.u8(1..3));
        let mut scopes = vec![self.add(format!(
            "distinct !DISubprogram(name: \"f{name}\", file: !2, line: {line}, \
             spFlags: DISPFlagDefinition, unit: !0)"
        ))];
        for _ in 0..self.rng.u8(..9) {
            let parent = self.rng.choice(&scopes).unwrap();
            let file = self.rng.choice([2, 2, 3, 4, 4, 5, 6]).unwrap();
            let node = if self.rng.bool() {
                format!(
                    "distinct !DILexicalBlock(scope: {parent}, file: !{file}, {})",
                    self.position()
                )
            } else {
                // Copies of a node are one only if their own operands are spelled alike.
                let (file, discriminator) =
                    (file.max(3), self.rng.u8(..2) + 2 * scopes.len() as u8);
                format!(
                    "!DILexicalBlockFile(scope: {parent}, file: !{file}, discriminator: {discriminator})"
                )
            };
            scopes.push(self.add(node));
        }
        scopes
    }

    fn location(&mut self, scope: &str, call: Option<&String>, is_call: bool) -> String {
        let mut fields = format!("{}, scope: {scope}", self.position());
        fields.extend(call.map(|call| format!(", inlinedAt: {call}")));
        if self.rng.u8(..3) == 0 {
            fields += ", isImplicitCode: true";
        }
        if self.rng.bool() {
            fields += &format!(
                ", atomGroup: {}, atomRank: {}",
                self.rng.u8(1..5),
                self.rng.u8(1..4)
            );
        }
        let distinct = if is_call && self.rng.u8(..4) > 0 {
            "distinct "
        } else {
            ""
        };
        self.add(format!("{distinct}!DILocation({fields})"))
    }

    fn position(&mut self) -> String {
        format!("line: {}, column: {}", self.rng.u8(..3), self.rng.u8(..3))
    }

    fn add(&mut self, node: String) -> String {
        let name = format!("!{}", self.nodes.len() + 10);
        self.nodes.push(format!("{name} = {node}\n"));
        name
    }
}
