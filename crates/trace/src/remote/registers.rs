//! The registers of x86-64, as a remote target describes and sends them.

use std::fmt::Write;

use crate::tracer::{Registers, VectorArea};

/// Each with its place in the kernel's registers.
const GENERAL: [(&str, usize); 17] = [
    ("rax", 10),
    ("rbx", 5),
    ("rcx", 11),
    ("rdx", 12),
    ("rsi", 13),
    ("rdi", 14),
    ("rbp", 4),
    ("rsp", 19),
    ("r8", 9),
    ("r9", 8),
    ("r10", 7),
    ("r11", 6),
    ("r12", 3),
    ("r13", 2),
    ("r14", 1),
    ("r15", 0),
    ("rip", 16),
];
const SEGMENTS: [(&str, usize); 6] = [
    ("cs", 17),
    ("ss", 20),
    ("ds", 23),
    ("es", 24),
    ("fs", 25),
    ("gs", 26),
];
/// Each with its offset and size in the area that `fxsave` writes.
const X87_CONTROL: [(&str, usize, usize); 8] = [
    ("fctrl", 0, 2),
    ("fstat", 2, 2),
    ("ftag", 4, 1),
    ("fiseg", 12, 4),
    ("fioff", 8, 4),
    ("foseg", 20, 4),
    ("fooff", 16, 4),
    ("fop", 6, 2),
];
const TYPES: &str = r#"<flags id="flags" size="4"><field name="CF" start="0" end="0"/><field name="PF" start="2" end="2"/><field name="AF" start="4" end="4"/><field name="ZF" start="6" end="6"/><field name="SF" start="7" end="7"/><field name="TF" start="8" end="8"/><field name="IF" start="9" end="9"/><field name="DF" start="10" end="10"/><field name="OF" start="11" end="11"/></flags>"#;
/// The ways to look at a vector: the field, the type of a lane, and how many there are.
const LANES: [(&str, &str, u32); 6] = [
    ("v4_float", "ieee_single", 4),
    ("v2_double", "ieee_double", 2),
    ("v16_int8", "int8", 16),
    ("v8_int16", "int16", 8),
    ("v4_int32", "int32", 4),
    ("v2_int64", "int64", 2),
];

pub struct Description {
    name: String,
    pub bytes: usize,
    ty: &'static str,
    feature: &'static str,
    home: Home,
}

#[derive(Clone, Copy)]
enum Home {
    Word(usize),
    /// With how many of its bytes are there.
    Area(usize, usize),
    /// The x87's tags, of which `fxsave` keeps one bit each.
    Tags,
}

/// In the order of their numbers.
pub fn descriptions() -> Vec<Description> {
    let mut all = Vec::new();
    let mut add = |name: &str, bytes, ty, feature, home| {
        all.push(Description {
            name: name.to_owned(),
            bytes,
            ty,
            feature,
            home,
        })
    };
    for (name, place) in GENERAL {
        let ty = match name {
            "rip" => "code_ptr",
            "rsp" | "rbp" => "data_ptr",
            _ => "int64",
        };
        add(name, 8, ty, "core", Home::Word(place));
    }
    add("eflags", 4, "flags", "core", Home::Word(18));
    SEGMENTS
        .into_iter()
        .for_each(|(name, place)| add(name, 4, "int32", "core", Home::Word(place)));
    (0..8).for_each(|it| {
        add(
            &format!("st{it}"),
            10,
            "i387_ext",
            "core",
            Home::Area(32 + 16 * it, 10),
        )
    });
    for (name, offset, bytes) in X87_CONTROL {
        add(
            name,
            4,
            "int",
            "core",
            if name == "ftag" {
                Home::Tags
            } else {
                Home::Area(offset, bytes)
            },
        );
    }
    (0..16).for_each(|it| {
        add(
            &format!("xmm{it}"),
            16,
            "vec128",
            "sse",
            Home::Area(160 + 16 * it, 16),
        )
    });
    add("mxcsr", 4, "int", "sse", Home::Area(24, 4));
    add("orig_rax", 8, "int", "linux", Home::Word(15));
    add("fs_base", 8, "int", "segments", Home::Word(21));
    add("gs_base", 8, "int", "segments", Home::Word(22));
    all
}

pub fn target_xml(all: &[Description]) -> String {
    let mut xml = r#"<?xml version="1.0"?><target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>"#.to_owned();
    for feature in all.chunk_by(|left, right| left.feature == right.feature) {
        write!(
            xml,
            r#"<feature name="org.gnu.gdb.i386.{}">"#,
            feature[0].feature
        )
        .ok();
        match feature[0].feature {
            "core" => xml += TYPES,
            "sse" => {
                xml.extend(LANES.map(|(name, lane, count)| {
                    format!(r#"<vector id="{name}" type="{lane}" count="{count}"/>"#)
                }));
                let fields = LANES
                    .map(|(name, ..)| format!(r#"<field name="{name}" type="{name}"/>"#))
                    .concat();
                write!(
                    xml,
                    r#"<union id="vec128">{fields}<field name="uint128" type="uint128"/></union>"#
                )
                .ok();
            }
            _ => {}
        }
        for Description {
            name, bytes, ty, ..
        } in feature
        {
            write!(
                xml,
                r#"<reg name="{name}" bitsize="{}" type="{ty}"/>"#,
                bytes * 8
            )
            .ok();
        }
        xml += "</feature>";
    }
    xml + "</target>"
}

impl Description {
    pub fn read(&self, mut registers: Registers, area: &VectorArea) -> Vec<u8> {
        let mut bytes = match self.home {
            Home::Word(place) => registers.words()[place].to_le_bytes().to_vec(),
            Home::Area(offset, bytes) => area[offset..][..bytes].to_vec(),
            Home::Tags => {
                let empty = (0..8).filter(|it| area[4] >> it & 1 == 0);
                empty
                    .fold(0u16, |tags, it| tags | 3 << (2 * it))
                    .to_le_bytes()
                    .to_vec()
            }
        };
        bytes.resize(self.bytes, 0);
        bytes
    }

    /// `value` has the register's size.
    pub fn write(&self, registers: &mut Registers, area: &mut VectorArea, value: &[u8]) {
        let word = value
            .iter()
            .take(8)
            .rev()
            .fold(0, |word, &it| word << 8 | u64::from(it));
        match self.home {
            Home::Word(place) => registers.words()[place] = word,
            Home::Area(offset, bytes) => area[offset..][..bytes].copy_from_slice(&value[..bytes]),
            Home::Tags => {
                area[4] = (0..8)
                    .filter(|it| word >> (2 * it) & 3 != 3)
                    .fold(0, |used, it| used | 1 << it)
            }
        }
    }
}
