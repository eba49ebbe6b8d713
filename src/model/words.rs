//! Word lists and wildcards, which every catalogue in the crate is written in.

/// Words separated by spaces, which is how a long list stays readable.
#[derive(Clone, Copy, Debug)]
pub struct Names(pub &'static str);

impl Names {
    pub const NONE: Names = Names("");

    pub fn has(self, word: &str) -> bool {
        let Some(&first) = word.as_bytes().first() else { return false };
        let list = self.0.as_bytes();
        let stands_at = |at: usize| {
            (at == 0 || list[at - 1] == b' ')
                && list.get(at + word.len()).is_none_or(|&next| next == b' ')
                && list[at..].starts_with(word.as_bytes())
        };
        memchr::memchr_iter(first, list).any(stands_at) && !word.contains(' ')
    }

    /// Whether it has any of the words that make up an identifier such as `wireTransfer`.
    pub fn has_part_of(self, identifier: &str) -> bool {
        name_words(identifier).iter().any(|word| self.has(word))
    }

    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }
}

/// The lower-case words of an identifier, split at punctuation and camel-case humps.
pub fn name_words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_ascii_alphanumeric() || (after_lower && c.is_ascii_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_ascii_alphanumeric()) {
            word.push(c.to_ascii_lowercase());
        }
        after_lower = c.is_ascii_lowercase() || c.is_ascii_digit();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Shell-style matching, in which `*` also crosses `/`.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let fixed = pattern.find(['*', '?', '[']).unwrap_or(pattern.len());
    pattern == text
        || (fixed < pattern.len()
            && text.starts_with(&pattern[..fixed])
            && glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(text)))
}

/// `tool` for `mcp__server__tool`, and any other name unchanged.
pub fn bare_tool(name: &str) -> &str {
    name.strip_prefix("mcp__").and_then(|rest| rest.rsplit("__").next()).unwrap_or(name)
}

/// Whether a configured name or wildcard stands for this tool.
pub fn tool_matches(pattern: &str, tool: &str) -> bool {
    wildcard(pattern, tool) || pattern == bare_tool(tool)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_match_whole_words_only() {
        let list = Names("rm rmdir");
        assert!(list.has("rm") && list.has("rmdir"));
        assert!(!list.has("dir") && !list.has("") && !list.has("rm rmdir"));
    }

    #[test]
    fn names_split_at_humps_and_punctuation() {
        assert_eq!(name_words("mcp__bank__wireTransfer2X"), ["mcp", "bank", "wire", "transfer2", "x"]);
    }
}
