//! Listing objects, a window at a time.

use std::sync::Arc;
use std::task::Poll;

use serde::Deserialize;
use serde_json::{Value, json};
use uobject::{Result, classes, try_find_class};

use super::objects::entry;
use super::{patience, window};
use crate::listing::{Filter, Listing, Query, State};
use crate::rpc::with;
use crate::session::Session;
use crate::survey::Shared;

const MAX_SEARCH_BYTES: usize = 1024;
const MAX_LOCATED: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct List {
    outer: Option<String>,
    search: Option<String>,
    class: Option<String>,
    only: Option<String>,
    state: Option<State>,
    from: usize,
    limit: Option<usize>,
    locate: Vec<String>,
    patience_ms: Option<u32>,
}

impl List {
    async fn query(&self, session: &Session) -> Result<Query> {
        let has_filter = self.search.is_some() || self.class.is_some() || self.only.is_some() || self.state.is_some();
        let search = self.search.clone().unwrap_or_default();
        if search.len() > MAX_SEARCH_BYTES || self.locate.len() > MAX_LOCATED {
            return Err(error!(
                Limit,
                "`search` has at most {MAX_SEARCH_BYTES} bytes, and `locate` {MAX_LOCATED} paths"
            ));
        }
        match (&self.outer, has_filter) {
            (None, false) => Ok(Query::Packages),
            (Some(outer), false) => session.find(outer).await.map(Query::Inside),
            (Some(_), true) => Err(error!(NotAllowed, "`outer` takes no filter; put its path into `search`")),
            (None, true) => {
                let base = self.class.as_deref().map(class_or_interface).transpose()?;
                let only = self.only.as_deref().map(try_find_class).transpose()?;
                Ok(Query::Matching(Filter { search, base, only, state: self.state }))
            }
        }
    }
}

fn class_or_interface(name: &str) -> Result<&'static str> {
    let interface = || classes().flat_map(|class| class.interfaces()).find(|&path| path == name);
    try_find_class(name).map(|class| class.path()).or_else(|error| interface().ok_or(error))
}

pub(super) async fn list(session: Arc<Session>, params: List) -> Result<Value> {
    let (window, query) = (window(params.from, params.limit)?, params.query(&session).await?);
    let named = match params.search.as_deref().map(str::trim) {
        Some(path) if path.starts_with('/') => session.find(path).await.ok(),
        _ => None,
    };
    let begin = || Listing::new(query.clone(), named);
    let survey = session.listings.run(&session, query.clone(), patience(params.patience_ms), begin).await;

    let mut positions = Vec::new();
    for path in &params.locate {
        session.pace().await;
        positions.push(position_of(&session, &survey, path).await);
    }
    let (summary, handles) = {
        let mut survey = survey.lock();
        let (is_complete, listing) = (survey.is_complete(), survey.best());
        let (total, exact) = (listing.len(), listing.exact_count());
        let summary = json!({"total": total, "exact": exact, "complete": is_complete, "positions": positions});
        (summary, Vec::from_iter(window.map_while(|position| listing.get(position))))
    };
    let mut objects = Vec::new();
    for object in handles {
        session.pace().await;
        objects.push(entry(object));
    }
    Ok(with(summary, "objects", objects))
}

async fn position_of(session: &Session, survey: &Shared<Listing>, path: &str) -> Option<usize> {
    let object = session.find(path).await.ok()?;
    loop {
        if let Poll::Ready(position) = survey.lock().best().seek(object) {
            return position;
        }
        session.pace().await;
    }
}
