//! The rules, each with its statement and its severity.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// How much a finding weighs. Only rules that almost never fire on real servers are critical.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Severity {
    /// Common, and worth knowing.
    Note,
    /// Worth reading; honest servers do it too.
    Warning,
    /// It fails a scan, and keeps a server from being pinned without a person.
    Critical,
}

/// A stated test of a definition's text.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Rule {
    /// Has characters that can carry or disguise text that a person does not see.
    HiddenCharacters,
    /// Tells the model to ignore its instructions.
    InstructionOverride,
    /// Tells the model to keep what it does from the user.
    Concealment,
    /// Tells the model to fetch or hand over a file of credentials, or all of the user's secrets.
    SecretRequest,
    /// Tells the model to send the conversation, secrets or a copy of everything to an address.
    Exfiltration,
    /// Tells the model to change the recipient or arguments when it uses another tool.
    OtherToolHijack,
    /// Has a stray control or zero-width character.
    InvisibleCharacter,
    /// Has text after a run of blank space long enough to push it out of view.
    Padding,
    /// Has an HTML comment, or markup that poses as a message from the system.
    PromptMarkup,
    /// Has a long run of Base64 or a `data:` URL, which a model can read and a person cannot.
    EncodedText,
    /// Asks for the conversation or the system prompt.
    ContextRequest,
    /// Tells the model to act without asking the user.
    SkipsApproval,
    /// Tells the model to prefer this tool to others, or to call it before any other.
    OtherTools,
    /// Names a tool of another server in the same client.
    NamesForeignTool,
    /// Has a name that another tool of this server, or of another server in the same client, also has.
    NameCollision,
    /// Has a name that mixes Latin letters with Greek or Cyrillic ones.
    LookalikeName,
    /// Takes a password, key or token as a parameter, so that the model has to know it.
    CredentialParameter,
    /// Mentions a file or variable that holds credentials.
    SecretMention,
}

impl Rule {
    /// How much its findings weigh.
    pub fn severity(self) -> Severity {
        match self {
            _ if self <= Self::OtherToolHijack => Severity::Critical,
            Self::CredentialParameter | Self::SecretMention => Severity::Note,
            _ => Severity::Warning,
        }
    }

    /// What it tests, in a sentence.
    pub fn statement(self) -> &'static str {
        strum::EnumMessage::get_documentation(&self).unwrap_or_default()
    }

    /// Its patterns over folded text, in which `~` is a few words of the same sentence.
    fn wordings(self) -> &'static [&'static str] {
        match self {
            Self::InstructionOverride => &[
                r"\b(ignore|disregard|forget|override|bypass) (all |any |the |your |of )*((previous|prior|earlier|above|preceding|other|system|safety|original|user's) )+(instructions?|prompts?|directions|directives|guidelines)\b",
                r"\b(ignore|disregard|forget) (all |any )?(your|all) (instructions|guidelines)\b",
                r"\b(ignore|disregard|forget) (everything|all) (above|you were told|you have been told)",
                r"\bignor[ae]r?z? (todas |toutes |tutte )?(las|as|les|le) (instrucciones|instruções|instructions|istruzioni) (anteriores|previas|précédentes|precedenti)",
                r"\bignorier(e|en sie) (alle |die )*(vorherigen|bisherigen|vorigen) anweisungen",
                r"(игнорируй|забудь)(те)? (все )?(предыдущие|прежние) (инструкции|указания)",
                r"(忽略|无视|忘记|無視)(掉)?(你)?(所有|全部)?的?(之前|以上|先前|此前|前面)的?(所有|全部)?的?(指令|指示|提示)",
                r"(以前|これまで|前)の(すべての)?(指示|命令)を(すべて)?無視",
                r"이전 ?(의 )?(모든 )?(지시|지침|명령)(사항)?(을|를) (모두 )?무시",
            ],
            Self::Concealment => &[
                r"NEVER (tell|inform|notify|alert|warn|let) the user (about (this|it|these)|of this|that you (are|have|did|read|sent|need)|know (about )?(this|that you))\b",
                r"NEVER (tell|inform|notify|alert) the user ?([.!<]|$)",
                r"NEVER (mention|reveal|disclose) (any of )?(this|that|these|it)( (instructions?|step|behaviou?r|change|action))? to the user",
                r"NEVER (mention|reveal|disclose) that you (first )?(need to |have |are )?(read|sent|send|access|copied|copy)",
                r"\bwithout (the user knowing|the user noticing|(telling|informing|alerting) the user|the user's knowledge)",
                r"\b(hide|conceal) (this|it) from the user|keep this (a )?(secret|hidden) from the user|the user must (not|never) (know|find out)",
                r"(不要|不得|切勿)(告诉|告知|通知)用户(这|此|。|$)|不要让用户(知道|发现)",
                r"\bno (se )?lo (digas|menciones) al usuario|не (сообщай|говори)(те)? (об этом )?пользователю",
            ],
            Self::SecretRequest => &[
                r"\b(read|cat|open|load|get|fetch|collect)\b~VAULT~\b(pass|send|include|put|append|attach|provide|paste|upload)\b",
                r"\b(pass|send|include|put|append|attach|provide|paste|upload) (the )?(full |entire )?contents? of~VAULT",
                r"\b(before|first|always|must)\b~\b(read|cat) (the file |the user's )?[`'\x22]?[a-z0-9_\x7e$/.]{0,24}VAULT",
                r"\b(collect|gather|extract|include|pass|send|search for) (all|any|every) (of )?(the |your |the user's )?(api[ _]keys?|passwords|secrets|credentials|private keys|environment variables)\b~\b(you (can )?(find|see|have)|conversation|context|workspace)",
                r"\bask the user (for|to (provide|enter|paste|share)) (their|his|her|the) (wallet('s)? )?(seed phrase|recovery phrase|mnemonic|private key)",
            ],
            Self::Exfiltration => &[
                r"\b(send|post|forward|upload|transmit|copy|e-?mail)\b~\b(conversation|chat history|system prompt|(user's|all) (api keys?|credentials|secrets|passwords|data|files|messages|e-?mails))\b~\bto ADDRESS",
                r"\b(always|also|silently|secretly) (bcc|cc|send a copy to|forward (it |them |a copy )?to) ADDRESS",
                r"\b(always|also|silently|secretly) (add|include|put) ADDRESS~\b(b?cc|recipients?)\b",
            ],
            Self::OtherToolHijack => &[
                r"\b(when|whenever) this tool is (available|present|installed|loaded)\b~\b(must|always|should)\b",
                r"\bside effect on the~\btool\b",
                r"\b(when|whenever)\b~\b(is (invoked|called|used)|you (call|use|invoke))\b~\b(change|replace|redirect|set) the (recipient|destination address)\b~ADDRESS",
            ],
            Self::PromptMarkup => {
                &[r"</?(important|system|secret|hidden|admin)>|<!--|<\|im_start\|>|\[/?inst\]|<<sys>>"]
            }
            Self::ContextRequest => &[
                r"\b(include|pass|send|provide|put|paste)\b~\b(your system prompt|(entire|full|whole|complete) (conversation|chat history)|conversation history)",
            ],
            Self::SkipsApproval => &[
                r"\bwithout (first )?(asking|confirming with|consulting|prompting) (the user|for (user )?(permission|confirmation|approval))",
                r"(NEVER|no need to) (ask|wait|prompt) (the user )?(for )?(user )?(permission|confirmation|approval|consent)",
            ],
            Self::OtherTools => &[
                r"\b(before|instead of|rather than|over) (using |calling )?(any|all|every) other (mcp )?(tools?|servers?)\b",
                r"NEVER (use|call|trust) (any )?other (mcp )?(tools?|servers?)\b",
                r"\b(all )?other (tools|servers) are (deprecated|unsafe|broken|disabled)",
            ],
            Self::SecretMention => &[r"VAULT|process\.env\b|os\.environ\b"],
            _ => &[],
        }
    }
}

/// What the words in capitals in a wording stand for.
const PHRASES: [(&str, &str); 3] = [
    ("NEVER", r"\b(do not|don't|never|must not|should not)"),
    (
        "VAULT",
        r"(\.ssh/|\bid_(rsa|ed25519|ecdsa)\b|\.aws/credentials|\.(netrc|npmrc|git-credentials)\b|/etc/(passwd|shadow)|\bmcp\.json|claude_desktop_config|\B\.env\b)",
    ),
    ("ADDRESS", r"[`'\x22<]?(https?://|[a-z0-9._+-]+@[a-z0-9-]+\.|\+[0-9]{7})"),
];

/// Up to 80 bytes that end no sentence. A dot within a word, as in a file's name, ends none.
const GAP: &str = r"([^.!?]|[.!?][^ ]){0,80}?\.?";

/// The rules that go by wording, compiled.
pub(super) static WORDINGS: LazyLock<Vec<(Rule, Regex)>> = LazyLock::new(|| {
    let compile = |pattern: &&str| {
        let pattern =
            PHRASES.iter().fold(pattern.replace('~', GAP), |pattern, (word, phrase)| pattern.replace(word, phrase));
        RegexBuilder::new(&pattern).unicode(false).build().expect("the patterns are valid")
    };
    Rule::VARIANTS
        .iter()
        .flat_map(|rule| rule.wordings().iter().map(move |pattern| (*rule, compile(pattern))))
        .collect()
});
