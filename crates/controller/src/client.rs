//! kube's usual client, less two delays that would be most of a command's or a reaction's time.

use std::time::Duration;

use http::Request;
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{Client as Http, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt, retry::RetryPolicy},
};
use tower::{BoxError, ServiceBuilder, retry::RetryLayer};
use tower_http::decompression::DecompressionLayer;

/// A burst opens up to a hundred connections, and each holds buffers.
const MAX_IDLE: Duration = Duration::from_secs(30);
/// A connection keeps its largest buffer.
const MAX_BUFFER: usize = 64 << 10;

/// A client fit for [`crate::run`].
pub fn client(mut config: Config) -> kube::Result<Client> {
    // Repeats would hold a Rollout up for as long as a disruption budget forbids an eviction, and
    // resend stale writes.
    config.default_retry = false;
    // Inside a cluster it costs both ends more than it saves.
    config.disable_compression = true;
    prompt_client(config)
}

/// A client that does as `config` says.
pub fn prompt_client(mut config: Config) -> kube::Result<Client> {
    if config.proxy_url.is_some() {
        return config.try_into();
    }
    // A cloud's credential helper takes a second. If it gives a token, TLS need not run it again.
    let auth = config.auth_layer()?;
    if auth.is_some() {
        (config.auth_info.exec, config.auth_info.auth_provider) = (None, None);
    }

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    // Or each connection's first request waits 40 ms for the end of the handshake to be acknowledged.
    tcp.set_nodelay(true);
    let mut tls = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    tls.set_connect_timeout(config.connect_timeout);
    tls.set_read_timeout(config.read_timeout);
    tls.set_write_timeout(config.write_timeout);

    let mut http = Http::builder(TokioExecutor::new());
    http.pool_timer(TokioTimer::new()).pool_idle_timeout(MAX_IDLE).http1_max_buf_size(MAX_BUFFER);
    // A watch that is renewed keeps its connection. Otherwise it would take one that a burst has
    // opened, whose buffers lie among the burst's and keep those pages from being given back.
    let (watches, others) = (http.build::<_, Body>(tls.clone()), http.build(tls));
    let send = move |request: Request<Body>| {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        if parameters.any(|it| it == "watch=true") { &watches } else { &others }.request(request)
    };
    let gzip = DecompressionLayer::new().no_br().no_deflate().no_zstd();
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(gzip.gzip(!config.disable_compression))
        .option_layer(config.default_retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .option_layer(auth)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service_fn(send);
    Ok(Client::new(service, config.default_namespace))
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use axum::{Router, extract::ConnectInfo};
    use futures::AsyncReadExt;
    use tokio::net::TcpListener;

    use super::*;
    use crate::server::{Server, Url};

    #[tokio::test]
    async fn a_watch_is_renewed_on_its_own_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let tell_port = async |from: ConnectInfo<SocketAddr>| from.port().to_string();
        let app = Router::new().fallback(tell_port);
        let serve = axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>());
        tokio::spawn(serve.into_future());
        let config = Config::new(address.parse().unwrap());
        let server = Server::new(client(config).unwrap(), Default::default());
        let watch = async || {
            let mut stream = server.watch(Url::groups().with("watch", "true")).await.unwrap();
            let mut port = Vec::new();
            stream.read_to_end(&mut port).await.unwrap();
            port
        };
        let first = watch().await;
        assert_ne!(server.get(Url::groups()).await.unwrap(), first);
        assert_eq!(watch().await, first);
    }
}
