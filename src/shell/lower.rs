//! From `shuck`'s commands to ours. The parser accepts some text that it has misread, so each step checks it.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use shuck_ast as ast;
use shuck_ast::CompoundCommand as Compound;
use shuck_parser::parser::{Parser, ShellDialect, ShellProfile};

use super::tree::{Assignment, CaseArm, Joint, Node, Part, RawWord, Redirect, RedirectKind, Script, Simple};
use super::{Dialect, Doubt, RESERVED, openers};
use crate::model::MAX_NESTING;
use crate::model::stencil::Stencil;

#[derive(Default)]
pub struct Lowered {
    pub script: Script,
    pub doubt: Option<Doubt>,
    /// It holds something that is valid in both shells and means another thing in zsh.
    pub differs_in_zsh: bool,
}

pub fn script(dialect: Dialect, source: &str, stencil: &Stencil, depth: usize) -> Lowered {
    let profile = ShellProfile::native(if dialect == Dialect::Zsh { ShellDialect::Zsh } else { ShellDialect::Bash });
    let parsed = Parser::with_limits_and_profile(source, 100, 4 * source.len() + 1000, profile).parse();
    let mut lower = Lower { dialect, source, stencil, depth, accounted: vec![], doubt: None, differs_in_zsh: false };
    let script = lower.sequence(&parsed.file.body);
    if !parsed.is_ok() || !openers::all_within(source, std::mem::take(&mut lower.accounted)) {
        lower.doubt(Doubt::NotUnderstood);
    }
    Lowered { script, doubt: lower.doubt, differs_in_zsh: lower.differs_in_zsh }
}

pub(super) struct Lower<'a> {
    pub dialect: Dialect,
    pub source: &'a str,
    pub stencil: &'a Stencil,
    pub depth: usize,
    /// Ranges in which an opener is either inert or parsed.
    pub accounted: Vec<Range<usize>>,
    doubt: Option<Doubt>,
    pub differs_in_zsh: bool,
}

pub(super) fn range(span: ast::Span) -> Range<usize> {
    span.start.offset()..span.end.offset()
}

fn fixed(word: &str) -> RawWord {
    vec![Part::Literal { text: word.into(), quoted: true }]
}

impl<'a> Lower<'a> {
    pub fn text(&self, span: ast::Span) -> &'a str {
        self.source.get(range(span)).unwrap_or_default()
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        self.doubt = self.doubt.max(Some(doubt));
    }

    fn shown(&self, span: ast::Span) -> Arc<str> {
        super::shown(self.text(span), self.stencil)
    }

    fn comments<'c>(&mut self, comments: impl IntoIterator<Item = &'c ast::Comment>) {
        self.accounted.extend(comments.into_iter().map(|c| usize::from(c.range.start())..usize::from(c.range.end())));
    }

    pub fn sequence(&mut self, sequence: &ast::StmtSeq) -> Script {
        self.comments(sequence.leading_comments.iter().chain(&sequence.trailing_comments));
        if sequence.stmts.iter().rev().skip(1).any(|statement| self.is_cut_at_bracket(statement)) {
            self.doubt(Doubt::NotUnderstood);
        }
        sequence.stmts.iter().map(|statement| self.statement(statement)).collect()
    }

    /// The parser takes `rm (a|b).txt` for three commands.
    fn is_cut_at_bracket(&self, statement: &ast::Stmt) -> bool {
        let mut last = statement;
        while let ast::Command::Binary(binary) = &last.command {
            last = &binary.right;
        }
        let ast::Command::Simple(simple) = &last.command else { return false };
        let words = [&simple.name].into_iter().chain(&simple.args).map(|word| word.span);
        let end = words.chain(last.redirects.iter().map(|redirect| redirect.span)).map(|span| span.end.offset()).max();
        let (before, after) = end.and_then(|end| self.source.split_at_checked(end)).unwrap_or_default();
        statement.terminator.is_none()
            && !before.ends_with('\n')
            && after.trim_start_matches([' ', '\t']).starts_with('(')
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Node {
        if self.depth > MAX_NESTING {
            self.doubt(Doubt::TooLarge);
            return Node::Group(vec![]);
        }
        self.comments(statement.leading_comments.iter().chain(&statement.inline_comment));
        self.depth += 1;
        let mut node = self.redirected(statement);
        self.depth -= 1;
        if statement.negated {
            node = Node::Not(Box::new(node));
        }
        match statement.terminator {
            Some(ast::StmtTerminator::Background(_)) => Node::Background(Box::new(node)),
            _ => node,
        }
    }

    fn redirected(&mut self, statement: &ast::Stmt) -> Node {
        let mut redirects: Vec<Redirect> = vec![];
        // Where the words stand that the parser took for arguments, though they are targets.
        let mut taken = vec![];
        for written in &statement.redirects {
            let Some(mut redirect) = self.redirect(written) else { continue };
            if let Some(word) = self.forced_target(statement, written, &mut redirect) {
                redirect.target = self.word(word);
                taken.push(word.span.start.offset());
            }
            redirects.push(redirect);
        }
        match self.command(&statement.command, &taken) {
            Node::Simple(simple) => Node::Simple(Simple { redirects, source: self.shown(statement.span), ..simple }),
            node if redirects.is_empty() => node,
            node => Node::Redirected { node: Box::new(node), redirects },
        }
    }

    /// To zsh, `>! file` writes `file`. To bash and to the parser it writes `!`. Returns the word that names the file.
    fn forced_target<'s>(
        &mut self,
        statement: &'s ast::Stmt,
        written: &ast::Redirect,
        redirect: &mut Redirect,
    ) -> Option<&'s ast::Word> {
        let ast::RedirectTarget::Word(target) = &written.target else { return None };
        let Some(Part::Literal { text, quoted: false }) = redirect.target.first_mut() else { return None };
        if !text.starts_with('!') || !self.source.get(..target.span.start.offset())?.ends_with(['>', '&']) {
            return None;
        }
        self.differs_in_zsh = true;
        if self.dialect == Dialect::Bash {
            return None;
        }
        text.remove(0);
        let ast::Command::Simple(simple) = &statement.command else { return None };
        let mut words = [&simple.name].into_iter().chain(&simple.args).filter(|_| self.text(target.span) == "!");
        words.find(|word| word.span.start.offset() >= target.span.end.offset())
    }

    fn command(&mut self, command: &ast::Command, taken: &[usize]) -> Node {
        match command {
            ast::Command::Simple(simple) => {
                if RESERVED.has(self.text(simple.name.span)) {
                    self.doubt(Doubt::NotUnderstood);
                }
                // To zsh it closes a group wherever it stands.
                self.differs_in_zsh |= simple.args.iter().any(|word| self.text(word.span) == "}");
                let is_word =
                    |word: &&ast::Word| !range(word.span).is_empty() && !taken.contains(&word.span.start.offset());
                let words = self.words([&simple.name].into_iter().chain(&simple.args).filter(is_word));
                self.simple(&simple.assignments, words)
            }
            ast::Command::Decl(declaration) => self.declaration(declaration),
            ast::Command::Builtin(builtin) => self.jump(builtin),
            ast::Command::Binary(binary) => self.binary(binary),
            ast::Command::Compound(compound) => self.compound(compound),
            ast::Command::Function(function) => {
                let names: Vec<String> = function.static_names().map(|name| name.as_str().into()).collect();
                // The parser takes `else () { ... }` for a definition.
                if names.iter().any(|name| RESERVED.has(name)) {
                    self.doubt(Doubt::NotUnderstood);
                }
                Node::Function { names, body: Rc::new(self.statement(&function.body)) }
            }
            // A function that is called as it is defined, under a name that no word can have.
            ast::Command::AnonymousFunction(function) => {
                let body = Rc::new(self.statement(&function.body));
                let words = [fixed("()")].into_iter().chain(self.words(&function.args)).collect();
                Node::Group(vec![Node::Function { names: vec!["()".into()], body }, self.simple(&[], words)])
            }
        }
    }

    fn simple(&mut self, assignments: &[ast::Assignment], words: Vec<RawWord>) -> Node {
        let assignments = assignments.iter().map(|assignment| self.assignment(assignment)).collect();
        Node::Simple(Simple { assignments, words, ..Simple::default() })
    }

    fn jump(&mut self, builtin: &ast::BuiltinCommand) -> Node {
        let (name, first, more, assignments) = match builtin {
            ast::BuiltinCommand::Break(jump) => ("break", &jump.depth, &jump.extra_args, &jump.assignments),
            ast::BuiltinCommand::Continue(jump) => ("continue", &jump.depth, &jump.extra_args, &jump.assignments),
            ast::BuiltinCommand::Return(jump) => ("return", &jump.code, &jump.extra_args, &jump.assignments),
            ast::BuiltinCommand::Exit(jump) => ("exit", &jump.code, &jump.extra_args, &jump.assignments),
        };
        let words = [fixed(name)].into_iter().chain(self.words(first.iter().chain(more))).collect();
        self.simple(assignments, words)
    }

    /// The parser nests a chain to the left. It is flattened, so that its length is not depth.
    fn binary(&mut self, binary: &ast::BinaryCommand) -> Node {
        let is_pipe = |link: &ast::BinaryCommand| matches!(link.op, ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll);
        let mut links = vec![binary];
        let mut first = &*binary.left;
        while let ast::Command::Binary(link) = &first.command
            && is_pipe(link) == is_pipe(binary)
            && !first.negated
            && first.redirects.is_empty()
        {
            self.comments(first.leading_comments.iter().chain(&first.inline_comment));
            links.push(link);
            first = &link.left;
        }
        let first = self.statement(first);
        let joint = |op| if op == ast::BinaryOp::Or { Joint::Or } else { Joint::And };
        let rest: Vec<(Joint, Node)> =
            links.iter().rev().map(|link| (joint(link.op), self.statement(&link.right))).collect();
        if is_pipe(binary) {
            Node::Pipeline([first].into_iter().chain(rest.into_iter().map(|(_, stage)| stage)).collect())
        } else {
            Node::Chain { first: Box::new(first), rest }
        }
    }

    fn declaration(&mut self, declaration: &ast::DeclClause) -> Node {
        let mut simple = Simple { words: vec![fixed(declaration.variant.as_str())], ..Simple::default() };
        simple.assignments.extend(declaration.assignments.iter().map(|assignment| self.assignment(assignment)));
        for operand in &declaration.operands {
            match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => simple.words.push(self.word(word)),
                ast::DeclOperand::Name(name) => simple.words.push(fixed(name.name.as_str())),
                ast::DeclOperand::Assignment(assignment) => simple.assignments.push(self.assignment(assignment)),
            }
        }
        Node::Simple(simple)
    }

    fn compound(&mut self, compound: &Compound) -> Node {
        match compound {
            Compound::If(branching) => {
                let mut arms = vec![(self.sequence(&branching.condition), self.sequence(&branching.then_branch))];
                for (condition, body) in &branching.elif_branches {
                    arms.push((self.sequence(condition), self.sequence(body)));
                }
                let otherwise = branching.else_branch.as_ref().map_or_default(|body| self.sequence(body));
                Node::If { arms, otherwise }
            }
            Compound::For(each) => {
                let names = each.targets.iter().map(|target| self.text(target.span).into()).collect();
                self.each(names, each.words.as_deref(), &each.body)
            }
            Compound::Foreach(each) => self.each(vec![each.variable.as_str().into()], Some(&each.words), &each.body),
            Compound::Select(menu) => self.each(vec![menu.variable.as_str().into()], Some(&menu.words), &menu.body),
            Compound::ArithmeticFor(counting) => {
                let header = self.arithmetic_in(counting.left_paren_span.merge(counting.right_paren_span));
                self.repeat(Node::Expand(vec![vec![header]]), &counting.body)
            }
            Compound::Repeat(repeat) => {
                let count = self.word(&repeat.count);
                self.repeat(Node::Expand(vec![count]), &repeat.body)
            }
            Compound::While(repeat) => {
                let condition = Node::Group(self.sequence(&repeat.condition));
                self.repeat(condition, &repeat.body)
            }
            Compound::Until(repeat) => {
                let condition = Node::Group(self.sequence(&repeat.condition));
                self.repeat(Node::Not(Box::new(condition)), &repeat.body)
            }
            Compound::Case(case) => Node::Case {
                subject: self.word(&case.word),
                arms: case.cases.iter().map(|item| self.case_arm(item)).collect(),
            },
            Compound::Subshell(body) => {
                // As bash, the parser takes the start of zsh's `() { ... }` for an empty one.
                self.differs_in_zsh |= body.stmts.is_empty();
                Node::Subshell(self.sequence(body))
            }
            Compound::BraceGroup(body) => Node::Group(self.sequence(body)),
            Compound::Arithmetic(arithmetic) => Node::Expand(vec![vec![self.arithmetic_in(arithmetic.span)]]),
            Compound::Conditional(test) => self.test(&test.expression),
            Compound::Time(timed) => Node::Timed(timed.command.iter().map(|command| self.statement(command)).collect()),
            Compound::Coproc(coprocess) => Node::Background(Box::new(self.statement(&coprocess.body))),
            Compound::Always(guarded) => {
                Node::Always { body: self.sequence(&guarded.body), afterwards: self.sequence(&guarded.always_body) }
            }
        }
    }

    fn each(&mut self, names: Vec<String>, words: Option<&[ast::Word]>, body: &ast::StmtSeq) -> Node {
        Node::For { names, words: words.map(|words| self.words(words)), body: self.sequence(body) }
    }

    fn repeat(&mut self, condition: Node, body: &ast::StmtSeq) -> Node {
        Node::While { condition: Box::new(condition), body: self.sequence(body) }
    }

    fn case_arm(&mut self, item: &ast::CaseItem) -> CaseArm {
        CaseArm {
            patterns: item.patterns.iter().map(|pattern| self.pattern(pattern.span)).collect(),
            body: self.sequence(&item.body),
            goes_on: item.terminator != ast::CaseTerminator::Break,
        }
    }

    fn test(&mut self, test: &ast::ConditionalExpr) -> Node {
        use ast::{ConditionalBinaryOp as Binary, ConditionalExpr as Expr};
        if self.depth > MAX_NESTING {
            self.doubt(Doubt::TooLarge);
            return Node::Group(vec![]);
        }
        self.depth += 1;
        let node = match test {
            Expr::Binary(both) if matches!(both.op, Binary::And | Binary::Or) => {
                let joint = if both.op == Binary::Or { Joint::Or } else { Joint::And };
                Node::Chain { first: Box::new(self.test(&both.left)), rest: vec![(joint, self.test(&both.right))] }
            }
            Expr::Binary(both) => {
                Node::Test(vec![self.operand(&both.left), fixed(self.text(both.op_span)), self.operand(&both.right)])
            }
            Expr::Unary(one) if one.op == ast::ConditionalUnaryOp::Not => Node::Not(Box::new(self.test(&one.expr))),
            Expr::Unary(one) => Node::Test(vec![fixed(self.text(one.op_span)), self.operand(&one.expr)]),
            Expr::Parenthesized(one) => self.test(&one.expr),
            other => Node::Test(vec![self.operand(other)]),
        };
        self.depth -= 1;
        node
    }

    fn operand(&mut self, operand: &ast::ConditionalExpr) -> RawWord {
        match operand {
            ast::ConditionalExpr::Word(word) | ast::ConditionalExpr::Regex(word) => self.operand_word(word),
            other => self.pattern(other.span()),
        }
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Assignment {
        let values = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => vec![self.operand_word(word)],
            ast::AssignmentValue::Compound(list) => {
                list.elements.iter().map(|item| self.word(&item.value().word)).collect()
            }
        };
        let one_element = assignment.target.subscript.is_some();
        Assignment {
            name: assignment.target.name.as_str().into(),
            values,
            array: one_element || matches!(assignment.value, ast::AssignmentValue::Compound(_)),
            append: one_element || assignment.append,
        }
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Option<Redirect> {
        use ast::RedirectKind as Kind;
        let target = match &redirect.target {
            ast::RedirectTarget::Word(word) => self.word(word),
            ast::RedirectTarget::Heredoc(heredoc) => self.heredoc(heredoc),
        };
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let descriptor = matches!(&target[..], [Part::Literal { text, .. }] if is_number(text));
        let stdout = redirect.fd.is_none_or(|fd| fd == 1);
        let kind = match redirect.kind {
            Kind::DupInput | Kind::DupOutput if descriptor => return None,
            Kind::Input | Kind::DupInput => RedirectKind::Read,
            Kind::HereDoc | Kind::HereDocStrip | Kind::HereString => RedirectKind::Text,
            Kind::Append => RedirectKind::Write { append: true, stdout },
            Kind::ReadWrite => RedirectKind::Write { append: true, stdout: redirect.fd == Some(1) },
            Kind::Output | Kind::Clobber | Kind::OutputBoth | Kind::DupOutput => {
                RedirectKind::Write { append: false, stdout }
            }
        };
        Some(Redirect { kind, target, source: self.shown(redirect.span) })
    }
}
