//! Command lines that people mean well, and clap would misread.

use std::ffi::OsString;

use clap::Command;

/// Lets options stand before the command, and SQL start with a comment.
pub(super) fn tidied(mut arguments: Vec<OsString>, definition: impl FnOnce() -> Command) -> Vec<OsString> {
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        if let Some(sql) = argument.to_str().filter(|text| starts_with_comment(text)) {
            *argument = format!(" {sql}").into();
        }
    }
    if arguments.get(1).is_some_and(|first| first.as_encoded_bytes().starts_with(b"-"))
        && let Some(position) = position_of_command(&arguments, &definition())
    {
        arguments[1..=position].rotate_right(1);
    }
    arguments
}

fn starts_with_comment(argument: &str) -> bool {
    let before_value = argument.split('=').next().unwrap_or_default();
    argument.starts_with("--") && before_value.contains(char::is_whitespace) && argument.contains('\n')
}

fn position_of_command(arguments: &[OsString], definition: &Command) -> Option<usize> {
    let takes_value = |word: &str| {
        let commands = definition.get_subcommands().chain([definition]);
        commands.flat_map(Command::get_arguments).filter(|option| option.get_action().takes_values()).any(|option| {
            option.get_long().is_some_and(|long| word == format!("--{long}"))
                || option.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    };
    let mut position = 1;
    loop {
        match arguments.get(position)?.to_str()? {
            "-" | "--" => return None,
            option if option.starts_with('-') => position += if takes_value(option) { 2 } else { 1 },
            word => return definition.find_subcommand(word).map(|_| position),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn tidying() {
        for (given, expected) in [
            (&["--store", "s", "--replace", "ingest", "a"][..], &["ingest", "--store", "s", "--replace", "a"][..]),
            (&["--store=s", "-o", "saved", "query"], &["query", "--store=s", "-o", "saved"]),
            (&["--run", "report"], &["--run", "report"]),
            (&["--strict", "logs", "query"], &["--strict", "logs", "query"]),
            (&["--", "query"], &["--", "query"]),
            (&["query", "-- Why.\nSELECT 1"], &["query", " -- Why.\nSELECT 1"]),
            (&["query", "--param=a=b \nc"], &["query", "--param=a=b \nc"]),
        ] {
            let arguments = ["logquet"].iter().chain(given).map(OsString::from).collect();
            assert_eq!(tidied(arguments, Cli::command)[1..], *expected);
        }
    }
}
