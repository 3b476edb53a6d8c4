//! The text of a pipeline, as `-passes=` takes it and `-print-pipeline-passes` prints it.

/// One pass, with the adaptors that it needs to run on a whole module.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Leaf<'t> {
    /// With its parameters, such as `sroa<modify-cfg>`.
    pub pass: &'t str,
    /// `cgscc`, `function`, `loop` or `loop-mssa`; `None` for a pass on the module.
    pub adaptor: Option<&'t str>,
    /// It is the first of a group of loop passes.
    pub opens_loops: bool,
}

/// The passes in their order. One that holds others and is no adaptor, such as `repeat<2>(...)`, stays whole.
pub(super) fn leaves(pipeline: &str) -> Vec<Leaf<'_>> {
    let mut found = Vec::new();
    let mut pending: Vec<(&str, Option<&str>, bool)> = vec![(pipeline, None, false)];
    while let Some((list, adaptor, opens_loops)) = pending.pop() {
        let (first, rest) = split_first(list);
        pending.extend((!rest.is_empty()).then_some((rest, adaptor, false)));
        let inner = first
            .split_once('(')
            .and_then(|(_, inner)| inner.strip_suffix(')'));
        match (name(first), inner) {
            ("", _) => {}
            ("module" | "devirt", Some(inner)) => pending.push((inner, adaptor, false)),
            (name @ ("cgscc" | "function"), Some(inner)) => {
                pending.push((inner, Some(name), false))
            }
            (name @ ("loop" | "loop-mssa"), Some(inner)) => pending.push((inner, Some(name), true)),
            _ => found.push(Leaf {
                pass: first,
                adaptor,
                opens_loops,
            }),
        }
    }
    found
}

/// A pass without its parameters.
pub(super) fn name(pass: &str) -> &str {
    pass.split(['<', '(']).next().unwrap_or_default()
}

/// The pipeline that runs only `pass`.
pub(super) fn in_adaptor(pass: &str, adaptor: Option<&str>) -> String {
    match adaptor {
        None => pass.to_owned(),
        Some(adaptor) if adaptor.starts_with("loop") => format!("function({adaptor}({pass}))"),
        Some(adaptor) => format!("{adaptor}({pass})"),
    }
}

fn split_first(list: &str) -> (&str, &str) {
    let mut depth = 0;
    let is_end = |character| {
        depth +=
            i32::from(matches!(character, '(' | '<')) - i32::from(matches!(character, ')' | '>'));
        character == ',' && depth == 0
    };
    list.split_once(is_end).unwrap_or((list, ""))
}

#[cfg(test)]
mod tests {
    use super::{in_adaptor, leaves};

    #[test]
    fn each_pass_gets_its_own_adaptors() {
        let pipeline = "globalopt,cgscc(devirt<4>(inline,function<eager-inv>(sroa<a;b>,loop-mssa(licm,indvars),repeat<2>(dce,gvn)))),function()";
        let each = leaves(pipeline)
            .into_iter()
            .map(|it| (in_adaptor(it.pass, it.adaptor), it.opens_loops));
        let expected = [
            ("globalopt", false),
            ("cgscc(inline)", false),
            ("function(sroa<a;b>)", false),
            ("function(loop-mssa(licm))", true),
            ("function(loop-mssa(indvars))", false),
            ("function(repeat<2>(dce,gvn))", false),
        ];
        assert_eq!(
            Vec::from_iter(each),
            expected.map(|(text, opens)| (text.to_owned(), opens))
        );
    }
}
