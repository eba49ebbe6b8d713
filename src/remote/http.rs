//! HTTP, set up from the config alone: a repository can set the environment, so no proxy or certificate comes from it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::tls::{PemItem, RootCerts, TlsConfig};

use crate::machine::{self, Folders};
use crate::model::paths::expand_home;
use crate::model::policy::NetworkSettings;
use crate::text::targets::{host_of, is_loopback};

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    proxy: Option<ureq::Proxy>,
}

/// Says nothing of the request, whose address and headers may hold a token.
#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    /// The same request may well succeed in a moment.
    pub transient: bool,
    pub retry_after: Option<Duration>,
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Failure {
        Failure { cause: error.to_string(), transient: false, retry_after: None }
    }
}

/// The content of a file that the config names.
pub fn configured_file(folders: &Folders, path: &str) -> Result<String> {
    Ok(machine::read_required(&folders.config.join(Path::new(&expand_home(path, &machine::text(&folders.home)))))?
        .trim()
        .into())
}

impl Client {
    #[expect(
        deprecated,
        reason = "ring is already linked, and the default provider is a large C library in every hook process"
    )]
    pub fn new(folders: &Folders, network: &NetworkSettings) -> Result<Client> {
        let mut tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        if let Some(path) = &network.ca_file {
            let pem = configured_file(folders, path)?;
            let certificate =
                |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
            let roots: Vec<_> = ureq::tls::parse_pem(pem.as_bytes()).filter_map(certificate).collect();
            ensure!(!roots.is_empty(), "{path} holds no PEM certificate");
            tls = tls.root_certs(RootCerts::new_with_certs(&roots));
        }
        let proxy = network
            .proxy
            .as_deref()
            .map(|proxy| ureq::Proxy::new(proxy).ok().context("`network.proxy` is not a proxy's URL"))
            .transpose()?;
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false);
        Ok(Client {
            agent: config.user_agent(concat!("agentegrity/", env!("CARGO_PKG_VERSION"))).build().into(),
            proxy,
        })
    }

    pub fn post(
        &self,
        url: &str,
        headers: &[(String, String)],
        kind: &str,
        body: &[u8],
        timeout: Duration,
    ) -> Result<Vec<u8>, Failure> {
        let request = headers
            .iter()
            .fold(self.agent.post(url).content_type(kind), |request, (name, value)| request.header(name, value));
        let mut config = request.config().timeout_global(Some(timeout));
        if self.proxy.is_some() && !is_loopback(&host_of(url)) {
            config = config.proxy(self.proxy.clone());
        }
        let unreachable = |error: ureq::Error| Failure {
            cause: error.to_string().replace(url, "the URL"),
            transient: true,
            retry_after: None,
        };
        let mut response = config.build().send(body).map_err(unreachable)?;
        let status = response.status().as_u16();
        if response.status().is_success() {
            return response.body_mut().read_to_vec().map_err(unreachable);
        }
        let retry_after = response.headers().get("retry-after").and_then(|value| delay(value.to_str().ok()?));
        Err(Failure {
            cause: format!("the server answered {status}"),
            transient: matches!(status, 429 | 502..=504),
            retry_after,
        })
    }
}

/// `Retry-After` is a number of seconds or a date.
fn delay(value: &str) -> Option<Duration> {
    let until_date =
        || jiff::fmt::rfc2822::parse(value).ok()?.timestamp().duration_since(machine::now()).try_into().ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}
