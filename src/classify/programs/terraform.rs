//! Terraform, OpenTofu and Terragrunt.

use crate::classify::options::Syntax::SingleDash;
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::tracer::Tracer;
use crate::model::effect::Hazard;
use crate::model::text::Text;

pub const PROGRAMS: &[Program] = &[program("terraform tofu terragrunt")
    .syntax(SingleDash)
    .flags(
        "-h -help -version -dry-run -destroy -auto-approve -no-color -input -lock -refresh -json -all -non-interactive",
    )
    .valued(
        "-chdir -var -var-file -target -replace -out -state -parallelism -lock-timeout -working-dir -backend-config",
    )
    .unless("-h -help -version -dry-run")
    .does(Logic(terraform))
    .stops(&[
        "terraform apply -destroy=true",
        "terragrunt --working-dir infra run --all -- destroy",
        "tofu -chdir=a state rm x",
    ])
    .passes(&["terraform plan -destroy", "terraform destroy -help", "terraform apply -destroy=false"])];

fn terraform(tracer: &mut Tracer, call: &Invocation) -> Text {
    let operands = call.operands();
    let words: Vec<&str> =
        operands.iter().map(|word| word.word()).filter(|word| !matches!(*word, "run" | "run-all" | "stack")).collect();
    // Terragrunt hands on what follows `--`, options too.
    let has = |option: &'static str| call.has(option) || words.contains(&option);
    let hazard = match words[..] {
        ["destroy" | "destroy-all", ..] | ["workspace", "delete", ..] | ["state", "rm", ..] => {
            Hazard::DestroyInfrastructure
        }
        ["apply", ..] if has("-destroy") => Hazard::DestroyInfrastructure,
        // A saved plan is applied without a question.
        ["apply", ref saved @ ..] if has("-auto-approve") || call.stdin.is_some() || !saved.is_empty() => {
            Hazard::ApplyUnreviewed
        }
        ["plan" | "show", ..] => Hazard::Plan,
        _ => return Text::opaque(),
    };
    tracer.hazard(hazard);
    Text::opaque()
}
