//! The operations, each a function of a [`Call`](crate::call::Call).

pub mod attributes;
pub mod data;
pub mod draft;
pub mod links;
pub mod list;
pub mod lookup;
pub mod make;
pub mod open;
mod owners;
pub mod rename;
#[cfg(test)]
mod tests;
pub mod xattr;

pub(crate) use list::{Listing, Listings};
pub(crate) use lookup::{Described, Found};
pub(crate) use open::Opened;
