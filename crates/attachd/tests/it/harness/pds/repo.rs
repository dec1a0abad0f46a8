//! The stand-in's blobs, spaces and records.

use super::*;

const BLOB_LIMIT: usize = 5_242_880;
/// Small, so that every listing takes several pages.
const PAGE: usize = 2;

fn sniff(bytes: &[u8]) -> Option<&'static str> {
    let known = [
        (&b"BM"[..], "image/bmp"),
        (b"GIF", "image/gif"),
        (b"MZ", "application/x-msdownload"),
        (b"<?xml", "application/xml"),
        (b"%PDF", "application/pdf"),
        (b"\x89PNG", "image/png"),
    ];
    known.into_iter().find(|(start, _)| bytes.starts_with(start)).map(|(_, kind)| kind)
}

fn references(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(_) if value["$type"] == "blob" => vec![value],
        Value::Object(fields) => fields.values().flat_map(references).collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

impl World {
    /// Every page that has an item has a cursor.
    pub(super) fn page(&self, field: &str, items: Vec<Value>, query: &Fields) -> Response {
        let from = query.get("cursor").map_or(0, |cursor| cursor.parse().unwrap());
        let asked: usize = query["limit"].parse().unwrap();
        assert!(asked <= 1000);
        let items: Vec<Value> =
            items.into_iter().skip(from).take(if self.has_full_pages { asked } else { PAGE }).collect();
        let cursor = (!items.is_empty()).then(|| (from + items.len()).to_string());
        ok(json!({field: items, "cursor": cursor}))
    }

    /// The newest message record.
    pub(crate) fn last_message(&mut self) -> &mut Value {
        self.records.iter_mut().rfind(|(key, _)| key[2].ends_with(".message")).unwrap().1
    }

    /// With the blobs that nothing else refers to.
    pub(super) fn delete_record(&mut self, key: &[String; 4]) {
        let gone = self.records.remove(key).unwrap_or_default();
        for cid in references(&gone).iter().map(|blob| str_of(&blob["ref"]["$link"])) {
            if !self.is_referenced(&key[1], cid, None) {
                self.blobs.remove(&(key[1].clone(), cid.to_owned()));
            }
        }
    }

    /// Whether a record of `did`'s, in `space` or else in any, refers to the blob.
    fn is_referenced(&self, did: &str, cid: &str, space: Option<&str>) -> bool {
        let mut theirs =
            self.records.iter().filter(|(key, _)| key[1] == did && space.is_none_or(|space| key[0] == space));
        theirs.any(|(_, record)| references(record).iter().any(|blob| blob["ref"]["$link"] == cid))
    }

    pub(super) fn xrpc(&mut self, did: &str, method: &str, query: &Fields, label: &str, body: Bytes) -> Response {
        if method == "repo.uploadBlob" {
            return self.upload(did, label, body);
        }
        if body.len() > 1_000_000 {
            return refuse(413, "PayloadTooLarge", "request entity too large");
        }
        let input: Value = serde_json::from_slice(&body).unwrap_or_else(|_| json!(query));
        let key =
            ["space", "repo", "collection", "rkey"].map(|name| input[name].as_str().unwrap_or_default().to_owned());
        let prefix = if self.new_uris { format!("at:space/{did}/") } else { format!("at://{did}/space/") };
        match method {
            "simplespace.createSpace" => {
                assert!(
                    ["policy", "readPolicy", "writePolicy", "appAccess"]
                        .iter()
                        .all(|field| input[field]["$type"].is_string())
                );
                assert_eq!(input["type"], input["spaceType"]);
                let uri = format!("{prefix}{}/{}", str_of(&input["type"]), str_of(&input["skey"]));
                if self.spaces.contains_key(&uri) {
                    return refuse(400, "SpaceAlreadyExists", "");
                }
                self.spaces.insert(uri.clone(), Default::default());
                ok(json!({"uri": uri}))
            }
            "space.listSpaces" => {
                let listed = self.spaces.keys().filter(|uri| uri.starts_with(&format!("{prefix}{}/", query["type"])));
                self.page("spaces", listed.map(|uri| json!({"uri": uri})).collect(), query)
            }
            _ if self.grants_old_scope && (method.starts_with("simplespace.") || key[0].contains(".settings/")) => {
                refuse(403, "ScopeMissingError", "Missing required scope")
            }
            "space.getDelegationToken" => ok(json!({"token": format!("{did}|{}|{}", key[0], rand::random::<u64>())})),
            _ if method.starts_with("simplespace.") && key[0].starts_with(&prefix) => {
                self.manage(method, &input, query)
            }
            _ if key[0].get(..4) != prefix.get(..4) => refuse(400, "InvalidRequest", "Invalid space"),
            _ if key[1] != did => refuse(400, "RepoNotFound", ""),
            "space.getBlob" if self.is_referenced(did, &query["cid"], Some(&key[0])) => {
                let (kind, bytes) = self.blobs[&(did.to_owned(), query["cid"].clone())].clone();
                let kind = if kind.starts_with("text/") { format!("{kind}; charset=utf-8") } else { kind };
                // With no Content-Length, as when the PDS compresses.
                ([("content-type", kind)], axum::body::Body::from_stream(attachd_limits::once(bytes))).into_response()
            }
            "space.getBlob" => refuse(400, "BlobNotFound", "Blob not found"),
            "space.getRecord" => self
                .records
                .get(&key)
                .map_or_else(|| refuse(400, "RecordNotFound", ""), |value| ok(json!({"value": value}))),
            "space.listRecords" => {
                let found = self.records.iter().rev().filter(|(other, _)| other[..3] == key[..3]);
                self.page("records", found.map(|(key, value)| json!({"rkey": key[3], "value": value})).collect(), query)
            }
            "space.createRecord" if self.records.contains_key(&key) => refuse(400, "RecordAlreadyExists", ""),
            "space.createRecord" | "space.putRecord" if input["validate"] == false => self.write(key, &input["record"]),
            "space.deleteRecord" => {
                self.delete_record(&key);
                ok(json!({}))
            }
            _ => refuse(400, "InvalidRequest", ""),
        }
    }

    fn upload(&mut self, did: &str, label: &str, body: Bytes) -> Response {
        if body.len() > BLOB_LIMIT {
            return refuse(413, "PayloadTooLarge", "request entity too large");
        }
        if self.fails_on_small_pdfs && body.starts_with(b"%PDF") && body.len() < 1350 {
            return refuse(500, "InternalServerError", "Internal Server Error");
        }
        let (cid, kind) = (attachd_core::Cid::of(&body).to_string(), sniff(&body).unwrap_or(label));
        let answer = json!({"blob": {"$type": "blob", "ref": {"$link": cid}, "mimeType": kind, "size": body.len()}});
        self.blobs.entry((did.to_owned(), cid)).or_insert((kind.to_owned(), body));
        ok(answer)
    }

    fn write(&mut self, key: [String; 4], record: &Value) -> Response {
        for blob in references(record) {
            let cid = str_of(&blob["ref"]["$link"]);
            match self.blobs.get(&(key[1].clone(), cid.to_owned())) {
                None => return refuse(400, "BlobNotFound", "Could not find blob"),
                Some(_) if self.is_referenced(&key[1], cid, None) => {}
                Some((kind, _)) if blob["mimeType"] != *kind => {
                    let message = format!(
                        "Referenced Mimetype does not match stored blob. Expected: {kind}, Got: {}",
                        str_of(&blob["mimeType"])
                    );
                    return refuse(400, "InvalidMimeType", &message);
                }
                Some((_, bytes)) if blob["size"] != bytes.len() => return refuse(400, "InvalidSize", ""),
                Some(_) => {}
            }
        }
        let answer = ok(json!({"uri": key.join("/")}));
        self.records.insert(key, record.clone());
        answer
    }
}
