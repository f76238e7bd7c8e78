use a2a_host_types::{
    Error, Str, Timestamp,
    v1::{ListTasksRequest, ListTasksResponse, TaskState},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::{Shared, validate, view};
use crate::{
    Call,
    store::{Position, Query, Record},
};

impl Shared {
    pub(super) async fn list(&self, call: &Call, request: ListTasksRequest) -> Result<ListTasksResponse, Error> {
        let caller = self.caller(call, &request.tenant)?;
        self.check_id("contextId", &request.context_id)?;
        let page_size = request.page_size.unwrap_or(50);
        if !(1..=100).contains(&page_size) {
            return Err(Error::invalid("pageSize", "must be from 1 to 100"));
        }
        // Clients see whole milliseconds, so the filter must compare those.
        let round_up = |time: Timestamp| Timestamp::from_micros((time.as_micros() + 999).div_euclid(1000) * 1000);
        let token = Some(&request.page_token).filter(|token| !token.is_empty());
        let bad_token = || Error::invalid("pageToken", "is not a token that this server gave");
        let query = Query {
            context: Some(request.context_id).filter(|id| !id.is_empty()),
            state: Some(request.status).filter(|&state| state != TaskState::Unspecified),
            since: request.status_timestamp_after.map(round_up),
            before: token.map(|token| read_token(token).ok_or_else(bad_token)).transpose()?,
            limit: page_size as usize,
            history: validate::history_length("historyLength", request.history_length)?,
            artifacts: request.include_artifacts == Some(true),
        };
        let page = self.store.list(&caller, &query).await?;
        let shown = |record: Record| {
            let running = record.running.then(|| self.running(&(caller.clone(), record.task.id.clone())));
            // The running copy has the latest output, but a later state would break the page's order and filter.
            let task = running.flatten().filter(|task| task.status.timestamp == record.task.status.timestamp);
            let task = task.filter(|task| task.status.state == record.task.status.state);
            view(task.unwrap_or(record.task), query.history, query.artifacts)
        };
        Ok(ListTasksResponse {
            tasks: page.records.into_iter().map(shown).collect(),
            next_page_token: page.next.as_ref().map(write_token).unwrap_or_default(),
            page_size,
            total_size: page.total.try_into().unwrap_or(i32::MAX),
        })
    }
}

fn write_token(position: &Position) -> Str {
    URL_SAFE_NO_PAD.encode(format!("{} {}", position.changed.as_micros(), position.id)).into()
}

fn read_token(token: &str) -> Option<Position> {
    let text = String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
    let (micros, id) = text.split_once(' ')?;
    Some(Position { changed: Timestamp::from_micros(micros.parse().ok()?), id: id.into() })
}
