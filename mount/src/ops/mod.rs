//! The operations, each as methods of [`Core`](crate::filesystem::Core).

mod attributes;
mod data;
mod links;
mod list;
mod lookup;
mod make;
mod open;
mod owners;
mod rename;
mod xattr;

pub(crate) use list::{Listing, Listings};
pub(crate) use lookup::{Described, Found};
pub(crate) use open::Opened;
