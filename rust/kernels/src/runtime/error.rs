//! What a kernel can refuse.

use std::fmt::Display;
use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// An argument is out of range, or does not fit another.
    #[error("{0}")]
    Invalid(String),
    #[error("{what} {index} contains NaN or infinity")]
    NotFinite { what: &'static str, index: usize },
    #[error("cannot allocate {0} bytes")]
    OutOfMemory(usize),
    /// The hook given to [`crate::runtime::parallel::set_interrupt_hook`] asked to stop.
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

pub(crate) fn within<T>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()>
where
    T: PartialOrd + Display,
{
    let (low, high) = (range.start(), range.end());
    ensure!(range.contains(&value), "{name} must be between {low} and {high}");
    Ok(())
}
