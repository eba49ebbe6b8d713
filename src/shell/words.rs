//! From `shuck`'s words to ours, keeping account of every place where a command could hide.

use shuck_ast as ast;
use shuck_ast::{BourneParameterExpansion as Expansion, ParameterOp, WordPart};

use super::lower::{Lower, range};
use super::tree::{Node, Operation, Part, RawWord, Reference, Script, Subscript};
use super::{Dialect, Doubt, openers};
use crate::model::stencil::Stencil;
use crate::model::text::Piece;

/// Plain text, in which the stencil's names become again what they stand for.
pub fn literal(text: &str, quoted: bool, stencil: &Stencil) -> RawWord {
    if stencil.is_empty() || text.is_empty() {
        return vec![Part::Literal { text: text.into(), quoted }];
    }
    let part = |piece: &Piece| match piece {
        Piece::Known(text) => Part::Literal { text: text.clone(), quoted },
        hole => Part::Given(hole.clone()),
    };
    stencil.restore(text).pieces().iter().map(part).collect()
}

fn variable(name: &str, quoted: bool, operation: Option<Operation>) -> Part {
    Part::Variable(Reference { name: name.into(), quoted, subscript: Subscript::None, operation })
}

/// Text that means the same wherever it stands, apart from its wildcards.
fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || " _-+=./:@,%*?[]".contains(c))
}

/// The names in arithmetic that changes a variable.
fn assigned_names(arithmetic: &str) -> Vec<String> {
    let changes = arithmetic.contains('=') || arithmetic.contains("++") || arithmetic.contains("--");
    let words = arithmetic.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|_| changes);
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit())).take(64).map(str::to_owned).collect()
}

/// Whether zsh would run code for the qualifiers at the end of a pattern, as in `*(e:code:)` and `*(+function)`.
fn has_running_qualifier(word: &str) -> bool {
    let Some((before, qualifiers)) = word.strip_suffix(')').and_then(|word| word.split_once('(')) else { return false };
    let is_alternatives = qualifiers.contains('|') || before.ends_with(['!', '@', '+']);
    let calls = qualifiers.split('+').skip(1).any(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
    (qualifiers.contains('e') || calls) && !(is_alternatives && is_plain(&qualifiers.replace('|', "")))
}

/// Text between backticks that no shell can parse runs nothing. It is mostly prose, as in "use `<T>`".
fn is_syntax_error(line: &str) -> bool {
    let line = line.trim();
    let hides_nothing = !line.contains(['\n', '\\', '#', '$', '`', '"']);
    // To zsh, `<1-9>` is a wildcard.
    let ends_in_redirect =
        line.strip_suffix(['<', '>']).is_some_and(|rest| !rest.ends_with(|c: char| c == '-' || c.is_ascii_digit()));
    let dangles = line.starts_with(['|', ')']) || line.starts_with("&&") || ends_in_redirect;
    let called =
        line.strip_suffix("()").or(line.strip_suffix("();")).is_some_and(|name| is_plain(name) && !name.contains(' '));
    hides_nothing && (dangles || called || line.matches('\'').count() == 1)
}

impl Lower<'_> {
    fn literal(&self, text: &str, quoted: bool) -> RawWord {
        literal(text, quoted, self.stencil)
    }

    /// The parser cuts a word that opens with `{` at its first quote or backslash, so pieces that touch are joined.
    pub fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w ast::Word>) -> Vec<RawWord> {
        let mut all: Vec<RawWord> = vec![];
        let mut previous_end = None;
        for word in words {
            let (parts, text) = (self.word(word), self.text(word.span));
            if text.starts_with('{') && text.ends_with(['$', '\\']) {
                self.doubt(Doubt::NotUnderstood);
            }
            match all.last_mut().filter(|_| previous_end == Some(word.span.start.offset())) {
                Some(last) => last.extend(parts),
                None => all.push(parts),
            }
            previous_end = Some(word.span.end.offset());
        }
        all
    }

    /// A word that can name files.
    pub fn word(&mut self, word: &ast::Word) -> RawWord {
        let text = self.text(word.span);
        if let Some(commands) = text.strip_circumfix("=(", ')') {
            self.accounted.push(range(word.span));
            return vec![Part::Process { script: self.reparse(commands), readable: true }];
        }
        let is_text =
            |part: &ast::WordPartNode| matches!(part.kind, WordPart::Literal(_) | WordPart::ZshQualifiedGlob(_));
        let mut unquoted = word.parts.iter().filter(|part| is_text(part)).map(|part| self.text(part.span));
        if unquoted.any(|text| text.contains('(')) && !text.ends_with("\\)") && has_running_qualifier(text) {
            self.doubt(Doubt::NotUnderstood);
        }
        self.operand_word(word)
    }

    /// A word that is not taken for a pattern of file names, as in an assignment.
    pub fn operand_word(&mut self, word: &ast::Word) -> RawWord {
        let text = self.text(word.span);
        if word.has_active_brace_expansion() && text.contains(['\n', '#']) && text.contains("$(") {
            self.doubt(Doubt::NotUnderstood);
        }
        self.parts(&word.parts, false)
    }

    /// A pattern in `case` or `[[ ]]`. One that is more than plain text stays unknown.
    pub fn pattern(&mut self, span: ast::Span) -> RawWord {
        let text = self.text(span);
        let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_circumfix(quote, quote));
        match quoted.unwrap_or(text) {
            plain if is_plain(plain) && !text.is_empty() => self.literal(plain, quoted.is_some()),
            _ => vec![Part::Computed { name: None, inner: self.substitutions_in(span, text) }],
        }
    }

    fn parts(&mut self, nodes: &[ast::WordPartNode], quoted: bool) -> RawWord {
        let mut parts = vec![];
        for ast::WordPartNode { kind, span } in nodes {
            match kind {
                WordPart::Literal(literal) => self.add_literal(literal, *span, quoted, &mut parts),
                WordPart::ZshQualifiedGlob(_) => self.unescape(self.text(*span), quoted, &mut parts),
                WordPart::SingleQuoted { value, .. } => {
                    if !quoted {
                        self.accounted.push(range(*span));
                    }
                    parts.extend(self.literal(value.slice(self.source), true));
                }
                WordPart::DoubleQuoted { parts: inner, .. } if inner.is_empty() => parts.extend(self.literal("", true)),
                WordPart::DoubleQuoted { parts: inner, .. } => parts.extend(self.parts(inner, true)),
                expansion => parts.push(self.expansion(expansion, *span, quoted)),
            }
        }
        parts
    }

    fn add_literal(&mut self, literal: &ast::LiteralText, span: ast::Span, quoted: bool, parts: &mut RawWord) {
        if quoted {
            self.inert_process_openers(span);
        }
        // The parser removes backslashes from some literals and not from others, so start from the source.
        let written = self.text(span);
        self.differs_in_zsh |= !quoted && ["$=", "$~", "$^"].iter().any(|sign| written.contains(sign));
        if written.contains('\\') {
            self.unescape(written, quoted, parts);
        } else {
            parts.extend(self.literal(literal.as_str(self.source, span), quoted));
        }
    }

    /// Removes backslashes as the shell does, inside double quotes or outside. An escaped character counts as quoted.
    fn unescape(&self, mut written: &str, quoted: bool, parts: &mut RawWord) {
        while let Some((before, rest)) = written.split_once('\\') {
            if !before.is_empty() {
                parts.extend(self.literal(before, quoted));
            }
            let (escaped, after) = rest.split_at(rest.ceil_char_boundary(rest.len().min(1)));
            match escaped {
                "\n" => {}
                _ if quoted && !matches!(escaped, "$" | "`" | "\"" | "\\") => {
                    parts.extend(self.literal(&format!("\\{escaped}"), true))
                }
                _ => parts.extend(self.literal(escaped, true)),
            }
            written = after;
        }
        parts.extend(self.literal(written, quoted));
    }

    fn inert_process_openers(&mut self, span: ast::Span) {
        let (text, start) = (self.text(span), span.start.offset());
        let inert = openers::positions(text).filter(|&at| matches!(text.as_bytes()[at], b'<' | b'>'));
        self.accounted.extend(inert.map(|at| start + at..start + at + 1));
    }

    fn expansion(&mut self, kind: &WordPart, span: ast::Span, quoted: bool) -> Part {
        match kind {
            WordPart::Variable(name) => self.bare_variable(name.as_str(), span, quoted),
            WordPart::ArrayAccess(array) => self.reference(array, None, span, quoted),
            WordPart::CommandSubstitution { body, .. } => {
                Part::Output { script: self.substitution(body, span), quoted }
            }
            WordPart::ProcessSubstitution { body, is_input } => {
                Part::Process { script: self.substitution(body, span), readable: *is_input }
            }
            WordPart::ArithmeticExpansion { .. } => self.arithmetic(span, quoted),
            WordPart::Parameter(parameter) => self.parameter(parameter, span, quoted),
            WordPart::ParameterExpansion { reference, operator, operand_word_ast, .. } => {
                self.operation(reference, operator, operand_word_ast.as_deref(), span, quoted)
            }
            _ => self.computed(None, span),
        }
    }

    /// To zsh, `$list[1]` is an element and `$file:h` is the file's folder.
    fn bare_variable(&mut self, name: &str, span: ast::Span, quoted: bool) -> Part {
        let after = self.source.get(span.end.offset()..).unwrap_or_default();
        let modified = after.strip_prefix(":h").is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        self.differs_in_zsh |= modified || (!quoted && after.starts_with('['));
        if modified && self.dialect == Dialect::Zsh {
            return Part::Computed { name: Some(name.into()), inner: vec![] };
        }
        variable(name, quoted, None)
    }

    fn parameter(&mut self, parameter: &ast::ParameterExpansion, span: ast::Span, quoted: bool) -> Part {
        match &parameter.syntax {
            ast::ParameterExpansionSyntax::Bourne(Expansion::Access { reference }) => {
                self.reference(reference, None, span, quoted)
            }
            ast::ParameterExpansionSyntax::Bourne(Expansion::Operation {
                reference,
                operator,
                operand_word_ast,
                ..
            }) => self.operation(reference, operator, operand_word_ast.as_deref(), span, quoted),
            ast::ParameterExpansionSyntax::Bourne(_) => self.computed(None, span),
            ast::ParameterExpansionSyntax::Zsh(flagged) => self.zsh_parameter(flagged, span),
        }
    }

    fn zsh_parameter(&mut self, expansion: &ast::ZshParameterExpansion, span: ast::Span) -> Part {
        // The flag `e` expands the value again, commands included.
        let flags = self.text(span).split("${(").skip(1).map(|rest| rest.split(')').next().unwrap_or_default());
        if flags.into_iter().any(|flags| flags.contains('e')) {
            self.doubt(Doubt::NotUnderstood);
        }
        let ast::ZshExpansionTarget::Reference(reference) = &expansion.target else { return self.computed(None, span) };
        let only_splits = expansion.modifiers.iter().all(|flag| "f=~^@z".contains(flag.name));
        if only_splits && expansion.operation.is_none() && expansion.length_prefix.is_none() {
            return self.reference(reference, None, span, false);
        }
        self.computed(Some(reference.name.as_str().into()), span)
    }

    fn reference(
        &mut self,
        reference: &ast::VarRef,
        operation: Option<Operation>,
        span: ast::Span,
        quoted: bool,
    ) -> Part {
        let name = reference.name.as_str().to_owned();
        let has_word = matches!(operation, Some(Operation::Fallback { .. } | Operation::IfSet(_)));
        if !has_word && openers::positions(self.text(span)).next().is_some() {
            return self.computed(Some(name), span);
        }
        let subscript = match &reference.subscript {
            None => Subscript::None,
            Some(index) if index.kind == ast::SubscriptKind::Ordinary => Subscript::One,
            Some(_) => Subscript::All,
        };
        Part::Variable(Reference { name, quoted, subscript, operation })
    }

    fn operation(
        &mut self,
        reference: &ast::VarRef,
        operator: &ParameterOp,
        operand: Option<&ast::Word>,
        span: ast::Span,
        quoted: bool,
    ) -> Part {
        let mut word = || self.parts(operand.map_or(&[], |word| &word.parts), quoted);
        let operation = match operator {
            ParameterOp::UseDefault => Operation::Fallback { word: word(), assigns: false },
            ParameterOp::AssignDefault => Operation::Fallback { word: word(), assigns: true },
            ParameterOp::UseReplacement => Operation::IfSet(word()),
            ParameterOp::Error => Operation::Require,
            ParameterOp::RemovePrefixShort { pattern } => self.trim(pattern, false, false),
            ParameterOp::RemovePrefixLong { pattern } => self.trim(pattern, false, true),
            ParameterOp::RemoveSuffixShort { pattern } => self.trim(pattern, true, false),
            ParameterOp::RemoveSuffixLong { pattern } => self.trim(pattern, true, true),
            _ => Operation::Edit,
        };
        self.reference(reference, Some(operation), span, quoted)
    }

    fn trim(&self, pattern: &ast::Pattern, from_end: bool, longest: bool) -> Operation {
        let pattern = self.text(pattern.span);
        let is_known = is_plain(pattern) && self.stencil.restore(pattern).known().is_some();
        if is_known && !pattern.is_empty() {
            Operation::Trim { pattern: pattern.into(), from_end, longest }
        } else {
            Operation::Edit
        }
    }

    /// `$((a) | b)` is a command to the shell and arithmetic to the parser.
    fn arithmetic(&mut self, span: ast::Span, quoted: bool) -> Part {
        let text = self.text(span);
        let Some(inner) = text.strip_prefix("$((") else { return self.arithmetic_in(span) };
        let mut depth = 1;
        let closed = inner.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        if closed == inner.len().checked_sub(2) {
            return self.arithmetic_in(span);
        }
        self.accounted.push(range(span));
        Part::Output { script: self.reparse(text[2..].strip_suffix(')').unwrap_or(&text[2..])), quoted }
    }

    pub fn arithmetic_in(&mut self, span: ast::Span) -> Part {
        let text = self.text(span);
        let inner = self.substitutions_in(span, text.trim_prefix('$'));
        Part::Arithmetic { assigned: assigned_names(text), inner }
    }

    fn computed(&mut self, name: Option<String>, span: ast::Span) -> Part {
        let text = self.text(span);
        Part::Computed { name, inner: self.substitutions_in(span, text.trim_prefix('$')) }
    }

    /// The substitutions `inside` the text at `span`, whose other syntax is not worked out.
    fn substitutions_in(&mut self, span: ast::Span, inside: &str) -> RawWord {
        let has_process = openers::positions(inside).any(|at| matches!(inside.as_bytes()[at], b'<' | b'>'));
        if has_process && !inside.starts_with("((") {
            self.doubt(Doubt::NotUnderstood);
        }
        self.accounted.push(range(span));
        if openers::positions(inside).next().is_some() { self.reparse_as_heredoc(inside) } else { vec![] }
    }

    pub fn heredoc(&mut self, heredoc: &ast::Heredoc) -> RawWord {
        let body = &heredoc.body;
        if !heredoc.delimiter.expands_body {
            self.accounted.push(range(body.span));
            return self.literal(&body.render(self.source), true);
        }
        // The parser's spans are wrong once it has removed tabs or backslashes, so read such a body afresh.
        if !body.source_backed {
            self.accounted.push(range(body.span));
            let indent: &[char] = if heredoc.delimiter.strip_tabs { &['\t'] } else { &[] };
            let lines = self.text(body.span).split_inclusive('\n').map(|line| line.trim_start_matches(indent));
            return self.reparse_as_heredoc(&lines.collect::<String>());
        }
        let mut parts = vec![];
        for part in &body.parts {
            match &part.kind {
                ast::HeredocBodyPart::Literal(literal) => {
                    // Process substitution is only text in a heredoc.
                    self.inert_process_openers(part.span);
                    parts.extend(self.literal(literal.as_str(self.source, part.span), true));
                }
                ast::HeredocBodyPart::Variable(name) => parts.push(variable(name.as_str(), true, None)),
                ast::HeredocBodyPart::CommandSubstitution { body, .. } => {
                    parts.push(Part::Output { script: self.substitution(body, part.span), quoted: true })
                }
                ast::HeredocBodyPart::ArithmeticExpansion { .. } => parts.push(self.arithmetic(part.span, true)),
                ast::HeredocBodyPart::Parameter(parameter) => parts.push(self.parameter(parameter, part.span, true)),
            }
        }
        parts
    }

    /// Finds the substitutions in any text, whatever syntax surrounds them.
    fn reparse_as_heredoc(&mut self, text: &str) -> RawWord {
        const END: &str = "\u{1}END";
        let mut script = self.reparse(&format!(": <<{END}\n{}\n{END}\n", text.trim_suffix('\n')));
        match (script.pop(), script.is_empty()) {
            (Some(Node::Simple(mut simple)), true) if simple.redirects.len() == 1 => simple.redirects.remove(0).target,
            _ => {
                self.doubt(Doubt::NotUnderstood);
                vec![]
            }
        }
    }

    fn reparse(&mut self, text: &str) -> Script {
        // Each level reads its text again, so nesting here counts for more.
        let inner = super::parse_as(self.dialect, text, self.stencil, self.depth + 8);
        if let Some(doubt) = inner.doubt {
            self.doubt(doubt);
        }
        self.differs_in_zsh |= inner.differs_in_zsh;
        inner.script
    }

    fn substitution(&mut self, body: &ast::StmtSeq, span: ast::Span) -> Script {
        let text = self.text(span);
        if text.starts_with('`') {
            self.accounted.push(range(span));
            return self.backticks(text);
        }
        let start = span.start.offset();
        // A syntax error inside gives an empty body.
        if !body.stmts.is_empty() || text.get(2..).is_some_and(|rest| rest.trim() == ")") {
            self.accounted.push(start..start + 1);
        }
        self.sequence(body)
    }

    fn backticks(&mut self, text: &str) -> Script {
        let Some(inner) = text[1..].strip_suffix('`') else {
            self.doubt(Doubt::NotUnderstood);
            return vec![];
        };
        if is_syntax_error(inner) {
            return vec![];
        }
        let unescaped: Vec<_> =
            inner.split("\\\\").map(|piece| piece.replace("\\`", "`").replace("\\$", "$")).collect();
        self.reparse(&unescaped.join("\\"))
    }
}
