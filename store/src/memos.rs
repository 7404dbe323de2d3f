//! Small values that save work. They are not published, and losing one loses nothing of the record.

use rusqlite::Connection;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Batch, Result, View,
    codec::{self, Statements},
};

/// A memo in a shape that this version does not know is as good as none.
fn get<T: DeserializeOwned>(db: &Connection, topic: &str, key: &str) -> Result<Option<T>> {
    let stored: Option<(String,)> = db.one("SELECT json FROM memos WHERE topic = ? AND key = ?", [topic, key])?;
    Ok(stored.and_then(|(json,)| codec::from_json(json).ok()))
}

impl View<'_> {
    /// One memo.
    pub fn memo<T: DeserializeOwned>(&self, topic: &str, key: &str) -> Result<Option<T>> {
        get(&self.db, topic, key)
    }

    /// Every memo on a topic, with its key.
    pub fn memos<T: DeserializeOwned>(&self, topic: &str) -> Result<Vec<(String, T)>> {
        let read = |(key, json): (String, String)| Ok(codec::from_json(json).ok().map(|value| (key, value)));
        Ok(self.db.all("SELECT key, json FROM memos WHERE topic = ?", [topic], read)?.into_iter().flatten().collect())
    }
}

impl Batch<'_> {
    /// One memo.
    pub fn memo<T: DeserializeOwned>(&self, topic: &str, key: &str) -> Result<Option<T>> {
        get(&self.db, topic, key)
    }

    /// Sets a memo.
    pub fn set_memo(&mut self, topic: &str, key: &str, value: &impl Serialize) -> Result<()> {
        self.db.run("REPLACE INTO memos VALUES (?, ?, ?)", [topic, key, &codec::to_json(value)?]).map(drop)
    }
}
