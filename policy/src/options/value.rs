//! The types that an option can have.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// How many values a flag takes, and so what its key holds in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// None; `true` or `false`.
    Switch,
    /// One; a string.
    One,
    /// One each time that it is given; a list of strings.
    Many,
}

pub trait Value: Sized {
    const ARITY: Arity = Arity::One;
    const CHOICES: &[&str] = &[];
    const IS_PATH: bool = false;

    /// An error gives the cause and the fix. The caller says which option it is about.
    fn parse(text: &OsStr) -> Result<Self, String>;

    /// Takes in a setting of higher precedence.
    fn take_in(&mut self, new: Self) {
        *self = new;
    }
}

impl Value for bool {
    const ARITY: Arity = Arity::Switch;

    fn parse(text: &OsStr) -> Result<Self, String> {
        Ok(text == "true")
    }
}

impl Value for PathBuf {
    const IS_PATH: bool = true;

    fn parse(text: &OsStr) -> Result<Self, String> {
        if text.is_empty() { Err("the path is empty".into()) } else { Ok(text.into()) }
    }
}

/// A port.
impl Value for u16 {
    fn parse(text: &OsStr) -> Result<Self, String> {
        let port = text.to_str().and_then(|text| text.trim().parse().ok());
        port.filter(|port| *port != 0).ok_or("it takes one port, from 1 to 65535".into())
    }
}

impl<T: Value> Value for Option<T> {
    const CHOICES: &[&str] = T::CHOICES;
    const IS_PATH: bool = T::IS_PATH;

    fn parse(text: &OsStr) -> Result<Self, String> {
        T::parse(text).map(Some)
    }
}

impl<T: Value> Value for Vec<T> {
    const ARITY: Arity = Arity::Many;
    const IS_PATH: bool = T::IS_PATH;

    fn parse(text: &OsStr) -> Result<Self, String> {
        T::parse(text).map(|value| vec![value])
    }

    fn take_in(&mut self, new: Self) {
        self.extend(new);
    }
}

/// The name of an environment variable.
#[derive(Clone, Debug)]
pub struct VariableName(pub OsString);

impl Value for VariableName {
    fn parse(text: &OsStr) -> Result<Self, String> {
        if text.as_encoded_bytes().contains(&b'=') {
            let fix = "set the value first, as in: NAME=value fusejail run --env NAME";
            return Err(format!("it takes only a name; {fix}"));
        }
        Ok(Self(text.into()))
    }
}

/// A number of bytes. `K`, `M`, `G` and `T` are powers of 1024, with or without `B` or `iB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl Value for Size {
    fn parse(text: &OsStr) -> Result<Self, String> {
        let text = text.to_string_lossy().trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let is_unit = |prefix: &&str| matches!(unit.strip_prefix(prefix), Some("" | "b" | "ib"));
        let power = ["", "k", "m", "g", "t"].iter().position(is_unit);
        let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
        let bytes = number.zip(power).map(|(number, power)| number * 1024f64.powi(power as i32));
        let fix = "it must be a size, such as 500M or 2G";
        bytes.map(|bytes| Self(bytes as u64)).ok_or(fix.into())
    }
}

/// Makes a type a [`Value`] with these names, of which the one that protects least comes first.
macro_rules! choices {
    ($type:ty: $($name:literal => $value:expr),+ $(,)?) => {
        impl Value for $type {
            const CHOICES: &[&str] = &[$($name),+];

            fn parse(text: &std::ffi::OsStr) -> Result<Self, String> {
                match text.to_str() {
                    $(Some($name) => Ok($value),)+
                    _ => Err(format!("it must be one of: {}", Self::CHOICES.join(", "))),
                }
            }
        }
    };
}
pub(super) use choices;
