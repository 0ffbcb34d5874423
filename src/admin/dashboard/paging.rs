//! One page of a long list.

use axum::extract::RawQuery;
use serde::Deserialize;

use super::fields;
use crate::admin::ApiError;

pub const PER_PAGE: usize = 50;

pub struct Paging {
    pub total: usize,
    /// From one.
    pub page: usize,
    pub pages: usize,
    /// The list's URL, with a query but without a page.
    pub url: String,
}

impl Paging {
    pub fn asked_for(query: &RawQuery) -> Result<usize, ApiError> {
        #[derive(Deserialize)]
        struct Asked {
            page: Option<usize>,
        }
        Ok(fields::<Asked>(query)?.page.unwrap_or(1))
    }

    pub fn new(page: usize, total: usize, url: String) -> Self {
        let pages = total.div_ceil(PER_PAGE).max(1);
        Self { total, page: page.clamp(1, pages), pages, url }
    }

    pub fn of<T>(&self, all: Vec<T>) -> impl Iterator<Item = T> + use<T> {
        all.into_iter().skip((self.page - 1) * PER_PAGE).take(PER_PAGE)
    }
}
