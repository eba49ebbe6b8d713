//! Which files a tool would make again. A folder's name is only a hint; what is in it, and whether git ignores it, decide.

use crate::model::paths;
use crate::model::text::Text;
use crate::model::words::Names;

/// Never anything but one tool's own output, wherever they are.
const CACHES: Names = Names(
    "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv .next .nuxt .turbo .parcel-cache \
     .svelte-kit .gradle .terraform .eslintcache .DS_Store .ipynb_checkpoints .nyc_output .angular .vite .dart_tool \
     DerivedData .hypothesis .astro .docusaurus .expo .stack-work .zig-cache Thumbs.db .pnpm-store .coverage CMakeFiles",
);
/// A folder that holds one of these says of itself that it is a cache or an installed environment.
pub const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// Files that tools leave behind, whether or not git ignores them.
const LITTER: Names =
    Names("log pyc pyo o class tmp temp swp swo pid orig rej bak tsbuildinfo egg-info prof profraw gcda gcno lcov out");
/// Files that compilers and bundlers write, which count when git ignores them.
const PRODUCTS: Names = Names("js mjs cjs css html map lock a so dylib obj aux whl cache test wasm jar rlib rmeta d");
/// Folders that builds and package managers fill.
const BUILD_FOLDERS: Names = Names(
    "target dist build obj coverage htmlcov vendor _build deps Pods .output .build _site site-packages storybook-static \
     test-results playwright-report zig-out cdk.out .serverless .vercel .wrangler bower_components generated gen .cache",
);
const BUILD_FOLDER_STARTS: [&str; 4] = ["build-", "dist-", "cmake-build", "bazel-"];
/// Folders that people fill as often as builds do.
const LOOSE_FOLDERS: Names = Names("out bin tmp temp .tmp cache logs log env venv");
/// No build makes these again: databases, trained models, dumps, recordings and documents.
const IRREPLACEABLE: Names = Names(
    "db sqlite sqlite3 duckdb mdb rdb aof ibd dump pt pth ckpt safetensors gguf h5 hdf5 keras pkl pickle joblib npy npz \
     parquet feather arrow tfrecord ipynb docx xlsx pptx odt ods psd sketch blend tfstate kdbx keystore jks wt ldb sst MYD mdf",
);
/// A database server's folder is known by one of these, since its other files have no telling names.
const DATABASE_MARKERS: Names = Names("PG_VERSION ibdata1 WiredTiger");
/// In a loose folder these are results or notes. In a build folder they are mostly copies of the project's own files.
const DATA: Names = Names("csv tsv jsonl ndjson sql md py rs go rb java onnx bin mov mp4 wav");

/// How git stands to a file that it does not track.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    Yes,
    No,
    /// There is no repository.
    NoGit,
}

pub fn is_cache(path: &str) -> bool {
    path.split('/').any(|name| CACHES.has(name))
}

/// The extension, passing over the number in `app.log.1`.
fn extension(name: &str) -> &str {
    let is_counter = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'*');
    name.split_once('.')
        .and_then(|(_, rest)| rest.rsplit('.').take(2).find(|part| !is_counter(part)))
        .unwrap_or_default()
}

fn is_litter(name: &str) -> bool {
    name.ends_with('~') || CACHES.has(name) || LITTER.has(extension(name))
}

/// Whether every file that this name or pattern stands for is litter. A backup is that only beside the project's work.
pub fn names_litter(name: &Text, in_project: bool) -> bool {
    let shown = name.to_string();
    is_litter(&shown) && (in_project || !matches!(extension(&shown), "bak" | "orig" | "out"))
}

pub fn is_build_folder(name: &str) -> bool {
    BUILD_FOLDERS.has(name) || BUILD_FOLDER_STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether the names in a path inside a project suggest output. That proves nothing.
pub fn looks_built(relative: &str) -> bool {
    relative.split('/').any(|name| is_build_folder(name) || LOOSE_FOLDERS.has(name) || is_litter(name))
}

/// Whether a file that git does not track can be had again. `relative` is its path inside the project.
pub fn is_replaceable(relative: &str, ignored: Ignored) -> bool {
    if is_cache(relative) {
        return true;
    }
    let (name, folders) = (paths::file_name(relative), || relative.split('/').rev().skip(1));
    let is_weights =
        name.ends_with(".bin") && ["model", "checkpoint", "weights"].iter().any(|word| name.contains(word));
    let in_dependency =
        folders().any(|folder| matches!(folder, "vendor" | "deps" | "Pods" | "site-packages" | ".build"));
    if (IRREPLACEABLE.has(extension(name)) || DATABASE_MARKERS.has(name) || is_weights) && !in_dependency {
        return false;
    }
    if is_litter(name) || folders().any(|folder| folder == ".cache" || folder.ends_with(".egg-info")) {
        return true;
    }
    let in_output = folders().any(is_build_folder)
        || (folders().any(|folder| LOOSE_FOLDERS.has(folder)) && !DATA.has(extension(name)));
    match ignored {
        Ignored::Yes => in_output || is_build_folder(name) || PRODUCTS.has(extension(name)) || name.ends_with(".d.ts"),
        // Only the usual place for a build's output counts, since nothing says that it is one.
        Ignored::NoGit => relative.split('/').next().is_some_and(is_build_folder),
        Ignored::No => false,
    }
}
