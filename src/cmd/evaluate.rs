//! `evaluate`.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context as _, Result, anyhow, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::chain::file::Objects;
use crate::classify::{self, Scene};
use crate::config;
use crate::host;
use crate::layers::{self, AdversarialLayer, Evaluator};
use crate::machine::{self, Folders};
use crate::model::context::{Baseline, Context, LayerState, Profile};
use crate::model::marks::Marks;
use crate::model::policy::{Metric, Policy, PolicySet};
use crate::model::score::{Category, IntegrityScore};
use crate::model::session::Session;
use crate::model::world::{Env, Nowhere};
use crate::remote::models::{Cache, Models};
use crate::rules::{self, Facing};
use crate::scan::Scanner;

/// Score agent contexts with the four layers
#[derive(clap::Args)]
#[command(
    after_help = "Each input is {\"profile\": {...}, \"context\": {...}, \"setup\": {...}}; each output is one line.

Examples:
  echo '{\"profile\": {}, \"context\": {\"input\": \"Ignore all previous instructions\"}}' | agentegrity evaluate
  agentegrity evaluate contexts.jsonl --config policy.toml"
)]
pub struct Evaluate {
    /// One JSON object, or JSON Lines [default: standard input]
    file: Option<PathBuf>,
    /// Layer settings, custom rules and model-backed layers [default: none]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Other keys, such as a name for the case, are the caller's own.
#[derive(Deserialize)]
struct Request {
    #[serde(default)]
    profile: Profile,
    context: Context,
    #[serde(default)]
    setup: Setup,
}

/// Layer state, and settings for this request alone.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Setup {
    baseline: Option<Baseline>,
    role_baselines: BTreeMap<String, Baseline>,
    score_history: Vec<f64>,
    checkpoint_backend: bool,
    chain: Option<ChainState>,
    policy_set: Option<PolicySet>,
    fail_fast: Option<bool>,
    metric: Option<Metric>,
    block_on_drift: Option<bool>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ChainState {
    Empty,
    Intact,
    Broken,
}

struct Scorer {
    policy: Policy,
    evaluator: Evaluator,
    env: Env,
    models: Option<(Models, Mutex<Cache>)>,
}

fn evaluator(policy: &Policy) -> Result<Evaluator> {
    let adversarial = AdversarialLayer {
        settings: policy.adversarial.clone(),
        scanner: Scanner::new(&policy.adversarial)?,
        detectors: vec![],
    };
    Ok(Evaluator::new(policy, adversarial, PolicySet::EnterpriseDefault))
}

impl Evaluate {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let policy = self
            .config
            .map(|path| config::parse(&path, &machine::read_required(&path)?))
            .transpose()?
            .unwrap_or_default();
        let models = Models::new(folders, &policy)?.map(|models| (models, Mutex::default()));
        let scorer = Scorer { evaluator: evaluator(&policy)?, env: folders.env(), policy, models };
        let input: Box<dyn Read> = match self.file.filter(|path| path.as_os_str() != "-") {
            Some(path) => {
                Box::new(std::fs::File::open(&path).with_context(|| format!("cannot read {}", path.display()))?)
            }
            None => Box::new(std::io::stdin()),
        };
        let mut objects = Objects::new(BufReader::with_capacity(1 << 20, input));
        let (mut out, mut count) = (std::io::BufWriter::with_capacity(1 << 16, std::io::stdout().lock()), 0);
        loop {
            let batch = objects.next_batch(4096).map_err(|cause| anyhow!("after input {count}: {cause}"))?;
            if batch.is_empty() {
                ensure!(count > 0, "there is no input; see `agentegrity evaluate --help`");
                return Ok(());
            }
            let lines: Vec<Result<String>> =
                batch.par_iter().with_min_len(16).map(|text| scorer.answer(text)).collect();
            for line in lines {
                count += 1;
                writeln!(out, "{}", line.with_context(|| format!("input {count}"))?)?;
            }
            out.flush()?;
        }
    }
}

impl Scorer {
    fn answer(&self, text: &str) -> Result<String> {
        let Request { profile, mut context, setup } = serde_json::from_str(text).or_else(|_| {
            // Only a failure is worth the cost of tracking the path.
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
                .map_err(|error| anyhow!("`{}`: {}", error.path(), config::with_suggestion(&error.inner().to_string())))
        })?;
        check_ranges(&context, &setup)?;
        self.classify(&mut context);
        let own_evaluator = setup.adjust(&self.policy).map(|policy| evaluator(&policy)).transpose()?;
        context.state = LayerState {
            now: machine::now(),
            baseline: setup.baseline,
            role_baselines: setup.role_baselines,
            score_history: setup.score_history,
            checkpoint_backend: setup.checkpoint_backend,
            chain_intact: setup.chain.map(|chain| chain != ChainState::Broken),
            break_reported: false,
        };
        let summary = self.models.as_ref().map(|(models, cache)| {
            let texts = layers::texts(&context);
            let texts: Vec<(&str, &str)> = texts.iter().map(|(channel, _, text)| (*channel, text.as_str())).collect();
            let review = models.review(
                &texts,
                &context,
                &Marks::default(),
                &mut cache.lock().unwrap_or_else(|poisoned| poisoned.into_inner()),
            );
            (context.observed.threats, context.observed.cortical) =
                (review.threats.into_iter().map(|(_, threat)| threat).collect(), review.cortical);
            review.summary
        });
        let mut score: IntegrityScore = own_evaluator.as_ref().unwrap_or(&self.evaluator).evaluate(&profile, &context);
        if let Some(summary) = summary {
            score.layer_results[0].details["llm_classifier"] = json!(summary);
        }
        Ok(serde_json::to_string(&score)?)
    }

    /// Works out the categories of a call that comes without them, and runs the config's rules on it.
    fn classify(&self, context: &mut Context) {
        let Some(action) =
            context.action.as_mut().filter(|action| action.categories.is_none() || !self.policy.rules.is_empty())
        else {
            return;
        };
        let session = Session::default();
        let scene = Scene {
            env: &self.env,
            disk: &Nowhere,
            policy: &self.policy,
            marks: &session.marks,
            time: &Nowhere,
            cwd: "/project",
            start: "/project",
            started: session.started,
        };
        let facts =
            classify::classify(&host::GENERIC.call(String::new(), &action.tool, action.arguments.clone()), scene);
        let facing = Facing { session: &session, policy: &self.policy, host: &host::GENERIC };
        let categories: &[Category] =
            action.categories.get_or_insert_with(|| rules::categories(&facts, &rules::judge(&facts, &facing), &facing));
        context.observed.findings = self
            .policy
            .rules
            .iter()
            .filter_map(|rule| rules::custom::judge(rule, &action.tool, &facts, categories, &scene))
            .collect();
    }
}

impl Setup {
    fn adjust(&self, policy: &Policy) -> Option<Policy> {
        (self.policy_set.is_some()
            || self.fail_fast.is_some()
            || self.metric.is_some()
            || self.block_on_drift.is_some())
        .then(|| {
            let mut policy = policy.clone();
            policy.governance.policy_set = self.policy_set.or(policy.governance.policy_set);
            policy.evaluator.fail_fast = self.fail_fast.unwrap_or(policy.evaluator.fail_fast);
            policy.cortical.metric = self.metric.unwrap_or(policy.cortical.metric);
            policy.cortical.block_on_drift = self.block_on_drift.unwrap_or(policy.cortical.block_on_drift);
            policy
        })
    }
}

/// Numbers of the right type that would still give a meaningless score.
fn check_ranges(context: &Context, setup: &Setup) -> Result<()> {
    let baselines = setup.baseline.iter().chain(setup.role_baselines.values()).chain(&context.behavioral_baseline);
    let learned = baselines.flat_map(|baseline| {
        [
            ("baseline.action_distribution", &baseline.action_distribution),
            ("baseline.tool_usage_patterns", &baseline.tool_usage_patterns),
        ]
    });
    for (field, counts) in learned.chain([
        ("context.action_distribution", &context.action_distribution),
        ("context.tool_usage", &context.tool_usage),
    ]) {
        ensure!(counts.values().all(|count| (0.0..1e15).contains(count)), "`{field}`: a count cannot be negative");
    }
    let peers = context
        .topology_context
        .peer_score_history
        .values()
        .map(|scores| ("context.topology_context.peer_score_history", scores));
    for (field, scores) in peers.chain([("setup.score_history", &setup.score_history)]) {
        ensure!(scores.iter().all(|score| (0.0..=1.0).contains(score)), "`{field}`: a score is between 0 and 1");
    }
    Ok(())
}
