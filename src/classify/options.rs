//! Reads a program's options, once for all programs: clustered, attached, abbreviated, and up to `--`.
//!
//! Of an option that is not listed it is not known whether it takes a value, so it is read both ways.

use std::cell::OnceCell;
use std::rc::Rc;

use super::doubt::Chooser;
use crate::model::text::Text;
use crate::model::words::Names;

/// Every program is taken to know these.
pub const UNIVERSAL_FLAGS: Names = Names("--help --version");
/// A word of more letters than this is no cluster of options.
const LONGEST_CLUSTER: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `-rf` is two options. Whether `--rec` stands for `--recursive` is not known.
    Usual,
    /// The same, but it is known to: GNU programs, git, and Python's `argparse`.
    Abbreviating,
    /// `-force` is one option, and `--force` is the same one. They are listed with one dash.
    SingleDash,
    /// Its function reads the words itself.
    Own,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub syntax: Syntax,
    pub flags: Names,
    pub valued: Names,
    /// These take a value only if it is attached, as in `-i.bak` and `--color=never`.
    pub attached: Names,
    /// The first operand ends the options, as it does for programs that run another.
    pub come_first: bool,
    /// Every option that can take the next word is listed.
    pub lists_all_valued: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
    /// It is not listed.
    Unknown,
}

#[derive(Clone)]
struct Given {
    name: String,
    value: Option<Text>,
}

#[derive(Clone, Copy)]
struct Operand<'a> {
    text: &'a Text,
    /// It follows an option that is not listed, and may be that option's value.
    doubtful: bool,
    after_dashes: bool,
}

/// Goes through a command's words, one operand at a time.
#[derive(Clone)]
pub struct OptionReader<'a> {
    /// The subcommand's options, then the program's.
    tables: Vec<&'a Options>,
    chooser: Rc<Chooser>,
    remaining: &'a [Text],
    given: Vec<Given>,
    after_dashes: bool,
}

impl<'a> OptionReader<'a> {
    pub fn new(words: &'a [Text], options: &'a Options, chooser: Rc<Chooser>) -> Self {
        OptionReader { tables: vec![options], chooser, remaining: words, given: vec![], after_dashes: false }
    }

    /// From here on a subcommand's options are known too.
    pub fn add_table(&mut self, options: &'a Options) {
        self.tables.insert(0, options);
    }

    pub fn remaining(&self) -> &'a [Text] {
        self.remaining
    }

    /// The next operand in this reading.
    pub fn next_word(&mut self) -> Option<&'a Text> {
        loop {
            let operand = self.next_operand()?;
            if !operand.doubtful || self.chooser.either_way() {
                return Some(operand.text);
            }
        }
    }

    /// The options read so far, as a command of their own.
    pub fn so_far(&self) -> Arguments<'a> {
        OptionReader { remaining: &[], ..self.clone() }.finish()
    }

    pub fn finish(mut self) -> Arguments<'a> {
        let mut operands = vec![];
        let mut rest: &[Text] = &[];
        if self.tables[0].syntax == Syntax::Own {
            rest = self.remaining;
        } else if self.tables[0].come_first {
            let all = self.remaining;
            if self.next_word().is_some() {
                rest = &all[all.len() - self.remaining.len() - 1..];
            }
        } else {
            operands.extend(std::iter::from_fn(|| self.next_operand()));
        }
        operands.extend(rest.iter().map(|text| Operand { text, doubtful: false, after_dashes: self.after_dashes }));
        Arguments { reader: self, possible: operands, chosen: OnceCell::new(), rest }
    }

    fn next_operand(&mut self) -> Option<Operand<'a>> {
        let mut doubtful = false;
        loop {
            let text = self.remaining.split_off_first()?;
            if self.after_dashes || !text.head().starts_with('-') || text == "-" {
                return Some(Operand { text, doubtful, after_dashes: self.after_dashes });
            }
            doubtful = if text == "--" {
                self.after_dashes = true;
                false
            } else if text.head().starts_with("--")
                || self.syntax() == Syntax::SingleDash
                || self.takes(text.word()) != Takes::Unknown
            {
                self.whole_word(text)
            } else {
                self.cluster(text)
            };
        }
    }

    /// That of the program, which its subcommands share.
    fn syntax(&self) -> Syntax {
        self.tables[self.tables.len() - 1].syntax
    }

    fn takes(&self, name: &str) -> Takes {
        let in_table = |table: &&Options| match name {
            _ if table.flags.has(name) => Some(Takes::Nothing),
            _ if table.valued.has(name) => Some(Takes::Value),
            _ if table.attached.has(name) => Some(Takes::AttachedValue),
            _ => None,
        };
        let is_flag = UNIVERSAL_FLAGS.has(name) || name.starts_with("--no-");
        self.tables.iter().find_map(in_table).unwrap_or(if is_flag { Takes::Nothing } else { Takes::Unknown })
    }

    fn is_in_doubt(&self, takes: Takes) -> bool {
        takes == Takes::Unknown && !self.tables[0].lists_all_valued
    }

    /// Reads one option that is a word by itself. True if the next word may be its value.
    fn whole_word(&mut self, word: &Text) -> bool {
        let (name, attached) = word.split_once("=").map_or((word.clone(), None), |(name, value)| (name, Some(value)));
        let name = match name.known() {
            Some(name) if self.syntax() == Syntax::SingleDash => {
                name.strip_prefix('-').filter(|name| name.starts_with('-')).unwrap_or(name)
            }
            Some(name) => name,
            None => return false,
        };
        let name = if self.takes(name) == Takes::Unknown { self.spelled_out(name) } else { name };
        let takes = self.takes(name);
        let may_take_next = self.is_in_doubt(takes) && attached.is_none();
        let value =
            attached.or_else(|| (takes == Takes::Value).then(|| self.remaining.split_off_first().cloned()).flatten());
        self.given.push(Given { name: name.into(), value });
        may_take_next
    }

    /// The listed option that `name` is the start of in this reading, or else `name`.
    fn spelled_out<'n>(&self, name: &'n str) -> &'n str {
        let listed =
            self.tables.iter().flat_map(|table| [table.flags, table.valued, table.attached]).flat_map(Names::iter);
        let mut readings: Vec<&str> =
            listed.filter(|option| name.len() > 2 && name.starts_with("--") && option.starts_with(name)).collect();
        if readings.is_empty() || self.syntax() != Syntax::Abbreviating {
            readings.push(name);
        }
        readings[self.chooser.choose(readings.len())]
    }

    /// Reads letters such as `-xvf`. True if the next word may be the last one's value.
    fn cluster(&mut self, word: &Text) -> bool {
        let letters = word.head().char_indices().skip(1).take(LONGEST_CLUSTER);
        for (at, letter) in letters {
            let name = format!("-{letter}");
            let rest = word.skip(at + letter.len_utf8());
            // As in `head -20`.
            let takes = if letter.is_ascii_digit() && self.takes(&name) == Takes::Unknown {
                Takes::Nothing
            } else {
                self.takes(&name)
            };
            let value = match takes {
                Takes::Value if rest.is_empty() => self.remaining.split_off_first().cloned(),
                Takes::Value if self.syntax() == Syntax::Usual => Some(rest.strip_prefix("=").unwrap_or(rest)),
                Takes::Value => Some(rest),
                _ if rest.is_empty() => {
                    self.given.push(Given { name, value: None });
                    return self.is_in_doubt(takes);
                }
                Takes::AttachedValue => Some(rest),
                Takes::Unknown if self.is_in_doubt(takes) && self.chooser.either_way() => Some(rest),
                Takes::Unknown | Takes::Nothing => None,
            };
            let has_value = value.is_some();
            self.given.push(Given { name, value });
            if has_value {
                break;
            }
        }
        false
    }
}

/// A command's words, read. Options are asked for by a list of their spellings, such as `"-f --force"`.
pub struct Arguments<'a> {
    reader: OptionReader<'a>,
    possible: Vec<Operand<'a>>,
    /// Doubts are settled only when the operands are wanted, so that they do not multiply the readings for nothing.
    chosen: OnceCell<Vec<Operand<'a>>>,
    /// Where options come first or are not read: the words from the first operand on.
    pub rest: &'a [Text],
}

impl<'a> Arguments<'a> {
    fn given(&self, names: &'static str) -> impl DoubleEndedIterator<Item = &Given> {
        let is_listed = |name| self.reader.takes(name) != Takes::Unknown;
        debug_assert!(Names(names).iter().all(is_listed), "not all of `{names}` are listed");
        self.reader.given.iter().filter(move |given| Names(names).has(&given.name))
    }

    /// Whether one of these is on. The last word on it counts, be it `--no-force` or `--force=false`.
    pub fn has(&self, names: &'static str) -> bool {
        let Some(last) = self.given(names).next_back() else { return false };
        let mut later = self.reader.given.iter().rev().take_while(|given| !std::ptr::eq(*given, last));
        let is_negation =
            |given: &Given| given.name.strip_prefix("--no-").is_some_and(|name| Names(names).has(&format!("--{name}")));
        let is_switch = self.reader.takes(&last.name) != Takes::Value;
        let is_set_off =
            is_switch && last.value.as_ref().is_some_and(|value| matches!(value.word(), "false" | "none" | "0"));
        !is_set_off && !later.any(is_negation)
    }

    /// The same, for an option that would clear the command, so that a value which is not known does not count.
    pub fn surely_has(&self, names: &'static str) -> bool {
        self.has(names) && self.value(names).is_none_or(|value| !value.has_unknown())
    }

    pub fn values(&self, names: &'static str) -> impl DoubleEndedIterator<Item = &Text> {
        self.given(names).filter_map(|given| given.value.as_ref())
    }

    pub fn value(&self, names: &'static str) -> Option<&Text> {
        self.values(names).next_back()
    }

    /// Each option that has a value, by name.
    pub fn all_values(&self) -> impl Iterator<Item = (&str, &Text)> {
        self.reader.given.iter().filter_map(|given| Some((given.name.as_str(), given.value.as_ref()?)))
    }

    fn chosen(&self) -> &[Operand<'a>] {
        let is_operand = |operand: &Operand| !operand.doubtful || self.reader.chooser.either_way();
        self.chosen.get_or_init(|| self.possible.iter().copied().filter(is_operand).collect())
    }

    /// The operands in this reading.
    pub fn operands(&self) -> Vec<&'a Text> {
        self.after(0)
    }

    pub fn after(&self, count: usize) -> Vec<&'a Text> {
        self.chosen().iter().skip(count).map(|operand| operand.text).collect()
    }

    pub fn operand(&self, index: usize) -> Option<&'a Text> {
        self.chosen().get(index).map(|operand| operand.text)
    }

    /// An operand to compare with fixed words; empty if there is none or it is not known.
    pub fn word(&self, index: usize) -> &'a str {
        self.operand(index).map_or("", Text::word)
    }

    /// The operands of all readings at once, for when more of them is never less strict.
    pub fn possible_operands(&self) -> Vec<&'a Text> {
        self.possible.iter().map(|operand| operand.text).collect()
    }

    /// Those that are operands in every reading.
    pub fn is_surely_operand(&self, word: &Text) -> bool {
        self.possible.iter().any(|operand| std::ptr::eq(operand.text, word) && !operand.doubtful)
    }

    /// Whether any of these words may be an operand.
    pub fn names(&self, words: Names) -> bool {
        self.possible.iter().any(|operand| words.has(operand.text.word()))
    }

    /// For a program that takes more options after its first `skipped` operands.
    pub fn read_on(&self, skipped: usize) -> Arguments<'a> {
        OptionReader { remaining: self.rest.get(skipped..).unwrap_or_default(), ..self.reader.clone() }.finish()
    }

    /// How many operands stand before `--`, if there is one.
    pub fn before_dashes(&self) -> Option<usize> {
        self.reader.after_dashes.then(|| self.chosen().iter().filter(|operand| !operand.after_dashes).count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: Options = Options {
        syntax: Syntax::Abbreviating,
        flags: Names("-r -f --force --recursive"),
        valued: Names("-o --output"),
        attached: Names("-i"),
        come_first: false,
        lists_all_valued: false,
    };

    fn read<T>(line: &str, ask: impl Fn(&Arguments) -> T) -> T {
        let words: Vec<Text> = line.split(' ').map(Text::from).collect();
        ask(&OptionReader::new(&words, &OPTIONS, Rc::default()).finish())
    }

    #[test]
    fn every_spelling_of_an_option_is_the_same_option() {
        for line in ["-r -f -o x a", "-rfox a", "a -fro x", "--rec --force --output=x a", "--out x -rf -- a"] {
            let found = read(line, |args| {
                let on = args.has("-r --recursive") && args.has("-f --force");
                (on, args.value("-o --output").map(Text::to_string), args.word(0).to_owned(), args.operands().len())
            });
            assert_eq!(found, (true, Some("x".into()), "a".into(), 1), "{line}");
        }
    }

    #[test]
    fn what_only_looks_like_an_option_is_not_on() {
        for line in ["-- -f", "-o -f", "-i.f", "--force --no-force", "--force=false"] {
            assert!(!read(line, |args| args.has("-f --force")), "{line}");
        }
    }
}
