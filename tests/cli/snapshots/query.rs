use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::json;

use super::*;

const PER_SERVER: &str = "SELECT server, count(*) AS n, max(changed_at) AS last, min(to_version) AS version
    FROM changes JOIN targets USING (target_id) GROUP BY server ORDER BY server";

fn published() -> Tracker {
    let tracker = tracker();
    tracker.publish();
    tracker
}

#[test]
fn every_format_has_the_same_rows() {
    let tracker = published();
    let as_format = |format| tracker.ok(&["query", PER_SERVER, "--format", format]);
    let table = "\
server  n  last                  version
------  -  --------------------  -------
news    1  2026-09-01T03:00:00Z  NULL
shop    2  2026-09-02T03:00:00Z  NULL
";
    assert_eq!(tracker.ok(&["query", PER_SERVER]), table);
    assert_eq!(as_format("CSV"), "server,n,last,version\nnews,1,2026-09-01T03:00:00Z,\nshop,2,2026-09-02T03:00:00Z,\n");
    let rows = tracker.json(&["query", PER_SERVER]);
    assert_eq!(rows[1], json!({"server": "shop", "n": 2, "last": "2026-09-02T03:00:00Z", "version": null}));
    assert_eq!(Value::from_iter(as_format("jsonl").lines().map(|line| line.parse::<Value>().unwrap())), rows);
    tracker.ok(&["query", PER_SERVER, "-o", "out.csv"]);
    assert_eq!(fs::read_to_string(tracker.path("out.csv")).unwrap(), as_format("csv"));

    let twice = "SELECT a.server, b.server, 0 AS server_1 FROM targets a, targets b WHERE a.server < b.server";
    assert_eq!(tracker.json(&["query", twice]), json!([{"server": "news", "server_2": "shop", "server_1": 0}]));

    let nothing = "SELECT server FROM targets WHERE false";
    assert_eq!(tracker.ok(&["query", nothing, "--format", "csv"]), "server\n");
    assert_eq!(tracker.json(&["query", nothing]), json!([]));
}

#[test]
fn sql_comes_from_a_file_a_pipe_or_a_name_and_takes_parameters() {
    let tracker = published();
    let sql = "-- How many?\r\nSELECT count(*) AS n FROM Changes;\r\n\r\n";
    tracker.write("my query.sql", format!("\u{feff}{sql}"));
    tracker.write("wide.sql", Vec::from_iter(format!("\u{feff}{sql}").encode_utf16().flat_map(u16::to_le_bytes)));
    for given in [sql, "my query.sql", "wide.sql"] {
        assert_eq!(tracker.rows(given), ["3"]);
    }
    for args in [&["query", "-", "--json"][..], &["query", "--json"]] {
        let piped = fs::File::open(tracker.path("my query.sql")).unwrap();
        assert_eq!(ends(0, tracker.command(args).stdin(piped)).0, "[{\"n\":3}]\n");
    }
    assert_eq!(tracker.json(&["query", "headline"])[0]["changes"], 3);
    let count = |sql, param| tracker.json(&["query", sql, "--param", param]).as_array().unwrap().len();
    assert_eq!(count("SELECT * FROM targets WHERE server = $name", "name=shop"), 1);
    assert_eq!(count("SELECT * FROM targets WHERE server = $name", "name=' OR ''='"), 0);
    assert_eq!(count("SELECT * FROM changes WHERE changed_on >= $day", "day=2026-09-01"), 2);
}

#[test]
fn servers_text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let tracker = Tracker::new();
    let hostile = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"];
    let tools = hostile
        .iter()
        .chain(&["a,\"b\"\n=1", "\u{1b}[2J\u{202e}"])
        .map(|text| json!({"name": "x", "description": text}));
    tracker.import(&[json!({"server": "a", "observed_at": "2026-09-01", "tools": Vec::from_iter(tools)})]);
    tracker.publish();
    let sql = r#"SELECT description AS "=name", -1 AS number FROM tools"#;

    let text = tracker.ok(&["query", sql, "--format", "csv"]);
    let rows = Vec::from_iter(
        csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records().map(Result::unwrap),
    );
    assert_eq!((rows.len(), &rows[0][0], &rows[1][1]), (11, "'=name", "-1"));
    for expected in hostile.map(|text| format!("'{text}")).iter().map(String::as_str).chain(["a,\"b\"\n=1"]) {
        assert!(rows.iter().any(|row| &row[0] == expected), "{expected:?}");
    }

    let table = tracker.ok(&["query", sql]);
    says(&table, "<U+001B>[2J<U+202E>");
    assert_eq!(table.lines().count(), 12);
    assert!(tracker.json(&["query", sql]).as_array().unwrap().iter().any(|row| row["=name"] == "=1+1"));
}

#[test]
#[ignore = "needs script, from util-linux"]
fn csv_on_a_terminal_has_no_control_characters() {
    let tracker = published();
    let line =
        format!("{} --data data query 'SELECT chr(27) || chr(233)' --format csv", env!("CARGO_BIN_EXE_tooltrail"));
    says(
        ends(0, Command::new("script").args(["-qec", &line, "/dev/null"]).current_dir(tracker.path("."))).0,
        "\n<U+001B>é\r\n",
    );
}

#[test]
fn nothing_can_be_written_and_no_other_file_read() {
    let tracker = published();
    tracker.write("private.csv", "secret\n1\n");
    let before = files(&tracker.path("."));
    for sql in [
        "INSERT INTO targets SELECT * FROM targets",
        "DELETE FROM changes",
        "DROP TABLE changes",
        "COPY changes TO 'copy.parquet'",
        "EXPLAIN ANALYZE COPY changes TO 'copy.parquet'",
        "SELECT * INTO other FROM changes",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION 'private.csv'",
        "SET datafusion.execution.batch_size = 1",
    ] {
        says(tracker.fails(&["query", sql]), "a snapshot cannot be changed");
    }
    tracker.fails(&["query", "SELECT * FROM 'private.csv'"]);
    let part = parts(&tracker.path(".")).into_keys().next().unwrap();
    says(tracker.fails(&["query", "SELECT 1", "--output", &part]), "a snapshot is never altered");
    tracker.fails(&["query", "SELECT 1 / (tools_added * 0) FROM changes", "--output", "private.csv"]);
    assert_eq!(files(&tracker.path(".")), before);
}

#[test]
fn errors_say_what_to_do() {
    let tracker = published();
    for (sql, advice) in [
        ("SELECT * FROM change", "the tables are targets, listings"),
        ("SELECT numbersonly FROM changes", "numbers_only"),
        ("SELECT * FROM changes\n  ORDER changed_at", "Line: 2"),
        ("FROM changes", "begin it with SELECT *"),
        ("SELECT lenght(name) FROM tools", "length"),
        ("SELECT 1; SELECT 2", "one query at a time"),
        ("-- nothing", "there is no query"),
        ("SELECT $who", "--param"),
        ("missing.sql", "`missing.sql` is no file"),
        (&format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000)), "nested too deeply"),
    ] {
        let (stdout, stderr) = tracker.ends(1, &["query", sql]);
        says(stderr, advice);
        assert_eq!(stdout, "");
    }
    says(Tracker::new().fails(&["query", "SELECT 1"]), "make one with `tooltrail publish`");
    says(tracker.fails(&["query", "SELECT 1", "--snapshot", "nowhere"]), "there is no snapshot at nowhere");
}

#[test]
fn rows_come_before_the_query_ends() {
    let tracker = published();
    for format in ["table", "csv", "jsonl"] {
        let mut command =
            tracker.command(&["query", "SELECT * FROM generate_series(1, 1000000000000000)", "--format", format]);
        let mut endless = command.stdout(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(endless.stdout.take().unwrap()).lines().nth(20_000).unwrap().is_ok());
        assert!(endless.wait().unwrap().success());
    }
}

#[test]
fn tables_and_columns_are_listed_and_the_manual_has_them() {
    let tracker = published();
    let listed = tracker.json(&["query", "--tables"]);
    assert!(listed["tables"].as_array().unwrap().iter().any(|table| table["name"] == "changes" && table["rows"] == 3));
    says(tracker.ok(&["query", "--describe", "Changes"]), "| `changed_at` | timestamptz |");
    assert_eq!(tracker.rows("DESCRIBE toolset_tools").len(), 2);
    let manual = include_str!("../../../docs/tables.md");
    assert!(tracker.ok(&["query", "--describe"]) == manual, "run: tooltrail query --describe > docs/tables.md");
}

#[test]
fn the_manuals_queries_run() {
    let (tracker, blocks) = (published(), code_blocks("sql"));
    assert!(!blocks.is_empty());
    for sql in blocks {
        assert!(!tracker.rows(sql).is_empty(), "{sql}");
    }
}
