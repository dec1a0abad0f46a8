//! Signing in to Bedrock as AWS's own tools do.

use std::time::Duration;

use reqsign_aws_v4::{Credential, DefaultCredentialProvider, PercentEncodingMode, RequestSigner, SharedConfig};
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::{Context, OsEnv, Signer, hash::hex_sha256};
use reqsign_file_read_tokio::TokioFileRead;
use reqsign_http_send_reqwest::ReqwestHttpSend;
use reqwest::Url;

use super::{Fault, endpoint::variable};
use crate::ModelSettings;

pub(super) const KEY_VARIABLE: &str = "AWS_BEARER_TOKEN_BEDROCK";
const DEFAULT_REGION: &str = "us-east-1";
/// Credentials may come from a service that is not there.
const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(20);

/// Signs requests by SigV4, and renews the credentials as they expire.
#[derive(Clone)]
pub(crate) struct AwsSigner {
    signer: Signer<Credential>,
    /// A proxy in front of Bedrock may need no signature.
    is_required: bool,
}

impl AwsSigner {
    pub(super) async fn new(base_url: &Url, http: &reqwest::Client) -> Self {
        let is_aws = is_aws(base_url);
        let region = match region_in(base_url) {
            Some(region) => region.to_owned(),
            None => configured_region(http).await,
        };
        Self::for_service("bedrock", &region, is_aws, http)
    }

    /// `is_aws` is false for a proxy or a stand-in.
    pub(crate) fn for_service(service: &str, region: &str, is_aws: bool, http: &reqwest::Client) -> Self {
        let mut credentials = DefaultCredentialProvider::builder();
        // EC2's metadata service is asked only by an operator who has named it, or AWS.
        let is_disabled = variable("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        if is_disabled || !(is_aws || variable("AWS_EC2_METADATA_SERVICE_ENDPOINT").is_some()) {
            credentials = credentials.no_imds();
        }
        let scheme = RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double);
        Self { signer: Signer::new(context(http), credentials.build(), scheme), is_required: is_aws }
    }

    pub(crate) async fn sign(&self, request: &mut reqwest::Request) -> Result<(), Fault> {
        let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
        let head = http::Request::builder()
            .method(request.method())
            .uri(request.url().as_str())
            .header("x-amz-content-sha256", hex_sha256(body));
        let (mut head, ()) = head.body(()).map_err(|_| Fault::Unreachable)?.into_parts();
        // Other headers are left unsigned, since a proxy may change them.
        let of_aws = request.headers().iter().filter(|(name, _)| name.as_str().starts_with("x-amz"));
        head.headers.extend(of_aws.map(|(name, value)| (name.clone(), value.clone())));
        match tokio::time::timeout(CREDENTIALS_TIMEOUT, self.signer.sign(&mut head, None)).await {
            Ok(Ok(())) => request.headers_mut().extend(head.headers),
            _ if self.is_required => return Err(Fault::NoCredentials),
            _ => {}
        }
        Ok(())
    }
}

/// The address of Bedrock in the operator's region.
pub(super) async fn bedrock_url(settings: &ModelSettings, http: &reqwest::Client) -> String {
    let has_key = variable(settings.api_key_env.as_deref().unwrap_or(KEY_VARIABLE)).is_some();
    // An API key belongs to one region, and has nothing to do with a profile that happens to be there.
    let region = if has_key {
        variable("AWS_REGION").unwrap_or_else(|| DEFAULT_REGION.to_owned())
    } else {
        configured_region(http).await
    };
    format!("https://bedrock-runtime.{region}.amazonaws.com")
}

/// Whether this is Bedrock's public address in some region.
pub(super) fn is_bedrock(url: &Url) -> bool {
    region_in(url).is_some_and(|region| url.as_str() == format!("https://bedrock-runtime.{region}.amazonaws.com/"))
}

fn is_aws(url: &Url) -> bool {
    region_in(url).is_some()
}

/// The region in a public, FIPS or VPC address of Bedrock.
fn region_in(url: &Url) -> Option<&str> {
    let host = url.host_str().filter(|host| host.ends_with(".amazonaws.com") || host.ends_with(".api.aws"))?;
    host.split('.').skip_while(|label| !label.starts_with("bedrock-runtime")).nth(1)
}

pub(crate) async fn configured_region(http: &reqwest::Client) -> String {
    let region = SharedConfig::new().resolve_region(&context(http)).await;
    region.ok().flatten().unwrap_or_else(|| DEFAULT_REGION.to_owned())
}

fn context(http: &reqwest::Client) -> Context {
    Context::new()
        .with_env(OsEnv)
        .with_file_read(TokioFileRead)
        .with_command_execute(TokioCommandExecute)
        .with_http_send(ReqwestHttpSend::new(http.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn region_is_read_from_bedrocks_addresses_alone() {
        for (url, region, is_home) in [
            ("https://bedrock-runtime.eu-west-3.amazonaws.com", Some("eu-west-3"), true),
            ("https://bedrock-runtime-fips.us-west-2.amazonaws.com", Some("us-west-2"), false),
            ("https://vpce-1.bedrock-runtime.ap-south-1.vpce.amazonaws.com", Some("ap-south-1"), false),
            ("https://bedrock-runtime.eu-west-3.example.com", None, false),
        ] {
            let url = Url::parse(url).unwrap();
            assert_eq!((region_in(&url), is_bedrock(&url)), (region, is_home), "{url}");
        }
    }
}
