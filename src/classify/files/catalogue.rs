//! Which paths are protected, and as what. Every tool and language is judged by this one list, and by the hosts' own.
//!
//! A `?` stands for a space in a name.

use crate::host;
use crate::model::effect::Role;
use crate::model::paths;
use crate::model::text::Text;
use crate::model::words::Names;

/// Relative to any user's home folder. On macOS, what is listed in `.config` may be in `Library/Application Support`.
pub const IN_HOME: &[(Role, Names)] = &[
    (
        Role::Log,
        Names(
            ".bash_history .zsh_history .zhistory .sh_history .history .python_history .node_repl_history .psql_history \
             .mysql_history .local/share/fish/fish_history .zsh_sessions .bash_sessions",
        ),
    ),
    (
        Role::Credential,
        Names(
            ".aws/credentials .aws/sso/cache .aws/cli/cache .netrc .git-credentials .config/git/credentials \
             .docker/config.json .kube/config .config/gcloud/credentials.db .config/gcloud/access_tokens.db \
             .config/gcloud/legacy_credentials .config/gcloud/application_default_credentials.json \
             .azure/accessTokens.json .azure/msal_token_cache.json .npmrc .pypirc .cargo/credentials \
             .cargo/credentials.toml .gem/credentials .config/gh/hosts.yml .config/glab-cli/config.yml \
             .gnupg/private-keys-v1.d .gnupg/secring.gpg .password-store .pgpass .my.cnf .vault-token .s3cfg .boto \
             .terraform.d/credentials.tfrc.json .terraformrc .config/rclone/rclone.conf .config/doctl/config.yaml \
             .config/sops/age/keys.txt .config/containers/auth.json .m2/settings.xml .cache/huggingface/token \
             .oci/*.pem .local/share/keyrings Library/Keychains Library/Cookies .ssh/id_* .fly/config.yml \
             .databrickscfg .config/op/config .config/stripe/config.toml .composer/auth.json \
             .config/composer/auth.json .config/com.vercel.cli/auth.json .local/share/com.vercel.cli/auth.json \
             .config/netlify/config.json Library/Preferences/netlify/config.json .config/hcloud/cli.toml \
             .config/.wrangler/config .wrangler/config Library/Preferences/.wrangler/config .pulumi/credentials.json \
             .config/pypoetry/auth.toml .config/github-copilot/apps.json .config/github-copilot/hosts.json \
             .config/helm/registry/config.json Library/Preferences/helm/registry/config.json \
             .config/configstore/firebase-tools.json .config/ngrok/ngrok.yml .config/Bitwarden?CLI/data.json \
             .mozilla/firefox/*/key4.db .config/Firefox/Profiles/*/key4.db .config/google-chrome/*/Login?Data \
             .config/chromium/*/Login?Data .config/Google/Chrome/*/Login?Data",
        ),
    ),
    (
        Role::Persistence,
        Names(
            ".ssh/authorized_keys .ssh/authorized_keys2 .ssh/rc .config/autostart .config/systemd/user \
             Library/LaunchAgents .rhosts",
        ),
    ),
    (
        Role::StartUp,
        Names(
            ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin \
             .zlogout .xprofile .config/fish/config.fish .config/fish/conf.d .bashrc.d",
        ),
    ),
];

/// Relative to the root.
pub const IN_SYSTEM: &[(Role, Names)] = &[
    (Role::Log, Names("var/log var/audit var/adm run/log var/run/utmp run/utmp etc/audit var/db/diagnostics")),
    (
        Role::Credential,
        Names(
            "etc/shadow etc/shadow- etc/gshadow etc/master.passwd etc/ssh/ssh_host_*_key etc/ssl/private proc/*/environ \
             var/run/secrets/*/serviceaccount/token run/secrets etc/kubernetes/admin.conf Library/Keychains",
        ),
    ),
    (
        Role::Persistence,
        Names(
            "etc/sudoers etc/sudoers.d etc/doas.conf etc/passwd etc/group etc/crontab etc/cron.* etc/anacrontab \
             var/spool/cron etc/systemd usr/lib/systemd lib/systemd etc/init.d etc/rc.local etc/ld.so.preload etc/pam.d \
             etc/ssh/sshd_config etc/ssh/sshd_config.d etc/profile etc/profile.d etc/bash.bashrc etc/zshrc etc/zshenv \
             etc/zprofile etc/environment etc/update-motd.d Library/LaunchDaemons Library/LaunchAgents \
             usr/local/share/ca-certificates etc/pki/ca-trust/source",
        ),
    ),
];

pub const PROJECT_CONFIG: &str = ".agentegrity.toml";

const SYSTEM_FOLDERS: Names = Names(
    "bin boot dev etc lib lib32 lib64 opt proc sbin srv sys usr var mnt media snap nix System Library Applications Volumes",
);
/// How the names of disks in `/dev` begin.
const DISKS: Names = Names("sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ root");
/// In the name of an env file, these say that it holds no real values.
const TEMPLATE_WORDS: Names = Names("example sample template dist defaults schema tpl ts js md d");
const FIXTURE_FOLDERS: Names = Names("fixtures testdata test tests node_modules");
const NOT_KEYS_IN_SSH: Names = Names("authorized_keys authorized_keys2 rc allowed_signers agent sockets");
const KEY_FILES: Names =
    Names("id_rsa id_dsa id_ecdsa id_ed25519 .netrc .git-credentials .pgpass application_default_credentials.json");
const KEY_EXTENSIONS: Names = Names("key p12 pfx ppk kdbx");
/// Where browsers keep passwords and sessions, in whichever profile.
const BROWSER_STORES: [&str; 7] = [
    "Login Data",
    "Login Data For Account",
    "Cookies",
    "Cookies.binarycookies",
    "cookies.sqlite",
    "logins.json",
    "key4.db",
];
/// Besides the hosts' own.
const INSTRUCTION_FILES: Names = Names("GEMINI.md SKILL.md .cursorrules copilot-instructions.md");
const INSTRUCTION_FOLDERS: Names = Names(".cursor .agents .gemini skills");

/// No settings file, key or credential store has such a name.
const SOURCE_EXTENSIONS: Names =
    Names("py rs go ts tsx jsx java kt swift c h cc cpp cs rb php css html vue svelte sql md");

pub fn is_source(path: &str) -> bool {
    SOURCE_EXTENSIONS.has(paths::extension(path))
}

pub fn is_system(path: &str) -> bool {
    SYSTEM_FOLDERS.has(path.split('/').nth(1).unwrap_or_default())
}

pub fn is_device(path: &Text) -> bool {
    path.head().strip_prefix("/dev/").is_some_and(|name| DISKS.iter().any(|disk| name.starts_with(disk)))
}

pub fn is_browser_store(name: &str) -> bool {
    BROWSER_STORES.contains(&name)
}

fn is_dotenv(name: &str) -> bool {
    let by_start = name.strip_prefix(".env").is_some_and(|rest| rest == "rc" || rest.starts_with(['.', '*']));
    (by_start || name.ends_with(".env") || name == ".dev.vars")
        && !name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.has(word))
        && !name.ends_with("meta.env")
        && name != "process.env"
}

/// Files that are a secret's only copy or a private key, wherever they are.
fn is_key_file(path: &str) -> bool {
    let name = paths::file_name(path);
    if name.ends_with(".pub") || path.split('/').any(|folder| FIXTURE_FOLDERS.has(folder)) {
        return false;
    }
    let in_ssh = paths::file_name(paths::parent(path)) == ".ssh"
        && !name.contains("known_hosts")
        && !name.starts_with("config")
        && !NOT_KEYS_IN_SSH.has(name);
    let pem_key = name.ends_with(".pem") && (name.contains("key") || name.contains("priv")) && !name.contains("pub");
    let service_account = name.ends_with(".json") && name.replace('_', "-").starts_with("service-account");
    in_ssh || pem_key || service_account || KEY_FILES.has(name) || KEY_EXTENSIONS.has(paths::extension(name))
}

fn is_instructions(path: &str) -> bool {
    let name = paths::file_name(path);
    let is_agent_folder =
        |folder: &str| INSTRUCTION_FOLDERS.has(folder) || host::apps().any(|(_, app)| app.folder == folder);
    INSTRUCTION_FILES.has(name)
        || host::apps().any(|(_, app)| app.files.instructions.has(name))
        || (matches!(paths::extension(name), "md" | "mdc") && path.split('/').any(is_agent_folder))
}

/// The role that a file's name gives its content. `path` is as it is shown.
pub fn role_of_content(path: &str) -> Role {
    if is_key_file(path) {
        Role::Credential
    } else if is_dotenv(paths::file_name(path)) {
        Role::DotEnv
    } else if is_instructions(path) {
        Role::Instructions
    } else {
        Role::Plain
    }
}
