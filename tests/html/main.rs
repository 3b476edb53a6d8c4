//! The pages that `--html` writes, as Chromium shows them.

mod browser;
mod coverage;
mod why;

use dbgkeep_testkit::{Finished, Scratch, repository_path};

use self::browser::Browser;

const MARKUP: &str = "</script></pre><img src=x>&amp;";

fn scratch_with(programs: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for name in programs {
        let path = repository_path("tests/programs").join(name);
        scratch.write(name, std::fs::read(path).unwrap());
    }
    scratch
}

fn dbgkeep(scratch: &Scratch, arguments: &str) -> Finished {
    let mut words = vec!["DBGKEEP_CACHE_DIR=cache", env!("CARGO_BIN_EXE_dbgkeep")];
    words.extend(arguments.split_whitespace());
    scratch.try_run("env", &words, b"")
}

/// Runs a command with `--html`, opens the page, and gives back what the command printed.
#[track_caller]
fn open(browser: &mut Browser, scratch: &Scratch, arguments: &str) -> Finished {
    let finished = dbgkeep(scratch, &arguments.replacen(' ', " --html page.html ", 1));
    assert!(matches!(finished.code, Some(0 | 1)), "{finished:?}");
    browser.open(&scratch.path("page.html"));
    finished
}

/// What every page owes its reader, in the parts that are open now.
#[track_caller]
fn assert_sound(browser: &mut Browser) {
    let foreign =
        "document.querySelectorAll('script, link, [src], [href]:not([href^=\"#\"])').length";
    assert_eq!(browser.evaluate(foreign), 0);
    let mut paper = Vec::new();
    for (scheme, width_pixels) in [("dark", 400), ("light", 1200)] {
        browser.emulate(scheme, width_pixels);
        let page_width = browser.evaluate("document.documentElement.scrollWidth");
        assert!(
            page_width.as_u64().unwrap() <= width_pixels.into(),
            "{page_width}"
        );
        let colours: Vec<[String; 3]> = browser.each("body, body :not(svg, path)", COLOURS);
        paper.push(luminance(&colours[0][1]));
        for [ink, ground, element] in colours {
            let (ink, ground) = (luminance(&ink) + 0.05, luminance(&ground) + 0.05);
            let contrast = ink.max(ground) / ink.min(ground);
            assert!(contrast >= 4.5, "{contrast} in {scheme}: {element}");
        }
    }
    assert!(paper[0] < 0.1 && paper[1] > 0.9, "{paper:?}");
}

/// An element's colour, that of the nearest background behind it, and its tag.
const COLOURS: &str = "[getComputedStyle(it).color,
    (function ground(at) {
        const colour = getComputedStyle(at).backgroundColor;
        return colour.startsWith('rgba') ? ground(at.parentElement) : colour;
    })(it),
    it.cloneNode().outerHTML]";

/// Of `rgb(r, g, b)`, as WCAG defines it.
fn luminance(colour: &str) -> f64 {
    let channels = colour
        .trim_start_matches("rgb(")
        .trim_end_matches(')')
        .split(", ");
    let linear = channels.map(|channel| match channel.parse::<f64>().unwrap() / 255.0 {
        dark @ ..0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    });
    let weighted = linear.zip([0.2126, 0.7152, 0.0722]);
    weighted.map(|(value, weight)| value * weight).sum()
}
