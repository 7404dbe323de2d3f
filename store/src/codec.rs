//! How values are written in SQLite's columns.

use std::{cell::RefCell, io, ops::RangeInclusive};

use jiff::{Timestamp, civil::Date, tz::Offset};
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use zstd::bulk::{Compressor, Decompressor};

use crate::{Error, Result};

const COMPRESSION_LEVEL: i32 = 1;

pub(crate) fn day_number(day: Date) -> i64 {
    i64::from(day.year()) * 10_000 + i64::from(day.month()) * 100 + i64::from(day.day())
}

pub(crate) fn day(number: i64) -> Result<Date> {
    let (year, rest) = (number.div_euclid(10_000), number.rem_euclid(10_000));
    Date::new(year as i16, (rest / 100) as i8, (rest % 100) as i8).map_err(Error::damaged)
}

pub(crate) fn day_bounds(days: &RangeInclusive<Date>) -> [i64; 2] {
    [*days.start(), *days.end()].map(day_number)
}

/// The first and last microsecond of some days.
pub(crate) fn time_bounds(days: &RangeInclusive<Date>) -> [i64; 2] {
    let microsecond = |time| Offset::UTC.to_timestamp(time).ok().map(Timestamp::as_microsecond);
    [
        microsecond(days.start().at(0, 0, 0, 0)).unwrap_or(i64::MIN),
        microsecond(days.end().at(23, 59, 59, 999_999_000)).unwrap_or(i64::MAX),
    ]
}

pub(crate) fn time(microseconds: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(microseconds).map_err(Error::damaged)
}

/// JSON without a struct's null members, which most of its members are.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    let mut value = serde_json::to_value(value).map_err(Error::damaged)?;
    if let Value::Object(members) = &mut value {
        members.retain(|_, member| !member.is_null());
    }
    Ok(value.to_string())
}

pub(crate) fn from_json<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(json.as_ref()).map_err(Error::damaged)
}

pub(crate) fn to_compressed_json(value: &impl Serialize) -> Result<Vec<u8>> {
    compress(&serde_json::to_vec(value).map_err(Error::damaged)?)
}

pub(crate) fn from_compressed_json<T: DeserializeOwned>(compressed: &[u8]) -> Result<T> {
    from_json(decompress(compressed)?)
}

thread_local! {
    // Making a context costs more than compressing a small value.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// With a checksum, so that a flipped bit is an error and never a different definition.
pub(crate) fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let compress = |compressor: &mut Compressor<'_>| {
        compressor.set_compression_level(COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        compressor.compress(bytes)
    };
    COMPRESSOR.with_borrow_mut(compress).map_err(|error: io::Error| Error::Disk(error.to_string()))
}

pub(crate) fn decompress(compressed: &[u8]) -> Result<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten();
    let size = size.and_then(|size| u32::try_from(size).ok()).ok_or_else(|| Error::damaged("a bad zstd header"))?;
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(compressed, size as usize))
        .map_err(Error::damaged)
}

/// Prepared once, and with our errors.
pub(crate) trait Statements {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    fn one<T>(&self, sql: &str, params: impl Params) -> Result<Option<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>;

    fn each<T, E: From<Error>>(
        &self,
        sql: &str,
        params: impl Params,
        take: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>;

    fn all<T, U>(&self, sql: &str, params: impl Params, mut convert: impl FnMut(T) -> Result<U>) -> Result<Vec<U>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        let mut all = Vec::new();
        self.each(sql, params, |row| convert(row).map(|value| all.push(value)))?;
        Ok(all)
    }
}

impl Statements for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn one<T>(&self, sql: &str, params: impl Params) -> Result<Option<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        Ok(self.prepare_cached(sql)?.query_row(params, |row| row.try_into()).optional()?)
    }

    fn each<T, E: From<Error>>(
        &self,
        sql: &str,
        params: impl Params,
        mut take: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        let mut statement = self.prepare_cached(sql).map_err(Error::from)?;
        let mut rows = statement.query_map(params, |row| row.try_into()).map_err(Error::from)?;
        rows.try_for_each(|row| take(row.map_err(Error::from)?))
    }
}
