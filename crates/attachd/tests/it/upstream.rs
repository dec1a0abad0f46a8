//! The Synapse door in front of an existing deployment.

use std::time::Duration;

use crate::harness::*;

async fn start() -> (Upstream, Server, Client) {
    let upstream = Upstream::start().await;
    let server = Server::with(json!({"synapse": {"upstream": upstream.url, "allow": ["*"]}})).await;
    let user = Client::new(&server.url, "full");
    (upstream, server, user)
}

#[tokio::test]
async fn twenty_slow_files_all_arrive_and_each_is_one_download() {
    let (upstream, server, user) = start().await;
    upstream.state().download_time = Duration::from_millis(500);
    let files: Value =
        (0..20).map(|it| upstream.add(&format!("{it}.txt"), "text/plain", format!("No. {it}"))).collect();
    let session = user.session().await;
    assert_eq!(outcomes(&user.prompt(&session, files).await), ["STAGED"; 20]);
    user.prompt(&session, Value::Null).await;
    assert_has(server.model.prompt(), "No. 19");
    assert_eq!(upstream.state().urls.len(), 20);
    assert!(upstream.state().profiles.len() <= 2);
}

#[tokio::test]
async fn one_bad_attachment_costs_only_itself() {
    let (upstream, _server, user) = start().await;
    let good = upstream.add("notes.md", "text/plain", "# Notes");
    let [odd_type, odd_object, odd_id] =
        [json!({"associateObjectType": "Nope"}), json!({"associateObjectId": "x"}), json!({"fileHandleId": "file-1"})]
            .map(|change| merged(good.clone(), change));
    let disguised = upstream.add("a.txt", "text/plain", fixtures::zip(&[("a.txt", "x")]));
    let answer = user.prompt(&user.session().await, json!([odd_type, good, odd_object, odd_id, disguised])).await;
    assert_eq!(outcomes(&answer), ["UNAUTHORIZED", "STAGED", "UNAUTHORIZED", "UNAUTHORIZED", "UNSUPPORTED_TYPE"]);
}

#[tokio::test]
async fn throttling_is_waited_out_and_an_outage_is_no_loss_of_access() {
    let (upstream, server, user) = start().await;
    let (session, file) = (user.session().await, upstream.add("a.txt", "text/plain", "Tides"));
    upstream.state().refusals = vec![429, 503, 429];
    assert_eq!(outcomes(&user.prompt(&session, json!([file])).await), ["STAGED"]);
    upstream.state().refusals = vec![503; 6];
    let failed = user.poll_until(&user.start_job(&session, Value::Null).await, "FAILED").await;
    assert_has(str_of(&failed["errorMessage"]), "could not be checked. The upstream Synapse is busy");
    user.prompt(&session, Value::Null).await;
    assert_has(server.model.prompt(), "Tides");
}

#[tokio::test]
async fn each_refusal_of_a_token_has_its_own_words_and_ours_never_go_there() {
    let (upstream, server, _) = start().await;
    Client::new(&server.url, "unsigned").get("/repo/v1/userProfile").await.refused(403, "Terms of Service");
    let viewer = Client::new(&server.url, "view");
    let answer = viewer.prompt(&viewer.session().await, json!([upstream.add("a.txt", "text/plain", "x")])).await;
    assert_eq!(outcomes(&answer), ["UNAUTHORIZED"]);
    assert_has(answer.to_string(), "required by this service: download");

    server.run(&["user", "token", "me", "--revoke-others"]).await;
    server.me().get("/repo/v1/userProfile").await.refused(401, "not valid");
    assert!(!upstream.state().profiles.contains(&server.token));
}

#[tokio::test]
async fn only_listed_users_get_in_and_a_mistyped_token_of_ours_stays_here() {
    let upstream = Upstream::start().await;
    let server = Server::with(json!({"synapse": {"upstream": upstream.url, "allow": ["someone-else", 1]}})).await;
    let ours = &server.token;
    for token in
        [ours[..ours.len() - 1].to_owned(), format!("atd_!{}", &ours[5..]), format!("{}!", &ours[..ours.len() - 1])]
    {
        Client::new(&server.url, &token).get("/repo/v1/userProfile").await.json(401);
    }
    assert_eq!(upstream.state().profiles.len(), 0);
    Client::new(&server.url, "full").get("/repo/v1/userProfile").await.refused(403, "not among those");
}
