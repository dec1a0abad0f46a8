//! The ingesters, in the order in which they are tried. Server and workers each build the list.

use std::{cmp::Reverse, collections::BTreeSet, fmt, sync::Arc};

use attachd_core::{Ingester, MediaType, Method};
use serde::{Deserialize, Serialize};

use crate::{Settings, formats, picture::CONVERTED};

/// How a job names an ingester. Text is cached under this, so no other may do the job.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IngesterName {
    id: String,
    version: String,
}

impl IngesterName {
    pub(crate) fn of(ingester: &dyn Ingester) -> Self {
        Self { id: ingester.id().to_owned(), version: ingester.version() }
    }
}

impl fmt::Display for IngesterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.id, self.version)
    }
}

pub(crate) struct Registry {
    ordered: Vec<Arc<dyn Ingester>>,
    outside: Vec<Arc<dyn Ingester>>,
}

impl Registry {
    pub(crate) fn new(settings: &Settings, mut outside: Vec<Arc<dyn Ingester>>) -> Self {
        outside.extend(settings.programs.iter().map(|program| Arc::new(program.clone()) as Arc<dyn Ingester>));
        let mut ordered = [outside.clone(), formats::built_in(settings)].concat();
        ordered.sort_by_key(|ingester| Reverse(ingester.priority()));
        Self { ordered, outside }
    }

    pub(crate) fn find(&self, name: &IngesterName, mime_type: &MediaType) -> Option<&dyn Ingester> {
        self.matching(mime_type).find(|ingester| IngesterName::of(*ingester) == *name)
    }

    pub(crate) fn matching(&self, mime_type: &MediaType) -> impl Iterator<Item = &dyn Ingester> {
        let all = self.ordered.iter().map(Arc::as_ref);
        all.filter(|ingester| ingester.accepts().iter().any(|pattern| mime_type.matches(pattern)))
    }

    /// Whether an operator's ingester names this very type.
    pub(crate) fn claimed_from_outside(&self, mime_type: &MediaType) -> bool {
        self.outside
            .iter()
            .flat_map(|ingester| ingester.accepts())
            .any(|name| name.eq_ignore_ascii_case(mime_type.as_str()))
    }

    /// Whether a file of this type is a picture that no model takes, and that no operator's ingester is for.
    pub(crate) fn converts(&self, mime_type: &MediaType) -> bool {
        let mut claimed = self.outside.iter().flat_map(|ingester| ingester.accepts());
        CONVERTED.contains(&mime_type.as_str()) && !claimed.any(|pattern| mime_type.matches(&pattern))
    }

    pub(crate) fn has_ocr(&self) -> bool {
        self.matching(&MediaType::PDF).any(|ingester| ingester.method() == Method::Ocr)
    }

    /// Those that are read as text by default, which images are not.
    pub(crate) fn types(&self) -> Vec<String> {
        let all: BTreeSet<String> = self.ordered.iter().flat_map(|ingester| ingester.accepts()).collect();
        all.into_iter()
            .filter(|name| !MediaType::IMAGES.contains(&name.as_str()) && !CONVERTED.contains(&name.as_str()))
            .collect()
    }
}
