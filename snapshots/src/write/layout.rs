//! How each column is encoded and compressed.

use datafusion::parquet::{
    basic::{Compression, Encoding, ZstdLevel},
    file::properties::{BloomFilterPosition, EnabledStatistics, WriterProperties},
    schema::types::ColumnPath,
};
use tooltrail_records::{ColumnType, Table};

use super::periods::{Effort, Period};

/// Row groups are the unit that a look-up skips, so they are smaller than a pure scan would want.
const GROUP_ROWS: usize = 32 << 10;
/// A month's changes would fit in one such group, and a busy server has some in every month.
const GROUP_CHANGES: usize = 2 << 10;
pub(super) const GROUP_TEXT_BYTES: usize = 16 << 20;
/// Each page is compressed alone, and a definition finds its near copies only in a large one.
const PAGE_BYTES: usize = 8 << 20;
const HUGE_PART_BYTES: i64 = 128 << 20;
const BLOOM_FALSE_POSITIVES: f64 = 0.005;

/// What a column holds, as far as compression cares.
enum Content {
    /// Hashes that seldom repeat. Looking for matches in them only loses to coding each digit in four bits.
    Hashes,
    /// Long text that repeats in pieces more than whole.
    Prose,
    Times,
    /// A bit for each row. A reader would take longer to set up zstd than to read them all.
    Flags,
    /// Values that repeat whole, which a dictionary suits.
    Repeating,
}

fn content(table: &str, column: &str, kind: ColumnType) -> Content {
    match (table, column) {
        ("targets", "target_id")
        | ("tools", "tool_id")
        | ("toolsets", "toolset_id" | "interop_digest")
        | ("changes", "change_id") => Content::Hashes,
        (_, "description" | "definition" | "old_value" | "new_value") => Content::Prose,
        _ if kind == ColumnType::Time => Content::Times,
        _ if kind == ColumnType::Boolean => Content::Flags,
        _ => Content::Repeating,
    }
}

/// Whether rows are looked up by this column, though they are not in its order.
fn wants_bloom_filter(table: &str, column: &str) -> bool {
    matches!((table, column), ("tools", "tool_id") | ("toolsets" | "toolset_tools", "toolset_id"))
}

pub(super) fn group_rows(table: &Table) -> usize {
    if table.name == "changes" { GROUP_CHANGES } else { GROUP_ROWS }
}

pub(super) fn properties(table: &Table, period: &Period) -> WriterProperties {
    let zstd = |level| Compression::ZSTD(ZstdLevel::try_new(level).expect("zstd has this level"));
    let [repeating, prose] = match period.effort {
        Effort::Archive => [17, 17],
        Effort::Careful => [3, 6],
        Effort::Quick if period.tally.bytes < HUGE_PART_BYTES => [1, 3],
        Effort::Quick => [1, 1],
    };
    let mut properties = WriterProperties::builder()
        .set_created_by("tooltrail".into())
        .set_compression(zstd(repeating))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_data_page_row_count_limit(GROUP_ROWS)
        .set_dictionary_page_size_limit(PAGE_BYTES)
        .set_bloom_filter_position(BloomFilterPosition::End);
    for column in &table.columns {
        let path = || ColumnPath::from(column.name);
        if wants_bloom_filter(table.name, column.name) && period.effort != Effort::Archive {
            properties = properties
                .set_column_bloom_filter_fpp(path(), BLOOM_FALSE_POSITIVES)
                .set_column_bloom_filter_max_ndv(path(), GROUP_ROWS as u64);
        }
        let (encoding, level) = match content(table.name, column.name, column.kind) {
            Content::Hashes => (Encoding::DELTA_LENGTH_BYTE_ARRAY, 1),
            Content::Prose => {
                properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::None);
                (Encoding::DELTA_LENGTH_BYTE_ARRAY, prose)
            }
            Content::Times => (Encoding::PLAIN, repeating),
            Content::Flags if period.effort == Effort::Quick => {
                properties = properties.set_column_compression(path(), Compression::UNCOMPRESSED);
                continue;
            }
            Content::Flags | Content::Repeating => continue,
        };
        properties = properties
            .set_column_dictionary_enabled(path(), false)
            .set_column_encoding(path(), encoding)
            .set_column_compression(path(), zstd(level));
    }
    properties.build()
}
