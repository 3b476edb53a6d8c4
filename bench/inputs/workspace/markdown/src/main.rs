//! Renders Markdown with pulldown-cmark, and counts what is in it.

use pulldown_cmark::{Event, Options, Parser, Tag, html};

fn chapter(number: usize) -> String {
    let mut text = format!("## Day {number}\n\nWe left *early*, with `rope` & **{number} lamps**.\n\n");
    for item in 0..number {
        text += &format!("{item}. a <https://example.org/{item}> and ~~a map~~\n");
    }
    text + "\n> A quote\n> goes on\n\n| hut | km |\n|---|--:|\n| Aue | 12 |\n\n```text\nrest\n```\n"
}

fn count(text: &str, options: Options) -> (usize, usize) {
    let (mut links, mut letters) = (0, 0);
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(Tag::Link { .. }) => links += 1,
            Event::Text(words) => letters += words.len(),
            _ => {}
        }
    }
    (links, letters)
}

fn main() {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for number in 1..4 {
        let (text, mut page) = (chapter(number), String::new());
        html::push_html(&mut page, Parser::new_ext(&text, options));
        println!("{:?} {}", count(&text, options), page.len());
    }
}
