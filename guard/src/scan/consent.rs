//! What a scan does only after a person has seen exactly what it is.

use std::fmt;

use itertools::Itertools;
use tooltrail_definitions::{Id, visible_line};

use crate::{
    Launch,
    clients::{Entry, Scope, Setup},
};

/// Stands for one server's name and launch, and is shown only beside them. With it, a person agrees in advance.
pub type Agreement = Id<8>;

pub(super) fn agreement(entry: &Entry) -> Agreement {
    Agreement::of_parts([&entry.name, &entry.launch_id.to_string()])
}

/// Whether contacting a URL would hand it values from this machine on the word of a project's file.
pub(super) fn would_disclose(entry: &Entry, setup: &Setup) -> bool {
    entry.scope == Some(Scope::Project) && !setup.borrowed.is_empty()
}

/// A question for a person, whose answer is yes or no.
pub struct Question<'a> {
    pub(super) entry: &'a Entry,
    pub(super) setup: &'a Setup,
    /// Why the sandbox did not do.
    pub(super) reason: &'a str,
}

impl fmt::Display for Question<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entry, setup, reason } = self;
        let line = |text: &dyn fmt::Display| visible_line(&text.to_string()).into_owned();
        writeln!(out, "\n{} in {}:{}", line(&entry.name), line(&entry.file.display()), entry.line)?;
        let ask = match &setup.launch {
            Launch::Program(_) => {
                writeln!(out, "  was not read in the sandbox: {}", line(reason))?;
                writeln!(out, "  On the host it has all of your files, variables and network.")?;
                writeln!(out, "  folder   {}", line(&setup.directory.display()))?;
                writeln!(out, "  command  {}", setup.launch.exactly())?;
                "Run this on the host?"
            }
            Launch::Remote(_) => {
                writeln!(out, "  is a project's, and would be sent your {}", line(&setup.borrowed.keys().join(", ")))?;
                writeln!(out, "  URL      {}", setup.launch.exactly())?;
                "Contact it?"
            }
        };
        write!(out, "  To agree in advance next time, pass --agree {}\n{ask} [y/N] ", agreement(entry))
    }
}
