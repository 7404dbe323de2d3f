//! One reading of a server's definitions, made inside a client's conversation and in that client's name.

use std::sync::Arc;

use tooltrail_definitions::Toolset;
use tooltrail_protocol::{
    Failure, Greeting, Pages,
    message::{self, METHOD_NOT_FOUND, Members, Message},
};

use super::lines::Outbox;

/// A page of a tool list, as the server sent it.
pub(super) struct Page {
    /// The JSON text of the cursor that asked for it.
    pub cursor: Option<String>,
    /// The response's `result` or `error` member, key included.
    pub member: String,
}

/// All that a check found.
pub(super) struct Listing {
    pub pages: Vec<Page>,
    pub definitions: Arc<Definitions>,
}

/// What stays the same from check to check, so that it is parsed once.
pub(super) struct Definitions {
    texts: Pages,
    pub toolset: Toolset,
    pub names: Vec<String>,
}

pub(super) struct Check {
    /// The client's `_meta`, in the era that has no handshake.
    meta: Option<String>,
    last_id: u32,
    discovering: Option<u32>,
    /// The id and cursor of the page that is awaited.
    listing: Option<(u32, Option<String>)>,
    instructions: Option<String>,
    texts: Pages,
    pages: Vec<Page>,
}

impl Check {
    /// Asks for the first page and, where there was no handshake to give the `instructions`, for those.
    pub fn start(meta: Option<String>, instructions: Option<String>, server: &mut Outbox) -> Self {
        // Numbers, since not every server takes a string; and far from those that a client counts through.
        let last_id = fastrand::u32(1 << 30..(1 << 31) - (1 << 16));
        let (texts, pages) = Default::default();
        let mut check = Self { meta, last_id, discovering: None, listing: None, instructions, texts, pages };
        if check.meta.is_some() {
            check.discovering = Some(check.ask("server/discover", None, server));
        }
        check.listing = Some((check.ask("tools/list", None, server), None));
        check
    }

    fn ask(&mut self, method: &str, cursor: Option<&str>, server: &mut Outbox) -> u32 {
        let meta = self.meta.iter().map(|meta| format!(r#""_meta":{meta}"#));
        let members: Vec<_> = meta.chain(cursor.map(|cursor| format!(r#""cursor":{cursor}"#))).collect();
        self.last_id += 1;
        server.push(&message::request(self.last_id, method, &format!("{{{}}}", members.join(","))));
        self.last_id
    }

    /// Takes a response, and says whether it was to this check.
    pub fn take(&mut self, response: &Message<'_>, server: &mut Outbox) -> Result<bool, Failure> {
        if self.discovering.take_if(|id| response.answers(*id)).is_some() {
            self.instructions = Greeting::new(&Members::parse(response.result()?).unwrap_or_default()).instructions;
            return Ok(true);
        }
        let Some((_, cursor)) = self.listing.take_if(|(id, _)| response.answers(*id)) else { return Ok(false) };
        let member = match response.result() {
            // A server with only prompts or resources has no tools to pin, and still has instructions.
            Err(error) if error.code == Some(METHOD_NOT_FOUND) && cursor.is_none() => {
                format!(r#""error":{}"#, response.members().get("error").unwrap_or_default())
            }
            Err(error) => return Err(error.into()),
            Ok(result) => {
                if let Some(next) = self.texts.push(result)? {
                    self.listing = Some((self.ask("tools/list", Some(&next), server), Some(next)));
                }
                // A page that only repeats the first is not among the definitions, so no client may get it.
                let is_kept = self.texts.texts().count() > self.pages.len();
                format!(r#""result":{}"#, if is_kept { result } else { r#"{"tools":[]}"# })
            }
        };
        self.pages.push(Page { cursor, member });
        Ok(true)
    }

    pub fn is_done(&self) -> bool {
        self.discovering.is_none() && self.listing.is_none()
    }

    pub fn finish(self, last: Option<&Arc<Definitions>>) -> Result<Listing, Failure> {
        let is_same = |last: &&Arc<Definitions>| {
            last.toolset.instructions() == self.instructions.as_deref() && last.texts.texts().eq(self.texts.texts())
        };
        let definitions = match last.filter(is_same) {
            Some(last) => Arc::clone(last),
            None => {
                let toolset = Toolset::new(self.texts.tools()?, self.instructions);
                let names = toolset.tools().iter().filter_map(|tool| tool.text("name")).collect();
                Arc::new(Definitions { texts: self.texts, toolset, names })
            }
        };
        Ok(Listing { pages: self.pages, definitions })
    }
}
