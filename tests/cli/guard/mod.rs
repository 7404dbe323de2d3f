//! `scan`, `wrap`, `pins` and `receipt`, always with a made-up home folder and made-up system paths.

mod clients;
mod lock;
mod machine;
mod pins;
mod receipts;
mod record;
mod remote;
mod scan;
mod sdk;
mod stage;
mod wrap;
