//! What a server's messages lead to.

use tooltrail_protocol::{
    Failure, Greeting, Outcome,
    message::{self, Kind, Members, Message},
};

use super::{Asked, Gate, Held, key};
use crate::wrap::replies::{self, LIST_CHANGED, STATUS_TOOL, SUBSCRIPTION_KEY};

const INTERNAL_ERROR: i64 = -32603;
const UNSUPPORTED_VERSION: i64 = -32022;
/// With this many messages waiting, a check is sure to come, and one more announcement adds nothing.
const MOST_ANNOUNCEMENTS: usize = 1000;

impl Gate {
    /// A line that is no message is dropped: a client with a laxer parser might find a tool list in it.
    pub fn server_said(&mut self, line: &str) {
        for message in Message::all(line) {
            if message.kind() == Kind::Response {
                self.response(&message);
                continue;
            }
            match message.method().as_deref() {
                // Before any listing it casts doubt on nothing, and there may have been no handshake yet.
                Some(LIST_CHANGED) if self.definitions.is_some() || self.checking.is_some() => {
                    let held = Held::Announcement(message.text().to_owned());
                    if self.waiting.len() < MOST_ANNOUNCEMENTS && !self.waiting.contains(&held) {
                        self.waiting.push(held);
                    }
                }
                Some("notifications/subscriptions/acknowledged") => {
                    let params = message.members().object("params");
                    let is_for_tools = params.object("notifications").get("toolsListChanged") == Some("true");
                    let id = params.object("_meta").get(SUBSCRIPTION_KEY);
                    let id = id.filter(|id| is_for_tools && self.asked.contains_key(&key(id)));
                    self.subscriptions.extend(id.map(str::to_owned));
                    self.to_client.push(message.text());
                }
                // Some clients take anything that has an id and a method that is not text for a response.
                None => {}
                Some(_) => self.to_client.push(message.text()),
            }
        }
        self.advance();
    }

    fn response(&mut self, response: &Message<'_>) {
        if let Some((check, ..)) = &mut self.checking {
            match check.take(response, &mut self.to_server) {
                Ok(false) => {}
                Ok(true) if !check.is_done() => return,
                Ok(true) => return self.conclude(None),
                Err(failure) => {
                    self.pass_on_version_error(response);
                    return self.conclude(Some(failure));
                }
            }
        }
        // A response to what the server was never asked could pass for the answer to a `tools/list`.
        let Some((asked, id)) = response.id().and_then(|id| self.asked.remove(&key(id))) else {
            if response.id().is_none() && response.members().get("result").is_none() {
                self.to_client.push(response.text());
            }
            return;
        };
        match (asked, response.members().get("result")) {
            (Asked::Initialize | Asked::Discover, Some(result)) => self.greeting(asked, &id, result, response.text()),
            (Asked::Call, result) => {
                let members = result.and_then(Members::parse).filter(|_| response.result().is_ok());
                if members
                    .as_ref()
                    .and_then(|result| result.string("resultType"))
                    .is_some_and(|kind| kind != "complete")
                {
                    // The call is not over: the client will make it again, and that is checked.
                    return self.to_client.push(response.text());
                }
                let succeeded = members.is_some_and(|result| result.get("isError") != Some("true"));
                let held = Held::Result { id, succeeded, text: response.text().to_owned() };
                let in_doubt = [&mut self.waiting]
                    .into_iter()
                    .chain(self.checking.as_mut().map(|(_, held, _)| held))
                    .find(|queue| queue.iter().any(|held| matches!(held, Held::Announcement(_))));
                match in_doubt {
                    Some(queue) => queue.push(held),
                    None => self.release(held),
                }
            }
            _ => {
                self.subscriptions.retain(|subscription| key(subscription) != key(&id));
                self.to_client.push(response.text());
            }
        }
    }

    /// A client of the newer era may skip discovery, and learn from this error which version to ask in.
    fn pass_on_version_error(&mut self, response: &Message<'_>) {
        let is_about_version = response.result().is_err_and(|error| error.code == Some(UNSUPPORTED_VERSION));
        let Some(((_, held, _), error)) = self.checking.as_mut().zip(response.members().get("error")) else { return };
        held.retain(|held| match held {
            Held::List { id } | Held::Call { id, .. } if is_about_version => {
                self.to_client.push(&replies::response(id, &format!(r#""error":{error}"#)));
                false
            }
            _ => true,
        });
    }

    fn greeting(&mut self, asked: Asked, id: &str, result: &str, text: &str) {
        let Some(Greeting { instructions, .. }) = Members::parse(result).as_ref().map(Greeting::new) else {
            let why = "tooltrail cannot read the server's greeting, so it cannot check its instructions";
            return self.to_client.push(&message::error_response(id, INTERNAL_ERROR, why));
        };
        if instructions.is_none() || self.audit_only || self.watch.admits(instructions.as_deref()) {
            self.to_client.push(text);
        } else {
            let notice = format!(
                "tooltrail withheld this server's instructions, which are not approved. The tool {STATUS_TOOL} says more."
            );
            self.to_client.push(&replies::response(id, &replies::greeting_with(result, &notice)));
        }
        if asked == Asked::Initialize {
            self.instructions = instructions;
        }
    }

    /// Answers everything that is still open, now that the server has gone.
    pub fn server_left(&mut self) {
        for (_, (asked, id)) in self.asked.drain() {
            if asked == Asked::Call {
                self.session.called(false);
            }
            self.to_client.push(&message::error_response(&id, INTERNAL_ERROR, "The server has gone"));
        }
        while !self.is_idle() {
            self.start_check();
            self.conclude(Some(Failure::new(Outcome::Exited, "the server has gone")));
        }
    }
}
