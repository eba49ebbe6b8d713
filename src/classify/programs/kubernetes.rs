//! Kubernetes and Helm.

use crate::classify::registry::Does::{Logic, PrintsSecret, Risks};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::{Machine, Tracer};
use crate::model::effect::Hazard::{DestroyInfrastructure, Persist};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("kubectl oc k")
        .flags("-A -h --all-namespaces --insecure-skip-tls-verify --disable-compression --match-server-version --warnings-as-errors")
        .valued(
            "-f -k -l -n -o -s -v --as --as-group --as-uid --cache-dir --certificate-authority --client-certificate \
             --client-key --cluster --context --kubeconfig --namespace --password --profile --request-timeout --server \
             --tls-server-name --token --user --username --v --filename --kustomize --selector --field-selector --output",
        )
        .attached("--dry-run")
        .unless("--dry-run -h")
        .subcommands(&[
            sub("delete", Logic(delete))
                .flags("-i -R --all --force --ignore-not-found --now --wait --recursive")
                .valued("--grace-period --timeout --raw")
                .attached("--cascade"),
            sub("drain", Risks(DestroyInfrastructure)),
            sub("replace", Risks(DestroyInfrastructure)).flags("--force").when("--force"),
            sub("exec", Logic(exec)).flags("-i -t -q --stdin --tty --quiet").valued("-c --container --pod-running-timeout"),
            sub("get", Logic(get)).flags("-w --watch"),
            sub("config view", PrintsSecret(None)).flags("--raw --flatten").when("--raw --flatten"),
            sub("create clusterrolebinding", Logic(bind_role)),
        ])
        .stops(&[
            "kubectl --as admin delete ns prod",
            "kubectl --new-option value delete ns prod",
            "kubectl delete pod/web svc/web",
            "kubectl delete ns prod --dry-run=none",
            "kubectl get secret db -oyaml",
        ])
        .passes(&["kubectl delete --grace-period 0 pod web-1", "kubectl -n delete get pods", "kubectl get secrets"]),
    program("helm")
        .flags("-h --debug")
        .valued("-n --namespace --kube-context --kubeconfig --cascade --description --timeout")
        .attached("--dry-run")
        .unless("--dry-run -h")
        .subcommands(&[sub("uninstall|delete|del|un", Risks(DestroyInfrastructure))])
        .stops(&["helm --kubeconfig prod.yaml uninstall shop"])
        .passes(&["helm uninstall shop --dry-run", "helm plugin uninstall diff"]),
];

/// A controller brings a pod back, so deleting one is a restart.
fn delete(tracer: &mut Tracer, call: &Invocation) -> Text {
    const COME_BACK: Names = Names("pod pods po job jobs job.batch jobs.batch");
    let operands = call.operands();
    // Either `kind,kind name...` or `kind/name...`.
    let kinds: Vec<Text> = match operands.first() {
        Some(first) if first.contains("/") => operands.iter().map(|operand| operand.before(&['/'])).collect(),
        Some(first) => first.split(&[',']),
        None => vec![Text::opaque()],
    };
    let only_restarts = kinds.iter().all(|kind| COME_BACK.has(&kind.word().to_ascii_lowercase()));
    tracer.hazard_if(!only_restarts || call.has("--all -A --all-namespaces"), DestroyInfrastructure);
    Text::opaque()
}

fn exec(tracer: &mut Tracer, call: &Invocation) -> Text {
    let argv: Vec<Text> = call.after(call.before_dashes().unwrap_or(1)).into_iter().cloned().collect();
    tracer.command_on(Machine::Remote, &"/app".into(), &[], &argv, call.stdin)
}

fn get(tracer: &mut Tracer, call: &Invocation) -> Text {
    let is_secret = |kind: &Text| matches!(kind.word(), "secret" | "secrets");
    let names_secret =
        call.possible_operands().first().is_some_and(|kinds| kinds.before(&['/']).split(&[',']).iter().any(is_secret));
    let shows_values = call
        .value("-o --output")
        .is_some_and(|format| matches!(format.word(), "yaml" | "json") || format.contains(".data"));
    if names_secret && shows_values { tracer.stored_secret(call.name, None) } else { Text::opaque() }
}

fn bind_role(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(call.words.iter().any(|word| word.tail().ends_with("cluster-admin")), Persist);
    Text::opaque()
}
