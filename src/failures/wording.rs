//! The ways in which programs word a failure. `rank` weighs them.
//!
//! These are the habits of languages, shells and build tools in general. None belongs to one project.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::text::skip_blanks;

/// Of a very long line, so much of each end is read.
const END_BYTES: usize = 600;

pub(super) struct Wording(LazyLock<Regex>);

impl Wording {
    pub(super) const fn new(compile: fn() -> Regex) -> Wording {
        Wording(LazyLock::new(compile))
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        let text = skip_blanks(text).trim_start().as_bytes();
        if text.len() <= 2 * END_BYTES {
            return self.0.is_match(text);
        }
        self.0.is_match(&text[..END_BYTES]) || self.0.is_match_at(text, text.len() - END_BYTES)
    }

    /// 0, 1, or 2 for more.
    pub(super) fn count_in(&self, text: &str) -> usize {
        if text.len() > 2 * END_BYTES {
            usize::from(self.is_in(text))
        } else {
            self.0.find_iter(text.as_bytes()).take(2).count()
        }
    }

    pub(super) fn regex(&self) -> &Regex {
        &self.0
    }
}

/// In a pattern, blanks are layout and `_` stands for a space. Case is ignored outside `(?-i:..)`.
pub(super) fn compile(pattern: &str) -> Regex {
    let pattern = pattern.replace('_', r"\x20");
    let mut builder = RegexBuilder::new(&pattern);
    builder.unicode(false).case_insensitive(true).ignore_whitespace(true).build().expect("the pattern is valid")
}

/// Defines wordings, each compiled when it is first used.
macro_rules! wording {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $pattern:expr;)*) => {
        $($(#[$doc])* $visibility static $name: $crate::failures::wording::Wording =
            $crate::failures::wording::Wording::new(|| $crate::failures::wording::compile($pattern));)*
    };
}
pub(super) use wording;

/// Any of those that earn a line points. Most lines have none, and so are read once and not four times.
pub(super) static ANY_ALARM: Wording = Wording::new(|| {
    compile(&[&LABELLED, &MENTION, &CAUSE, &PLACE].map(|wording| format!("(?:{})", wording.regex().as_str())).join("|"))
});

wording! {
    /// The CI system ended the step: whatever it printed, this is why it failed.
    pub(super) STOPPED = r"
        did_not_finish_before_\S+_timeout | entrypoint_received_interrupt
        | ^no_output_has_been_received_in | exceeded_the_maximum_(time|execution|log)
        | job_failed:_execution_took_longer | job_failed_\(system_failure\) | ^build_timed_out | ^timeout_has_been_exceeded
        | the_action_.*has_timed_out | runner_has_received_a_shutdown | ^cancelling_nested_steps_due_to_timeout";

    /// The line calls itself an error: `error:`, `[ERROR]`, `KeyError:`, `FAIL`, a cross.
    pub(super) LABELLED = r"
        (^|[\s\[(:*|]) (error|fatal|panic|failure|failed|exception) (_?\[?[a-z]{0,4}\d+\]?|_error)? (:|\]|!|_\[\S+\]:)
        | (?-i: (^|[^\w/.=-]) (ERROR|FATAL|FAIL|FAILED|FAILURE|PANIC|ERR!) ($|[^\w/.=-]) )
        | (?-i: [a-z](Error|Exception|Expired|Failure)(\)|:|_\[|$) ) | (?-i: ^E_{2,}\S | ^[A-Z]\w+_Error_ )
        | \bpanicked_at\b | segmentation_fault | core_dumped | \d:\d+_+error_ | ^not_ok\b | ^(✗|✘|✖|✕|×|❌|●|⨯)";

    /// A label alone, which leaves the error to the next line.
    pub(super) BARE_LABEL = r"^(\d+\)_)?(error|failure|fatal):$ | ^\*_what_went_wrong:$";

    /// It says what went wrong.
    pub(super) CAUSE = r"(^|[^\w/.-]) (
          cannot | can't | (could|did|does|do|is|are|was|has)(_not|n't) | unable_to | failed_to | never | must_(be|have|not)
        | not_(found|available|ready|defined|permitted|allowed|supported|installed|set|exist|match)
        | no_(such|space|matching|route|module|rule|member) | out_of_memory | expected | assertion\w*
        | denied | refused | forbidden | unauthorized | unreachable | unavailable | undefined | undeclared | unresolved | unbound
        | invalid | illegal | unexpected | unknown | unsupported | unrecognized | missing | mismatch(ed)? | incompatible
        | timed?_out | timeout_(of|while|waiting|reached) | exceeded | expired | evicted | killed | conflict
        ) ($|[^\w/-])";

    /// It speaks of failing, in a word that is not part of a name or a path.
    pub(super) MENTION = r"(^|[^\w/.-]) (errors?|fail(s|ed|ing|ures?)?|fatal|panic|exception|abort(ed|ing)|problems?|issues|violations?|offenses?|regressions?)
        ($|[^\w/.-]|\.$|\._)";

    /// It starts with a place in a file, as compilers and linters print one.
    pub(super) PLACE = r"^(\S+_)?\S+\.\w+(:_?\d+(:\d+)?:?_|\(\d+(,\d+)?\):|:\[\d+,\d+\]) | ^\d+:\d+_+\w | :_line_\d+:";

    /// It only passes on a failure that something else had: an exit status, a tally.
    pub(super) PASSES_ON = r"
        exit(ed|ing)?_(with_)?(a_)?(non-zero_)?(exit_|error_|return_)?(status|code|ret|value)?[_:=]*'?-?\d+'?\W*$
        | exited_with_(code_)?\d+(_during|,_reason) | returned_(a_)?non-zero | non-zero_exit | wrapped_process_failed
        | ^\S*make(\[\d+\])?:_(\*\*\*_(\[|waiting)|leaving) | recipe_for_target | ^ninja:_build_stopped
        | ^(\[\w+\]_)?build_fail(ed|ure)\b | ^failure:_build_failed | marked_build_as_failure | ^finished:_ | ^failed_in_branch
        | ^error:_(could_not_compile|aborting_due_to|test_failed|test_run_failed|build_failed) | ^some_steps_failed
        | ^step_.*failed_after | ^your_build_has_been | ^the_build_has_been | ^cleaning_up_orphan
        | npm_(err!|error)(_(code|errno|a_complete|this_is|failed_at|test_failed|command|path|lifecycle|\S+@\S+_)|_*$|_{2,})
        | elifecycle | ^\W*(fail|failed|failures?|errors?|error_summary)\W*$ | (?-i:^FAIL\s+\S+\s+[\d.]+s$)
        | ^\S*_*\[help_\d\] | ^\W*traceback_\(most
        | \b\d+_(blocking_)?(fail|failed|failing|failures?|errors?|problems?|violations?|offenses?)\b[^:]*$ | \b(failures|failed|errors):_*\d
        | \b\d+_(of_\d+_)?(tests?_)?failed | failed_due_to_a_\w+_failure
        | \b(build|tests?|suites?|compilation|job|task|command|run|checks?)_(has_|have_)?failed\W*$";

    /// It sends the reader elsewhere. Unless it names a cause too, it passes the failure on.
    pub(super) ADVICE = r"\bre-?run_ | \byou_can_ | for_more_(information|details|info) | to_see_the_full | \bsee_(above|below|the_logs?)\b";

    /// It is routine, whatever words it has: a pass, a warning, an echoed command, a frame of a stack, a line of code.
    pub(super) ROUTINE = r"
        ^(✓|✔|√|ok\b|pass(ed)?\b|---_pass|===_|\+{1,4}_|\$_|>_\S+@|\#\#\[(group|warning)\]|\[command\]|skip) | (_\.\.\._?ok|\bpassed(_+\[.*\])?)$
        | (^|[\s\[:]) (warn|warning|deprecat\w+|note|notice|hint) [\]:_]
        | \b(0|no|without)_(errors?|fail\w*) | \b(ignor(ed|ing)|retrying|will_retry|non-fatal|xfail|expected_fail\w*)\b
        | ^at_\S+(_\S+)?(_?\(.*\)|:\d+) | ^file_.*,_line_\d | ^from_\S+:\d+:in | ^\d+_+\|
        | (failed|unable)_to_(gather|collect|upload|dump|clean)
        | ^(if|raise|throw|try|except|catch|return|def|echo)\b | (?-i:\s-W[a-z]|\s--[a-z-]*(error|fail))";

    /// A step's last words that are no error, yet say that something was amiss.
    pub(super) NEGATIVE = r"\b(not|no|empty|none|waiting|retries|giving_up|gave_up|still)\b";
}
