//! `tooltrail crawl`, against the fleet.

mod nights;
mod odd;
