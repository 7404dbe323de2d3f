//! DataFusion's errors, in words that say what to do.

use std::{error::Error as StdError, iter};

use datafusion::error::DataFusionError;
use tooltrail_records::tables;

use crate::Error;

pub(super) fn explain(error: DataFusionError) -> Error {
    let mut causes = iter::successors(Some(&error as &dyn StdError), |cause| (*cause).source())
        .skip_while(|cause| !cause.is::<Error>());
    if let Some(ours) = causes.next() {
        return Error::Sql(causes.fold(ours.to_string(), |text, cause| format!("{text}: {cause}")));
    }
    let message = error.find_root().message();
    Error::Sql(if message.starts_with("table '") && message.ends_with("not found") {
        let names = tables().map(|table| table.name).join(", ");
        format!("{}; the tables are {names}", message.replace("datafusion.public.", ""))
    } else if ["DDL not", "DML not", "Statement not"].iter().any(|refusal| message.starts_with(refusal)) {
        "a snapshot cannot be changed, so only queries are allowed; to save a result, use --output FILE".to_owned()
    } else {
        message.into_owned()
    })
}
