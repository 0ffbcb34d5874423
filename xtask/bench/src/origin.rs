//! A stand-in for GKE that does as little as it can: it shares a core with the clients.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::tls::Certificates;
use crate::workload::Workload;
use crate::{ec2, gke};

const LARGE_BYTES: usize = 256 * 1024;
const LIST_REVISIONS: u64 = 64;

/// Serves until it is dropped.
pub struct Origin {
    pub port: u16,
    _task: JoinSet<()>,
}

struct Cloud {
    workload: Workload,
    lists: Vec<Bytes>,
    lists_read: usize,
    /// By path, where updates take effect; otherwise by name.
    pools: HashMap<String, Bytes>,
}

pub async fn start(workload: Workload, certificates: &Certificates) -> anyhow::Result<Origin> {
    let acceptor = certificates.acceptor(workload)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let port = listener.local_addr()?.port();
    let list = if workload == Workload::XmlList { ec2::instances } else { gke::pool_list };
    let lists = (0..LIST_REVISIONS).map(|revision| list(LARGE_BYTES, revision).into()).collect();
    let cloud =
        Arc::new(Mutex::new(Cloud { workload, lists, lists_read: 0, pools: HashMap::new() }));
    let mut task = JoinSet::new();
    task.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).ok();
            let (accepting, cloud) = (acceptor.accept(stream), Arc::clone(&cloud));
            tokio::spawn(async move {
                let io = TokioIo::new(accepting.await.ok()?);
                let service = service_fn(|request| answer(Arc::clone(&cloud), request));
                auto::Builder::new(TokioExecutor::new()).serve_connection(io, service).await.ok()
            });
        }
    });
    Ok(Origin { port, _task: task })
}

async fn answer(
    cloud: Arc<Mutex<Cloud>>,
    request: Request<Incoming>,
) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let mut cloud = cloud.lock().unwrap_or_else(PoisonError::into_inner);
    let mut answer = Response::new(cloud.body(&head.method, head.uri.path(), &body).into());
    let kind = match cloud.workload {
        Workload::XmlList => "text/xml;charset=UTF-8",
        _ => "application/json; charset=UTF-8",
    };
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    Ok(answer)
}

impl Cloud {
    fn body(&mut self, method: &Method, path: &str, sent: &[u8]) -> Bytes {
        let name = path.rsplit('/').next().unwrap_or_default();
        let takes_effect = self.workload == Workload::Changing;
        if method == Method::PUT {
            if takes_effect && let Some(revision) = gke::revision_of(&String::from_utf8_lossy(sent))
            {
                self.pools.insert(path.into(), gke::pool(name, revision).into());
            }
            return gke::OPERATION.into();
        }
        if matches!(self.workload, Workload::Large | Workload::List | Workload::XmlList) {
            self.lists_read += 1;
            return self.lists[self.lists_read % self.lists.len()].clone();
        }
        let key = if takes_effect { path } else { name };
        self.pools.entry(key.into()).or_insert_with(|| gke::pool(name, 0).into()).clone()
    }
}
