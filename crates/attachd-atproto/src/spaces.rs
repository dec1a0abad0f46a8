//! Every `space` call, in one place, since that API is still changing.

use std::collections::HashSet;

use attachd_core::{Cid, Did, Result};
use attachd_store::SPACE_TYPE;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::{
    Session,
    net::{TOO_LONG, bad_answer},
    xrpc::Answer,
};

pub(super) const MEMBERS_POLICY: &str = "com.atproto.simplespace.defs#memberListPolicy";
pub(super) const PUBLIC_POLICY: &str = "com.atproto.simplespace.defs#publicPolicy";
/// So many of the largest records fit in one answer.
const SMALL_PAGE: &str = "25";
const MAX_PAGES: usize = 1000;
/// The text of one listing.
const MAX_LISTED_BYTES: usize = 128 << 20;

/// The key of a listed record, which is also the end of its URI.
fn key_of(record: &Value) -> Option<&str> {
    record["rkey"].as_str().or_else(|| record["uri"].as_str()?.rsplit('/').next())
}

/// One user's spaces.
pub(super) struct Spaces<'a>(pub(super) &'a Session);

impl Spaces<'_> {
    /// The new space's URI, or nothing if it exists. It sends the field sets of August and September 2026 together.
    pub(super) async fn create_space(&self, space_type: &str, skey: &str) -> Result<Option<String>> {
        let members = json!({"$type": MEMBERS_POLICY});
        let input = json!({
            "skey": skey, "appAccess": {"$type": "com.atproto.simplespace.defs#open"},
            "type": space_type, "policy": members,
            "spaceType": space_type, "readPolicy": members, "writePolicy": members,
        });
        let made = match self.0.procedure("simplespace.createSpace", &input).await? {
            Err(refusal) if refusal.error == "SpaceAlreadyExists" => return Ok(None),
            answer => answer?,
        };
        let uri = made["uri"].as_str().ok_or_else(|| bad_answer("Your PDS gave the new space no URI."))?;
        Ok(Some(uri.to_owned()))
    }

    /// The URIs of the user's own conversations.
    pub(super) async fn list_spaces(&self) -> Result<Vec<String>> {
        let query = [("type", SPACE_TYPE), ("spaceType", SPACE_TYPE), ("did", self.0.did.as_str())];
        let spaces = self.list("space.listSpaces", &query, "spaces", "100").await?;
        let is_ours = |uri: &&str| {
            [self.0.did.as_str(), SPACE_TYPE].iter().all(|wanted| uri.split('/').any(|segment| segment == *wanted))
        };
        Ok(spaces.iter().filter_map(|space| space["uri"].as_str()).filter(is_ours).map(str::to_owned).collect())
    }

    /// Each record's key and value.
    pub(super) async fn list_records(&self, space: &str, collection: &str) -> Result<Vec<(String, Value)>> {
        let query = [("space", space), ("repo", self.0.did.as_str()), ("collection", collection)];
        let mut found = Vec::new();
        for mut record in self.list("space.listRecords", &query, "records", "1000").await? {
            let rkey = key_of(&record).unwrap_or_default().to_owned();
            // Some builds list keys alone.
            let value = match record.get_mut("value").map(Value::take) {
                None => self.get_record(space, collection, &rkey).await?,
                value => value,
            };
            if let Some(value) = value {
                found.push((rkey, value));
            }
        }
        Ok(found)
    }

    async fn list(&self, name: &str, query: &[(&str, &str)], field: &str, mut limit: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        let mut cursors: HashSet<String> = HashSet::new();
        let mut cursor: Option<String> = None;
        let mut bytes = 0;
        while cursors.len() < MAX_PAGES && bytes < MAX_LISTED_BYTES {
            let mut query = [query, &[("limit", limit)]].concat();
            if let Some(cursor) = cursor.as_deref() {
                query.push(("cursor", cursor));
            }
            let mut page: Value = match self.0.query::<serde_json::Map<_, _>>(name, &query).await {
                Err(error) if error.code() == Some(TOO_LONG) && limit != SMALL_PAGE => {
                    limit = SMALL_PAGE;
                    continue;
                }
                answer => answer??.into(),
            };
            bytes += page.to_string().len();
            let Value::Array(items) = page[field].take() else {
                return Err(bad_answer("Your PDS's listing is malformed."));
            };
            if items.is_empty() {
                return Ok(all);
            }
            all.extend(items);
            let Some(next) = page["cursor"].as_str() else { return Ok(all) };
            let is_new = cursors.insert(next.to_owned());
            if !is_new {
                return Ok(all);
            }
            cursor = Some(next.to_owned());
        }
        Err(bad_answer(format!(
            "Your PDS's listing is over the limit of {MAX_PAGES} pages or {MAX_LISTED_BYTES} bytes."
        )))
    }

    pub(super) async fn get_record(&self, space: &str, collection: &str, rkey: &str) -> Result<Option<Value>> {
        let query = [("space", space), ("repo", self.0.did.as_str()), ("collection", collection), ("rkey", rkey)];
        match self.0.query::<Value>("space.getRecord", &query).await? {
            Err(refusal) if refusal.is_absence() => Ok(None),
            found => Ok(found?.get_mut("value").map(Value::take)),
        }
    }

    /// Writes or replaces a record. The PDS has no lexicon to validate it with.
    pub(super) async fn put_record(&self, space: &str, collection: &str, rkey: &str, record: &Value) -> Answer<Value> {
        let input = json!({
            "space": space,
            "repo": self.0.did,
            "collection": collection,
            "rkey": rkey,
            "record": record,
            "validate": false,
        });
        self.0.procedure("space.putRecord", &input).await
    }

    /// With its records and blobs.
    pub(super) async fn delete_space(&self, space: &str) -> Answer<Value> {
        self.0.procedure("simplespace.deleteSpace", &json!({"space": space})).await
    }

    /// The `$type` of the policy by which the space is read.
    pub(super) async fn read_policy(&self, space: &str) -> Result<String> {
        let about: Value = self.0.query("simplespace.getSpace", &[("space", space)]).await??;
        Ok(about.get("readPolicy").unwrap_or(&about["policy"])["$type"].as_str().unwrap_or_default().to_owned())
    }

    pub(super) async fn set_read_policy(&self, space: &str, policy: &str) -> Result<()> {
        let policy = json!({"$type": policy});
        let input = json!({"space": space, "policy": policy, "readPolicy": policy});
        Ok(self.0.procedure("simplespace.updateSpace", &input).await?.map(drop)?)
    }

    /// Those that may read.
    pub(super) async fn list_members(&self, space: &str) -> Result<Vec<Did>> {
        let members = self.list("simplespace.listMembers", &[("space", space)], "members", "100").await?;
        let readers = members.iter().filter(|member| member["read"] != false);
        Ok(readers.filter_map(|member| member["did"].as_str()?.parse().ok()).collect())
    }

    /// The build of September 2026 has `putMember`, and that of August `addMember`.
    pub(super) async fn add_member(&self, space: &str, did: &Did) -> Result<()> {
        let input = json!({"space": space, "did": did, "read": true, "write": false});
        let answer = match self.0.procedure("simplespace.putMember", &input).await? {
            Err(refusal) if refusal.status != 429 => self.0.procedure("simplespace.addMember", &input).await?,
            answer => answer,
        };
        Ok(answer.map(drop)?)
    }

    pub(super) async fn remove_member(&self, space: &str, did: &Did) -> Result<()> {
        Ok(self.0.procedure("simplespace.removeMember", &json!({"space": space, "did": did})).await?.map(drop)?)
    }

    /// The PDS deletes a blob with the last record that refers to it.
    pub(super) async fn delete_record(&self, space: &str, collection: &str, rkey: &str) -> Result<()> {
        let input = json!({"space": space, "repo": self.0.did, "collection": collection, "rkey": rkey});
        Ok(self.0.procedure("space.deleteRecord", &input).await?.map(drop)?)
    }

    pub(super) async fn get_blob(&self, space: &str, cid: &Cid) -> Answer<Response> {
        let query = [("space", space), ("repo", self.0.did.as_str()), ("cid", &cid.to_string())];
        self.0.call(Method::GET, "space.getBlob", &query, |request| request).await
    }
}
