//! One run at a time in a data folder: two would ask every host for twice what it was promised.

use std::fs::{File, TryLockError};

use anyhow::{Context as _, Result, bail};

use crate::context::Context;

/// The system releases it when the process ends, however that happens.
pub struct Lock {
    _held: File,
}

impl Lock {
    pub fn take(context: &Context) -> Result<Self> {
        let path = context.made_data_folder()?.join("run.lock");
        let file = File::create(&path).with_context(|| {
            format!("cannot write {}; make its folder writable, or choose another with --data", path.display())
        })?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _held: file }),
            Err(TryLockError::WouldBlock) => {
                bail!("another run is still going in {}; wait for it, or stop it with SIGTERM", context.data.display())
            }
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }
}
