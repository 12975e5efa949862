//! The FUSE filesystem of fusejail.
