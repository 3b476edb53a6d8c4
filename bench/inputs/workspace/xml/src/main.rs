//! Compresses a document, expands it, parses it and walks the tree.

use roxmltree::{Document, Node, ParsingOptions};

fn document() -> String {
    let mut text =
        String::from("<?xml version='1.0'?>\n<!DOCTYPE shelf [<!ENTITY town 'Z&#252;rich'>]>\n");
    text += "<shelf xmlns='urn:books' xmlns:p='urn:prices'><!-- stock --><?sort title?>";
    for n in 0..12 {
        text += &format!(
            "<book id='b{n}' p:cents=' {} '>Tales &amp; maps of &town;<![CDATA[ <{n}> ]]><new/></book>\r\n",
            n * 175
        );
    }
    text + "</shelf>"
}

fn total(node: Node, depth: usize) -> (usize, u32) {
    let cents = node
        .attribute(("urn:prices", "cents"))
        .and_then(|text| text.trim().parse().ok());
    let (mut deepest, mut sum) = (depth, cents.unwrap_or(0));
    for child in node.children().filter(Node::is_element) {
        let (below, part) = total(child, depth + 1);
        deepest = deepest.max(below);
        sum += part;
    }
    (deepest, sum)
}

fn main() {
    for level in [6, 1] {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(document().as_bytes(), level);
        let text =
            String::from_utf8(miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap())
                .unwrap();
        let options = ParsingOptions {
            allow_dtd: true,
            ..Default::default()
        };
        let tree = Document::parse_with_options(&text, options).unwrap();
        let book = tree
            .descendants()
            .find(|node| node.attribute("id") == Some("b7"))
            .unwrap();
        let position = tree.text_pos_at(book.range().start);
        println!(
            "{} {:?} {:?} at {position}",
            packed.len(),
            total(tree.root(), 0),
            book.text()
        );
    }
    for broken in ["<a><b></a>", "<a x='1' x='2'/>", "<a>&unknown;</a>"] {
        println!("{}", Document::parse(broken).unwrap_err());
    }
}
