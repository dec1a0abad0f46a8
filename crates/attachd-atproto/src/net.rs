//! HTTP to hosts that a user names, by way of a handle or a DID document: public ones, over HTTPS.

use std::{
    net::{IpAddr, SocketAddr},
    sync::LazyLock,
    time::Duration,
};

use attachd_core::{Error, ErrorKind, Result};
use ipnet::IpNet;
use reqwest::{Client, Method, RequestBuilder, Response, dns};
use serde::de::DeserializeOwned;
use url::{Host, Url};

use super::Settings;

/// A page of the largest records.
pub(super) const MAX_JSON_BYTES: usize = 32 << 20;
/// The code of the error for an answer past its limit.
pub(super) const TOO_LONG: &str = "answer_too_long";
/// A DID document, a server's metadata or a token.
pub(super) const MAX_DOCUMENT_BYTES: usize = 256 << 10;
const MAX_REDIRECTS: usize = 5;
/// A PDS that trickles its answer is cut off after this.
const LONGEST_TRANSFER: Duration = Duration::from_secs(600);
/// The slowest that a PDS may take a body, in bytes a second.
const SLOWEST_UPLOAD: u64 = 250_000;

/// IANA's special-purpose ranges, multicast, and all of IPv6 that is not global unicast.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
                  192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                  ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    ranges.split(' ').map(|range| range.parse().expect("the ranges are valid")).collect()
});

pub(super) struct Net {
    guard: Guard,
    guarded: Client,
    /// For the services that the operator has named.
    pub(super) trusted: Client,
    patience: Duration,
}

#[derive(Clone, Copy)]
struct Guard {
    allow_loopback: bool,
}

impl Guard {
    fn allows(self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        (self.allow_loopback && address.is_loopback()) || NOT_PUBLIC.iter().all(|range| !range.contains(&address))
    }

    /// A host's name is judged later, by the addresses that are then connected to.
    fn check(self, url: &Url) -> Result<()> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => Some(IpAddr::V4(address)),
            Some(Host::Ipv6(address)) => Some(IpAddr::V6(address)),
            Some(Host::Domain("localhost")) => Some(std::net::Ipv4Addr::LOCALHOST.into()),
            _ => None,
        };
        let is_secure =
            url.scheme() == "https" || (url.scheme() == "http" && address.is_some_and(|it| it.is_loopback()));
        if is_secure && address.is_none_or(|address| self.allows(address)) { Ok(()) } else { Err(not_public()) }
    }
}

impl dns::Resolve for Guard {
    fn resolve(&self, name: dns::Name) -> dns::Resolving {
        let guard = *self;
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| guard.allows(address.ip())) {
                return Err(not_public().into());
            }
            Ok(Box::new(found.into_iter()) as dns::Addrs)
        })
    }
}

fn not_public() -> Error {
    Error::new(ErrorKind::Forbidden, "This account's server must be a public host that uses HTTPS.")
}

pub(super) fn bad_answer(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::BadGateway, what)
}

fn too_slow() -> Error {
    Error::new(ErrorKind::GatewayTimeout, "Your PDS took too long to answer.")
}

/// It never quotes the URL, which may hold a CID.
fn failure(error: reqwest::Error) -> Error {
    let first: &dyn std::error::Error = &error;
    let mut causes = std::iter::successors(Some(first), |error| error.source());
    match causes.find_map(|error| error.downcast_ref::<Error>()) {
        Some(ours) => ours.clone(),
        None if error.is_timeout() => too_slow(),
        None => bad_answer("Your PDS, or a service that it relies on, cannot be reached.")
            .with_retry_after(Duration::from_secs(5)),
    }
}

impl Net {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let guard = Guard { allow_loopback: settings.allow_loopback };
        let base = || attachd_outbound::client().timeout(LONGEST_TRANSFER);
        Ok(Self {
            // A proxy would look names up itself, past the guard.
            guarded: base().no_proxy().dns_resolver(guard).build().map_err(Error::internal)?,
            trusted: base().build().map_err(Error::internal)?,
            patience: Duration::from_secs(settings.timeout_seconds),
            guard,
        })
    }

    pub(super) fn check(&self, url: &Url) -> Result<()> {
        self.guard.check(url)
    }

    pub(super) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        self.check(&url)?;
        Ok(self.guarded.request(method, url))
    }

    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let (client, request) = request.build_split();
        let request = request.map_err(failure)?;
        let size = request.body().and_then(reqwest::Body::as_bytes).map_or(0, <[u8]>::len) as u64;
        self.patiently(Duration::from_secs(size / SLOWEST_UPLOAD), client.execute(request)).await
    }

    /// Each redirect is judged as the first address is.
    pub(super) async fn get_following(&self, mut url: Url) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(self.request(Method::GET, url.clone())?).await?;
            let location = response.headers().get(reqwest::header::LOCATION).and_then(|it| it.to_str().ok());
            match location.filter(|_| response.status().is_redirection()).and_then(|it| url.join(it).ok()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(bad_answer("A server of this account redirects without end."))
    }

    pub(super) async fn chunk(&self, response: &mut Response) -> Result<Option<bytes::Bytes>> {
        self.patiently(Duration::ZERO, response.chunk()).await
    }

    async fn patiently<T>(&self, more: Duration, work: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
        tokio::time::timeout(self.patience + more, work).await.map_err(|_| too_slow())?.map_err(failure)
    }

    pub(super) async fn body(&self, mut response: Response, most: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&mut response).await? {
            body.extend_from_slice(&chunk);
            if body.len() > most {
                return Err(
                    bad_answer(format!("Your PDS's answer is over the limit of {most} bytes.")).with_code(TOO_LONG)
                );
            }
        }
        Ok(body)
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, response: Response, most: usize) -> Result<T> {
        let body = self.body(response, most).await?;
        serde_json::from_slice(&body).map_err(|_| bad_answer("Your PDS's answer is malformed."))
    }

    /// A small JSON document, or nothing if the server says that it has none.
    pub(super) async fn document<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Option<T>> {
        let response = self.send(request).await?;
        let status = response.status();
        match status.as_u16() {
            200..=299 => self.json(response, MAX_DOCUMENT_BYTES).await.map(Some),
            400 | 404 | 410 => Ok(None),
            _ => Err(bad_answer(format!("A server of this account answered {status}."))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_https_hosts_pass() {
        for (url, plain, with_loopback) in [
            ("https://pds.example.com", true, true),
            ("https://[2a00::1]", true, true),
            ("http://pds.example.com", false, false),
            ("http://localhost:2583", false, true),
            ("https://0x7f.1", false, true),
            ("https://[::ffff:127.0.0.1]", false, true),
            ("https://10.1.2.3", false, false),
            ("https://[fd00::1]", false, false),
            ("https://[::]", false, false),
            ("file:///etc", false, false),
        ] {
            let passes = |allow_loopback| Guard { allow_loopback }.check(&url.parse().unwrap()).is_ok();
            assert_eq!((passes(false), passes(true)), (plain, with_loopback), "{url}");
        }
    }

    #[tokio::test]
    async fn a_redirect_is_followed_within_the_guard() {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url: Url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(async move {
            for head in ["302 Found\r\nlocation: /there", "200 OK", "302 Found\r\nlocation: ftp://127.0.0.1/"] {
                let (mut socket, _) = listener.accept().await.unwrap();
                assert!(socket.read(&mut [0; 1024]).await.unwrap() > 0);
                let answer = format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
                socket.write_all(answer.as_bytes()).await.unwrap();
            }
        });
        let net = Net::new(&Settings { allow_loopback: true, ..Settings::default() }).unwrap();
        assert_eq!(net.get_following(url.clone()).await.unwrap().url().path(), "/there");
        assert_eq!(net.get_following(url).await.unwrap_err(), not_public());
    }

    #[tokio::test]
    async fn a_name_is_judged_by_its_addresses() {
        let resolve = |allow_loopback| dns::Resolve::resolve(&Guard { allow_loopback }, "localhost".parse().unwrap());
        assert!(resolve(true).await.is_ok());
        assert_eq!(resolve(false).await.err().unwrap().to_string(), not_public().to_string());
    }
}
