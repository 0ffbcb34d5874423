//! The store's flags.

pub(super) const DEFAULT_MEMORY_MIB: u32 = 128;

#[derive(clap::Args, Clone)]
#[group(id = "store_flags")]
pub struct Args {
    /// The memory for what is known of resources, in MiB. Past it, the least used are dropped
    #[arg(
        long,
        env = "NOOPGATE_STORE_MEMORY",
        value_name = "MIB",
        default_value_t = DEFAULT_MEMORY_MIB,
        value_parser = clap::value_parser!(u32).range(1..),
    )]
    pub store_memory: u32,
}

impl Default for Args {
    fn default() -> Self {
        Self { store_memory: DEFAULT_MEMORY_MIB }
    }
}

impl Args {
    pub(super) fn cap(&self) -> usize {
        (self.store_memory as usize) << 20
    }
}
