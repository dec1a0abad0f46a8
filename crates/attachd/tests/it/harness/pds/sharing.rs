//! The stand-in's policies, members and viewers' credentials.

use super::{oauth::digest, *};

#[derive(Default)]
pub(crate) struct Space {
    is_public: bool,
    members: Vec<Value>,
}

impl World {
    pub(super) fn manage(&mut self, method: &str, input: &Value, query: &Fields) -> Response {
        let uri = str_of(&input["space"]);
        if method == "simplespace.deleteSpace" {
            self.spaces.remove(uri);
            let keys: Vec<_> = self.records.keys().filter(|key| key[0] == uri).cloned().collect();
            keys.iter().for_each(|key| self.delete_record(key));
            return StatusCode::OK.into_response();
        }
        let Some(space) = self.spaces.get_mut(uri) else { return refuse(400, "SpaceNotFound", "") };
        match method {
            "simplespace.getSpace" => {
                let policy = if space.is_public { "publicPolicy" } else { "memberListPolicy" };
                return ok(json!({"uri": uri, "policy": {"$type": format!("com.atproto.simplespace.defs#{policy}")}}));
            }
            "simplespace.listMembers" => {
                let members = space.members.iter().map(|did| json!({"did": did})).collect();
                return self.page("members", members, query);
            }
            "simplespace.updateSpace" => space.is_public = str_of(&input["policy"]["$type"]).ends_with("#publicPolicy"),
            "simplespace.addMember" => space.members.push(input["did"].clone()),
            "simplespace.removeMember" => space.members.retain(|did| *did != input["did"]),
            _ => return refuse(501, "MethodNotImplemented", ""),
        }
        StatusCode::OK.into_response()
    }

    /// What takes a delegation token or a credential, and no nonce. A credential outlasts its holder's membership.
    pub(super) fn answer_viewer(
        &mut self,
        path: &str,
        query: &Fields,
        authorization: &str,
        (key, claims): (&str, &Value),
        body: &[u8],
    ) -> Option<Response> {
        let method = path.strip_prefix("/xrpc/com.atproto.")?;
        if method == "space.getSpaceCredential" {
            let token = authorization.strip_prefix("Bearer ").unwrap();
            let [viewer, uri, _] = token.split('|').collect::<Vec<_>>()[..] else { panic!("no delegation token") };
            assert_eq!(serde_json::from_slice::<Value>(body).unwrap()["space"], uri);
            assert!(claims["ath"].is_null() && !self.delegated.iter().any(|used| used == token));
            self.delegated.push(token.to_owned());
            let Some(space) = self.spaces.get(uri) else { return Some(refuse(400, "SpaceDeleted", "")) };
            if !space.is_public && !space.members.contains(&viewer.into()) && !uri.contains(viewer) {
                return Some(refuse(400, "UserNotAuthorized", ""));
            }
            let credential = format!("credential-secret-{}", rand::random::<u64>());
            self.credentials.insert(credential.clone(), (uri.to_owned(), key.to_owned()));
            return Some(ok(json!({"credential": credential})));
        }
        let credential = authorization.strip_prefix("DPoP ")?;
        let (uri, bound) = self.credentials.get(credential)?;
        assert_eq!((bound.as_str(), uri, &claims["ath"]), (key, &query["space"], &digest(credential).into()));
        assert!(["space.listRecords", "space.getRecord", "space.getBlob"].contains(&method));
        Some(self.xrpc(&query["repo"], method, query, "", Bytes::new()))
    }
}
