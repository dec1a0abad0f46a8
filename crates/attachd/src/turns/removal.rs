//! Deleting one message of a stored conversation.

use attachd_core::{Error, ErrorKind, Result, Role};
use attachd_store::Removal;

use crate::{
    account::Account,
    branches::{Tree, UNTITLED, title_from},
};

/// A question goes with its replies. What came after them then follows what came before.
pub(crate) async fn delete_message(account: &Account, skey: &str, rkey: &str) -> Result<()> {
    let turns = account.turns();
    let _place = account.app.node.senders.lock(&turns.conversation_key(skey)).await;
    let records = account.records();
    let conversation = records.conversation(skey).await?;
    let message = records.message(skey, rkey).await?;
    if !turns.under_way(skey).await?.is_empty() {
        return Err(Error::new(ErrorKind::Conflict, "A reply is being written. Stop it, or wait for its end."));
    }
    let tree = Tree::of(&*records, skey).await?;
    let mut deleted = vec![rkey.to_owned()];
    for child in tree.children(rkey).filter(|_| message.role == Role::User) {
        if records.message(skey, child).await?.role == Role::Assistant {
            deleted.push(child.to_owned());
        }
    }
    // The owner stays on their branch, though it may no longer be the newest.
    let mut kept = tree.branch(conversation.head.as_deref());
    kept.retain(|rkey| deleted.iter().all(|gone| gone != rkey));
    let title = match (conversation.title.is_some_and(|title| tree.gave(&title)), kept.last()) {
        (true, Some(first)) => Some(title_from(&records.message(skey, first).await?)),
        (true, None) => Some(UNTITLED.to_owned()),
        (false, _) => None,
    };
    let removal =
        Removal { head: kept.first().map(|&rkey| rkey.to_owned()), title, parent: message.parent, rkeys: deleted };
    account.deletion().messages(skey, removal).await
}
