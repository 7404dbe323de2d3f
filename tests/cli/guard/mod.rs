//! `scan`, `wrap`, `pins` and `receipt`, always with a made-up home folder and made-up system paths.

mod pins;
mod stage;
mod wrap;
