//! Credentials, region and endpoint as the AWS command line finds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use super::{Environment, INSTANCE_CREDENTIALS, is_set};
use crate::text::decode::decode_text;

const KEYS: [(Key, &str); 3] = [
    (Key::AccessKeyId, "AWS_ACCESS_KEY_ID"),
    (Key::SecretAccessKey, "AWS_SECRET_ACCESS_KEY"),
    (Key::Token, "AWS_SESSION_TOKEN"),
];
const WEB_IDENTITY: [(Key, &str); 4] = [
    (Key::WebIdentityTokenFile, "AWS_WEB_IDENTITY_TOKEN_FILE"),
    (Key::RoleArn, "AWS_ROLE_ARN"),
    (Key::RoleSessionName, "AWS_ROLE_SESSION_NAME"),
    (Key::StsEndpoint, "AWS_ENDPOINT_URL_STS"),
];
const CONTAINER: [(Key, &str); 3] = [
    (Key::ContainerCredentialsRelativeUri, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
    (Key::ContainerCredentialsFullUri, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    (Key::ContainerAuthorizationTokenFile, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
];
const OPTIONS: [(Key, &str); 2] =
    [(Key::VirtualHostedStyleRequest, "AWS_VIRTUAL_HOSTED_STYLE_REQUEST"), (Key::RequestPayer, "AWS_REQUEST_PAYER")];

/// The regions that S3 has named in refusals, by bucket.
static FOUND_REGIONS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

pub(super) fn found_region(bucket: &str) -> Option<String> {
    FOUND_REGIONS.lock().unwrap_or_else(PoisonError::into_inner).get(bucket).cloned()
}

pub(super) fn remember_region(bucket: &str, region: &str) {
    FOUND_REGIONS.lock().unwrap_or_else(PoisonError::into_inner).insert(bucket.to_owned(), region.to_owned());
}

pub(super) fn builder(environment: Environment<'_>) -> Result<AmazonS3Builder> {
    let profile = profile(environment);
    let in_profile = |name: &str| profile.get(&name.to_ascii_lowercase()).cloned();
    let mut settings = credentials(environment, &in_profile)?;
    settings.extend(look_up(&OPTIONS, environment));
    let first =
        |variables: &[&str], name| variables.iter().find_map(|name| environment(name)).or_else(|| in_profile(name));
    settings.extend(first(&["AWS_REGION", "AWS_DEFAULT_REGION"], "region").map(|region| (Key::Region, region)));
    if let Some(endpoint) = first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"], "endpoint_url") {
        settings.push((Key::Endpoint, super::endpoint(&endpoint, "https")?));
    }
    // object_store panics at a value that cannot stand in a header.
    if let Some((key, _)) = settings.iter().find(|(_, value)| value.chars().any(char::is_control)) {
        bail!("{} holds a line break or another control character", key.as_ref().to_ascii_uppercase());
    }
    Ok(settings.into_iter().fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value)))
}

fn look_up(keys: &[(Key, &str)], values: Environment<'_>) -> Vec<(Key, String)> {
    keys.iter().filter_map(|(key, name)| Some((*key, values(name)?))).collect()
}

fn credentials(environment: Environment<'_>, profile: Environment<'_>) -> Result<Vec<(Key, String)>> {
    let has_keys = |values: Environment<'_>| !look_up(&KEYS[..2], values).is_empty();
    let unsigned = vec![(Key::SkipSignature, "true".to_owned())];
    Ok(if is_set(environment, "AWS_SKIP_SIGNATURE") {
        unsigned
    } else if has_keys(environment) {
        look_up(&KEYS, environment)
    } else if look_up(&WEB_IDENTITY[..2], environment).len() == 2 {
        look_up(&WEB_IDENTITY, environment)
    } else if has_keys(profile) {
        look_up(&KEYS, profile)
    } else if is_set(environment, INSTANCE_CREDENTIALS) {
        look_up(&CONTAINER, environment)
    } else if let Some(name) = environment("AWS_PROFILE") {
        bail!("the AWS profile {name} has no keys; export some with `aws configure export-credentials --format env`")
    } else {
        unsigned
    })
}

/// The settings of the chosen profile, from both of its files.
fn profile(environment: Environment<'_>) -> BTreeMap<String, String> {
    let name = environment("AWS_PROFILE").unwrap_or_else(|| "default".into());
    let home = environment("HOME").or_else(|| environment("USERPROFILE"));
    let mut settings = BTreeMap::new();
    for (variable, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
        let usual = || home.as_ref().map(|home| Path::new(home).join(".aws").join(file));
        if let Some(bytes) =
            environment(variable).map(PathBuf::from).or_else(usual).and_then(|path| std::fs::read(path).ok())
        {
            settings.extend(section(&decode_text(&bytes), &name));
        }
    }
    settings
}

fn section(file: &str, profile: &str) -> Vec<(String, String)> {
    let mut is_inside = false;
    let setting = |line: &str| {
        if let Some((heading, _)) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = heading.trim().trim_start_matches("profile ").trim() == profile;
        }
        let (key, value) = line.split_once('=').filter(|(_, value)| is_inside && !value.trim().is_empty())?;
        Some((key.trim().to_ascii_lowercase(), value.trim().to_owned()))
    };
    file.lines().filter_map(setting).collect()
}

#[cfg(test)]
mod tests {
    use super::super::environment_of;
    use super::*;

    /// Only reads the settings: no client is built.
    fn settings(variables: &[(&str, &str)]) -> Result<String> {
        let builder = builder(&environment_of(variables))?;
        let keys = [Key::AccessKeyId, Key::Region, Key::SkipSignature];
        Ok(keys.map(|key| builder.get_config_value(&key).unwrap_or("-".into())).join(" "))
    }

    #[test]
    fn the_environment_beats_the_files_and_nothing_means_unsigned() {
        let folder = tempfile::tempdir().unwrap();
        let aws = folder.path().join(".aws");
        std::fs::create_dir(&aws).unwrap();
        std::fs::write(aws.join("config"), "[default]\nregion = here\n[profile ci]\r\nregion=there\r\n").unwrap();
        std::fs::write(aws.join("credentials"), "[ci]\naws_access_key_id = filed\n# aws_access_key_id = old\n")
            .unwrap();
        let home = ("HOME", folder.path().to_str().unwrap());
        for (variables, expected) in [
            (&[][..], "- - true"),
            (&[("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/role")], "- - true"),
            (&[(INSTANCE_CREDENTIALS, "0")], "- - true"),
            (&[(INSTANCE_CREDENTIALS, "1")], "- - false"),
            (&[home], "- here true"),
            (&[home, ("AWS_PROFILE", "ci")], "filed there false"),
            (&[home, ("AWS_PROFILE", "ci"), ("AWS_ACCESS_KEY_ID", "set"), ("AWS_REGION", "far")], "set far false"),
            (&[("AWS_ACCESS_KEY_ID", "set"), ("AWS_SKIP_SIGNATURE", "true")], "- - true"),
        ] {
            assert_eq!(settings(variables).unwrap(), expected, "{variables:?}");
        }
        assert!(settings(&[home, ("AWS_PROFILE", "other")]).unwrap_err().to_string().contains("other has no keys"));
        let broken = settings(&[("AWS_ACCESS_KEY_ID", "set\r")]).unwrap_err().to_string();
        assert!(broken.starts_with("AWS_ACCESS_KEY_ID holds a line break"), "{broken}");
    }
}
