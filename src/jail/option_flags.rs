//! The options of a run as flags. Each command gets those that mean something to it.

use std::ffi::OsString;

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use fusejail_policy::options::{Arity, Layer, RunOptions, Spec};

pub struct OptionFlags(pub Layer);

fn flag(spec: &'static Spec) -> Arg {
    let flag = Arg::new(spec.key()).long(spec.key()).help(spec.help()).help_heading(spec.heading);
    let flag = if spec.key() == "quiet" { flag.short('q') } else { flag };
    let action = match spec.arity {
        Arity::Switch => return flag.action(ArgAction::SetTrue),
        Arity::One => ArgAction::Set,
        Arity::Many => ArgAction::Append,
    };
    let hint = if spec.is_path { ValueHint::AnyPath } else { ValueHint::Other };
    let flag = flag.action(action).value_name(spec.value_name).value_hint(hint);
    match spec.choices {
        [] if spec.is_path => flag.value_parser(
            OsStringValueParser::new().try_map(|path| spec.check(&path).map(|()| path)),
        ),
        // Checked later, by a message that does not repeat a value which may be a secret.
        [] => flag.value_parser(OsStringValueParser::new()),
        choices => flag.value_parser(PossibleValuesParser::new(choices).map(OsString::from)),
    }
}

impl clap::Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        let name = command.get_name().to_owned();
        command.args(RunOptions::SPECS.iter().filter(|spec| spec.commands.include(&name)).map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = RunOptions::SPECS.iter().flat_map(|spec| {
            let values = matches.try_get_raw(&spec.key()).ok().flatten().into_iter().flatten();
            let is_given = |value: &&_| spec.arity != Arity::Switch || *value == "true";
            values.filter(is_given).map(move |value| (spec, value.to_owned()))
        });
        Ok(Self(Layer(given.collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
