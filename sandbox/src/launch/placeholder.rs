//! Values for what a server insists on being given. They are never real, and the same every night.

use tooltrail_records::{is_secret_name, words_of_name};

use crate::container::DATA;

/// As long as the longest that servers commonly ask of a key.
const KEY: &str = "placeholder00000000000000000000000000000";

/// By the first row that has one of a name's words.
const ADDRESSES: [(&[&str], &str); 6] = [
    (&["mongo", "mongodb", "mdb"], "mongodb://localhost/placeholder"),
    (&["redis"], "redis://localhost"),
    (&["neo4j", "bolt"], "bolt://localhost"),
    (&["mysql", "mariadb"], "mysql://placeholder:placeholder@localhost/placeholder"),
    (&["postgres", "postgresql", "pg", "database", "db"], "postgresql://placeholder:placeholder@localhost/placeholder"),
    (&[], "https://placeholder.invalid"),
];

/// A value of the kind that the name of a variable, option or argument suggests.
pub fn placeholder(name: &str) -> String {
    let words = words_of_name(name);
    let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
    let value = match words.last().map_or("", String::as_str) {
        "url" | "uri" | "endpoint" | "dsn" | "address" | "string" | "urls" => {
            ADDRESSES.iter().find(|(signs, _)| signs.is_empty() || has(signs)).map_or("", |(_, address)| address)
        }
        "port" => "8080",
        "host" | "hostname" => "localhost",
        "domain" => "placeholder.invalid",
        "email" | "mail" => "placeholder@placeholder.invalid",
        "region" => "us-east-1",
        "transport" => "stdio",
        "id" => "1",
        "file" | "filepath" => "/tmp/data/placeholder",
        "path" if has(&["db", "database", "sqlite", "file"]) => "/tmp/data/placeholder",
        _ if has(&["path", "paths", "dir", "dirs", "directory", "directories", "folder", "root", "vault"]) => DATA,
        "workspace" | "repository" | "repo" => DATA,
        _ if is_secret_name(name) => KEY,
        _ => "placeholder",
    };
    value.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_suits_its_name() {
        for (name, value) in [
            ("--apiKey", KEY),
            ("GITHUB_PAT", KEY),
            ("DATABASE_URL", "postgresql://placeholder:placeholder@localhost/placeholder"),
            ("MDB_CONNECTION_STRING", "mongodb://localhost/placeholder"),
            ("TOKEN_URL", "https://placeholder.invalid"),
            ("allowed-directory", DATA),
            ("--db-path", "/tmp/data/placeholder"),
            ("AUTH_MODE", "placeholder"),
            ("COMPASS", "placeholder"),
        ] {
            assert_eq!(placeholder(name), value, "{name}");
        }
    }
}
