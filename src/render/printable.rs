//! Keeping text from users' files from acting as anything but text.

/// Whether it can steer a terminal, reorder the text around it or break XML.
fn is_active(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text from a user's file, on one line and with nothing active.
pub fn printable(text: &str) -> String {
    text.replace(is_active, " ")
}

/// Whole output, with nothing active but line ends, tabs and colours.
pub fn for_terminal(text: &str) -> String {
    let starts_colour = |rest: &str| {
        let codes = rest
            .strip_prefix("\x1b[")
            .map(|rest| rest.trim_start_matches(|letter| matches!(letter, '0'..='9' | ';')));
        codes.is_some_and(|after| after.starts_with('m'))
    };
    let (mut shown, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, active) in text.match_indices(is_active) {
        if !matches!(active, "\n" | "\t") && !starts_colour(&text[at..]) {
            shown.extend([&text[copied..at], " "]);
            copied = at + active.len();
        }
    }
    shown + &text[copied..]
}

/// The same JSON, with an escape for each active character that its strings still hold.
pub(super) fn escaped(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter {
            '\u{7f}'.. if is_active(letter) => text += &format!("\\u{:04x}", u32::from(letter)),
            _ => text.push(letter),
        }
    }
    text
}
