//! Why a request or an answer was passed on without being understood.

pub type Result<T, E = DecodeError> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum DecodeError {
    #[error("the body is over the size limit")]
    TooLarge,
    #[error("the body holds too many values")]
    TooManyValues,
    #[error("the body is nested too deeply")]
    TooDeep,
    #[error("the request names too many resources")]
    TooManyTargets,
    #[error("the body is a stream, arrived too slowly, or found no free memory")]
    NotBuffered,
    #[error("the body has an unknown content encoding")]
    UnknownEncoding,
    #[error("the text is not valid in its format")]
    Malformed,
    #[error("a name is repeated, or a value could be read in two ways")]
    Ambiguous,
    #[error("the catalog does not know the operation")]
    UnknownOperation,
    #[error("the message does not have the shape that the catalog describes")]
    UnexpectedShape,
    #[error("the answer says that nothing has changed since one that was not seen")]
    NotModified,
    #[error("a decoder panicked")]
    Panic,
}

impl DecodeError {
    /// The value of the `reason` label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::TooLarge => "too_large",
            Self::TooManyValues => "too_many_values",
            Self::TooDeep => "too_deep",
            Self::TooManyTargets => "too_many_targets",
            Self::NotBuffered => "not_buffered",
            Self::UnknownEncoding => "unknown_encoding",
            Self::Malformed => "malformed",
            Self::Ambiguous => "ambiguous",
            Self::UnknownOperation => "unknown_operation",
            Self::UnexpectedShape => "unexpected_shape",
            Self::NotModified => "not_modified",
            Self::Panic => "panic",
        }
    }

    /// Fails with this error unless the condition is true.
    pub fn unless(self, condition: bool) -> Result<()> {
        if condition { Ok(()) } else { Err(self) }
    }
}
