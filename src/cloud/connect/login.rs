//! Google refuses a request with bad credentials even for a public bucket, so such credentials are given up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError};

use async_trait::async_trait;
use object_store::CredentialProvider;
use object_store::gcp::{GcpCredential, GcpCredentialProvider};

use crate::cloud::NOTES;

/// Whether the requests to one bucket are still signed.
#[derive(Debug)]
pub(super) struct Login {
    bucket: String,
    pub(super) token_url: Option<String>,
    is_given_up: AtomicBool,
}

impl Login {
    pub(super) fn new(bucket: &str, token_url: Option<String>) -> Login {
        Login { bucket: bucket.to_owned(), token_url, is_given_up: AtomicBool::new(false) }
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.is_given_up.load(Ordering::Relaxed)
    }

    /// `why` goes on from "your Google credentials".
    pub(super) fn give_up(&self, why: &str) {
        self.is_given_up.store(true, Ordering::Relaxed);
        let note = format!(
            "your Google credentials {why}, so requests to gs://{} go unsigned; \
             `gcloud auth application-default login` renews them",
            self.bucket
        );
        let mut notes = NOTES.lock().unwrap_or_else(PoisonError::into_inner);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}

/// The user's tokens, or an empty one once they are given up.
#[derive(Debug)]
pub(super) struct UntilRefused(pub(super) GcpCredentialProvider, pub(super) Arc<Login>);

#[async_trait]
impl CredentialProvider for UntilRefused {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        let UntilRefused(tokens, login) = self;
        if !login.is_given_up() {
            match tokens.get_credential().await {
                Ok(token) => return Ok(token),
                Err(error) => login.give_up(&format!("gave no token ({})", crate::cloud::cause(&error))),
            }
        }
        Ok(Arc::new(GcpCredential { bearer: String::new() }))
    }
}
