//! Lays variables over the file. `ATTACHD_STORAGE_QUOTA_BYTES` sets `storage.quota_bytes`.

use serde_json::Value;

use super::Config;

pub(super) fn merge(yaml: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Config, String> {
    let mut tree = parse(yaml)?;
    let defaults = serde_json::to_value(Config::default()).map_err(|error| error.to_string())?;
    overlay(&mut tree, &defaults, &[], variable)?;
    serde_path_to_error::deserialize(tree).map_err(|error| format!("{}: {}", error.path(), error.inner()))
}

fn parse(yaml: &str) -> Result<Value, String> {
    // `ocr: off` is a word, not false. A snippet of the file could show a password.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options::<Option<Value>>(yaml, options)
        .map(Option::unwrap_or_default)
        .map_err(|error| error.to_string())
}

/// Walks the keys that the defaults have, since a variable's name does not show where its words divide.
fn overlay(
    tree: &mut Value,
    defaults: &Value,
    path: &[&str],
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<(), String> {
    let Some(keys) = defaults.as_object() else {
        let names = ["_", "__"].map(|joint| format!("ATTACHD_{}", path.join(joint).to_uppercase()));
        if let Some((name, text)) =
            names.iter().find_map(|name| Some((name, variable(name).filter(|text| !text.is_empty())?)))
        {
            *tree = match defaults {
                Value::String(_) => text.into(),
                Value::Null => text.parse::<u64>().map_or_else(|_| text.into(), Value::from),
                _ => parse(&text).map_err(|error| format!("{name}: {error}"))?,
            };
        }
        return Ok(());
    };
    if tree.is_null() {
        *tree = Value::Object(Default::default());
    }
    let Some(section) = tree.as_object_mut() else { return Ok(()) };
    for (key, default) in keys {
        let value = section.entry(key).or_insert(Value::Null);
        overlay(value, default, &[path, &[key]].concat(), variable)?;
        // A key with nothing after it, such as a list that is commented out, keeps its default.
        if value.is_null() {
            section.remove(key);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_override_the_file() {
        let variable = |name: &str| match name {
            "ATTACHD_STORAGE_QUOTA_BYTES" => Some("7".to_owned()),
            "ATTACHD_INGEST__OCR_LANGUAGES" => Some("[deu, fra]".to_owned()),
            _ => None,
        };
        let config = merge("models:\ningest: {ocr: off}\nstorage: {quota_bytes: 1}", &variable).unwrap();
        assert_eq!(config.storage.quota_bytes, Some(crate::config::Quota::Bytes(7)));
        assert_eq!(config.ingest.ocr, attachd_worker::Switch::Off);
        assert_eq!(config.ingest.ocr_languages, ["deu", "fra"]);
        assert!(merge("# nothing\n", &|_| None).is_ok());
    }

    #[test]
    fn a_wrong_key_or_type_is_named() {
        for (yaml, key) in [
            ("storage: {quota: 1}", "storage.quota"),
            ("models: [{id: a, provider: openai, vision: maybe}]", "models[0].vision"),
            ("ingest: 3", "ingest"),
        ] {
            let error = merge(yaml, &|_| None).unwrap_err();
            assert!(error.starts_with(key), "{error}");
        }
    }
}
