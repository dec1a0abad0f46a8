//! The settings that a caller may send on as they are.

/// OpenAI's settings that only this API has.
pub(super) const OWN: &[&str] = &["logit_bias", "prediction", "store"];

/// Settings of compatible servers that only shape the reply. None chooses a model, lifts the output limit or
/// turns on a tool of the server's. `models[].extra_settings` adds to them.
pub(super) const COMPATIBLE: &[&str] = &[
    // Sampling, in vLLM, SGLang, llama.cpp, Ollama and their like.
    "bad_words",
    "dry_allowed_length",
    "dry_base",
    "dry_multiplier",
    "dry_penalty_last_n",
    "dry_sequence_breakers",
    "dynatemp_exponent",
    "dynatemp_range",
    "ignore_eos",
    "include_stop_str_in_output",
    "length_penalty",
    "min_p",
    "min_tokens",
    "mirostat",
    "mirostat_eta",
    "mirostat_tau",
    "random_seed",
    "repeat_last_n",
    "repeat_penalty",
    "repetition_penalty",
    "samplers",
    "skip_special_tokens",
    "stop_token_ids",
    "tfs_z",
    "top_a",
    "top_k",
    "top_n_sigma",
    "typical_p",
    "xtc_probability",
    "xtc_threshold",
    // The form of the reply.
    "grammar",
    "guided_choice",
    "guided_grammar",
    "guided_json",
    "guided_regex",
    "json_schema",
    "regex",
    "structured_outputs",
    // Thinking, and the template.
    "add_generation_prompt",
    "chat_template_kwargs",
    "continue_final_message",
    "enable_thinking",
    "include_reasoning",
    "reasoning",
    "reasoning_format",
    "think",
    "thinking",
    "thinking_budget",
    // Caching, and routing among the hosts of the one model.
    "cache_control",
    "cache_prompt",
    "cache_salt",
    "provider",
    "safe_prompt",
    "session_id",
    "transforms",
    "usage",
];
