//! Follows values through a program's expressions.

use std::collections::HashMap;

use super::tokens::{Token, tokens};
use crate::classify::script::inherited;
use crate::classify::tracer::Tracer;
use crate::model::effect::Language;
use crate::model::stencil::Stencil;
use crate::model::text::Text;
use crate::model::words::Names;

/// What is known of an expression's value.
#[derive(Clone, Default)]
pub struct Evaluated {
    pub text: Text,
    /// The elements, if it is a list.
    pub items: Vec<Text>,
    /// The dotted name that it was reached by, such as `os.path.join`.
    pub name: String,
    /// The file that it is an open handle to, or the address that it is connected to.
    pub handle: Option<Text>,
    /// For an argument: the keyword before it.
    pub keyword: String,
}

impl From<Text> for Evaluated {
    fn from(text: Text) -> Evaluated {
        Evaluated { text, ..Evaluated::default() }
    }
}

impl Evaluated {
    pub fn unknown() -> Evaluated {
        Text::opaque().into()
    }

    /// Its elements, or itself as the only one.
    pub fn listing(&self) -> Vec<Text> {
        if self.items.is_empty() { vec![self.text.clone()] } else { self.items.clone() }
    }
}

pub struct CodeReader<'t, 'a> {
    pub tracer: &'t mut Tracer<'a>,
    pub language: Language,
    pub stdin: Text,
    /// The address of the last connection that was opened.
    pub peer: Option<Text>,
    output: Text,
    stencil: Stencil,
    variables: HashMap<String, Evaluated>,
}

/// Perl and Ruby call these without brackets.
const BARE_CALLS: Names =
    Names("system exec unlink rmtree remove_tree rm_rf rm_r rm_f rm delete print puts eval glob open rename");
const KEYWORDS: Names =
    Names("const let var my our await new return with do then else if elif while in of not and or async try");
pub const ENVIRONMENTS: Names = Names("os.environ environ process.env ENV $ENV $_ENV Deno.env Bun.env");

type Unread<'s, 'a> = &'s mut &'a [Token<'a>];

pub fn program(tracer: &mut Tracer, language: Language, source: &Text, stdin: Option<&Text>) -> Text {
    let (source, stencil) = Stencil::cut(source);
    let stdin = stdin.cloned().unwrap_or_else(Text::opaque);
    let mut reader =
        CodeReader { tracer, language, stdin, peer: None, output: Text::opaque(), stencil, variables: HashMap::new() };
    let tokens = tokens(&source, language);
    let mut rest = &tokens[..];
    while !rest.is_empty() && reader.tracer.spend(1) {
        reader.list(&mut rest);
    }
    reader.output
}

fn eat(tokens: Unread, mark: char) -> bool {
    let found = tokens.first() == Some(&Token::Mark(mark));
    *tokens = &tokens[usize::from(found)..];
    found
}

/// `format` with its first `placeholder` replaced.
pub fn fill_in(format: &Text, placeholder: &str, value: &Text) -> Text {
    match format.split_once(placeholder) {
        Some((before, after)) => before.and(value).and(after),
        None => format.clone().and(value.filtered()),
    }
}

impl CodeReader<'_, '_> {
    pub fn print(&mut self, text: &Text) {
        self.output = self.output.clone().and(text).filtered();
    }

    /// The expressions up to and including the next closing bracket.
    fn list(&mut self, tokens: Unread) -> Vec<Evaluated> {
        let mut values = vec![];
        if !self.tracer.descend() {
            return values;
        }
        while let Some(token) = tokens.first().filter(|_| self.tracer.spend(1)) {
            match token {
                Token::Mark(')' | ']' | '}') => {
                    *tokens = &tokens[1..];
                    break;
                }
                Token::Mark(mark) if !"([{".contains(*mark) => *tokens = &tokens[1..],
                Token::Name(word) if KEYWORDS.has(word) => *tokens = &tokens[1..],
                _ => values.push(self.statement(tokens)),
            }
        }
        self.tracer.ascend();
        values
    }

    fn statement(&mut self, tokens: Unread) -> Evaluated {
        use Token::{Mark, Name};
        let (name, skip, binds) = match **tokens {
            [Name("for" | "foreach"), Name(name), Name("in"), ..] => (name, 3, true),
            [Name(name), Name("of"), ..] => (name, 2, true),
            [Name(name), Mark('='), Mark('>'), ..] => (name, 3, false),
            [Name(name), Mark('='), ..] => (name, 2, true),
            [Name(name), Mark(':'), ..] if self.language != Language::Python => (name, 2, false),
            _ => ("", 0, false),
        };
        *tokens = &tokens[skip..];
        let mut value = self.expression(tokens);
        let alias = if let [Name("as"), Name(alias), ..] = **tokens { Some(alias) } else { None };
        if let Some(name) = alias.or(binds.then_some(name)) {
            self.variables.insert(name.into(), value.clone());
        }
        value.keyword = name.into();
        value
    }

    /// Operands joined by the operators that build strings and paths.
    fn expression(&mut self, tokens: Unread) -> Evaluated {
        let mut value = self.operand(tokens);
        while let Some(operator) = ['+', '/', '%'].into_iter().find(|&operator| eat(tokens, operator)) {
            let right = self.operand(tokens).text;
            match operator {
                '%' if self.tracer.spend(value.text.size()) => value.text = fill_in(&value.text, "%s", &right),
                '/' => value.text.append(&Text::from("/").and(&right)),
                _ => value.text.append(&right),
            }
            if !value.items.is_empty() {
                value.items.push(right);
            }
        }
        value
    }

    fn operand(&mut self, tokens: Unread) -> Evaluated {
        while matches!(tokens.first(), Some(Token::Name("await" | "new"))) {
            *tokens = &tokens[1..];
        }
        let mut value = match tokens.first() {
            None => return Evaluated::unknown(),
            Some(Token::Mark(mark)) if !"([{".contains(*mark) => return Evaluated::unknown(),
            Some(token) => {
                *tokens = &tokens[1..];
                self.primary(token, tokens)
            }
        };
        while self.tracer.spend(value.text.size() / 4 + 1) {
            value = match **tokens {
                [Token::Mark('\n'), Token::Mark('.'), ..] => {
                    *tokens = &tokens[1..];
                    value
                }
                [Token::Mark('.'), Token::Name(member), ..] => {
                    *tokens = &tokens[2..];
                    self.member(value, member)
                }
                [Token::Mark('('), ..] => {
                    *tokens = &tokens[1..];
                    let arguments = self.list(tokens);
                    self.call(value, arguments)
                }
                [Token::Mark(open @ ('[' | '{')), ..] if open == '[' || value.name == "$ENV" => {
                    *tokens = &tokens[1..];
                    let key = self.list(tokens).pop().unwrap_or_default();
                    self.index(value, if key.name.is_empty() { key.text.word() } else { &key.name })
                }
                [Token::Text { .. } | Token::Name(_), ..] if self.takes_bare_arguments(&value, tokens) => {
                    let arguments = self.bare_arguments(tokens);
                    self.call(value, arguments)
                }
                _ => break,
            };
        }
        if ENVIRONMENTS.has(&value.name) {
            value.text = self.tracer.read_environment();
        }
        value
    }

    fn takes_bare_arguments(&self, callee: &Evaluated, tokens: &[Token]) -> bool {
        matches!(self.language, Language::Perl | Language::Ruby)
            && BARE_CALLS.has(callee.name.rsplit('.').next().unwrap_or_default())
            && !matches!(tokens.first(), Some(Token::Name("if" | "unless" | "for")))
    }

    fn bare_arguments(&mut self, tokens: Unread) -> Vec<Evaluated> {
        let mut arguments = vec![];
        if self.tracer.descend() {
            while arguments.is_empty() || eat(tokens, ',') {
                arguments.push(self.expression(tokens));
            }
            self.tracer.ascend();
        }
        arguments
    }

    fn primary(&mut self, token: &Token, tokens: Unread) -> Evaluated {
        match token {
            Token::Text { text, opener } => self.interpolate(text, *opener).into(),
            Token::Shell(command) => {
                let command = self.interpolate(command, (self.language == Language::Ruby).then_some("#{"));
                self.shell(&command).into()
            }
            Token::Name(name) => self.name(name),
            Token::Mark(open) => {
                let mut values = self.list(tokens);
                if *open == '(' && values.len() == 1 {
                    return values.remove(0);
                }
                if *open == '{' && tokens.first() == Some(&Token::Mark('=')) {
                    self.bind_renamed(&values);
                }
                let items: Vec<Text> = values.into_iter().map(|value| value.text).collect();
                Evaluated { text: Text::join(&items, " "), items, ..Evaluated::default() }
            }
        }
    }

    /// After `const { execSync: run } = ...`, `run` stands for `execSync`.
    fn bind_renamed(&mut self, fields: &[Evaluated]) {
        for field in fields.iter().filter(|field| !field.keyword.is_empty()) {
            let original = Evaluated { name: field.keyword.clone(), ..Evaluated::unknown() };
            self.variables.insert(field.name.clone(), original);
        }
    }

    fn name(&mut self, name: &str) -> Evaluated {
        if let Some(value) = self.variables.get(name) {
            return value.clone();
        }
        let text = match name {
            "__dirname" => self.tracer.folder().to_text(),
            "STDIN" | "ARGF" | "stdin" => self.stdin.clone(),
            name if name.starts_with(|c: char| c.is_ascii_digit()) => self.stencil.restore(name),
            _ if self.stencil.is_empty() => Text::opaque(),
            name => self.stencil.restore(name).filtered(),
        };
        Evaluated { name: name.into(), ..text.into() }
    }

    fn member(&mut self, mut value: Evaluated, member: &str) -> Evaluated {
        if ENVIRONMENTS.has(&value.name) && member.starts_with(|c: char| c.is_ascii_uppercase()) {
            return self.environment_variable(member);
        }
        // Only the end of a long chain says what is called.
        let kept = value.name.ceil_char_boundary(value.name.len().saturating_sub(60));
        value.name = format!("{}.{member}", &value.name[kept..]);
        match member {
            "stdin" => value.text = self.stdin.clone(),
            "home" if value.name == "Dir.home" => value.text = self.tracer.home().into(),
            "parent" if !value.text.has_unknown() => value.text.push_str("/.."),
            _ => {}
        }
        value
    }

    fn index(&mut self, value: Evaluated, key: &str) -> Evaluated {
        if ENVIRONMENTS.has(&value.name) {
            return self.environment_variable(key);
        }
        match key.parse::<u16>().ok().filter(|_| value.name.to_lowercase().ends_with("argv")) {
            // Perl's and Ruby's list leaves the program's own name out.
            Some(index) => self
                .tracer
                .variable(&(usize::from(index) + usize::from(value.name.ends_with("ARGV"))).to_string())
                .into(),
            None => value.text.filtered().into(),
        }
    }

    pub fn environment_variable(&mut self, name: &str) -> Evaluated {
        let is_plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain { self.tracer.variable(name) } else { inherited(name) }.into()
    }

    /// A string in which code stands after each `opener`.
    fn interpolate(&mut self, text: &str, opener: Option<&str>) -> Text {
        let Some(opener) = opener else { return self.stencil.restore(text) };
        let mut pieces = text.split(opener);
        let mut whole = self.stencil.restore(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (code, after) = embedded_code(piece, opener);
            let value = self.list(&mut &tokens(&code, self.language)[..]).into_iter().next();
            whole.append(&value.unwrap_or_else(Evaluated::unknown).text);
            whole.append(&self.stencil.restore(after));
        }
        whole
    }
}

/// The code at the start of `piece`, which follows `opener`, and the text after it.
fn embedded_code<'p>(piece: &'p str, opener: &str) -> (String, &'p str) {
    if opener == "$" && !piece.starts_with("ENV{") {
        let (name, after) =
            piece.split_at(piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len()));
        return (format!("${name}"), after);
    }
    match piece.split_once('}') {
        Some((code, after)) if opener == "$" => (format!("${code}}}"), after),
        Some((code, after)) => (code.into(), after),
        None => (String::new(), piece),
    }
}
