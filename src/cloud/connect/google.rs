//! Credentials and endpoint as Google's client libraries find them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use object_store::StaticCredentialProvider;
use object_store::gcp::{GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder, GoogleConfigKey};

use super::login::{Login, UntilRefused};
use super::{Environment, INSTANCE_CREDENTIALS, endpoint, is_set};

pub(super) fn builder(environment: Environment<'_>) -> Result<GoogleCloudStorageBuilder> {
    let mut builder = GoogleCloudStorageBuilder::new();
    let emulator = environment("STORAGE_EMULATOR_HOST");
    if let Some(url) = emulator.clone().or_else(|| environment("GOOGLE_BASE_URL")) {
        builder = builder.with_base_url(&endpoint(&url, if emulator.is_some() { "http" } else { "https" })?);
    }
    // An emulator is never shown real credentials.
    Ok(if emulator.is_some() || is_set(environment, "GOOGLE_SKIP_SIGNATURE") {
        unsigned(builder)
    } else if let Some(token) = environment("GOOGLE_OAUTH_ACCESS_TOKEN") {
        with_token(builder, token.split_whitespace().collect())
    } else if let Some(key) = environment("GOOGLE_SERVICE_ACCOUNT_KEY") {
        builder.with_service_account_key(key)
    } else if let Some(file) = environment("GOOGLE_SERVICE_ACCOUNT") {
        builder.with_service_account_path(file)
    } else if let Some(file) = default_file(environment) {
        builder.with_application_credentials(file)
    } else if is_set(environment, INSTANCE_CREDENTIALS) {
        builder
    } else {
        unsigned(builder)
    })
}

/// A client that goes on unsigned if its credentials cannot be read, or give no token.
pub(super) fn build(builder: GoogleCloudStorageBuilder, login: Arc<Login>) -> object_store::Result<GoogleCloudStorage> {
    match builder.clone().build() {
        Ok(signed) => builder.with_credentials(Arc::new(UntilRefused(Arc::clone(signed.credentials()), login))).build(),
        // Only the default file may be another program's. A key that the user named is theirs to mend.
        Err(_) if builder.get_config_value(&GoogleConfigKey::ApplicationCredentials).is_some() => {
            login.give_up("are in a file that logquet cannot use");
            unsigned(builder).build()
        }
        Err(error) => Err(error),
    }
}

/// Where the default credentials are exchanged for a token, if their file says. object_store overlooks that.
pub(super) fn token_url(environment: Environment<'_>) -> Option<String> {
    let file: serde_json::Value = serde_json::from_slice(&std::fs::read(default_file(environment)?).ok()?).ok()?;
    file["token_uri"].as_str().map(str::to_owned)
}

fn default_file(environment: Environment<'_>) -> Option<String> {
    environment("GOOGLE_APPLICATION_CREDENTIALS").or_else(|| gcloud_file(environment))
}

fn with_token(builder: GoogleCloudStorageBuilder, bearer: String) -> GoogleCloudStorageBuilder {
    builder.with_credentials(Arc::new(StaticCredentialProvider::new(GcpCredential { bearer })))
}

/// The empty token keeps object_store from looking for credentials of its own accord.
fn unsigned(builder: GoogleCloudStorageBuilder) -> GoogleCloudStorageBuilder {
    with_token(builder, String::new()).with_skip_signature(true)
}

/// What `gcloud auth application-default login` writes.
fn gcloud_file(environment: Environment<'_>) -> Option<String> {
    let below = |variable, path| environment(variable).map(|folder| Path::new(&folder).join(path));
    let folder = environment("CLOUDSDK_CONFIG").map(PathBuf::from);
    let folder = folder.or_else(|| below("APPDATA", "gcloud")).or_else(|| below("HOME", ".config/gcloud"))?;
    let file = folder.join("application_default_credentials.json");
    if file.is_file() { file.to_str().map(String::from) } else { None }
}

#[cfg(test)]
mod tests {
    use super::super::environment_of;
    use super::*;

    #[test]
    fn requests_are_signed_only_with_what_the_user_gave() {
        let file = ("GOOGLE_APPLICATION_CREDENTIALS", "key.json");
        for (variables, is_unsigned) in [
            (&[][..], "true"),
            (&[file], "false"),
            (&[file, ("STORAGE_EMULATOR_HOST", "127.0.0.1:9")], "true"),
            (&[(INSTANCE_CREDENTIALS, "1")], "false"),
        ] {
            // Only reads the settings: no client is built.
            let setting =
                builder(&environment_of(variables)).unwrap().get_config_value(&GoogleConfigKey::SkipSignature);
            assert_eq!(setting.unwrap(), is_unsigned, "{variables:?}");
        }
    }
}
