//! Importing: snapshot.
