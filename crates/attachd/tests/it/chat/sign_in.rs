use crate::harness::*;

#[tokio::test]
async fn link_sets_a_cookie_that_other_origins_cannot_use_and_sign_out_ends() {
    let server = Server::start().await;
    let http = server.me().http;
    let link = Answer::of(http.get(format!("{}/?token={}", server.url, server.token))).await;
    assert_eq!((link.status, link.header("location")), (303, "/"));
    assert_has(link.header("set-cookie"), "HttpOnly; SameSite=Lax");
    let cookie = link.header("set-cookie").split(';').next().unwrap();
    let from = |origin: &str, method: &str, path: &str| {
        Answer::of(
            http.request(method.parse().unwrap(), format!("{}{path}", server.url))
                .header("cookie", cookie)
                .header("origin", origin),
        )
    };
    from(&server.url, "POST", "/api/conversations").await.json(201);
    from("http://127.0.0.1:1", "POST", "/api/conversations").await.refused(403, "another origin");
    assert_eq!(from(&server.url, "DELETE", "/api/session").await.status, 204);
    let ended = from(&server.url, "GET", "/api/me").await.json(401);
    assert_eq!(ended, json!({"error": "Unauthorized", "message": "The token is not valid."}));
    server.me().get("/api/me").await.json(200);
}

#[tokio::test]
async fn another_users_link_does_not_replace_a_session() {
    let server = Server::start().await;
    let link = |token: &str| server.me().http.get(format!("{}/?token={token}", server.url));
    let first = Answer::of(link(&server.token)).await;
    let cookie = first.header("set-cookie").split(';').next().unwrap();
    let second = Answer::of(link(&server.user("other").await.token).header("cookie", cookie)).await;
    assert_eq!((second.header("location"), second.header("set-cookie")), ("/#other-user", ""));
}

#[tokio::test]
async fn tokens_are_neither_stored_nor_logged() {
    let server = Server::start().await;
    server.me().get(&format!("/?token={}", server.token)).await;
    assert_lacks(server.log(), &server.token);
    for file in server.files("") {
        assert_lacks(String::from_utf8_lossy(&std::fs::read(file).unwrap()), &server.token);
    }
}

#[tokio::test]
async fn revoked_tokens_and_removed_users_stop_working_at_once() {
    let server = Server::start().await;
    let old = server.user("second").await;
    old.get("/api/me").await.json(200);
    let new = Client::new(&server.url, server.run(&["user", "token", "second", "--revoke-others"]).await.trim());
    old.get("/api/me").await.refused(401, "The token is not valid.");
    assert_eq!(new.get("/api/me").await.json(200)["name"], "second");
    server.run(&["user", "remove", "second"]).await;
    new.get("/api/me").await.refused(401, "The token is not valid.");
    assert_eq!(server.run(&["user", "list"]).await.lines().count(), 1);
}

#[tokio::test]
async fn the_first_link_signs_in_once_and_is_no_token() {
    let server = Server::start().await;
    Client::new(&server.url, &server.link).get("/api/me").await.json(401);
    let follow = async || Answer::of(server.me().http.get(format!("{}/?token={}", server.url, server.link))).await;
    assert_has(follow().await.header("set-cookie"), "attachd_session=atd_");
    assert_eq!(follow().await.header("location"), "/#bad-link");
}

#[tokio::test]
async fn the_first_link_expires() {
    let server = Server::with(on_disk()).await;
    server.sql("UPDATE tokens SET expires_at = expires_at - 3601000000");
    assert_eq!(server.me().get(&format!("/?token={}", server.link)).await.header("location"), "/#bad-link");
}

#[tokio::test]
async fn a_way_in_for_strangers_needs_a_list_and_brings_a_quota() {
    let open = json!({"enabled": true, "plc_url": "http://127.0.0.1:9", "handle_resolver_url": "http://127.0.0.1:9"});
    for (config, key) in [
        (json!({"atproto": open}), "atproto.allow"),
        (json!({"synapse": {"upstream": "http://127.0.0.1:9"}}), "synapse.allow"),
    ] {
        let server = Server::prepare(config).await;
        assert_has(server.fail(&["serve"]).await, key);
        assert_has(server.fail(&["doctor"]).await, key);
    }
    for (allow, set, quota) in [
        ("*", Value::Null, json!(2_000_000_000)),
        ("*", json!("unlimited"), Value::Null),
        ("a.example.com", Value::Null, Value::Null),
    ] {
        let atproto = merged(open.clone(), json!({"allow": [allow]}));
        let server = Server::with(json!({"atproto": atproto, "storage": {"quota_bytes": set}})).await;
        assert_eq!(server.me().get("/api/files").await.json(200)["quotaBytes"], quota);
    }
}
