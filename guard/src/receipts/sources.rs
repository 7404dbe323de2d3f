//! Where a scan looked. A receipt may not say, so that is kept apart, for its owner only.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tooltrail_definitions::Id;

use super::{Scan, Scanner, ServerId, server_id};
use crate::{
    FileError,
    clients::Places,
    files::{self, Readers},
    scan::{Inventory, Report},
};

/// All that it takes to look at the configurations again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sources {
    /// Where they are.
    pub places: Places,
    /// The user's inventory.
    pub inventory: Option<PathBuf>,
}

/// The configurations as they are now.
#[derive(Debug, Default)]
pub struct Present {
    /// Whether they and the inventory are as the scan found them; unknown on a machine that did not make the scan.
    pub is_unchanged: Option<bool>,
    /// The names behind a receipt's ids.
    pub names: HashMap<ServerId, String>,
}

impl Sources {
    /// Keeps these sources in the private `folder`, and gives the receipt of the scan that read them.
    pub fn receipt(&self, folder: &Path, report: &Report, at: Timestamp, scanner: Scanner) -> Result<Scan, FileError> {
        let id = Id::of(serde_json::to_vec(self).map_err(|error| FileError::invalid(folder, error))?);
        let path = path(folder, id);
        if !path.exists() {
            files::write_versioned(&path, self, Readers::Owner)?;
        }
        Ok(Scan::of(report, at, scanner, id))
    }
}

fn path(folder: &Path, id: Id<16>) -> PathBuf {
    folder.join(format!("{id}.json"))
}

impl Present {
    /// Reads again what `scan` read, by the sources kept in `folder`. No server is started or contacted.
    pub fn of(scan: &Scan, folder: &Path) -> Result<Self, FileError> {
        let sources = files::read_versioned(&path(folder, scan.sources), "a scan's sources");
        let Some(Sources { places, inventory }) = files::if_present(sources)? else { return Ok(Self::default()) };
        let found = places.search(&|_| None);
        let inventory = inventory.and_then(|path| Inventory::read(&path).ok());
        let expected = inventory.iter().flat_map(Inventory::names).map(|name| (ServerId::of(name), name.clone()));
        let configured = found.entries.iter().map(|entry| (server_id(entry), entry.name.clone()));
        Ok(Self {
            is_unchanged: Some(
                found.manifest() == scan.manifest && inventory.as_ref().map(Inventory::id) == scan.inventory,
            ),
            names: expected.chain(configured).collect(),
        })
    }
}
