//! What the DWARF offers for each variable at a stop.

use std::rc::Rc;

use dbgkeep_dwarf::{AccessPath, Availability, Selection, Variable};
use dbgkeep_ir::NodeKind;

use super::findings::{Cause, Status, VariableFinding};
use super::ir::{Site, View, Views};
use super::place::Subject;
use super::stops::Stop;
use super::{Error, Inquiry};

pub(super) const OPTIMIZED_OUT: &str = "<optimized out>";

/// One variable at one stop, before anyone is blamed.
pub(super) struct Symptom<'s, 'a> {
    pub stop: &'s Stop<'a>,
    pub subject: Subject,
    /// `None` if the DWARF does not even list it.
    pub variable: Option<(Variable<'a>, Selection<'a>)>,
    /// Whether it is wrong only at a duplicate of the stop, which no breakpoint on the line gets.
    pub is_at_duplicate: bool,
    pub finding: VariableFinding,
    /// Up to this line, the variable may still hold an older value.
    assigned_on_line: Option<u32>,
}

/// The variables in question, stop by stop.
pub(super) fn collect<'s, 'a>(
    inquiry: &Inquiry,
    stops: &'s [Stop<'a>],
) -> Result<Vec<Symptom<'s, 'a>>, Error> {
    let asked = inquiry.question.variable.as_deref();
    let member = asked.and_then(|asked| as_member(asked, stops.first()?));
    let asked = member.as_deref().or(asked);
    let path: Option<AccessPath> = asked.map(str::parse).transpose()?;
    let (mut symptoms, mut names) = (Vec::new(), Vec::new());
    // A variable is judged at the first stop of each copy that has it in scope.
    let mut judged = hashbrown::HashSet::new();
    let views = Views::new(&inquiry.build.module);
    for stop in stops {
        let source = views.locate(&stop.place);
        let mut in_scope = in_scope(stop, source.as_ref());
        names.extend(in_scope.iter().map(|entry| entry.0.clone()));
        in_scope.retain(|entry| path.as_ref().is_none_or(|path| path.variable == entry.0));
        let copy = (&stop.place.functions, stop.frames[0].function.id());
        in_scope.retain(|entry| judged.insert((copy, entry.0.clone())));
        for (name, declared_line) in in_scope {
            let mut symptom = Symptom::new(stop, asked.unwrap_or(&name), &name, declared_line);
            symptom.read_dwarf(path.as_ref())?;
            let is_rust = stop.frames[0].function.is_rust();
            if let Some((view, sites)) = &source {
                symptom.assigned_on_line = view.last_assignment(&symptom.subject, sites, is_rust);
                if view.is_unassigned(&symptom.subject, sites, is_rust) {
                    symptom.set_unassigned();
                }
            }
            symptoms.push(symptom);
        }
    }
    match (path, stops.first()) {
        (Some(path), Some(stop)) if symptoms.is_empty() => {
            Ok(vec![not_in_scope(inquiry, stop, &path.variable, names)?])
        }
        _ => Ok(symptoms),
    }
}

/// As in a debugger, a name that no variable has can be a member of `this`, or a lambda's capture.
fn as_member(asked: &str, stop: &Stop) -> Option<String> {
    let (frame, name) = (&stop.frames[0], asked.parse::<AccessPath>().ok()?.variable);
    let member = asked.replacen(&name, &format!("this->{name}"), 1);
    let this = frame
        .variable("this")
        .filter(|_| frame.variable(&name).is_none())?;
    member
        .parse::<AccessPath>()
        .ok()?
        .select(this.ty()?)
        .ok()
        .map(|_| member)
}

/// Names and declaring lines. The source's scopes also have those that the DWARF lost altogether.
fn in_scope(stop: &Stop, source: Option<&(Rc<View>, Vec<Site>)>) -> Vec<(String, u32)> {
    let listed = stop.frames[0].variables();
    let mut all: Vec<_> = listed
        .iter()
        .map(|v| (v.name().into_owned(), v.declared_line()))
        .collect();
    all.extend(
        source
            .into_iter()
            .flat_map(|(view, sites)| view.variables_at(sites[0])),
    );
    let mut seen = hashbrown::HashSet::new();
    all.retain(|entry| seen.insert(entry.0.clone()));
    all.sort_by_key(|entry| entry.1);
    all
}

/// A variable that the function declares further down is unassigned; any other is a mistake.
fn not_in_scope<'s, 'a>(
    inquiry: &Inquiry,
    stop: &'s Stop<'a>,
    name: &str,
    mut in_scope: Vec<String>,
) -> Result<Symptom<'s, 'a>, Error> {
    let (module, line) = (&inquiry.build.module, inquiry.question.line);
    let holder = Views::new(module)
        .locate(&stop.place)
        .and_then(|(_, sites)| module.node(sites[0].frame).subprogram());
    let nodes = module.metadata.ids().map(|id| module.node(id));
    let named: Vec<_> = nodes
        .filter(|node| node.name() == Some(name.as_bytes()))
        .collect();
    let mut local = named
        .iter()
        .filter(|node| node.kind() == NodeKind::LocalVariable && node.subprogram() == holder);
    if let Some(later) = local.clone().find(|node| node.line() >= line) {
        let mut symptom = Symptom::new(stop, name, name, later.line());
        symptom.set_unassigned();
        return Ok(symptom);
    }
    in_scope.sort();
    in_scope.dedup();
    let distance = |other: &&String| strsim::damerau_levenshtein(name, other);
    let closest = in_scope
        .iter()
        .min_by_key(distance)
        .filter(|other| distance(other) <= name.len().div_ceil(3));
    let help = if let Some(earlier) = local.next() {
        format!(
            "it is declared on line {}, in a block that has ended here",
            earlier.line()
        )
    } else if named
        .iter()
        .any(|node| node.kind() == NodeKind::GlobalVariable)
    {
        "it is a global, and `why` follows only parameters and local variables".to_owned()
    } else if let Some(closest) = closest {
        format!("did you mean `{closest}`?")
    } else if in_scope.is_empty() {
        "there is none at all; try another line".to_owned()
    } else {
        format!("in scope are {}", in_scope.join(", "))
    };
    Err(Error::NoVariable {
        name: name.to_owned(),
        line,
        help,
    })
}

impl<'s, 'a> Symptom<'s, 'a> {
    fn new(stop: &'s Stop<'a>, asked: &str, name: &str, declared_line: u32) -> Self {
        let finding = VariableFinding {
            name: asked.to_owned(),
            status: Status::Missing,
            cause: Cause::default(),
            function: stop.frames[0].function.qualified_name().into_owned(),
            clone: stop.place.clone_suffix().map(str::to_owned),
            inlined_at: stop.inlined_calls(),
            part: None,
            shown: Some(format!("No symbol \"{name}\" in current context.")),
            expected: None,
            hit: None,
            location: None,
            overwritten_by: None,
            last_readable_line: None,
        };
        let subject = Subject {
            place: stop.place.clone(),
            name: name.to_owned(),
            declared_line,
            bit: 0,
        };
        Self {
            stop,
            subject,
            variable: None,
            is_at_duplicate: false,
            finding,
            assigned_on_line: None,
        }
    }

    fn read_dwarf(&mut self, path: Option<&AccessPath>) -> Result<(), Error> {
        let variable = self.stop.frames[0].variable(&self.subject.name);
        let Some((variable, ty)) = variable.and_then(|variable| Some((variable, variable.ty()?)))
        else {
            return Ok(());
        };
        let selection = path.map_or(Ok(Selection::whole(ty)), |path| path.select(ty))?;
        let address = self.stop.address;
        let availability = variable.availability_of(&selection, address);
        self.subject.bit = first_bit(&selection);
        self.finding.location = variable
            .location_at(address)
            .map(|location| location.to_string());
        self.finding.shown = Some(OPTIMIZED_OUT.to_owned());
        if availability == Availability::Readable || selection.ty.size_bytes() == Some(0) {
            (self.finding.status, self.finding.shown) = (Status::Available, None);
        } else if availability == Availability::Partial {
            let is_missing = |(_, part): &(String, Selection)| {
                variable.availability_of(part, address) == Availability::Missing
            };
            if let Some((name, part)) =
                parts(&self.finding.name, variable, &selection).find(is_missing)
            {
                (self.finding.part, self.subject.bit) = (Some(name), first_bit(&part));
            }
        }
        self.variable = Some((variable, selection));
        Ok(())
    }

    fn set_unassigned(&mut self) {
        self.finding.status = Status::Unassigned;
        self.finding.shown = None;
    }

    pub fn has_location(&self) -> bool {
        self.finding.location.is_some()
    }

    /// The nearest earlier line of this copy of the function with a stop at which it can be read,
    /// unless it is assigned between there and here.
    pub fn last_readable_line(&self) -> Option<u32> {
        let (variable, selection) = self.variable.as_ref()?;
        let frame = &self.stop.frames[0];
        let mut seen = hashbrown::HashSet::new();
        let statements = frame.function.rows().filter(|row| {
            row.is_statement
                && row.position.file == frame.position.file
                && (variable.declared_line().max(1)..frame.position.line)
                    .contains(&row.position.line)
        });
        let readable = statements
            .filter(|row| seen.insert(row.position.line))
            .filter(|row| {
                let address = frame.function.after_prologue(row.address);
                variable.availability_of(selection, address) == Availability::Readable
            });
        let last = readable.map(|row| row.position.line).max();
        last.filter(|_| last > self.assigned_on_line)
    }
}

/// The first of the variable's own bits that reading a selection takes.
pub(super) fn first_bit(selection: &Selection) -> u64 {
    let first_part = || {
        selection
            .layout()
            .parts
            .first()
            .map_or(0, |part| part.offset_bits)
    };
    match selection.pointers.first() {
        Some(pointer) => pointer * 8,
        None => selection.offset_bits / 8 * 8 + first_part(),
    }
}

/// Each scalar of a selection that a path can name.
pub(super) fn parts<'a>(
    name: &str,
    variable: Variable<'a>,
    selection: &Selection<'a>,
) -> impl Iterator<Item = (String, Selection<'a>)> {
    selection
        .layout()
        .parts
        .into_iter()
        .filter_map(move |part| {
            // A field of what `p` points to is `p.field`.
            let base = name
                .strip_prefix('*')
                .filter(|_| !part.path.is_empty())
                .unwrap_or(name);
            let path = format!("{base}{}", part.path);
            let selection = path
                .parse::<AccessPath>()
                .ok()?
                .select(variable.ty()?)
                .ok()?;
            Some((path, selection))
        })
}
