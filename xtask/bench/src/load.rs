//! The clients.

use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use http::{Method, Request};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;

use crate::peer::{Peer, Running};
use crate::tls::{self, Certificates};
use crate::workload::{CONNECTIONS, Call, Workload};

const WARM_UP: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = "google-api-go-client/0.5 crossplane-provider-gcp/v0.21.0";

#[derive(Clone)]
pub struct Load {
    workload: Workload,
    port: u16,
    /// With the origin's port, which Squid takes from here.
    authority: String,
    takes_connect: bool,
    connector: TlsConnector,
    authorization: http::HeaderValue,
}

pub struct Client {
    number: u64,
    step: u64,
    sender: Option<Sender>,
    tally: Tally,
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

#[derive(Default)]
pub struct Tally {
    pub latencies: Vec<Duration>,
    pub writes: u64,
    pub suppressed: u64,
    pub elapsed: Duration,
}

impl Load {
    pub fn new(
        workload: Workload,
        through: &Running,
        certificates: &Certificates,
    ) -> anyhow::Result<Self> {
        let sees_origin = through.peer == Peer::None || workload == Workload::Tunnel;
        let root = if sees_origin { &certificates.origin_ca } else { &certificates.proxy_ca };
        Ok(Self {
            workload,
            port: through.port,
            authority: format!("{}:{}", workload.host(), through.origin_port),
            takes_connect: through.peer.takes_connect(),
            connector: tls::connector(root, workload)?,
            authorization: workload.authorization().try_into()?,
        })
    }

    /// Goes on until every pool has been read and written.
    pub async fn warm_up(&self) -> anyhow::Result<Vec<Client>> {
        let count = if self.workload == Workload::Idle { 0 } else { CONNECTIONS };
        let client = |number| Client { number, step: 0, sender: None, tally: Tally::default() };
        let steps = 3 * self.workload.pools() / CONNECTIONS;
        self.drive((0..count).map(client).collect(), WARM_UP, steps).await
    }

    pub async fn run(&self, mut clients: Vec<Client>, length: Duration) -> anyhow::Result<Tally> {
        clients.iter_mut().for_each(|client| client.tally = Tally::default());
        let (began, mut total) = (Instant::now(), Tally::default());
        for Client { tally, .. } in self.drive(clients, length, 0).await? {
            total.latencies.extend(tally.latencies);
            total.writes += tally.writes;
            total.suppressed += tally.suppressed;
        }
        Ok(Tally { elapsed: began.elapsed(), ..total })
    }

    async fn drive(
        &self,
        clients: Vec<Client>,
        length: Duration,
        steps: u64,
    ) -> anyhow::Result<Vec<Client>> {
        let began = tokio::time::Instant::now();
        let mut running = JoinSet::new();
        for mut client in clients {
            let load = self.clone();
            running.spawn(async move {
                // One call a millisecond, from each connection in turn.
                let first = began + Duration::from_millis(client.number);
                let mut turns = tokio::time::interval_at(first, Duration::from_millis(CONNECTIONS));
                while began.elapsed() < length || client.step < steps {
                    if load.workload == Workload::Latency {
                        turns.tick().await;
                    }
                    tokio::time::timeout(CALL_TIMEOUT, load.call(&mut client)).await??;
                }
                Ok(client)
            });
        }
        tokio::time::sleep(length).await;
        running.join_all().await.into_iter().collect()
    }

    async fn call(&self, client: &mut Client) -> anyhow::Result<()> {
        let Call { method, path, body } = self.workload.call(client.number, client.step);
        let is_write = method == Method::PUT;
        let mut request = Request::builder()
            .method(method)
            .header("authorization", &self.authorization)
            .header("user-agent", USER_AGENT);
        if !body.is_empty() {
            request = request.header("content-type", self.workload.content_type());
        }
        let began = Instant::now();
        let mut sender = match client.sender.take() {
            Some(sender) => sender,
            None => self.connect().await?,
        };
        let answer = match &mut sender {
            Sender::Http1(sender) => {
                sender.ready().await?;
                let request = request.uri(path).header("host", &self.authority);
                sender.send_request(request.body(body.into())?).await?
            }
            Sender::Http2(sender) => {
                let request = request.uri(format!("https://{}{path}", self.authority));
                sender.send_request(request.body(body.into())?).await?
            }
        };
        let (head, mut body) = answer.into_parts();
        // hyper fails a body that is shorter than its stated length.
        while body.frame().await.transpose()?.is_some() {}
        ensure!(head.status == 200, "the answer was {}", head.status);

        client.tally.latencies.push(began.elapsed());
        client.tally.writes += u64::from(is_write);
        client.tally.suppressed += u64::from(head.headers.contains_key("x-noopgate"));
        client.step += 1;
        client.sender = (self.workload != Workload::Newconn).then_some(sender);
        Ok(())
    }

    async fn connect(&self) -> anyhow::Result<Sender> {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).await?;
        stream.set_nodelay(true)?;
        let mut stream = BufReader::with_capacity(64 * 1024, stream);
        if self.takes_connect {
            let connect = format!("CONNECT {0} HTTP/1.1\r\nhost: {0}\r\n\r\n", self.authority);
            stream.write_all(connect.as_bytes()).await?;
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.push(stream.read_u8().await?);
            }
            ensure!(head.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(&head));
        }
        let io =
            TokioIo::new(self.connector.connect(self.workload.host().try_into()?, stream).await?);
        if self.workload == Workload::Http2 {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await?;
            tokio::spawn(connection);
            return Ok(Sender::Http2(sender));
        }
        let (sender, connection) = http1::handshake(io).await?;
        tokio::spawn(connection);
        Ok(Sender::Http1(sender))
    }
}
