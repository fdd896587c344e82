//! The shell: a prompt with history, completion and colours, in front of a session.

mod complete;
mod editor;
mod greeting;

pub(crate) use editor::interact;
