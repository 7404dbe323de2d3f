//! Importing: histor.
