//! A model of one node pool, in which writes land late and reads lag. It uses nothing of noopgate.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::Instant;

pub const CLUSTER: &str = "/v1/projects/shop/locations/europe-west3/clusters/main";
pub const VERSION: &str = "1.30.5-gke.100";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Version,
    Image,
    Zones,
    Labels,
    /// The state of one of the pool's members. No request names it, and every write repairs it.
    Member,
}

/// Each value in one spelling.
pub type Values = BTreeMap<Field, Value>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    Outside,
    /// A write through the proxy, with the time of its answer.
    Proxied(Instant),
}

pub type Pool = BTreeMap<Field, (Value, Author)>;

/// How the cloud behaves. Spans are in milliseconds, and the rest are chances.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub latency: Range<u64>,
    pub landing: Range<u64>,
    pub lag: Range<u64>,
    /// Writes give a running operation, and the pool is busy until they land.
    pub operations: bool,
    pub lost: f64,
    pub rejected: f64,
    pub unreadable: f64,
    /// Someone outside clears the labels this long after they are set.
    pub reverter: Option<Range<u64>>,
    pub ignores_labels: bool,
    /// The order of the zones matters, and reads show it.
    pub orders_zones: bool,
    /// It is an in-house API, which answers a write with the pool. Otherwise it is GKE.
    pub in_house: bool,
}

struct Change {
    at: Instant,
    author: Author,
    values: Values,
}

pub struct Cloud {
    rng: Rng,
    behaviour: Behaviour,
    /// In the order in which they will land.
    pending: Vec<Change>,
    history: VecDeque<(Instant, Pool)>,
    /// When each recent operation ends, and whether it fails.
    operations: BTreeMap<u64, (Instant, bool)>,
    latest_patch: u32,
}

/// `None` for a lost answer.
pub type Reply = Option<(u16, Value)>;

pub fn span(rng: &mut Rng, range: &Range<u64>) -> Duration {
    Duration::from_millis(if range.is_empty() { range.start } else { rng.u64(range.clone()) })
}

impl Cloud {
    pub fn new(seed: u64, behaviour: Behaviour) -> Self {
        let pool = [
            (Field::Version, json!(VERSION)),
            (Field::Image, json!("COS_CONTAINERD")),
            (Field::Zones, json!(["a", "b"])),
            (Field::Labels, json!({})),
            (Field::Member, json!("Succeeded")),
        ];
        let pool = pool.map(|(field, value)| (field, (value, Author::Outside)));
        Self {
            rng: Rng::with_seed(seed),
            behaviour,
            pending: Vec::new(),
            history: [(Instant::now(), pool.into())].into(),
            operations: BTreeMap::new(),
            latest_patch: 100,
        }
    }

    /// The answer, and how long it takes.
    pub fn serve(&mut self, method: &str, target: &str, body: &Value) -> (Reply, Duration) {
        self.catch_up();
        let latency = span(&mut self.rng, &self.behaviour.latency);
        let reply = match (method, target.split_once("/operations/")) {
            ("GET", Some((_, name))) => Some((200, self.operation(name))),
            ("GET", None) => Some(self.read(target)),
            _ => self.write(body, Instant::now() + latency),
        };
        (reply, latency)
    }

    /// What a write's body would set, were it to land now.
    pub fn effect(&self, body: &Value) -> Values {
        let (update, mut values) = (&body["update"], Values::new());
        let either = |of_pool: &str, of_cluster: &str| body.get(of_pool).or(update.get(of_cluster));
        if let Some(version) = either("nodeVersion", "desiredNodeVersion") {
            let latest = json!(format!("1.30.5-gke.{}", self.latest_patch));
            values
                .insert(Field::Version, if version == "latest" { latest } else { version.clone() });
        }
        if let Some(image) = either("imageType", "desiredImageType") {
            values.insert(Field::Image, json!(image.as_str().unwrap().to_uppercase()));
        }
        if let Some(zones) = either("locations", "desiredLocations") {
            values.insert(Field::Zones, self.zones(zones));
        }
        if let Some(labels) = body.get("labels").filter(|_| !self.behaviour.ignores_labels) {
            values.insert(Field::Labels, labels["labels"].clone());
        }
        if self.behaviour.in_house {
            values.insert(Field::Member, json!("Succeeded"));
        }
        values
    }

    /// The values that an answer shows of the pool, if it shows it.
    pub fn shown_in(&self, answer: &Value) -> Option<Values> {
        let pool = answer.pointer("/nodePools/0").unwrap_or(answer);
        let labels = pool.get("config")?.get("labels").cloned().unwrap_or(json!({}));
        Some(Values::from([
            (Field::Version, pool["version"].clone()),
            (Field::Image, pool["config"]["imageType"].clone()),
            (Field::Zones, self.zones(&pool["locations"])),
            (Field::Labels, labels),
            (Field::Member, pool["members"][0]["provisioningState"].clone()),
        ]))
    }

    fn zones(&self, list: &Value) -> Value {
        let mut zones = list.as_array().unwrap().clone();
        if !self.behaviour.orders_zones {
            zones.sort_by_key(Value::to_string);
        }
        zones.into()
    }

    /// The pool once all that is under way has landed.
    pub fn eventual(&mut self) -> Pool {
        self.catch_up();
        let mut pool = self.history.back().unwrap().1.clone();
        self.pending.iter().for_each(|change| apply(&mut pool, change));
        pool
    }

    pub fn drift(&mut self, field: Field, value: Value) {
        let values = [(field, value)].into();
        self.schedule(Change { at: Instant::now(), author: Author::Outside, values });
    }

    pub fn release_a_version(&mut self) {
        self.latest_patch += 1;
    }

    fn write(&mut self, body: &Value, answered: Instant) -> Reply {
        let lost = self.rng.f64() < self.behaviour.lost;
        let rejected = self.rng.f64() < self.behaviour.rejected;
        let fails_later = rejected && self.behaviour.operations && self.rng.bool();
        if rejected && !fails_later {
            let errors =
                [(400, "FAILED_PRECONDITION"), (429, "RESOURCE_EXHAUSTED"), (503, "UNAVAILABLE")];
            let (status, code) = self.rng.choice(errors).unwrap();
            return Some(error(status, code));
        }
        let at = Instant::now() + span(&mut self.rng, &self.behaviour.landing);
        let mut echo = self.history.back().unwrap().1.clone();
        let never_arrived = lost && self.rng.bool();
        if !never_arrived && !fails_later {
            let values = self.effect(body);
            if let Some(delay) = self.behaviour.reverter.clone() {
                let (at, values) = (at + span(&mut self.rng, &delay), [(Field::Labels, json!({}))]);
                self.schedule(Change { at, author: Author::Outside, values: values.into() });
            }
            let change = Change { at, author: Author::Proxied(answered), values };
            apply(&mut echo, &change);
            self.schedule(change);
        }
        if self.behaviour.in_house {
            return (!lost).then(|| (200, self.show(&echo, false)));
        }
        let number = self.operations.last_key_value().map_or(0, |(last, _)| last + 1);
        let ends = if self.behaviour.operations { at } else { Instant::now() };
        self.operations.insert(number, (ends, fails_later));
        self.operations.remove(&number.wrapping_sub(256));
        (!lost).then(|| (200, self.operation(&format!("operation-{number}"))))
    }

    fn operation(&self, name: &str) -> Value {
        match self.operations[&name.strip_prefix("operation-").unwrap().parse().unwrap()] {
            (ends, _) if ends > Instant::now() => json!({"name": name, "status": "RUNNING"}),
            (_, false) => json!({"name": name, "status": "DONE"}),
            (_, true) => {
                json!({"name": name, "status": "DONE", "error": {"code": 13, "message": "failed"}})
            }
        }
    }

    fn read(&mut self, target: &str) -> (u16, Value) {
        if self.rng.f64() < self.behaviour.unreadable {
            return error(503, "UNAVAILABLE");
        }
        let as_of = Instant::now() - span(&mut self.rng, &self.behaviour.lag);
        let (_, pool) =
            self.history.iter().rfind(|(at, _)| *at <= as_of).unwrap_or(&self.history[0]);
        let pool = pool.clone();
        let busy = self.operations.values().next_back().is_some_and(|(ends, _)| *ends > as_of);
        let shown = self.show(&pool, busy && self.behaviour.operations);
        let labelled = shown["config"].get("labels").is_some();
        let body = match target.strip_prefix(CLUSTER).unwrap() {
            "" => json!({"name": "main", "status": "RUNNING", "nodePools": [shown]}),
            "/nodePools/web" => shown,
            "/nodePools?filter=labels" if !labelled => json!({}),
            _ => json!({"nodePools": [shown]}),
        };
        (200, body)
    }

    fn show(&mut self, pool: &Pool, busy: bool) -> Value {
        let value = |field| pool[&field].0.clone();
        let mut zones = value(Field::Zones);
        if !self.behaviour.orders_zones {
            self.rng.shuffle(zones.as_array_mut().unwrap());
        }
        let mut shown = json!({
            "name": "web",
            "status": if busy { "RECONCILING" } else { "RUNNING" },
            "version": value(Field::Version),
            "locations": zones,
            "config": {"imageType": value(Field::Image)},
        });
        if value(Field::Labels) != json!({}) {
            shown["config"]["labels"] = value(Field::Labels);
        }
        if self.behaviour.in_house {
            shown["members"] =
                json!([{"name": "first", "provisioningState": value(Field::Member)}]);
        }
        shown
    }

    fn schedule(&mut self, change: Change) {
        let index = self.pending.partition_point(|earlier| earlier.at <= change.at);
        self.pending.insert(index, change);
    }

    fn catch_up(&mut self) {
        let now = Instant::now();
        for change in self.pending.extract_if(.., |change| change.at <= now) {
            let mut pool = self.history.back().unwrap().1.clone();
            apply(&mut pool, &change);
            self.history.push_back((change.at, pool));
        }
        let longest_lag = Duration::from_millis(self.behaviour.lag.end);
        while self.history.get(1).is_some_and(|(at, _)| *at + longest_lag < now) {
            self.history.pop_front();
        }
    }
}

fn apply(pool: &mut Pool, change: &Change) {
    for (field, value) in &change.values {
        if pool[field].0 != *value {
            pool.insert(*field, (value.clone(), change.author));
        }
    }
}

fn error(status: u16, code: &str) -> (u16, Value) {
    (status, json!({"error": {"code": status, "status": code, "message": "Not now."}}))
}
