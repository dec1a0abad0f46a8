//! A parser that hangs, dies or balloons costs one 422.

use crate::harness::{fixtures::*, *};

/// A server whose Markdown ingester is this shell script.
async fn server_with(script: &str, ingest: Value) -> Server {
    let program = json!({"types": ["text/markdown"], "priority": 1, "command": ["sh", "-c", script]});
    Server::with(json!({"ingest": merged(json!({"programs": [program]}), ingest)})).await
}

#[tokio::test]
async fn parser_that_hangs_or_dies_costs_one_422() {
    for (script, cause) in
        [("sleep 100", "limit of 2 seconds"), ("kill -9 $PPID", "crashed"), ("exit 3", "exit status: 3")]
    {
        let server = server_with(script, json!({"timeout_seconds": 2, "workers": 1})).await;
        server.me().upload("a.md", "", "bad").await.refused(422, cause);
        server.me().attach("a.pdf", pdf(&["fine"])).await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn parser_that_balloons_costs_one_422() {
    let server = server_with("yes", json!({"memory_mb": 100})).await;
    server.me().upload("a.md", "", "bad").await.refused(422, "memory");
    server.me().attach("a.pdf", pdf(&["fine"])).await;
}

#[tokio::test]
async fn overload_is_503_with_retry_after() {
    let server = server_with("touch notes/started; sleep 10", json!({"workers": 1, "queue": 0})).await;
    let me = server.me();
    tokio::spawn(me.request("POST", "/api/attachments").header("x-filename", "a.md").body("slow").send());
    eventually("the worker is busy", async || server.dir.path().join("notes/started").exists()).await;
    let answer = me.upload("b.txt", "", "quick").await;
    answer.refused(503, "busy");
    assert_eq!(answer.header("retry-after"), "5");
}

#[tokio::test]
async fn file_is_read_once_though_clients_hang_up_or_come_together() {
    let server = server_with("echo run >> notes/runs; while [ ! -e go ]; do sleep 0.1; done; cat", json!({})).await;
    let (me, runs) = (server.me(), server.dir.path().join("notes/runs"));
    let dropped = tokio::spawn(me.request("POST", "/api/attachments").header("x-filename", "a.md").body("same").send());
    eventually("the first run", async || runs.exists()).await;
    dropped.abort();
    let go = async {
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        std::fs::write(server.dir.path().join("go"), "").unwrap();
    };
    tokio::join!(me.attach("a.md", "same"), me.attach("b.md", "same"), go);
    me.attach("c.md", "same").await;
    assert_eq!(std::fs::read_to_string(&runs).unwrap(), "run\n");
    server.user("other").await.attach("a.md", "same").await;
    assert_eq!(std::fs::read_to_string(&runs).unwrap(), "run\nrun\n", "nothing is shared between owners");
}
