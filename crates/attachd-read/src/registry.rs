//! The ingesters, in the order in which they are tried.

use std::{cmp::Reverse, collections::BTreeSet, fmt, sync::Arc};

use attachd_core::{Ingester, MediaType, Method};
use serde::{Deserialize, Serialize};

use crate::{Options, formats, ocr::Ocr, picture::CONVERTED};

/// One ingester's turn at a file. It names that ingester to another process, and its text in a cache.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    id: String,
    version: String,
    /// How the ingester gets its text.
    pub method: Method,
}

impl Attempt {
    pub(crate) fn of(ingester: &dyn Ingester) -> Self {
        Self { id: ingester.id().to_owned(), version: ingester.version(), method: ingester.method() }
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.id, self.version)
    }
}

pub(crate) struct Registry {
    ordered: Vec<Arc<dyn Ingester>>,
    outside: Vec<Arc<dyn Ingester>>,
}

impl Registry {
    pub(crate) fn new(options: &Options, ocr: Option<&Ocr>, mut outside: Vec<Arc<dyn Ingester>>) -> Self {
        outside.extend(options.programs.iter().map(|program| Arc::new(program.clone()) as Arc<dyn Ingester>));
        let mut ordered = [outside.clone(), formats::built_in(options, ocr)].concat();
        ordered.sort_by_key(|ingester| Reverse(ingester.priority()));
        Self { ordered, outside }
    }

    pub(crate) fn find(&self, name: &Attempt, mime_type: &MediaType) -> Option<&dyn Ingester> {
        self.matching(mime_type).find(|ingester| Attempt::of(*ingester) == *name)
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

    /// The first of the operator's ingesters that accepts this type.
    pub(crate) fn outside_for(&self, mime_type: &MediaType) -> Option<&dyn Ingester> {
        self.matching(mime_type).find(|ingester| self.outside.iter().any(|own| std::ptr::addr_eq(&**own, *ingester)))
    }

    /// Whether a file of this type is a picture that no model takes, and that no operator's ingester is for.
    pub(crate) fn converts(&self, mime_type: &MediaType) -> bool {
        CONVERTED.contains(&mime_type.as_str()) && self.outside_for(mime_type).is_none()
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
