//! DataFusion's errors, in words that say what to do.

use std::{error::Error as StdError, iter};

use datafusion::{error::DataFusionError, sql::sqlparser::parser::ParserError};
use tooltrail_records::tables;

use crate::Error;

const REFUSALS: [&str; 3] = ["DDL not supported", "DML not supported", "Statement not supported"];

pub(super) fn explain(error: DataFusionError) -> Error {
    // A failure of our own reading comes back wrapped in several of DataFusion's.
    let causes = iter::successors(Some(&error as &dyn StdError), |cause| (*cause).source());
    let ours = Vec::from_iter(causes.skip_while(|cause| !cause.is::<Error>()).map(ToString::to_string));
    if !ours.is_empty() {
        return Error::Sql(ours.join(": "));
    }
    let root = error.find_root();
    let message = root.message();
    Error::Sql(match root {
        DataFusionError::SQL(cause, _) => match &**cause {
            ParserError::RecursionLimitExceeded => {
                "the query is nested too deeply; name its parts with WITH".to_owned()
            }
            ParserError::ParserError(why) | ParserError::TokenizerError(why) => {
                format!("the query is not valid SQL. {why}")
            }
        },
        DataFusionError::ResourcesExhausted(_) => {
            "the query needs more memory than it may use; narrow it, or raise `query --memory`".to_owned()
        }
        _ if message.starts_with("table '") && message.ends_with("not found") => {
            let names = tables().map(|table| table.name).join(", ");
            format!("{}; the tables are {names}", message.replace("datafusion.public.", ""))
        }
        _ if REFUSALS.iter().any(|refusal| message.starts_with(refusal)) => {
            "a snapshot cannot be changed, so only queries are allowed; to save a result, use --output FILE".to_owned()
        }
        _ if message.starts_with("No value found for placeholder") => {
            format!("{message}; give it with --param NAME=TEXT")
        }
        _ => message.into_owned(),
    })
}
