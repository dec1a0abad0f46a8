//! What attachd asks a PDS for, and what a granted scope allows.

use attachd_core::Did;
use attachd_store::SPACE_TYPE;
use url::form_urlencoded;

/// The space whose key is `self`, with the index of a user's conversations.
pub(super) const SETTINGS_TYPE: &str = "network.sharedcomputer.chat.settings";

pub(super) fn asked() -> String {
    format!(
        "atproto blob:*/* space:{SPACE_TYPE}?manage=create&manage=update&manage=delete \
         space:{SPACE_TYPE}?authority=*&action=read space:{SETTINGS_TYPE}?manage=create"
    )
}

/// Whether `did` may make spaces of their own of this type. A PDS without spaces leaves that out.
pub(super) fn grants(granted: &str, did: &Did, space_type: &str) -> bool {
    granted.split(' ').filter_map(|scope| scope.strip_prefix("space:")?.split_once('?')).any(|(kind, query)| {
        let mut pairs = form_urlencoded::parse(query.as_bytes());
        let mut authorities = pairs.filter(|(name, _)| name == "authority");
        [space_type, "*"].contains(&kind)
            && authorities.all(|(_, whose)| [did.as_str(), "self", "*"].contains(&&*whose))
            && pairs.any(|(name, action)| name == "manage" && action == "create")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_to_create_ones_own_conversations_counts() {
        for (granted, expected) in [
            ("space:NS?authority=did:plc:a&collection=x&manage=create", true),
            ("space:*?manage=update&manage=create", true),
            ("space:NS?authority=did:plc:b&manage=create", false),
            ("space:NS?action=read_self", false),
            ("space:com.example.other?manage=create", false),
            ("transition:generic", false),
        ] {
            let granted = format!("atproto {}", granted.replace("NS", SPACE_TYPE));
            assert_eq!(grants(&granted, &"did:plc:a".parse().unwrap(), SPACE_TYPE), expected, "{granted}");
        }
    }
}
