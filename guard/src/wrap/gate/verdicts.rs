//! What the end of a check leads to.

use std::mem;

use serde_json::json;
use tooltrail_protocol::{Failure, message};

use super::{Asked, Gate, Held, key, log_line};
use crate::{
    pins::Block,
    wrap::{
        check::Listing,
        replies::{self, INVALID_PARAMS, Refusal, STATUS_TOOL},
    },
};

impl Gate {
    pub(super) fn conclude(&mut self, failure: Option<Failure>) {
        let Some((check, held, _)) = self.checking.take() else { return };
        let listing = failure.map_or_else(|| check.finish(self.definitions.as_ref()), Err);
        let verdict = listing.map_err(|failure| failure.to_string()).and_then(|Listing { pages, definitions }| {
            let block = self.watch.judge(&definitions.toolset).map_err(|error| error.to_string())?;
            if held.iter().any(|held| matches!(held, Held::List { .. })) {
                self.pages = if block.is_none() || self.audit_only { pages } else { Vec::new() };
            }
            self.definitions = Some(definitions);
            Ok(block)
        });
        let refusal = match verdict {
            Ok(block) => block.map(|block| Refusal { block, cause: None }),
            Err(cause) => Some(Refusal { block: Block::CheckFailed, cause: Some(cause) }),
        };
        let block = refusal.as_ref().map(|refusal| refusal.block);
        match block {
            _ if block == self.session.blocked => {}
            Some(block) => tracing::warn!("{}", log_line(block, self.audit_only)),
            None => tracing::info!("the server matches its pin again"),
        }
        self.session.judged(self.definitions.as_ref().map(|last| last.toolset.id()), block);
        self.refusal = refusal.filter(|refusal| !self.audit_only || refusal.cause.is_some());

        let will_hear = held.iter().any(|held| matches!(held, Held::List { .. } | Held::Announcement(_)));
        held.into_iter().for_each(|held| self.release(held));
        let is_blocked = self.refusal.is_some();
        if block != Some(Block::CheckFailed)
            && mem::replace(&mut self.knows_of_block, is_blocked) != is_blocked
            && !will_hear
        {
            self.announce();
        }
    }

    /// Tells the client to list again, since its tools have been withheld or given back.
    fn announce(&mut self) {
        match self.meta {
            None => self.to_client.push(&replies::list_changed(None)),
            Some(_) => self.subscriptions.iter().for_each(|id| self.to_client.push(&replies::list_changed(Some(id)))),
        }
    }

    pub(super) fn release(&mut self, held: Held) {
        let (server, is_modern) = (self.watch.id(), self.meta.is_some());
        let reply = match (held, &self.refusal) {
            (Held::Doubt, _) => return,
            (Held::Announcement(text), _) => text,
            (Held::List { id }, _) => return self.serve_page(&id, None),
            (Held::Call { id, tool, always_quote, .. }, Some(refusal)) if tool == STATUS_TOOL => {
                replies::result(&id, refusal.status(self.watch.pin(), always_quote), is_modern)
            }
            (Held::Call { id, .. }, Some(refusal)) => {
                self.session.refused();
                refusal.error(&id, server, "The call was not made.")
            }
            (Held::Call { id, tool, text, .. }, None) => {
                if self.audit_only || self.definitions.as_ref().is_some_and(|approved| approved.names.contains(&tool)) {
                    return self.forward(&id, Asked::Call, &text);
                } else if tool == STATUS_TOOL {
                    let text = format!("The server `{server}` is approved. List its tools again.");
                    replies::result(&id, json!({"content": [{"type": "text", "text": text}]}), is_modern)
                } else {
                    self.session.refused();
                    message::error_response(
                        &id,
                        INVALID_PARAMS,
                        "Unknown tool: it is not among the approved definitions",
                    )
                }
            }
            (Held::Result { id, .. }, Some(refusal)) if !self.audit_only => {
                self.session.refused();
                refusal.error(&id, server, "The call was made before that was known, and its result is withheld.")
            }
            (Held::Result { succeeded, text, .. }, _) => {
                self.session.called(succeeded);
                text
            }
        };
        self.to_client.push(&reply);
    }

    pub(super) fn serve_page(&mut self, id: &str, cursor: Option<&str>) {
        let page = self.pages.iter().find(|page| page.cursor.as_deref().map(key) == cursor.map(key));
        self.to_client.push(&match (&self.refusal, page) {
            (Some(refusal), _) if cursor.is_none() && refusal.cause.is_none() => {
                replies::result(id, replies::status_tool_only(self.watch.id()), self.meta.is_some())
            }
            (Some(refusal), _) => refusal.error(id, self.watch.id(), "No tools are listed."),
            (None, Some(page)) => replies::response(id, &page.member),
            (None, None) => message::error_response(id, INVALID_PARAMS, "Invalid cursor"),
        });
    }
}
