//! Writes a table as CSV, reads it back in two dialects, and wraps its longest column.

use csv::{QuoteStyle, ReaderBuilder, StringRecord, Trim, WriterBuilder};

fn table(delimiter: u8, style: QuoteStyle) -> Vec<u8> {
    let mut writer = WriterBuilder::new()
        .delimiter(delimiter)
        .quote_style(style)
        .from_writer(Vec::new());
    writer.write_record(["id", "note", "cents"]).unwrap();
    for n in 0..9 {
        let note = format!(" a \"well-kept\" copy, shelved\nunder number {n}; lent twice ");
        writer.serialize((n, note, n * 175)).unwrap();
    }
    writer.into_inner().unwrap()
}

fn describe(record: &StringRecord, width: usize) -> (usize, u32) {
    let (id, note, cents): (usize, String, u32) = record.deserialize(None).unwrap();
    let options = textwrap::Options::new(width + id).subsequent_indent("  ");
    let filled = textwrap::fill(&note, options);
    let plain = textwrap::dedent(&textwrap::indent(&filled, "    "));
    (plain.lines().count(), cents)
}

fn main() {
    for (delimiter, style) in [
        (b',', QuoteStyle::Necessary),
        (b';', QuoteStyle::NonNumeric),
    ] {
        let bytes = table(delimiter, style);
        let mut reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .trim(Trim::All)
            .from_reader(&bytes[..]);
        let (mut lines, mut sum) = (0, 0);
        for record in reader.records() {
            let (count, cents) = describe(&record.unwrap(), 8);
            lines += count;
            sum += cents;
        }
        println!("{} {lines} {sum}", bytes.len());
    }
    for broken in [&b"a,b\n1\n"[..], b"a\n\xff\n"] {
        let mut reader = csv::Reader::from_reader(broken);
        println!("{}", reader.records().next().unwrap().unwrap_err());
    }
}
