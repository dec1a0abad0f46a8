//! The stand-in's authorization server. The real PDS's suite checks the proofs' signatures.

use axum::response::Redirect;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;

const NONCE: &str = "a-nonce";

pub(super) fn digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(attachd_core::Cid::of(text.as_bytes()).sha256())
}

impl World {
    pub(super) fn authorize(&self, query: &Fields) -> Response {
        let asked = &self.pushed[query["request_uri"].parse::<usize>().unwrap()];
        let back = [("code", &query["request_uri"]), ("state", &asked["state"]), ("iss", &self.url)];
        Redirect::to(url::Url::parse_with_params(&asked["redirect_uri"], back).unwrap().as_str()).into_response()
    }

    /// Everything that takes a DPoP proof.
    pub(super) fn proven(&mut self, path: &str, query: &Fields, headers: &HeaderMap, body: Bytes) -> Response {
        let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let Some(claims) = header("dpop").split('.').nth(1) else {
            return refuse(401, "AuthMissing", "Authentication Required");
        };
        let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(claims).unwrap()).unwrap();
        assert_eq!(claims["htu"], format!("{}{path}", self.url));
        let key = header("dpop").split('.').next().unwrap();
        if let Some(answer) = self.answer_viewer(path, query, header("authorization"), (key, &claims), &body) {
            return answer;
        }
        if claims["nonce"] != format!("{NONCE}-{}", self.refreshes) {
            return ([("dpop-nonce", format!("{NONCE}-{}", self.refreshes))], refuse(401, "use_dpop_nonce", ""))
                .into_response();
        }
        let form: Fields = url::form_urlencoded::parse(&body[..body.len().min(4096)]).into_owned().collect();
        let token = header("authorization").trim_start_matches("DPoP ");
        match (path, self.access_tokens.get(token).cloned()) {
            ("/oauth/par", _) => {
                assert!(form["scope"].starts_with("atproto blob:*/* space:"));
                assert!(form["client_id"].starts_with("http://localhost?redirect_uri=http%3A%2F%2F127.0.0.1"));
                self.pushed.push(form);
                ok(json!({"request_uri": (self.pushed.len() - 1).to_string()}))
            }
            ("/oauth/token", _) => self.grant(&form).unwrap_or_else(|| refuse(400, "invalid_grant", "")),
            ("/oauth/revoke", _) => {
                let did = self.refresh_tokens.remove(&form["token"]).unwrap().0;
                self.access_tokens.retain(|_, owner| *owner != did);
                ok(json!({}))
            }
            (_, Some(_)) if self.is_deactivated => refuse(401, "AccountDeactivated", "Account is deactivated"),
            (_, Some(did)) if claims["ath"] == digest(token) => {
                self.xrpc(&did, &path["/xrpc/com.atproto.".len()..], query, header("content-type"), body)
            }
            _ => refuse(401, "invalid_token", ""),
        }
    }

    fn grant(&mut self, form: &Fields) -> Option<Response> {
        let did = match form.get("refresh_token") {
            Some(token) => {
                let (did, is_spent) = self.refresh_tokens.get_mut(token)?;
                let (did, is_reused) = (did.clone(), std::mem::replace(is_spent, true));
                self.access_tokens.retain(|_, owner| *owner != did);
                if is_reused {
                    self.refresh_tokens.retain(|_, (owner, _)| *owner != did);
                    return None;
                }
                self.refreshes += 1;
                did
            }
            None => {
                let asked = self.pushed.get(form["code"].parse::<usize>().ok()?)?;
                assert_eq!(asked["code_challenge"], digest(&form["code_verifier"]));
                format!("did:plc:{}", asked["login_hint"].trim_start_matches("did:plc:").trim_end_matches(".test"))
            }
        };
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-secret-{}", rand::random::<u64>()));
        self.access_tokens.insert(access.clone(), did.clone());
        self.refresh_tokens.insert(refresh.clone(), (did.clone(), false));
        let spaces = match self.pushed.last()?["scope"].strip_prefix("atproto blob:*/*")? {
            _ if self.grants_old_scope => format!(" space:{NS}.conversation?authority={did}&manage=create"),
            asked => asked.replace("?manage", &format!("?authority={did}&manage")),
        };
        let scope = format!("atproto blob:*/*{}", if self.lacks_spaces { "" } else { &spaces });
        Some(ok(json!({
            "sub": did, "scope": scope, "access_token": access, "refresh_token": refresh, "expires_in": 3600,
            "token_type": "DPoP",
        })))
    }

    /// As when the user takes the app's access away.
    pub(crate) fn revoke(&mut self) {
        self.access_tokens.clear();
        self.refresh_tokens.clear();
    }
}
