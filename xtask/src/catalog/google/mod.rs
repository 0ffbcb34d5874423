//! The catalog's google entries.

pub fn generate(_: &super::Job) -> anyhow::Result<()> {
    anyhow::bail!("this generator is not built yet")
}
