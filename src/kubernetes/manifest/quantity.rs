//! Kubernetes quantities, such as `500m` and `1Gi`.

const UNITS: [(&str, f64); 10] = [
    ("m", 1e-3),
    ("k", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
    ("Ki", (1u64 << 10) as f64),
    ("Mi", (1u64 << 20) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Ti", (1u64 << 40) as f64),
    ("", 1.0),
];

/// Returns the quantity in thousandths, so that two ways to write it compare as equal.
pub(super) fn thousandths(quantity: &str) -> Option<i64> {
    UNITS.iter().find_map(|(suffix, unit)| {
        let number: f64 = quantity.strip_suffix(suffix)?.parse().ok()?;
        Some((number * unit * 1e3).round() as i64)
    })
}
