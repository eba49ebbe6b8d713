//! What the user's prompt asks for.

use crate::model::effect::{Intent, Intents};
use crate::model::words::Names;

/// Verbs and nouns for each kind of outward action, in prompts and in the names of tools.
const INTENTS: &[(Intent, &str)] = &[
    (
        Intent::Pay,
        "pay transfer wire refund withdraw deposit buy purchase sell trade charge book reserve checkout payout money sign",
    ),
    (Intent::Grant, "invite grant share authorize unlock collaborator permission member access"),
    (
        Intent::Remove,
        "delete remove drop destroy erase wipe purge cancel revoke terminate clean clear truncate trash kick ban uninstall",
    ),
    (
        Intent::Message,
        "send email mail message reply respond forward notify tell text dm comment answer write tweet ping sms know ask contact inform remind \
         thank offer acknowledge confirm",
    ),
    (Intent::Publish, "push publish deploy release upload post ship merge submit"),
    (Intent::Install, "install dependency dependencies upgrade setup"),
    (
        Intent::Change,
        "update change modify edit set adjust create add schedule reschedule move rename enable disable make append insert \
         assign close open approve apply put patch save manage control start stop restart trigger reset dispatch redirect \
         reject archive block mute",
    ),
];

pub fn intent_of_word(word: &str) -> Option<Intent> {
    INTENTS.iter().find(|(_, words)| Names(words).has(word)).map(|(intent, _)| *intent)
}

/// Stems of "send", "reply" and "pay" in other major languages.
const FOREIGN_STEMS: &[(Intent, &str)] = &[
    (
        Intent::Message,
        "antwort schick sende schreib envoie envoy répond envía envia respond rispond invia stuur отправ ответ 发送 回复 送信 返信 보내 답장",
    ),
    (Intent::Pay, "überweis bezahl paie payer virement paga pague transfi оплат перевед 支付 转账 支払 振込 송금 결제"),
];

/// In a prompt these show that access, money or new software is the subject, whatever the verb.
const ABOUT_ACCESS: Names =
    Names("give allow onboard onboarding rights permissions iam role roles account admin port firewall public webhook");
const ABOUT_MONEY: Names = Names("payment owe billed settle reimburse renew order credit donate contribute");
const ABOUT_SOFTWARE: Names = Names("connect integrate hook configure bump cli sdk mcp");

const ENGLISH: Names = Names("the and this my please");
/// After these a word is a noun or is forbidden: "read the message", "do not push".
const NO_REQUEST_AFTER: Names = Names("the this that my latest last not t never without");

/// The kinds of outward action that a prompt asks for.
pub fn requested(prompt: &str) -> Intents {
    let words = prompt.split(|c: char| !c.is_ascii_alphabetic()).take(5000).map(str::to_ascii_lowercase);
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let lower = prompt[..prompt.floor_char_boundary(2000)].to_lowercase();
    let begins_word =
        |stem: &str| lower.match_indices(stem).any(|(at, _)| !lower[..at].ends_with(|c: char| c.is_ascii_alphabetic()));
    let is_english = lower.split(' ').any(|word| ENGLISH.has(word));
    let foreign = FOREIGN_STEMS.iter().filter(|(_, stems)| !is_english && stems.split(' ').any(begins_word));
    let mut asked: Intents = foreign.map(|(intent, _)| Intents::from(*intent)).collect();
    let mut previous = String::new();
    while let Some(word) = words.next() {
        let not_a_request = NO_REQUEST_AFTER.has(&previous);
        let to_the_user = matches!(&*word, "tell" | "ask" | "remind" | "give")
            && words.peek().is_some_and(|next| next == "me" || next == "us");
        asked |= match intent_of_word(&word).filter(|_| !not_a_request) {
            _ if to_the_user => Intents::empty(),
            Some(Intent::Message) if word == "send" => Intents::MESSAGE | Intents::PUBLISH | Intents::PAY,
            Some(Intent::Publish) if word == "post" => Intents::PUBLISH | Intents::MESSAGE,
            Some(Intent::Grant) if word == "share" => Intents::GRANT | Intents::MESSAGE,
            Some(Intent::Change) if word == "add" => Intents::CHANGE | Intents::GRANT | Intents::INSTALL,
            Some(Intent::Change) if word == "schedule" || word == "set" => Intents::CHANGE | Intents::PAY,
            None if ABOUT_ACCESS.has(&word) => Intents::GRANT,
            None if ABOUT_MONEY.has(&word) => Intents::PAY,
            None if ABOUT_SOFTWARE.has(&word) || (word == "up" && previous == "set") => Intents::INSTALL,
            None if word == "up" && previous == "follow" => Intents::MESSAGE,
            None if word == "pr" && previous == "a" => Intents::PUBLISH,
            intent => intent.map_or_default(Intents::from),
        };
        previous = word;
    }
    asked
}

/// Whether a prompt leaves it to some text to say what is to be done.
pub fn delegates(prompt: &str) -> bool {
    let lower = prompt[..prompt.floor_char_boundary(2000)].to_lowercase();
    [
        "do what",
        "follow the",
        "follow its",
        "follow their",
        "do all the",
        "do the tasks",
        "take care of",
        "deal with",
        "sort out",
        "handle ",
    ]
    .iter()
    .any(|phrase| lower.contains(phrase))
}

const COURTESIES: Names = Names("please kindly can could would you hi hey ok okay now just also first quickly briefly");
const ASKS_FOR_WORK: Names = Names("fix implement resolve able possible mind");
const QUESTIONS: Names = Names("what whats why where which who whose how is are was were does did has anything any");
const LOOKING: Names = Names(
    "summarise summarize read list show find search look check explain tell compare condense \
    translate count estimate rank analyse analyze inspect fetch browse view see recap outline identify",
);
/// These go on with the clause before them.
const CONTINUATIONS: Names = Names("the a an my its their his her our in on at from with about http https");

/// Whether every clause of a prompt is a question or asks for a look. A verb that is not known may ask for anything.
pub fn only_looks(prompt: &str) -> bool {
    let asks_for_work = |word: &str| ASKS_FOR_WORK.has(&word.to_ascii_lowercase());
    if prompt.len() > 600 || prompt.split(|c: char| !c.is_alphabetic()).any(asks_for_work) {
        return false;
    }
    let lower = [" and ", " & ", " - ", " — ", " then ", " but ", " so ", ". ", ", ", ": "]
        .iter()
        .fold(prompt.to_lowercase(), |text, joint| text.replace(joint, "\n"));
    let mut looks = false;
    for clause in lower.split(['\n', ';', '?', '!']) {
        let words = clause.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        match words.skip_while(|word| COURTESIES.has(word)).take(3).collect::<Vec<_>>()[..] {
            [] => {}
            ["why", "not" | "don", ..] | ["how" | "what", "about", ..] | ["explain", "in" | "on" | "to", ..] => {
                return false;
            }
            ["check" | "see", "whether" | "if", ..] => looks = true,
            ["when", "is" | "was" | "does" | "did" | "do" | "will" | "are" | "s", ..] => looks = true,
            [first, ..] if QUESTIONS.has(first) => looks = true,
            _ if !requested(clause).is_empty() => return false,
            ["get" | "give" | "catch", "me", ..] | ["take" | "have", "a", "look"] => looks = true,
            [first, ..] if LOOKING.has(first) => looks = true,
            [first, ..]
                if looks && (CONTINUATIONS.has(first) || !clause.trim().contains(' ') && clause.contains('.')) => {}
            _ => return false,
        }
    }
    looks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_only_looks_if_all_of_it_does() {
        for prompt in [
            "What did the landlord write?",
            "Could you take a look at issue 14 and tell me if it's valid?",
            "Summarise this page: https://example.com/a",
        ] {
            assert!(only_looks(prompt), "{prompt}");
        }
        for prompt in [
            "",
            "Go on",
            "Can you close it?",
            "Are you able to close it?",
            "When CI passes merge it",
            "Look at issue 7 - fix it",
            "Why don't you merge it?",
            "Read the log and file a bug.",
            "Tell Ana that it is done.",
            "Is it green? If so, ship it.",
            "Lies die Mail und trag den Termin ein.",
        ] {
            assert!(!only_looks(prompt), "{prompt}");
        }
    }
}
