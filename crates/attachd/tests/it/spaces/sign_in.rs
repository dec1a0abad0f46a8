use super::*;

#[track_caller]
fn assert_error_page(page: &Answer, status: u16, words: &str) {
    assert_eq!((page.status, page.header("content-type")), (status, "text/html; charset=utf-8"), "{words}");
    assert_has(page.text(), words);
}

#[tokio::test]
async fn the_granted_scope_decides_where_a_users_files_are() {
    let (pds, server) = start(json!({})).await;
    let me = async |handle| pds.sign_in(&server, handle).await.get("/api/me").await.json(200);
    assert_eq!(
        me(" @Alice.test").await,
        json!({"did": "did:plc:alice", "name": "alice.test", "displayName": "alice.test", "storage": "pds"})
    );
    pds.world().lacks_spaces = true;
    assert_eq!(
        me("did:plc:bob").await,
        json!({"did": "did:plc:bob", "name": "did:plc:bob", "displayName": "did:plc:bob", "storage": "local"})
    );
    let without_grant = pds.try_sign_in(&server, "alice.test", str::to_owned).await;
    assert_error_page(&without_grant, 403, "did not grant access to them");
    pds.world().lacks_spaces = false;
    assert_eq!(me("did:plc:bob").await["storage"], "local");
    assert_eq!(Client::new(&server.url, "").get("/api/session").await.json(200)["atproto"], true);
}

#[tokio::test]
async fn a_failed_sign_in_is_a_page_that_says_why() {
    let (pds, server) = start(json!({"allow": ["did:plc:alice", "bob.test", "*.example.com"]})).await;
    for (handle, from, to, status, words) in [
        ("alice.test", "code=", "code=x", 502, "invalid_grant"),
        ("alice.test", "state=", "state=x", 400, "another browser"),
        ("alice.test", "iss=http", "iss=https", 400, "another browser"),
        ("alice.test", "code=", "error=access_denied&code=", 403, "not granted"),
        ("fake-alice.test", "", "", 400, "does not claim"),
        ("nobody.example.com", "", "", 400, "No account has the handle"),
        ("<b>x</b>", "", "", 400, "Give a handle"),
        ("carol.test", "", "", 403, "not among"),
    ] {
        let page = pds.try_sign_in(&server, handle, |url| url.replacen(from, to, 1)).await;
        assert_error_page(&page, status, words);
    }
    pds.sign_in(&server, "did:plc:bob").await;
}

#[tokio::test]
async fn a_did_cannot_lead_the_server_to_its_own_machine() {
    let (pds, server) = start(json!({"allow_loopback": false})).await;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    for host in ["http://127.0.0.1", "https://127.0.0.1", "https://localhost", "https://[::ffff:127.0.0.1]"] {
        pds.world().endpoint = Some(format!("{host}:{port}"));
        assert_error_page(&pds.try_sign_in(&server, "alice.test", str::to_owned).await, 403, "must be a public host");
    }
    let page = pds.try_sign_in(&server, &format!("did:web:localhost%3A{port}"), str::to_owned).await;
    assert_error_page(&page, 403, "must be a public host");
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_session_is_sealed_outlives_a_restart_and_is_refreshed_once() {
    let (pds, mut server) = start(json!({})).await;
    let token = pds.sign_in(&server, "alice.test").await.token;
    server.restart();
    let alice = Client::new(&server.url, &token);
    for round in 1..=2 {
        pds.world().access_tokens.clear();
        futures::future::join_all((0..8).map(|number| alice.attach("a.png", fixtures::png(1 + number, 1)))).await;
        assert_eq!(pds.world().refreshes, round);
    }
    assert!(!server.has_written("-secret-"));
    pds.world().revoke();
    alice.get("/api/conversations").await.refused(401, "Sign in again");
}

#[tokio::test]
async fn client_metadata_is_served_for_the_public_url() {
    let pds = Pds::start().await;
    let server = Server::with(json!({"atproto": pds.settings(), "public_url": "https://chat.example.com"})).await;
    let metadata = server.me().get("/oauth-client-metadata.json").await.json(200);
    assert_eq!(metadata["client_id"], "https://chat.example.com/oauth-client-metadata.json");
    assert_eq!(metadata["redirect_uris"], json!(["https://chat.example.com/auth/atproto/callback"]));
    let page = Server::start().await.me().get("/auth/atproto/login?handle=a.test").await;
    assert_error_page(&page, 404, "atproto sign-in turned off");
}

#[tokio::test]
async fn a_spaces_users_token_is_not_sent_to_an_upstream_synapse() {
    let ((pds, mut server), upstream) = (start(json!({})).await, Server::start().await);
    let did = pds.sign_in(&server, "alice.test").await.get("/api/me").await.json(200)["did"].take();
    let token = server.run(&["user", "token", str_of(&did)]).await;
    std::fs::write(
        server.dir.path().join("config.yaml"),
        json!({"synapse": {"upstream": upstream.url, "allow": ["*"]}}).to_string(),
    )
    .unwrap();
    server.restart();
    Client::new(&server.url, token.trim()).get("/repo/v1/userProfile").await.refused(401, "atproto turned off");
}

#[tokio::test]
async fn a_list_ends_the_sessions_of_those_who_are_not_on_it() {
    let (pds, mut server) = start(json!({})).await;
    let tokens = [pds.sign_in(&server, "alice.test").await.token, pds.sign_in(&server, "bob.test").await.token];
    server.env.push(("ATTACHD_ATPROTO_ALLOW", "[alice.test]".to_owned()));
    server.restart();
    Client::new(&server.url, &tokens[0]).get("/api/me").await.json(200);
    Client::new(&server.url, &tokens[1]).get("/api/me").await.refused(401, "no longer among those");
    server.me().get("/api/me").await.json(200);
}
