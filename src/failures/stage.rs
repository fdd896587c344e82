//! In which stage of a job a failure lies.

use super::wording::wording;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The CI system itself.
    Infrastructure,
    Build,
    Install,
    Upgrade,
    Test,
    Cleanup,
}

impl Stage {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Stage::Infrastructure => "infrastructure",
            Stage::Build => "build",
            Stage::Install => "install",
            Stage::Upgrade => "upgrade",
            Stage::Test => "test",
            Stage::Cleanup => "cleanup",
        }
    }
}

wording! {
    SYSTEM_FAULT = r"
        acquire_(a_)?lease | pod_pending_for | pod_didn't_start | build_didn't_start | never_scheduled | ^evicted\b
        | ^context_canceled | entrypoint_received_interrupt | pod_(was|got)_deleted | failed_to_create_(or_restart_)?\S*_?pod
        | system_failure | runner_has_received_a_shutdown | lost_communication_with_the_server";
    INSTALL_FAULT = r"(install|installation|provision|provisioning|bootstrap)_(has_)?failed | failed_to_(install|provision|bootstrap)_(the_|a_)?cluster
        | cluster_(never_became|did_not_become)_ready | failed_to_initialize_the_cluster";
    UPGRADE_FAULT = r"(not|n't)_(complete|finish|acknowledge)_(the_|request_to_)?(upgrade|update) | (upgrade|update)_(\w+_)?(failed|did_not|timed_out|never)
        | (failed|unable)_to_upgrade | waiting_for_(\w+_){0,3}upgrade";
    COMPILER_FAULT = r"\.(c|cc|cpp|h|hpp|m|swift|java|kt|scala|hs):\[?\d+.*\b(error|cannot|incompatible|package)\b | ^error\[e\d+\] | \berror_(ts|cs)\d+
        | compilation_(error|fail) | undefined_reference | \.go:\d+:\d+:_(undefined|syntax_error|cannot_use)";
    CLEANUP_NAME = r"\b(gather|teardown|cleanup|deprovision|destroy)\b";
    INSTALL_NAME = r"\b(install|provision|setup|bootstrap)\b | \b(npm|yarn|pnpm)_ci\b";
    UPGRADE_NAME = r"\bupgrade\b";
    TEST_NAME = r"(\b|py|c|next|unit)tests?\b | \b(e2e|unit|conformance|r?spec|jest|tox|check|verify|\w*lint\w*)\b";
    BUILD_NAME = r"\b(build|compile|c?make|package|assemble|src|bin|images?)\b";
    SYSTEM_NAME = r"^set_up_job$ | ^(prepare|get).(executor|script|sources)$ | ^run_actions/checkout | ^git_clone_";
}

/// `name` is without the name of the multi-stage test, which says what the whole job is for.
pub(super) fn of_ci_operator_step(name: &str, is_pod: bool, phase: Option<&str>, message: &str) -> Option<Stage> {
    let is_import = name.starts_with('[') && !name.starts_with("[images")
        || name.contains("mport the")
        || name.starts_with("Find the input");
    let is_build = !is_pod
        && (message.starts_with("error occurred handling build")
            || message.contains("the build ")
            || name.starts_with("Build ")
            || BUILD_NAME.is_in(name));
    Some(match phase {
        Some("post") => Stage::Cleanup,
        _ if is_import || SYSTEM_FAULT.is_in(message) => Stage::Infrastructure,
        _ if is_build => Stage::Build,
        Some("pre") => Stage::Install,
        None if CLEANUP_NAME.is_in(name) => Stage::Cleanup,
        _ if UPGRADE_FAULT.is_in(message) => Stage::Upgrade,
        _ if INSTALL_FAULT.is_in(message) => Stage::Install,
        _ if TEST_NAME.is_in(name) => Stage::Test,
        _ if UPGRADE_NAME.is_in(name) => Stage::Upgrade,
        None if INSTALL_NAME.is_in(name) => Stage::Install,
        Some(_) => Stage::Test,
        None => return of_message(message),
    })
}

/// The stage of a step that is named by its command or by its author.
pub(super) fn of_command(name: &str, message: &str) -> Option<Stage> {
    let by_name = [
        (&SYSTEM_NAME, Stage::Infrastructure),
        (&TEST_NAME, Stage::Test),
        (&BUILD_NAME, Stage::Build),
        (&UPGRADE_NAME, Stage::Upgrade),
        (&INSTALL_NAME, Stage::Install),
        (&CLEANUP_NAME, Stage::Cleanup),
    ];
    of_message(message).or_else(|| by_name.into_iter().find(|(words, _)| words.is_in(name)).map(|(_, stage)| stage))
}

pub(super) fn of_message(message: &str) -> Option<Stage> {
    let by_message = [
        (&SYSTEM_FAULT, Stage::Infrastructure),
        (&COMPILER_FAULT, Stage::Build),
        (&UPGRADE_FAULT, Stage::Upgrade),
        (&INSTALL_FAULT, Stage::Install),
    ];
    by_message.into_iter().find(|(words, _)| words.is_in(message)).map(|(_, stage)| stage)
}

/// A test may only be the messenger of an install or an upgrade.
pub(super) fn of_test(step: Option<Stage>, message: &str) -> Stage {
    match step {
        Some(stage @ (Stage::Install | Stage::Cleanup)) => stage,
        _ if UPGRADE_FAULT.is_in(message) => Stage::Upgrade,
        _ if INSTALL_FAULT.is_in(message) => Stage::Install,
        _ => Stage::Test,
    }
}
