//! The vCPUs of a machine type, from each cloud's naming scheme. `None` where the name does not say.

/// `n2-standard-8`, `n2-custom-6-23040`, `custom-4-8192`, `e2-medium`.
pub fn google(machine_type: &str) -> Option<u64> {
    let name = machine_type.rsplit('/').next()?;
    match name {
        "f1-micro" | "g1-small" => Some(1),
        _ if ["micro", "small", "medium"].iter().any(|shared| name.contains(shared)) => Some(2),
        _ => name.split('-').find_map(|part| part.parse().ok()),
    }
}

/// `m5.large`, `c7g.12xlarge`, `t3.small`.
pub fn aws(instance_type: &str) -> Option<u64> {
    let (family, size) = instance_type.split_once('.')?;
    match size {
        "nano" | "micro" | "small" => Some(if family == "t2" { 1 } else { 2 }),
        "medium" => Some(if family.starts_with('t') { 2 } else { 1 }),
        "large" => Some(2),
        "xlarge" => Some(4),
        _ => size.strip_suffix("xlarge")?.parse::<u64>().ok()?.checked_mul(4),
    }
}

/// `Standard_D4s_v5`, `Standard_E8-4ds_v5` (4 of 8 are enabled), `Standard_DS3_v2`.
pub fn azure(vm_size: &str) -> Option<u64> {
    let name = vm_size.to_ascii_lowercase();
    let mut parts = name.strip_prefix("standard_")?.split('_');
    let size = parts.next()?;
    let (family, rest) = size.split_at(size.find(|c: char| c.is_ascii_digit())?);
    let leading = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    if let Some((_, enabled)) = rest.split_once('-') {
        return leading(enabled);
    }
    // In the oldest series the number is a rank, not a count.
    match (family, parts.next(), leading(rest)?) {
        ("d" | "ds", None | Some("v2"), rank @ 1..=5) => Some(1 << (rank - 1)),
        ("d" | "ds", None | Some("v2"), rank @ 11..=14) => Some(1 << (rank - 10)),
        ("d" | "ds", None | Some("v2"), _) | ("a" | "g" | "gs", None, _) => None,
        (_, _, count) => Some(count),
    }
}

/// `s-2vcpu-4gb`, `c-8`, `c2-4vcpu-8gb`.
pub fn digitalocean(size: &str) -> Option<u64> {
    size.split('-').find_map(|part| part.trim_end_matches("vcpu").parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_published_counts() {
        let types = ["n2-standard-8", "n2-custom-6-23040", "e2-small", "a2-highgpu-1g"];
        assert_eq!(types.map(google), [Some(8), Some(6), Some(2), None]);
        let types = ["m5.large", "c7g.12xlarge", "m6g.medium", "t3.medium", "m5.metal"];
        assert_eq!(types.map(aws), [Some(2), Some(48), Some(1), Some(2), None]);
        let sizes = ["Standard_D4s_v5", "Standard_E8-4ds_v5", "Standard_DS3_v2", "Standard_A3"];
        assert_eq!(sizes.map(azure), [Some(4), Some(4), Some(4), None]);
        let sizes = ["s-2vcpu-4gb", "c-8", "gpu-h100x1-80gb"];
        assert_eq!(sizes.map(digitalocean), [Some(2), Some(8), None]);
    }
}
