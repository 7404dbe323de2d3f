//! `tooltrail query`.

use std::{
    fmt,
    fs::{File, Permissions},
    io::{self, BufWriter, IsTerminal, Write},
    mem,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use strum::VariantNames;
use tooltrail_definitions::visible;
use tooltrail_figures::Query;
use tooltrail_records::{Cell, Table, tables};
use tooltrail_snapshots::{Answer, Format, is_in_snapshot, real_path, sql_type, table_page, tables_page};

use crate::{
    context::{Context, Ending},
    reading::Choice,
    text,
};

const BUFFER_BYTES: usize = 64 << 10;

/// Ask a snapshot a question in SQL
///
/// The tables are known by name. Rows are written as they come, and a snapshot is never altered. In CSV, text that a
/// spreadsheet would run as a formula gets an apostrophe before it; JSON and Parquet keep every value as it is.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail query --tables
  tooltrail query --describe changes
  tooltrail query 'SELECT changed_on, count(*) FROM changes GROUP BY 1 ORDER BY 1'
  tooltrail query 'SELECT * FROM targets WHERE operator = $name' --param name=example.com --format csv
  tooltrail query mine.sql --output result.parquet --snapshot https://example.org/tooltrail")]
pub struct Args {
    /// The query, a file that holds it, - for stdin, or the name of a query that --tables lists
    #[arg(value_name = "SQL or FILE", allow_hyphen_values = true, conflicts_with_all = ["tables", "describe"])]
    sql: Option<String>,

    /// How to write the rows [default: by the ending of --output, or else table]
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Format::VARIANTS).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,

    /// Write to a file, which appears only when it is whole
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The text for a $NAME in the query
    #[arg(long, value_name = "NAME=TEXT", value_parser = parse_param)]
    param: Vec<(String, String)>,

    /// How much memory the query may use before it spills to disk
    #[arg(long, value_name = "GIB", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    memory: u16,

    /// List the tables, and the queries that come with tooltrail
    #[arg(long, conflicts_with = "describe")]
    tables: bool,

    /// Describe the columns of a table, or of all
    #[arg(long, value_name = "TABLE", num_args = 0..=1, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(tables().map(|table| table.name)))]
    describe: Option<Option<String>>,

    #[command(flatten)]
    snapshot: Choice,
}

fn parse_param(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=TEXT")?;
    Ok((name.trim_start_matches('$').to_owned(), value.to_owned()))
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    if let Some(table) = &args.describe {
        context.report(&Description::of(table.as_deref()))?;
    } else if args.tables {
        context.report(&Contents::of(context, &args.snapshot).await?)?;
    } else {
        let sql = read_sql(args.sql.as_deref())?;
        let ending = args.output.as_deref().and_then(Path::extension).and_then(|ending| ending.to_str()?.parse().ok());
        let format = args.format.or(context.json.then_some(Format::Json)).or(ending).unwrap_or(Format::Table);
        let is_unreadable = format == Format::Parquet && args.output.is_none() && io::stdout().is_terminal();
        ensure!(!is_unreadable, "Parquet is not for a terminal; add --output FILE");
        let params = Vec::from_iter(args.param.iter().map(|(name, text)| (name.as_str(), Cell::Text(text.into()))));
        let snapshot = args.snapshot.open(context).await?.with_memory(usize::from(args.memory) << 30);
        let answer = snapshot.ask(&sql, &params).await?;
        match &args.output {
            Some(path) => {
                save(answer, format, path).await.with_context(|| format!("{} was not written", path.display()))?
            }
            None if io::stdout().is_terminal() => answer.write(format, &mut Terminal(Vec::new())).await?,
            None => answer.write(format, &mut BufWriter::with_capacity(BUFFER_BYTES, io::stdout())).await?,
        }
    }
    Ok(Ending::Done)
}

fn read_sql(given: Option<&str>) -> Result<String> {
    let from_file = |path: &str| text::read(Path::new(path)).with_context(|| format!("cannot read {path}"));
    match given {
        None if io::stdin().is_terminal() => {
            bail!("give a query; `tooltrail query --tables` shows what there is to ask")
        }
        None | Some("-") => text::decode(io::stdin()).context("cannot read the query from stdin"),
        Some(path) if Path::new(path).exists() && !Path::new(path).is_dir() => from_file(path),
        Some(word) if !word.is_empty() && !word.contains(|letter: char| letter.is_whitespace() || letter == '(') => {
            let named = Query::named(word.trim_start_matches("queries/").trim_end_matches(".sql"));
            let unknown = || format!("`{word}` is no file, query or option; see `tooltrail query --tables` and --help");
            Ok(named.with_context(unknown)?.text.to_owned())
        }
        Some(sql) => Ok(sql.to_owned()),
    }
}

async fn save(answer: Answer, format: Format, path: &Path) -> Result<()> {
    let write = async |file: &File| answer.write(format, &mut BufWriter::with_capacity(BUFFER_BYTES, file)).await;
    if path.metadata().is_ok_and(|there| !there.is_file()) {
        // A device or a pipe is written to, not replaced.
        return Ok(write(&File::create(path)?).await?);
    }
    let path = real_path(path);
    ensure!(!is_in_snapshot(&path), "it is inside a snapshot, and a snapshot is never altered");
    let folder = path.parent().context("it is not a file's name")?;
    let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    write(file.as_file()).await?;
    file.persist(path)?;
    Ok(())
}

/// Stdout with control characters spelled out, which CSV and JSON would pass on. It holds the line that is not yet whole.
struct Terminal(Vec<u8>);

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.extend_from_slice(bytes);
        if let Some(last) = memchr::memrchr(b'\n', bytes) {
            let rest = self.0.split_off(self.0.len() - (bytes.len() - last - 1));
            self.flush()?;
            self.0 = rest;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().write_all(visible(&String::from_utf8_lossy(&mem::take(&mut self.0))).as_bytes())
    }
}

/// What there is to ask.
#[derive(Serialize)]
struct Contents {
    tables: Vec<Listed>,
    queries: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<u64>,
    description: &'static str,
}

impl Contents {
    async fn of(context: &Context, choice: &Choice) -> Result<Self> {
        let snapshot = choice.open(context).await?;
        let table = |table: &'static Table| Listed {
            name: table.name,
            rows: Some(snapshot.manifest().rows(table.name)),
            description: &table.doc,
        };
        let queries =
            Query::all().iter().map(|query| Listed { name: query.name, rows: None, description: &query.title });
        Ok(Self { tables: tables().map(table).into(), queries: queries.collect() })
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "Tables (for their columns: tooltrail query --describe TABLE)")?;
        for Listed { name, rows, description } in &self.tables {
            let first_sentence = description.split_inclusive(". ").next().unwrap_or_default().trim_end();
            writeln!(formatter, "  {name:17} {:>9}  {first_sentence}", rows.unwrap_or_default())?;
        }
        writeln!(formatter, "\nQueries (tooltrail query NAME)")?;
        let width = self.queries.iter().map(|query| query.name.len()).max().unwrap_or_default();
        self.queries.iter().try_for_each(|query| writeln!(formatter, "  {:width$}  {}", query.name, query.description))
    }
}

/// The columns of one table, or of all.
#[derive(Serialize)]
struct Description {
    columns: Vec<Described>,
    #[serde(skip)]
    page: String,
}

#[derive(Serialize)]
struct Described {
    table: &'static str,
    column: &'static str,
    r#type: &'static str,
    nullable: bool,
    description: &'static str,
}

impl Description {
    fn of(name: Option<&str>) -> Self {
        let chosen = tables().into_iter().filter(|table| name.is_none_or(|name| name.eq_ignore_ascii_case(table.name)));
        let columns = chosen.clone().flat_map(|table| {
            table.columns.iter().map(|column| Described {
                table: table.name,
                column: column.name,
                r#type: sql_type(column.kind),
                nullable: column.nullable,
                description: &column.doc,
            })
        });
        let page = if name.is_some() { chosen.map(table_page).collect() } else { tables_page() };
        Self { columns: columns.collect(), page }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.page)
    }
}
