//! Forms of zsh that the parser does not know, spelled as ones that it does.

pub fn respelled(source: &str) -> String {
    with_closers_on_own_lines(&with_braced_foreach(source))
}

/// In `{ a }; b`, the parser takes the brace for an argument.
fn with_closers_on_own_lines(source: &str) -> String {
    source.replace(" };", "\n};")
}

/// The parser knows zsh's `foreach name (words) ... end` only with braces around its body.
fn with_braced_foreach(source: &str) -> String {
    let (mut braced, mut open_loops) = (String::new(), 0);
    for statement in source.split_inclusive(['\n', ';']) {
        let list_end = statement.find("foreach ").and_then(|start| Some(start + statement[start..].find(')')?));
        match list_end.map(|end| (&statement[..end], &statement[end + 1..])) {
            Some((head, body)) if !body.trim_start().starts_with('{') => {
                open_loops += 1;
                braced.extend([head, ") {\n", body.trim_start_matches([' ', ';'])]);
            }
            _ if open_loops > 0
                && statement.split([' ', '\t', '\n', ';', ')']).find(|word| !word.is_empty()) == Some("end") =>
            {
                open_loops -= 1;
                braced.push_str(&statement.replacen("end", "}", 1));
            }
            _ => braced.push_str(statement),
        }
    }
    braced
}
