//! A Valkey in memory, under tokio's fake clock. It has the commands and scripts that replicas use.
//!
//! `tests/store` runs the real scripts on a real Valkey.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use noopgate::model::Clock;
use noopgate::store::Settings;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, ReadHalf};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;

type Bytes = Vec<u8>;

#[derive(Clone, Default)]
pub struct Data {
    /// The version and the row, by key.
    records: BTreeMap<Bytes, (u64, Bytes)>,
    /// The end of each replica's lease, and its note.
    members: BTreeMap<Bytes, (u64, Bytes)>,
    lost_at: u64,
}

pub struct Server {
    clock: Clock,
    pub data: Data,
    pub is_up: bool,
    pub cut_off: BTreeSet<usize>,
    /// How many durable records have been saved.
    pub durable_saves: u64,
    connections: Vec<(usize, AbortOnDropHandle<()>)>,
    subscribers: Vec<(Bytes, UnboundedSender<Bytes>)>,
}

#[derive(Clone)]
pub struct Valkey(pub Arc<Mutex<Server>>);

impl Valkey {
    pub fn new(clock: Clock) -> Self {
        let (data, cut_off, connections, subscribers) = Default::default();
        let server = Server {
            clock,
            data,
            is_up: true,
            cut_off,
            durable_saves: 0,
            connections,
            subscribers,
        };
        Self(Arc::new(Mutex::new(server)))
    }

    pub fn reaches(&self, replica: usize) -> bool {
        let server = self.0.lock();
        server.is_up && !server.cut_off.contains(&replica)
    }

    /// Makes a change, and ends the connections that cannot outlast it.
    pub fn change(&self, change: impl FnOnce(&mut Server)) {
        let server = &mut *self.0.lock();
        change(server);
        server.connections.retain(|(replica, _)| server.is_up && !server.cut_off.contains(replica));
    }

    /// Those of a replica whose store is this one.
    pub fn settings(&self, replica: usize) -> Settings {
        let valkey = self.clone();
        Settings {
            url: Some("redis://valkey.invalid".into()),
            dialer: Some(Arc::new(move || valkey.dial(replica))),
            ..Settings::default()
        }
    }

    fn dial(&self, replica: usize) -> io::Result<DuplexStream> {
        if !self.reaches(replica) {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let (near, far) = tokio::io::duplex(1 << 16);
        let serving = AbortOnDropHandle::new(tokio::spawn(self.clone().serve(far)));
        self.0.lock().connections.push((replica, serving));
        Ok(near)
    }

    async fn serve(self, stream: DuplexStream) {
        let ((reader, mut writer), (replies, mut queue)) =
            (tokio::io::split(stream), unbounded_channel());
        let mut reader = BufReader::new(reader);
        let read = async {
            while let Some(command) = read_command(&mut reader).await {
                let reply = self.0.lock().execute(&command, &replies);
                replies.send(reply).ok();
            }
        };
        let write = async {
            while let Some(reply) = queue.recv().await {
                writer.write_all(&reply).await.ok();
            }
        };
        tokio::select! { biased; () = read => {}, () = write => {} }
    }
}

impl Server {
    fn execute(&mut self, command: &[Bytes], replies: &UnboundedSender<Bytes>) -> Bytes {
        let now_ms = self.clock.now().0 / 1_000_000;
        let words: Vec<&[u8]> = command.iter().map(Vec::as_slice).collect();
        match words[..] {
            [b"HELLO", ..] => [&b"%1\r\n"[..], &text(b"mode"), &text(b"standalone")].concat(),
            [b"CLIENT" | b"PING" | b"SCRIPT" | b"HDEL", ..] => b"+OK\r\n".to_vec(),
            [b"TIME"] => list([now_ms / 1000, now_ms % 1000 * 1000].map(number)),
            [b"SUBSCRIBE", channel] => {
                self.subscribers.push((channel.into(), replies.clone()));
                push([text(b"subscribe"), text(channel), number(1)])
            }
            [b"SCAN", ..] => {
                list([text(b"0"), list(self.data.records.keys().map(|key| text(key)))])
            }
            [b"HGET", key, _] => {
                self.data.records.get(key).map_or(NULL.into(), |(_, row)| text(row))
            }
            [b"DEL", key] => number(self.data.records.remove(key).is_some().into()),
            [b"ZREM", _, replica] => number(self.data.members.remove(replica).is_some().into()),
            [b"PUBLISH", channel, message] => self.publish(channel, message),
            [b"EVALSHA", _, b"2", key, _, based_on, version, row, _, durable, _, channel, _] => {
                match self.data.records.get(key) {
                    Some((stored, later)) if *stored > parse(based_on) => return text(later),
                    _ => self.data.records.insert(key.into(), (parse(version), row.into())),
                };
                self.durable_saves += parse(durable);
                self.publish(channel, row);
                NULL.into()
            }
            [
                b"EVALSHA",
                _,
                b"3",
                _,
                _,
                _,
                replica,
                ends,
                note,
                joins,
                lost,
                patience,
                _,
                predecessor,
            ] => {
                let members = &mut self.data.members;
                let ran_out = members.get(replica).is_none_or(|(ends, _)| *ends <= now_ms);
                members.insert(replica.into(), (parse(ends), note.into()));
                let before = members.len();
                members.retain(|id, (ends, _)| {
                    *ends + if id == predecessor { 0 } else { parse(patience) } > now_ms
                });
                if lost == b"1" || (ran_out && joins == b"0") || members.len() < before {
                    self.data.lost_at = now_ms;
                }
                let member = |(id, (ends, note)): (&Bytes, &(u64, Bytes))| {
                    list([text(id), number(*ends), text(note)])
                };
                list([
                    number(now_ms),
                    number(self.data.lost_at),
                    list(members.iter().map(member)),
                    number(ran_out.into()),
                ])
            }
            _ => panic!("no such command: {}", String::from_utf8_lossy(&command.join(&b' '))),
        }
    }

    fn publish(&mut self, channel: &[u8], message: &[u8]) -> Bytes {
        let frame = push([text(b"message"), text(channel), text(message)]);
        self.subscribers.retain(|(own, queue)| own != channel || queue.send(frame.clone()).is_ok());
        number(1)
    }
}

const NULL: &[u8] = b"_\r\n";

fn text(bytes: &[u8]) -> Bytes {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

fn number(number: u64) -> Bytes {
    format!(":{number}\r\n").into()
}

fn list(items: impl IntoIterator<Item = Bytes>) -> Bytes {
    let items = Vec::from_iter(items);
    [format!("*{}\r\n", items.len()).into(), items.concat()].concat()
}

fn push(items: [Bytes; 3]) -> Bytes {
    [b">3\r\n".into(), items.concat()].concat()
}

fn parse(digits: &[u8]) -> u64 {
    str::from_utf8(digits).unwrap().trim().parse().unwrap()
}

type Reader = BufReader<ReadHalf<DuplexStream>>;

async fn read_command(reader: &mut Reader) -> Option<Vec<Bytes>> {
    let mut words = Vec::new();
    for _ in 0..read_length(reader).await? {
        let mut word = vec![0; read_length(reader).await? + 2];
        reader.read_exact(&mut word).await.ok()?;
        word.truncate(word.len() - 2);
        words.push(word);
    }
    Some(words)
}

async fn read_length(reader: &mut Reader) -> Option<usize> {
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line).await.ok()?;
    Some(parse(line.get(1..)?) as usize)
}
